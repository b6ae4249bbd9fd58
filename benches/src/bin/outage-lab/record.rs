//! What became of each call of a run.

use std::time::Duration;

use crate::traffic::Call;

/// Service is back for good once every later stretch of this many calls...
const STRETCH: usize = 100;
/// ...has at least this many served.
const SERVED: usize = 90;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// Sent, and answered well and in time.
    Served,
    /// Sent, and failed, timed out or was answered too late.
    Wasted,
    /// Rejected, though it would have been served.
    Refused,
    /// Rejected, and would have been wasted.
    Spared,
}

#[derive(Debug, Default)]
pub struct Record {
    /// In the order of the traffic's calls.
    pub fates: Vec<Fate>,
    pub peak_in_flight: usize,
}

impl Record {
    pub fn add(&mut self, fate: Fate, in_flight: usize) {
        self.fates.push(fate);
        self.peak_in_flight = self.peak_in_flight.max(in_flight);
    }

    pub fn count(&self, fate: Fate) -> usize {
        count(&self.fates, fate)
    }

    /// The score: lower is better.
    pub fn lost(&self) -> usize {
        self.count(Fate::Wasted) + self.count(Fate::Refused)
    }

    /// How long after `fault_ends` service was back for good. `None` if the run ended first.
    pub fn recovery(&self, calls: &[Call], fault_ends: Duration) -> Option<Duration> {
        let mut stretches = self.fates.windows(STRETCH);
        let back = stretches.rposition(|fates| count(fates, Fate::Served) < SERVED);
        let back = back.map_or(0, |last_poor| last_poor + 1);
        (back + STRETCH <= self.fates.len()).then(|| calls[back].at.saturating_sub(fault_ends))
    }
}

fn count(fates: &[Fate], fate: Fate) -> usize {
    fates.iter().filter(|&&other| other == fate).count()
}
