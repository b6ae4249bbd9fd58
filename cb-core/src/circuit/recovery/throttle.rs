//! Gives a dependency as much load as it can take.
//!
//! One that refuses its excess is sent calls at the rate that works. One that queues it until callers
//! give up is sent as many at a time as it answers promptly. Some need both.

use std::time::Duration;

use super::limit::Limit;
use super::pace::Pace;
use super::{LONGEST_WAIT, STALE_AFTER};
use crate::circuit::state::Outcome;
use crate::circuit::time::Time;
use crate::circuit::usual::Usual;

/// The throttle ends when it has not been needed for this long, and for twice as long after each
/// relapse, and when so many calls have succeeded meanwhile, or fewer if they are rare.
const QUIET: Duration = Duration::from_secs(2);
const MOST_DOUBLINGS: u32 = 4;
const QUIET_SUCCESSES: u32 = 20;

/// Whether calls fail so soon that it costs little to let all of them try.
pub(super) fn fails_at_once(failure_time: Duration, usual: &Usual) -> bool {
    failure_time <= (usual.latency().unwrap_or_default() / 4).max(Duration::from_millis(20))
}

#[derive(Debug)]
pub(in crate::circuit) struct Throttle {
    pace: Option<Pace>,
    limit: Option<Limit>,
    /// Set if calls fail by waiting too long.
    queue: Option<Queue>,
    quiet: Duration,
    /// When it was last needed, and the successes since.
    needed: Time,
    successes: u32,
    /// The share of successes among the latest outcomes.
    working: f64,
}

/// How long calls take, in seconds, where they fail by waiting too long.
#[derive(Clone, Copy, Debug)]
struct Queue {
    /// When callers give up, and a wait that is well short of that.
    give_up: f64,
    safe: f64,
    /// The latest answers' time, and the least that it has been, which is the time with no queue.
    latest: f64,
    unloaded: f64,
}

impl Queue {
    /// How far an ending moves the limit. A queue's wait grows with the limit, so this finds the
    /// target in one round trip.
    fn weigh(&mut self, outcome: Outcome, took: f64, is_unloaded: bool) -> f64 {
        if outcome.is_failure() {
            return -took / self.give_up;
        }
        if outcome == Outcome::Success {
            self.latest += (took - self.latest) / 8.0;
            self.unloaded = if is_unloaded { self.latest } else { self.unloaded.min(self.latest) };
        }
        let target = self.safe.max(1.75 * self.unloaded);
        (1.0 - took / target).min(if outcome == Outcome::Success { 1.0 } else { 0.0 })
    }
}

impl Throttle {
    pub(super) fn new(
        (failure_time, is_queue): (Duration, bool),
        usual: &Usual,
        usual_share: f64,
        relapses: u32,
        now: Time,
    ) -> Self {
        let latency = usual.latency().unwrap_or_default();
        let overdue = usual.overdue().max(Duration::from_secs(1));
        let at_once = fails_at_once(failure_time, usual);
        let queue = (!at_once && (is_queue || failure_time > latency.mul_f64(1.5))).then(|| {
            let (give_up, latency) = (failure_time.as_secs_f64(), latency.as_secs_f64());
            let safe = (0.4 * give_up).min(overdue.as_secs_f64());
            Queue { give_up, safe, latest: latency, unloaded: latency }
        });
        let in_flight = usual.calls_a_second() * latency.as_secs_f64();
        Self {
            pace: queue.is_none().then(|| Pace::new(usual_share, failure_time, now)),
            limit: (!at_once).then(|| Limit::new(in_flight / 4.0, overdue, now)),
            queue,
            quiet: QUIET
                .max(failure_time.saturating_mul(2))
                .saturating_mul(1 << relapses.min(MOST_DOUBLINGS)),
            needed: now,
            successes: 0,
            working: 0.75,
        }
    }

    /// Begins by sending less, where `share` of the calls have been failing at once.
    pub(super) fn try_holding(&mut self, share: f64, usual: &Usual) {
        if let Some(pace) = &mut self.pace {
            pace.try_holding(share, usual.calls_a_second());
        }
    }

    /// Whether it still suits the way in which calls fail.
    pub(super) fn suits(&self, other: &Self) -> bool {
        self.pace.is_some() == other.pace.is_some() && self.limit.is_some() == other.limit.is_some()
    }

