use std::ops::{AddAssign, Index, IndexMut};

/// Something that a breaker counts for as long as it lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Counter {
    RejectedOpen,
    RejectedRateLimited,
    RejectedSaturated,
    WouldReject,
    Fallbacks,
    Retries,
    RetriesDenied,
    Hedges,
    Timeouts,
    Cancelled,
    Ignored,
    Successes,
    Failures,
    Slow,
}

impl Counter {
    /// The counters that can move without the circuit's knowledge. They come first.
    pub(super) const OUTSIDE_LOCK: [Self; 11] = [
        Self::RejectedOpen,
        Self::RejectedRateLimited,
        Self::RejectedSaturated,
        Self::WouldReject,
        Self::Fallbacks,
        Self::Retries,
        Self::RetriesDenied,
        Self::Hedges,
        Self::Timeouts,
        Self::Cancelled,
        Self::Ignored,
    ];
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Totals([u64; Counter::Slow as usize + 1]);

impl Totals {
    /// Attempts that have an outcome.
    pub(crate) fn calls(&self) -> u64 {
        use Counter::{Cancelled, Failures, Ignored, Successes};
        self[Successes] + self[Failures] + self[Ignored] + self[Cancelled] + self.rejected()
    }

    pub(super) fn rejected(&self) -> u64 {
        use Counter::{RejectedOpen, RejectedRateLimited, RejectedSaturated};
        self[RejectedOpen] + self[RejectedRateLimited] + self[RejectedSaturated]
    }
}

impl Index<Counter> for Totals {
    type Output = u64;

    fn index(&self, counter: Counter) -> &u64 {
        &self.0[counter as usize]
    }
}

impl IndexMut<Counter> for Totals {
    fn index_mut(&mut self, counter: Counter) -> &mut u64 {
        &mut self.0[counter as usize]
    }
}

impl AddAssign for Totals {
    fn add_assign(&mut self, other: Self) {
        for (sum, count) in self.0.iter_mut().zip(other.0) {
            *sum += count;
        }
    }
}
