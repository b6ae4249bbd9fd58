//! One breaker's task: decides when to look at the breaker, and when to sync it.

use std::sync::mpsc;
use std::time::Duration;

use tokio::time::{Instant, sleep, timeout_at};

use super::exchange::Exchange;
use super::hub::{Hub, Root};
use super::signal::{Flag, Signal};
use crate::store::Topic;

const TICK: Duration = Duration::from_secs(1);

/// How often a busy breaker's successes are taken, which is how exactly their time is known.
const SAMPLE_AFTER: Duration = Duration::from_millis(25);

/// How long a process that is asked for a report watches for a success later than the question.
const WATCH_FOR: Duration = Duration::from_millis(4);

/// Failures sync at once, but a storm of them only this often after the first few.
const FAILURE_GAP: Duration = Duration::from_millis(100);
const FAILURE_BURST: u32 = 5;

pub(super) async fn run(
    hub: &Hub,
    root: &Root,
    topic: &Topic,
    signal: &Signal,
    mut syncing: Option<mpsc::Sender<()>>,
) {
    let mut exchange = Exchange::new(hub, root, topic, signal);
    let mut timetable = Timetable::new(hub.line.is_open());
    loop {
        match timetable.next() {
            Some(next) => _ = timeout_at(next, signal.raised()).await,
            None => signal.raised().await,
        }
        let flags = signal.take();
        if signal.is_unlinked() {
            return;
        }
        if flags.has(Flag::Flush) {
            exchange.send_commands().await;
            return exchange.leave().await;
        }
        if flags.has(Flag::Asked) {
            exchange.sample();
            sleep(WATCH_FOR).await;
            exchange.sample();
        }
        if flags.has(Flag::Sync) || (flags.has(Flag::Asked) && exchange.has_evidence()) {
            timetable.sync_by(Instant::now());
        }
        if flags.has(Flag::Failure) {
            timetable.note_failure();
        }
        if flags.has(Flag::Success) {
            timetable.sample.get_or_insert(Instant::now() + SAMPLE_AFTER);
        }

        if timetable.sample.take_if(|due| *due <= Instant::now()).is_some() {
            exchange.sample();
            // After a quiet spell this is at once, so peers soon know that this process is healthy.
            timetable.sync_by(
                exchange.last_success_sent().map_or_else(Instant::now, |sent| sent + TICK),
            );
        }
        if timetable.sync.take_if(|due| *due <= Instant::now()).is_some() {
            exchange.send_commands().await;
            // Boxed, so that the task of an idle key stays small.
            Box::pin(exchange.sync()).await;
            drop(syncing.take());
            if topic.key.is_none() || exchange.needs_ticks() {
                timetable.sync_by(Instant::now() + TICK);
            }
        }
    }
}

struct Timetable {
    sample: Option<Instant>,
    sync: Option<Instant>,
    /// When the failures synced so far would have been done, at one for each gap.
    failures_paid: Instant,
}

impl Timetable {
    fn new(is_connected: bool) -> Self {
        Self { sample: None, sync: is_connected.then(Instant::now), failures_paid: Instant::now() }
    }

    fn next(&self) -> Option<Instant> {
        self.sample.into_iter().chain(self.sync).min()
    }

    fn sync_by(&mut self, time: Instant) {
        self.sync = Some(self.sync.map_or(time, |due| due.min(time)));
    }

    fn note_failure(&mut self) {
        let now = Instant::now();
        let owed = self.failures_paid.duration_since(now);
        let due = now + owed.saturating_sub(FAILURE_GAP * FAILURE_BURST);
        if self.sync.is_none_or(|planned| due + SAMPLE_AFTER < planned) {
            self.failures_paid = now + owed + FAILURE_GAP;
        }
        self.sync_by(due);
    }
}
