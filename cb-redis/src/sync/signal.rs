//! How a breaker's task is woken, by its breaker or by the hub. No caller ever waits here.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};
use std::sync::{Mutex, mpsc};

use cb_core::FleetError;
use cb_core::fleet::Command;
use tokio::sync::Notify;

use super::lock;

#[derive(Clone, Copy, Debug)]
pub(super) enum Flag {
    Success,
    Failure,
    /// Sync at once.
    Sync,
    /// A peer wants a fresh report.
    Asked,
    /// Sync once more, and end.
    Flush,
    /// The breaker is gone or no longer shared. This one is never taken down.
    Unlinked,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Flags(u8);

impl Flags {
    pub(super) fn has(self, flag: Flag) -> bool {
        self.0 & 1 << flag as u8 != 0
    }
}

pub(super) struct Steering {
    pub(super) command: Command,
    pub(super) confirm: Option<mpsc::Sender<Result<(), FleetError>>>,
}

#[derive(Default)]
pub(super) struct Signal {
    flags: AtomicU8,
    raised: Notify,
    pub(super) steering: Mutex<VecDeque<Steering>>,
}

impl Signal {
    pub(super) fn raise(&self, flag: Flag) {
        // Relaxed is enough: `Notify` orders this before the task's next `take`.
        self.flags.fetch_or(1 << flag as u8, Relaxed);
        self.raised.notify_one();
    }

    pub(super) async fn raised(&self) {
        self.raised.notified().await;
    }

    pub(super) fn take(&self) -> Flags {
        Flags(self.flags.fetch_and(1 << Flag::Unlinked as u8, Relaxed))
    }

    pub(super) fn is_unlinked(&self) -> bool {
        Flags(self.flags.load(Relaxed)).has(Flag::Unlinked)
    }

    pub(super) fn next_steering(&self) -> Option<Steering> {
        lock(&self.steering).pop_front()
    }
}
