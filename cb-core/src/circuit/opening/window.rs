//! The two kinds of window. Each has a fixed size, and takes a run of successes in one step.

use std::time::Duration;

use crate::circuit::time::{Now, Time, nanos};

/// The calls in a window, and how many of them failed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(in crate::circuit) struct Counts {
    pub(super) calls: u64,
    pub(super) failures: u64,
}

/// The last so many calls: a ring with one bit a call, set for a failure.
#[derive(Debug)]
pub(super) struct CountWindow {
    bits: Box<[u64]>,
    size: u32,
    next: u32,
    pub(super) counts: Counts,
}

impl CountWindow {
    pub(super) fn new(size: u32) -> Self {
        let bits = vec![0; size.div_ceil(u64::BITS) as usize].into();
        Self { bits, size, next: 0, counts: Counts::default() }
    }

    pub(super) fn add_failure(&mut self) {
        let word = &mut self.bits[(self.next / u64::BITS) as usize];
        let bit = 1 << (self.next % u64::BITS);
        self.counts.failures += u64::from(*word & bit == 0);
        self.counts.calls = (self.counts.calls + 1).min(self.size.into());
        *word |= bit;
        self.turn(1);
    }

    pub(super) fn add_successes(&mut self, successes: u64) {
        self.counts.calls = (self.counts.calls + successes).min(self.size.into());
        let mut left = u32::try_from(successes).unwrap_or(u32::MAX).min(self.size);
        // A ring with no failure is the same from every position, so it need not turn.
        while left > 0 && self.counts.failures > 0 {
            let offset = self.next % u64::BITS;
            let run = left.min(u64::BITS - offset).min(self.size - self.next);
            let mask = (u64::MAX >> (u64::BITS - run)) << offset;
            let word = &mut self.bits[(self.next / u64::BITS) as usize];
            if *word & mask != 0 {
                self.counts.failures -= u64::from((*word & mask).count_ones());
                *word &= !mask;
            }
            left -= run;
            self.turn(run);
        }
    }

    fn turn(&mut self, slots: u32) {
        self.next += slots;
        if self.next == self.size {
            self.next = 0;
        }
    }
}

const BUCKETS: usize = 10;

/// The calls of the last stretch of time, in buckets that expire whole.
#[derive(Debug)]
pub(super) struct TimeWindow {
    buckets: [Counts; BUCKETS],
    width: u64,
    current: usize,
    /// When the current bucket ends.
    pub(super) ends: Time,
    pub(super) counts: Counts,
}

impl TimeWindow {
    pub(super) fn new(span: Duration, now: Time) -> Self {
        let width = (nanos(span) / BUCKETS as u64).max(1);
        let ends = now + Duration::from_nanos(width);
        Self {
            buckets: [Counts::default(); BUCKETS],
            width,
            current: 0,
            ends,
            counts: Counts::default(),
        }
    }

    pub(super) fn add(&mut self, calls: u64, failures: u64) {
        for counts in [&mut self.buckets[self.current], &mut self.counts] {
            counts.calls += calls;
            counts.failures += failures;
        }
    }

    pub(super) fn slide(&mut self, now: &impl Now) {
        if !now.reached(self.ends) {
            return;
        }
        let steps = (now.get().0 - self.ends.0) / self.width + 1;
        for _ in 0..steps.min(BUCKETS as u64) {
            self.current = (self.current + 1) % BUCKETS;
            let expired = std::mem::take(&mut self.buckets[self.current]);
            self.counts.calls -= expired.calls;
            self.counts.failures -= expired.failures;
        }
        self.ends = self.ends + Duration::from_nanos(steps.saturating_mul(self.width));
    }
}
