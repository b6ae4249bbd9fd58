//! The calls that a shared breaker has yet to report. Adding one is a few additions.

use std::time::Duration;

use super::history::{Calls, History, Source};
use crate::circuit::Time;

/// Calls that end within this time of each other are reported together.
const GROUP_TIME: Duration = Duration::from_millis(25);
const MAX_GROUPS: usize = 6;

#[derive(Default)]
pub(super) struct Unreported {
    older: History,
    /// The rest began to be counted at this time.
    since: Time,
    successes: u64,
    /// The failures that came before the last of those successes, and after it.
    mixed_in: u64,
    streak: u64,
    last_success: Option<Time>,
    last_failure: Time,
}

impl Unreported {
    pub(super) fn is_empty(&self) -> bool {
        self.older.is_empty() && self.successes + self.streak == 0
    }

    fn close_group(&mut self, now: Time) {
        let (succeeded, failed) = (self.last_success.unwrap_or_default(), self.last_failure);
        let group = |at, count, failures| Calls::new(millis(at), count, failures, Source::One(0));
        self.older.add(group(succeeded, self.successes + self.mixed_in, self.mixed_in));
        self.older.add(group(failed, self.streak, self.streak));
        self.older.shrink(MAX_GROUPS, millis(now));
        (self.since, self.successes, self.mixed_in, self.streak) = (now, 0, 0, 0);
    }

    pub(super) fn advance(&mut self, now: Time) {
        if now >= self.since + GROUP_TIME {
            self.close_group(now);
        }
    }

    pub(super) fn add_successes(&mut self, successes: u64, at: Time) {
        self.successes += successes;
        self.mixed_in += std::mem::take(&mut self.streak);
        self.last_success = self.last_success.max(Some(at.max(self.last_failure)));
    }

    pub(super) fn add_failure(&mut self, now: Time) {
        self.advance(now);
        self.streak += 1;
        self.last_failure = now;
    }

    /// The calls, and the time of the last success among them.
    pub(super) fn take(&mut self, now: Time) -> (History, Option<u64>) {
        self.close_group(now);
        let Self { older, last_success, .. } = std::mem::take(self);
        (older, last_success.map(millis))
    }
}

pub(super) fn millis(time: Time) -> u64 {
    time.0 / 1_000_000
}
