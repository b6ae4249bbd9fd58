//! The circuit's [`Shortcut`], published in atomics so that the common calls take no lock.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

use super::clock::Clock;
use super::sync::AtomicU64;
use crate::circuit::{Period, Shortcut, Time, nanos};

/// The period is above these flags.
const PASS: u64 = 1;
const REJECT: u64 = 2;
/// Successes may be counted only until the window's bucket ends.
const EXPIRES: u64 = 4;

#[derive(Debug, Default)]
pub(super) struct Status {
    state: AtomicU64,
    bucket_ends: AtomicU64,
    /// When an open circuit's wait ends, and its whole length.
    until: AtomicU64,
    wait: AtomicU64,
}

impl Status {
    #[inline]
    fn state(&self) -> u64 {
        // Acquire pairs with `publish`: the times that a state refers to are at least as new as it.
        self.state.load(Acquire)
    }

    /// The current period, if calls pass.
    #[inline]
    pub(super) fn passing(&self) -> Option<Period> {
        let state = self.state();
        (state & PASS != 0).then_some(Period((state >> u32::BITS) as u32))
    }

    /// The current period, if its successes may be counted with no look at the clock.
    pub(super) fn passing_for_good(&self) -> Option<Period> {
        self.passing().filter(|_| self.state() & EXPIRES == 0)
    }

    /// Whether a success from `period` may be counted without telling the circuit.
    #[inline]
    pub(super) fn takes_success(&self, period: Period, clock: &Clock) -> bool {
        let state = self.state();
        state & !EXPIRES == pack(period, PASS)
            && (state & EXPIRES == 0
                || clock.before(Time(self.bucket_ends.load(Relaxed))).is_some())
    }

    /// The time left open, if the circuit is open and its cooldown has not ended.
    #[inline]
    pub(super) fn refusal(&self, clock: &Clock) -> Option<Duration> {
        if self.state() & REJECT == 0 {
            return None;
        }
        let (until, wait) = (Time(self.until.load(Relaxed)), self.wait.load(Relaxed));
        Some(until.left(wait, clock.before(until)?))
    }

    /// Called under the lock. It writes only what changed, so readers keep their cache line. Returns
    /// whether the period or the kind of shortcut is new.
    #[inline]
    pub(super) fn publish(&self, period: Period, shortcut: Shortcut) -> bool {
        let set = |cell: &AtomicU64, value, ordering| {
            (cell.load(Relaxed) != value).then(|| cell.store(value, ordering)).is_some()
        };
        let flags = match shortcut {
            Shortcut::Pass { until: None } => PASS,
            Shortcut::Pass { until: Some(until) } => {
                set(&self.bucket_ends, until.0, Relaxed);
                PASS | EXPIRES
            }
            Shortcut::Reject { until, wait } => {
                set(&self.until, until.0, Relaxed);
                set(&self.wait, nanos(wait), Relaxed);
                REJECT
            }
            Shortcut::None => 0,
        };
        // Release: see `state`.
        set(&self.state, pack(period, flags), Release)
    }
}

#[inline]
fn pack(period: Period, flags: u64) -> u64 {
    u64::from(period.0) << u32::BITS | flags
}
