//! One breaker's task: decides when to look at the breaker, and when to sync it.

use std::sync::Arc;
use std::time::Duration;

use cb_core::fleet::Order;
use tokio::time::{Instant, sleep};

use super::Starting;
use super::exchange::Exchange;
use super::hub::Hub;
use super::name::SharedName;
use super::signal::{Flag, Flags, Signal};
use super::timetable::{TICK, Timetable};
use crate::commands::Target;

/// How long a process that is asked for a report watches for a success later than the question.
const WATCH_FOR: Duration = Duration::from_millis(4);

/// Each name adds this much to the names' tick, once that is longer than [`TICK`].
const TICK_FOR_EACH_NAME: Duration = Duration::from_millis(2);

/// The commands are read after so many ticks, in case a message about them was lost.
const READ_COMMANDS_EVERY: u32 = 5;

const LONGEST_RETRY_FOR_A_KEY: Duration = Duration::from_secs(16);

pub(super) async fn run(
    hub: Arc<Hub>,
    name: Arc<SharedName>,
    key: Target,
    signal: Arc<Signal>,
    starting: Option<Starting>,
) {
    let exchange = Exchange::new(&hub, &name, name.topic(key), &signal);
    let mut worker =
        Worker { exchange, timetable: Timetable::new(), was_asked: false, read_commands: None };
    tokio::select! {
        biased;
        () = signal.gone.notified() => {}
        () = worker.work(&signal, starting) => {}
    }
    hub.line.forget(&hub.namespace.record_key(&worker.exchange.topic));
}

struct Worker<'a> {
    exchange: Exchange<'a>,
    timetable: Timetable,
    /// Whether the next request answers a peer's question.
    was_asked: bool,
    read_commands: Option<Instant>,
}

impl Worker<'_> {
    async fn work(&mut self, signal: &Signal, mut starting: Option<Starting>) {
        // A key that was made because it opened elsewhere has nothing to ask.
        if !self.exchange.follow_published() || self.exchange.topic.key.is_none() {
            self.timetable.sync_by(Instant::now());
        }
        loop {
            let flags = signal.wait(self.timetable.next()).await;
            self.exchange.follow_published();
            if flags.has(Flag::Flush) {
                // The leases that it holds run out by themselves.
                if self.exchange.sample() {
                    let _ = Box::pin(self.exchange.sync(false)).await;
                }
                return;
            }
            self.plan(flags).await;
            if self.timetable.take_sample() && self.exchange.sample() {
                // After a quiet spell this is at once, so peers soon know that this process is healthy.
                self.timetable.tick_after(self.exchange.success_sent, TICK);
            }
            if self.timetable.take_sync() {
                // Boxed, so that the task of an idle key stays small.
                Box::pin(self.sync()).await;
            }
            starting.take();
        }
    }

    async fn plan(&mut self, flags: Flags) {
        let Self { exchange, timetable, .. } = self;
        let wait = timetable.urgent_wait();
        if flags.has(Flag::Asked) && wait.is_zero() {
            exchange.sample();
            sleep(WATCH_FOR).await;
            self.was_asked = exchange.sample();
        }
        if flags.has(Flag::WantsLease) && !wait.is_zero() {
            exchange.follow(Order::NoLease(wait));
        }
        let must_recheck = flags.has(Flag::Recheck) && exchange.recheck();
        let wants_lease = flags.has(Flag::WantsLease) && wait.is_zero();
        if flags.has(Flag::Sync) || must_recheck || wants_lease || self.was_asked {
            timetable.sync_by(Instant::now());
        }
        if flags.has(Flag::Tripped) {
            timetable.sync_by(Instant::now() + wait);
        }
        if flags.has(Flag::Failure) {
            timetable.note_failure();
        }
        if flags.has(Flag::Success) {
            timetable.note_success();
        }
    }

    async fn sync(&mut self) {
        let Exchange { hub, name, .. } = self.exchange;
        let is_name = self.exchange.topic.key.is_none();
        let names = u32::try_from(hub.names.len()).unwrap_or(u32::MAX);
        let tick = TICK.max(TICK_FOR_EACH_NAME * names);
        let Ok(queue) = self.exchange.sync(std::mem::take(&mut self.was_asked)).await else {
            // With no connection at all, the next one wakes every task.
            if hub.line.is_open() {
                self.timetable.note_error(if is_name { tick } else { LONGEST_RETRY_FOR_A_KEY });
            }
            return;
        };
        let now = Instant::now();
        self.timetable.note_answer(queue);
        if self.exchange.holds_lease {
            self.timetable.sync_by(now + TICK);
        }
        // A name's ticks find out if Redis has stopped answering or lost its data. Keys need none.
        if is_name {
            self.timetable.tick_after(Some(now), tick);
            let last_read = *self.read_commands.get_or_insert(now);
            if now >= last_read + tick.max(queue) * READ_COMMANDS_EVERY {
                self.read_commands = Some(now);
                name.steering.raise(Flag::Sync);
            }
        }
    }
}
