use std::ops::{AddAssign, Index, IndexMut};

/// Something that a breaker counts for as long as it lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Counter {
    Rejected,
    Fallbacks,
    Retries,
    Timeouts,
    Cancelled,
    Successes,
    Failures,
    Ignored,
    Slow,
}

impl Counter {
    /// The counters that can move without the circuit's knowledge. They come first.
    pub(super) const ASIDE: [Self; 5] =
        [Self::Rejected, Self::Fallbacks, Self::Retries, Self::Timeouts, Self::Cancelled];
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Totals([u64; Counter::Slow as usize + 1]);

impl Totals {
    /// Attempts that have an outcome.
    pub(super) fn calls(&self) -> u64 {
        use Counter::{Cancelled, Failures, Ignored, Rejected, Successes};
        [Successes, Failures, Ignored, Cancelled, Rejected]
            .iter()
            .map(|&counter| self[counter])
            .sum()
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
