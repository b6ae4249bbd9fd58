use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use super::Clock;
use crate::circuit::{Time, nanos};
use crate::timer::Instant;

/// A sandbox's clock: tokio's time, paused or not, plus whatever the test has skipped.
#[derive(Debug)]
pub(crate) struct TestClock {
    started: (Instant, Time),
    /// The furthest that any thread has seen. One outside a paused runtime sees real time instead.
    elapsed: AtomicU64,
    skipped: AtomicU64,
}

impl TestClock {
    pub(crate) fn new() -> Self {
        let started = (Instant::now(), Clock::default().now());
        Self { started, elapsed: AtomicU64::new(0), skipped: AtomicU64::new(0) }
    }

    pub(crate) fn advance(&self, by: Duration) {
        let add = |skipped: u64| Some(skipped.saturating_add(nanos(by)));
        let _ = self.skipped.fetch_update(Relaxed, Relaxed, add);
    }

    pub(super) fn now(&self) -> Time {
        let (instant, time) = self.started;
        let seen = nanos(instant.elapsed());
        let elapsed = self.elapsed.fetch_max(seen, Relaxed).max(seen);
        time + Duration::from_nanos(elapsed.saturating_add(self.skipped.load(Relaxed)))
    }
}