    /// How long to wait, if there is no room for a call. Takes nothing.
    pub(in crate::circuit) fn refusal(&mut self, running: u64, now: Time) -> Option<Duration> {
        let paced = self.pace.as_mut().and_then(|pace| pace.refusal(running, now));
        paced.or_else(|| self.limit.as_ref()?.refusal(running, now))
    }

    pub(in crate::circuit) fn pass(&mut self, running: u64, now: Time) {
        if let Some(pace) = &mut self.pace {
            pace.pass(now);
        }
        if let Some(limit) = &mut self.limit {
            limit.pass(running, now);
        }
    }

    pub(in crate::circuit) fn refused(&mut self, calls: u64, now: Time) {
        if let Some(pace) = &mut self.pace {
            pace.offer(calls);
        }
        self.was_needed(now);
    }

    /// Notes that a closed circuit would not have done as well.
    fn was_needed(&mut self, now: Time) {
        (self.needed, self.successes) = (now, 0);
    }

    /// Takes the ending of a call that it admitted, beside which others are still `running`.
    pub(in crate::circuit) fn end(
        &mut self,
        outcome: Outcome,
        took: Duration,
        running: u64,
        now: Time,
    ) {
        self.count(outcome, now.minus(took), now);
        if let Some(pace) = self.pace.as_mut().filter(|_| outcome.is_failure()) {
            pace.failed_beside(running);
        }
        let Some(limit) = &mut self.limit else { return };
        let change = match (&mut self.queue, outcome) {
            (None, Outcome::Success) => 3.0,
            (None, Outcome::Ignore) => 0.0,
            (None, _) => -1.0,
            (Some(queue), _) => queue.weigh(outcome, took.as_secs_f64(), limit.is_least()),
        };
        limit.change(change.max(-1.0), running);
    }

    /// Takes an outcome that must not move the limit, as one from before the last trip.
    pub(in crate::circuit) fn count(&mut self, outcome: Outcome, started: Time, now: Time) {
        match (&mut self.pace, outcome) {
            (None, _) | (_, Outcome::Ignore) => {}
            (Some(pace), Outcome::Success) => pace.succeeded(),
            (Some(pace), _) => pace.failed(started, now),
        }
        self.successes = self.successes.saturating_add((outcome == Outcome::Success).into());
        if outcome != Outcome::Ignore {
            self.working += (f64::from(outcome == Outcome::Success) - self.working) / 32.0;
        }
    }

    pub(super) fn probed(&mut self, has_failed: bool) {
        self.working += (f64::from(!has_failed) - self.working) / 8.0;
        if let Some(pace) = &mut self.pace {
            pace.probed(has_failed);
        }
    }

    pub(super) fn tripped(&mut self, now: Time) {
        if let Some(limit) = &mut self.limit {
            limit.change(-0.5 * limit.most(), 0);
        }
        self.was_needed(now);
    }

    /// Makes room for probes that hang, which would otherwise fill the limit.
    pub(super) fn resume(&mut self, running: u64, now: Time) {
        if let Some(limit) = &mut self.limit {
            limit.write_off(running);
        }
        self.was_needed(now);
    }

    /// Takes the place of a trip, if sending less may be enough. Returns whether it did.
    pub(in crate::circuit) fn averts_trip(&mut self, now: Time) -> bool {
        self.was_needed(now);
        self.pace.as_mut().is_some_and(|pace| pace.hold(now))
    }

    /// Whether the dependency is taking a part of the load, rather than failing most of any load.
    pub(in crate::circuit) fn is_working(&self) -> bool {
        self.pace.as_ref().map_or(self.working > 0.4, Pace::is_working)
    }

    /// Whether calls wait in a queue, so that their times say nothing of what is usual.
    pub(in crate::circuit) fn is_queueing(&self) -> bool {
        self.queue.is_some()
    }

    pub(in crate::circuit) fn is_over(&self, now: Time) -> bool {
        let quiet = now.since(self.needed);
        let enough = match quiet {
            _ if quiet >= STALE_AFTER => 0,
            _ if quiet >= LONGEST_WAIT => QUIET_SUCCESSES / 4,
            _ => QUIET_SUCCESSES,
        };
        self.successes >= enough && quiet >= self.quiet
    }
}
