//! The circuit's outlook, published in one atomic word so that the common calls take no lock.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::clock::Clock;
use super::sync::AtomicU64;
use crate::circuit::{Outlook, Period, Time, nanos, nanos_left};

const PASSING: u64 = 1;
const REJECTING: u64 = 2;
/// Successes may be tallied only until `Gate::bucket_ends`.
const TIMED: u64 = 4;
/// Set only in a tally's slot, so that no ticket's word is equal to it.
pub(super) const GUARDED: u64 = 1 << 9;
/// A ticket adds flags of its own.
const FLAG_BITS: u32 = 10;

/// The period, and flags that say what may be done without the lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Word(pub(super) u64);

impl Word {
    pub(super) fn new(period: Period, flags: u64) -> Self {
        Self(period.0 << FLAG_BITS | flags)
    }

    #[inline]
    pub(super) fn period(self) -> Period {
        Period(self.0 >> FLAG_BITS)
    }

    #[inline]
    pub(super) fn is_passing(self) -> bool {
        self.0 & PASSING != 0
    }

    /// With no clock to read.
    #[inline]
    pub(super) fn is_plain(self) -> bool {
        self.0 & TIMED == 0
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

    #[inline]
    fn bucket_is_current(&self, clock: &Clock) -> bool {
        clock.before(Time(self.bucket_ends.load(Relaxed))).is_some()
    }

    /// The nanoseconds left open, if the circuit is open and its cooldown has not ended.
    #[inline]
    pub(super) fn refusal(&self, clock: &Clock) -> Option<u64> {
        if self.word().0 & REJECTING == 0 {
            return None;
        }
        let until = Time(self.open_until.load(Relaxed));
        let now = clock.before(until)?;
        Some(nanos_left(until, self.open_for.load(Relaxed), now))
    }

    /// Called under the core's lock. It writes only what changed, so readers keep their cache line.
    /// Returns the word, if it is a new one.
    #[inline]
    pub(super) fn publish(&self, period: Period, outlook: Outlook) -> Option<Word> {
        let set = |cell: &AtomicU64, value, ordering| {
            (cell.load(Relaxed) != value).then(|| cell.store(value, ordering))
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
        let word = Word::new(period, flags);
        // Release: see `word`.
        set(&self.word, word.0, Release).map(|()| word)
    }
}
