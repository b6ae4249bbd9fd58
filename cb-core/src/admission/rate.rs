//! The rate limit: so many attempts may start in any stretch of a given length.
//!
//! It keeps the time of each recent start. A token bucket would need no such log, but lets twice the
//! limit start within one stretch.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use event_listener::Event;

use super::bulkhead::Bulkhead;
use crate::breaker::Clock;
use crate::circuit::Time;
use crate::contain::notified;
use crate::timer::Timer;

/// What a call is told to wait if there is room, but others are queued for it.
const BEHIND_QUEUE_HINT: Duration = Duration::from_millis(1);

#[derive(Debug)]
pub(super) struct RateLimit {
    log: Mutex<Log>,
    /// A bulkhead with one place, for the call whose turn is next. It keeps the others in order.
    queue: Bulkhead,
    /// Wakes that call if there may be room sooner than it was told.
    eased: Event,
}

#[derive(Debug, Default)]
struct Log {
    limit: Option<(u32, Duration)>,
    /// Oldest first.
    starts: VecDeque<Time>,
}

impl Log {
    /// How long until one more attempt may start, if none may now.
    fn wait(&mut self, now: Time) -> Option<Duration> {
        let (attempts, length) = self.limit?;
        while self.starts.front().is_some_and(|&start| start + length <= now) {
            self.starts.pop_front();
        }
        let blocking = self.starts.len().checked_sub(attempts as usize)?;
        Some((self.starts[blocking] + length).since(now))
    }
}

/// A start that has been logged. Dropping it takes it out of the log again.
pub(super) struct Start<'a>(&'a RateLimit, Time);

impl Drop for Start<'_> {
    fn drop(&mut self) {
        let mut log = self.0.log();
        if let Ok(index) = log.starts.binary_search(&self.1) {
            log.starts.remove(index);
        }
        drop(log);
        self.0.eased.notify(1);
    }
}

impl Default for RateLimit {
    fn default() -> Self {
        let queue = Bulkhead::default();
        queue.resize(Some(1));
        Self { log: Mutex::default(), queue, eased: Event::new() }
    }
}

impl RateLimit {
    pub(super) fn configure(&self, limit: Option<(u32, Duration)>) {
        let mut log = self.log();
        log.limit = limit;
        if limit.is_none() {
            log.starts = VecDeque::new();
        }
        drop(log);
        self.eased.notify(1);
    }

    /// Logs a start, unless that would break the limit or overtake the queue.
    pub(super) fn try_start(&self, clock: &Clock) -> Result<Start<'_>, Duration> {
        if self.queue.in_flight() > 0 {
            return Err(self.wait(clock.now()).unwrap_or(BEHIND_QUEUE_HINT));
        }
        self.log_start(clock)
    }

    /// Queues until a start can be logged.
    pub(super) async fn start(&self, clock: &Clock, timer: &Timer) -> Start<'_> {
        let _turn = self.queue.enqueue().await;
        loop {
            let eased = notified(self.eased.listen());
            match self.log_start(clock) {
                Ok(start) => return start,
                Err(wait) => timer.within(wait, eased).await,
            }
        }
    }

    fn log_start(&self, clock: &Clock) -> Result<Start<'_>, Duration> {
        let mut log = self.log();
        // Read under the lock, so that the log stays in order.
        let now = clock.now();
        if let Some(wait) = log.wait(now) {
            return Err(wait);
        }
        if log.limit.is_some() {
            log.starts.push_back(now);
        }
        Ok(Start(self, now))
    }

    /// Logs the start that a call would have made after a wait of `wait`, for `shadow`.
    pub(super) fn pretend_start(&self, now: Time, wait: Duration) {
        let starts = &mut self.log().starts;
        let start = starts.back().map_or(now + wait, |&last| last.max(now + wait));
        starts.push_back(start);
    }

    pub(super) fn wait(&self, now: Time) -> Option<Duration> {
        self.log().wait(now)
    }

    pub(super) fn remembers_starts(&self, now: Time) -> bool {
        let mut log = self.log();
        log.wait(now);
        !log.starts.is_empty()
    }

    pub(super) fn inherit(&self, other: &Self, now: Time) {
        if other.remembers_starts(now) {
            let starts = other.log().starts.clone();
            self.log().starts = starts;
        }
    }

    pub(super) fn queued(&self) -> u64 {
        self.queue.in_flight() + self.queue.queued()
    }

    fn log(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
