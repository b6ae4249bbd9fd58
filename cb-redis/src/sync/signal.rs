//! How a task is woken, by its breaker or by the hub. No caller ever waits here.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use crate::lock;
use crate::store::Reading;

#[derive(Clone, Copy, Debug)]
pub(super) enum Flag {
    Success,
    Failure,
    /// The local circuit has tripped.
    Tripped,
    /// A call is waiting to probe.
    WantsLease,
    /// A peer wants a fresh report.
    Asked,
    /// Sync at once.
    Sync,
    /// The local circuit or the record may have lost track of an open period.
    Recheck,
    /// Sync once more, and end.
    Flush,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Flags(u16);

impl Flags {
    pub(super) fn has(self, flag: Flag) -> bool {
        self.0 & 1 << flag as u16 != 0
    }
}

#[derive(Default)]
pub(super) struct Signal {
    flags: AtomicU16,
    raised: Notify,
    /// The record that a peer last published.
    published: Mutex<Option<Box<Reading>>>,
    /// Ends a pause in the middle of an exchange.
    pub(super) on_publish: Notify,
    /// Notified when the breaker is gone or no longer shared.
    pub(super) gone: Notify,
}

impl Signal {
    pub(super) fn raise(&self, flag: Flag) {
        // Relaxed is enough: `Notify` orders this before the task's next `wait` ends.
        self.flags.fetch_or(1 << flag as u16, Relaxed);
        self.raised.notify_one();
    }

    pub(super) fn publish(&self, reading: Box<Reading>) {
        *lock(&self.published) = Some(reading);
        self.on_publish.notify_waiters();
        self.raised.notify_one();
    }

    pub(super) fn take_published(&self) -> Option<Box<Reading>> {
        lock(&self.published).take()
    }

    /// Waits for a flag or a record, but not past `deadline`, and takes the flags down.
    pub(super) async fn wait(&self, deadline: Option<Instant>) -> Flags {
        match deadline {
            Some(deadline) if deadline <= Instant::now() => {}
            Some(deadline) => _ = timeout_at(deadline, self.raised.notified()).await,
            None => self.raised.notified().await,
        }
        Flags(self.flags.swap(0, Relaxed))
    }
}
