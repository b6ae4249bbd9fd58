//! Gives a dependency as much load as it can take.
//!
//! One that refuses its excess is sent calls at the rate that works. One that queues it until callers
//! give up is sent as many at a time as it answers promptly. Some need both.

use std::time::Duration;

use super::limit::Limit;
use super::pace::Pace;
use crate::circuit::state::Outcome;
use crate::circuit::time::{Time, real};
use crate::circuit::usual::Usual;

/// The throttle ends when it has not been needed for this long, and for twice as long after each
/// relapse, and when so many calls have succeeded meanwhile.
const QUIET: Duration = Duration::from_secs(2);
const MOST_DOUBLINGS: u32 = 4;
const QUIET_SUCCESSES: u32 = 5;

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

#[derive(Clone, Copy, Debug)]
struct Queue {
    /// When callers give up.
    give_up: Duration,
    /// The time to aim for: enough to keep the dependency busy, and well short of `give_up`.
    target: Duration,
}

impl Throttle {
    pub(super) fn new(
        failure_time: Duration,
        usual: &Usual,
        usual_share: f64,
        relapses: u32,
        now: Time,
    ) -> Self {
        let latency = usual.latency().unwrap_or_default();
        let overdue = usual.overdue().max(Duration::from_secs(1));
        let at_once = fails_at_once(failure_time, usual);
        let queue = (!at_once && failure_time > latency.mul_f64(1.5)).then(|| {
            let target = failure_time.mul_f64(0.4).min(overdue).max(latency.mul_f64(1.5));
            Queue { give_up: failure_time, target: target.min(failure_time.mul_f64(0.75)) }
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

    /// Whether it still suits the way in which calls fail.
    pub(super) fn suits(&self, other: &Self) -> bool {
        self.pace.is_some() == other.pace.is_some() && self.limit.is_some() == other.limit.is_some()
    }

    /// How long to wait, if there is no room for a call. Takes nothing.
    pub(in crate::circuit) fn refusal(&mut self, running: u64, now: Time) -> Option<Duration> {
        let paced = self.pace.as_mut().and_then(|pace| pace.refusal(now));
        paced.or_else(|| self.limit.as_ref()?.refusal(running, now))
    }

    pub(in crate::circuit) fn pass(&mut self, running: u64, now: Time) {
        if let Some(pace) = &mut self.pace {
            pace.pass();
        }
        if let Some(limit) = &mut self.limit {
            limit.pass(running, now);
        }
    }

    pub(in crate::circuit) fn refused(&mut self, now: Time) {
        if let Some(pace) = &mut self.pace {
            pace.refused();
        }
        self.was_needed(now);
    }

    /// Notes that a closed circuit would not have done as well.
    fn was_needed(&mut self, now: Time) {
        (self.needed, self.successes) = (now, 0);
    }

    /// Takes the ending of a call that it admitted, beside which others are still `running`.
    pub(in crate::circuit) fn end(&mut self, outcome: Outcome, took: Duration, running: u64) {
        self.count(outcome);
        let Some(limit) = &mut self.limit else { return };
        let change = match (&mut self.queue, outcome) {
            (None, Outcome::Success) => 3.0,
            (None, Outcome::Ignore) => 0.0,
            (None, _) => -1.0,
            (Some(queue), Outcome::Success) => {
                // If it is this slow with next to no load, less load won't help.
                if limit.is_least() {
                    queue.target = queue.target.max(took.saturating_add(took / 2));
                }
                // A queue's wait grows with the limit, so this finds the target in one round trip.
                1.0 - took.div_duration_f64(queue.target)
            }
            (Some(queue), Outcome::Ignore) => (1.0 - took.div_duration_f64(queue.target)).min(0.0),
            (Some(queue), _) => -took.div_duration_f64(queue.give_up),
        };
        limit.change(change.max(-1.0), running);
    }

    /// Takes an outcome that must not move the limit: a probe's, or one from before the last trip.
    pub(in crate::circuit) fn count(&mut self, outcome: Outcome) {
        if outcome.is_failure() {
            if let Some(pace) = &mut self.pace {
                pace.failed();
            }
        } else if outcome == Outcome::Success {
            self.successes = self.successes.saturating_add(1);
        } else {
            return;
        }
        self.working += (f64::from(outcome == Outcome::Success) - self.working) / 32.0;
    }

    pub(super) fn tripped(&mut self, now: Time) {
        if let Some(pace) = &mut self.pace {
            pace.tripped();
        }
        if let Some(limit) = &mut self.limit {
            limit.change(-0.5 * limit.most(), 0);
        }
        self.was_needed(now);
    }

    /// Makes room for probes that hang, which would otherwise fill the limit.
    pub(super) fn resume(&mut self, running: u64, now: Time) {
        if let Some(limit) = &mut self.limit {
            limit.change(real(running), u64::MAX);
        }
        self.was_needed(now);
    }

    /// Whether it goes on, although failures lead by `excess` more than would open a closed circuit.
    pub(in crate::circuit) fn tolerates(&mut self, excess: u64, now: Time) -> bool {
        self.was_needed(now);
        real(excess) < self.pace.as_ref().map_or(0.0, Pace::slack)
    }

    /// Whether the dependency is taking a part of the load, rather than failing most of any load.
    pub(in crate::circuit) fn is_working(&self) -> bool {
        self.working > 0.4 || self.pace.as_ref().is_some_and(Pace::is_working)
    }

    /// Whether calls wait in a queue, so that their times say nothing of what is usual.
    pub(in crate::circuit) fn is_queueing(&self) -> bool {
        self.queue.is_some()
    }

    pub(in crate::circuit) fn is_over(&self, now: Time) -> bool {
        self.successes >= QUIET_SUCCESSES && now >= self.needed + self.quiet
    }
}
