//! When a breaker may next make a request.
//!
//! Each answer from Redis gives the process its next turn, 2 ms after the last one that was given
//! out for that breaker. In a small fleet that is at once. In a large one the turns are a queue,
//! which bounds the load: each process reports less often, and loses no call by waiting.

use std::time::Duration;

use tokio::time::Instant;

pub(super) const TICK: Duration = Duration::from_secs(1);

/// How often a busy breaker's next success is timed, which is how exactly their times are known.
const SAMPLE_AFTER: Duration = Duration::from_millis(25);

/// Failures are sent at once, but a storm of them only this often after the first few.
const FAILURE_GAP: Duration = Duration::from_millis(100);
const FAILURE_BURST: u32 = 5;

/// Urgent news may go this long before its turn. However large the fleet, that lets about fifty
/// processes speak at once.
const URGENT_LEAD: Duration = Duration::from_millis(100);

const FIRST_RETRY: Duration = Duration::from_millis(250);

pub(super) struct Timetable {
    sample: Option<Instant>,
    sync: Option<Instant>,
    turn: Instant,
    /// How long the last turn was to be waited for.
    queue: Duration,
    /// When the failures sent so far would have been done, at one for each gap.
    failures_paid: Instant,
    /// How long after the next failed request to try again, if no call comes sooner.
    retry_after: Duration,
}

impl Timetable {
    pub(super) fn new() -> Self {
        let now = Instant::now();
        Self {
            sample: None,
            sync: None,
            turn: now,
            queue: Duration::ZERO,
            failures_paid: now,
            retry_after: FIRST_RETRY,
        }
    }

    pub(super) fn next(&self) -> Option<Instant> {
        self.sample.into_iter().chain(self.sync).min()
    }

    pub(super) fn take_sample(&mut self) -> bool {
        self.sample.take_if(|due| *due <= Instant::now()).is_some()
    }

    pub(super) fn take_sync(&mut self) -> bool {
        self.sync.take_if(|due| *due <= Instant::now()).is_some()
    }

    /// Syncs by `time`, turn or no turn.
    pub(super) fn sync_by(&mut self, time: Instant) {
        self.sync = Some(self.sync.map_or(time, |due| due.min(time)));
    }

    /// Syncs a tick after `last`. In a queue that is a little longer than the wait, so that a fifth of
    /// the fleet has a turn in hand for a failure or a probe.
    pub(super) fn tick_after(&mut self, last: Option<Instant>, tick: Duration) {
        let due = last.map(|last| last + tick.max(self.queue * 5 / 4));
        self.sync_by(due.map_or(self.turn, |due| due.max(self.turn)));
    }

    /// How long urgent news must wait.
    pub(super) fn urgent_wait(&self) -> Duration {
        self.turn.duration_since(Instant::now()).saturating_sub(URGENT_LEAD)
    }

    pub(super) fn note_success(&mut self) {
        self.sample.get_or_insert(Instant::now() + SAMPLE_AFTER.max(self.queue / 4));
    }

    pub(super) fn note_failure(&mut self) {
        let now = Instant::now();
        let owed = self.failures_paid.duration_since(now);
        let due = self.turn.max(now + owed.saturating_sub(FAILURE_GAP * FAILURE_BURST));
        if self.sync.is_none_or(|planned| due + SAMPLE_AFTER < planned) {
            self.failures_paid = now + owed + FAILURE_GAP;
        }
        self.sync_by(due);
    }

    pub(super) fn note_answer(&mut self, queue: Duration) {
        (self.turn, self.queue, self.retry_after) = (Instant::now() + queue, queue, FIRST_RETRY);
    }

    /// Plans another try, less and less often up to `longest`.
    pub(super) fn note_error(&mut self, longest: Duration) {
        let now = Instant::now();
        self.turn = now + self.retry_after.min(TICK);
        self.sync_by(now + self.retry_after);
        self.retry_after = (2 * self.retry_after).min(longest);
    }
}
