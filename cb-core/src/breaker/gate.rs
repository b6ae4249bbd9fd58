//! The circuit's outlook, published in one atomic word so that the common calls take no lock.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

use super::clock::Clock;
use super::sync::AtomicU64;
use crate::circuit::{Outlook, Period, Time, nanos, time_left};

const PASSING: u64 = 1;
const REJECTING: u64 = 2;
/// Successes may be tallied only until `Gate::bucket_ends`.
const TIMED: u64 = 4;
const BULKHEAD: u64 = 8;
const FLAG_BITS: u32 = 4;

/// The period, and flags that say what may be done without the lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Word(u64);

impl Word {
    /// Equal to no published word, as periods start at 1.
    pub(super) const NONE: Self = Self(0);

    #[inline]
    pub(super) fn period(self) -> Period {
        Period(self.0 >> FLAG_BITS)
    }

    #[inline]
    pub(super) fn is_passing(self) -> bool {
        self.0 & PASSING != 0
    }

    #[inline]
    pub(super) fn has_bulkhead(self) -> bool {
        self.0 & BULKHEAD != 0
    }

    /// Passing, with no bulkhead to enter.
    #[inline]
    pub(super) fn is_clear(self) -> bool {
        self.0 & (PASSING | BULKHEAD) == PASSING
    }
}

#[derive(Debug, Default)]
pub(super) struct Gate {
    word: AtomicU64,
    bucket_ends: AtomicU64,
    open_until: AtomicU64,
    open_for: AtomicU64,
}

impl Gate {
    #[inline]
    pub(super) fn word(&self) -> Word {
        // Acquire pairs with `publish`: the times that a word refers to are at least as new as it.
        Word(self.word.load(Acquire))
    }

    /// Whether a success admitted under `word` may be tallied without telling the circuit.
    #[inline]
    pub(super) fn takes_success(&self, word: Word, clock: &Clock) -> bool {
        self.word() == word && (word.0 & TIMED == 0 || self.bucket_is_current(clock))
    }

    #[inline(never)]
    fn bucket_is_current(&self, clock: &Clock) -> bool {
        clock.before(Time(self.bucket_ends.load(Relaxed))).is_some()
    }

    /// The time left open, if `word` rejects and its cooldown has not ended.
    #[inline]
    pub(super) fn refusal(&self, word: Word, clock: &Clock) -> Option<Duration> {
        if word.0 & REJECTING == 0 {
            return None;
        }
        let until = Time(self.open_until.load(Relaxed));
        let now = clock.before(until)?;
        Some(time_left(until, Duration::from_nanos(self.open_for.load(Relaxed)), now))
    }

    /// Called under the shell's lock. It writes only what changed, so readers keep their cache line.
    pub(super) fn publish(&self, period: Period, outlook: Outlook, bulkhead: bool) {
        let set = |cell: &AtomicU64, value, ordering| {
            if cell.load(Relaxed) != value {
                cell.store(value, ordering);
            }
        };
        let flags = match outlook {
            Outlook::Passing { until: None } => PASSING,
            Outlook::Passing { until: Some(until) } => {
                set(&self.bucket_ends, until.0, Relaxed);
                PASSING | TIMED
            }
            Outlook::Rejecting { until, wait } => {
                set(&self.open_until, until.0, Relaxed);
                set(&self.open_for, nanos(wait), Relaxed);
                REJECTING
            }
            Outlook::Unsettled => 0,
        };
        let word = period.0 << FLAG_BITS | flags | if bulkhead { BULKHEAD } else { 0 };
        // Release: see `word`.
        set(&self.word, word, Release);
    }
}
