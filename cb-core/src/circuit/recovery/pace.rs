//! A limit on the rate of calls, for a dependency that refuses what it can't take.
//!
//! It alternates. In a trial every call passes. If clearly more of them fail than at a lower rate, load
//! is the cause, and calls are held to a rate at which few fail, until the next trial. Failures that
//! have nothing to do with load are as common at either rate, so they end no trial.

use std::time::Duration;

use super::LONGEST_WAIT;
use crate::circuit::time::{Time, real, seconds};

/// A hold aims for this much more than the usual share of failures, which keeps the dependency busy.
const AIM: f64 = 0.08;

/// A hold's rate follows the outcomes of about this many seconds, and of at least so many calls.
const REACTION: f64 = 0.25;
const FEW_CALLS: f64 = 10.0;

/// A trial allows for this much larger a share of failures, and ends at so many failures beyond that.
const ALLOWANCE: f64 = 0.15;
const SURPLUS: f64 = 4.0;

/// If this share of calls fail during holds, they are no help, and only a trip's worth of failures
/// ends a trial. If the second share fail whether held or not, the circuit had better open.
const USELESS: f64 = 0.3;
const HOPELESS: f64 = 0.6;

/// Quotas are often counted by the second, so what has been working is taken over this many.
const MEMORY: f64 = 2.0;

/// A dependency takes a moment to get over its load. If that has not been enough, it gets three.
const SHORTEST_HOLD: Duration = Duration::from_secs(1);

/// The calls that a hold lasts for, if it is only to see whether it helps.
const FIRST_HOLD: f64 = 40.0;

#[derive(Clone, Copy, Debug)]
enum Stage {
    /// `surplus` is the failures beyond the allowance.
    Trial { surplus: f64 },
    /// It lasts until so many more calls have been offered, and at least until the time.
    Hold { calls: f64, until: Time },
}

#[derive(Debug)]
pub(super) struct Pace {
    stage: Stage,
    stage_began: Time,
    updated: Time,
    /// A hold earns credit for `rate` calls a second, and saves up to `burst` of it.
    rate: f64,
    burst: f64,
    credit: f64,
    /// Calls hardly ever fail with fewer than this many others in flight, so those need no credit.
    full: f64,
    /// The recent calls, those of them that have not failed, and the seconds that they came in.
    passed: f64,
    worked: f64,
    span: f64,
    /// The share of calls that fail during holds, and how many calls that rests on.
    held_share: f64,
    held_calls: f64,
    usual_share: f64,
    /// Successes in a row. The more there are, the faster a hold's rate grows.
    streak: f64,
    /// The calls offered so far, and those that started too lately to have failed yet.
    offered: f64,
    unheard: f64,
    failure_time: f64,
}

impl Pace {
    pub(super) fn new(usual_share: f64, failure_time: Duration, now: Time) -> Self {
        Self {
            stage: Stage::Trial { surplus: 0.0 },
            stage_began: now,
            updated: now,
            rate: 0.0,
            burst: FEW_CALLS,
            credit: 0.0,
            full: 0.0,
            passed: 0.0,
            worked: 0.0,
            span: 0.0,
            held_share: usual_share,
            held_calls: 2.0,
            usual_share: usual_share.min(0.1),
            streak: 0.0,
            offered: 0.0,
            unheard: 0.0,
            failure_time: failure_time.as_secs_f64() + 0.001,
        }
    }

    /// Begins with a short hold, where `share` of `rate` calls a second have been failing.
    pub(super) fn try_holding(&mut self, share: f64, rate: f64) {
        (self.usual_share, self.held_share) = (0.0, share);
        (self.worked, self.span) = (rate * (1.0 - share) * REACTION, REACTION);
        self.passed = rate * REACTION;
        self.stage = Stage::Hold { calls: FIRST_HOLD, until: self.stage_began };
    }

    /// How long to wait, if there is no credit for a call.
    pub(super) fn refusal(&mut self, running: u64, now: Time) -> Option<Duration> {
        self.advance(now);
        let has_room = self.credit >= 1.0 || real(running + 1) <= self.full;
        (matches!(self.stage, Stage::Hold { .. }) && !has_room).then(|| {
            let wait = seconds((1.0 - self.credit) / self.rate) + Duration::from_nanos(1);
            wait.min((self.stage_began + LONGEST_WAIT).since(now))
        })
    }

    fn advance(&mut self, now: Time) {
        let elapsed = now.since(self.updated).as_secs_f64();
        self.updated = self.updated.max(now);
        self.unheard *= (-elapsed / self.failure_time).exp();
        let kept = (MEMORY / self.span).max(FEW_CALLS / self.worked.max(0.0)).min(1.0);
        (self.passed, self.worked) = (self.passed * kept, self.worked * kept);
        self.span = self.span * kept + elapsed;
        // However many fail, there is no sense in starting fewer calls than have been working.
        let working = self.worked / self.span.max(REACTION) / (1.0 - self.usual_share);
        self.rate = self.rate.max(working).max(1.0 / LONGEST_WAIT.as_secs_f64());
        self.credit = (self.credit + self.rate * elapsed).min(self.burst);
        if let Stage::Hold { calls, until } = self.stage
            && ((calls <= 0.0 && now >= until) || now >= self.stage_began + LONGEST_WAIT)
        {
            (self.stage, self.stage_began) = (Stage::Trial { surplus: 0.0 }, now);
        }
    }

    pub(super) fn pass(&mut self, now: Time) {
        self.advance(now);
        self.offer(1);
        self.credit = (self.credit - 1.0).max(0.0);
        self.passed += 1.0;
        self.worked += 1.0;
        self.unheard += 1.0;
        if let Stage::Trial { surplus } = &mut self.stage {
            // A call earns its allowance as it starts, which is kept while it may yet fail.
            let allowed = self.held_share.max(self.usual_share) + ALLOWANCE;
            *surplus = (*surplus - allowed).max(-allowed * self.unheard);
        } else {
            self.held_calls = (self.held_calls + 1.0).min((self.worked / MEMORY).max(FEW_CALLS));
            self.held_share -= self.held_share / self.held_calls;
            self.adjust(self.usual_share + (AIM * (self.streak / 16.0).max(1.0).powi(2)).min(1.0));
        }
    }

    pub(super) fn offer(&mut self, offered: u64) {
        self.offered += real(offered);
        if let Stage::Hold { calls, .. } = &mut self.stage {
            *calls -= real(offered);
        }
    }

    pub(super) fn succeeded(&mut self) {
        self.streak += 1.0;
    }

    /// Takes the failure of a call that `started` then.
    pub(super) fn failed(&mut self, started: Time, now: Time) {
        (self.worked, self.streak) = (self.worked - 1.0, 0.0);
        match (&mut self.stage, started >= self.stage_began) {
            (Stage::Trial { surplus }, true) => {
                *surplus += 1.0;
                if *surplus >= SURPLUS && self.held_share < USELESS {
                    self.hold(now);
                }
            }
            (Stage::Hold { .. }, true) | (Stage::Trial { .. }, false) => {
                self.held_share = (self.held_share + 1.0 / self.held_calls).min(1.0);
                self.adjust(-1.0);
            }
            (Stage::Hold { .. }, false) => {}
        }
    }

    /// Notes that a call was refused while so many others were `running`.
    pub(super) fn failed_beside(&mut self, running: u64) {
        let running = real(running);
        self.full = if self.full > running {
            running.max(self.full * 0.9 - 0.5)
        } else {
            running.min(self.full * 1.02 + 0.3)
        };
    }

    /// Lets holds start so many more `calls`, at a time and in each moment.
    fn adjust(&mut self, calls: f64) {
        let moment = REACTION.max(2.0 * self.failure_time);
        self.rate *= 1.0 + calls / (self.rate * moment).max(FEW_CALLS);
        self.burst = (self.burst + calls).max(self.rate * 0.02).max(3.0);
    }

    /// A probe is the least of loads, so it says more than a call in a hold.
    pub(super) fn probed(&mut self, has_failed: bool) {
        self.worked -= f64::from(has_failed);
        self.held_share += (f64::from(has_failed) - self.held_share) / 6.0;
    }

    /// Ends a trial, unless a lower rate is known not to help. Returns whether calls are now held.
    ///
    /// A trial wastes some calls, and a hold misses some once the dependency is well. They balance as
    /// they do for probes, if a hold lasts for √(2 × waste × calls so far).
    pub(super) fn hold(&mut self, now: Time) -> bool {
        self.advance(now);
        if !self.is_working() {
            self.stage = Stage::Trial { surplus: 0.0 };
        } else if matches!(self.stage, Stage::Trial { .. }) {
            let waste = 2.0 * SURPLUS + self.unheard;
            let calls = (2.0 * waste * self.offered).sqrt().max(4.0 * self.unheard);
            let least = if self.held_share < USELESS { SHORTEST_HOLD } else { SHORTEST_HOLD * 3 };
            self.stage = Stage::Hold { calls, until: now + least };
            (self.stage_began, self.credit) = (now, 0.0);
        }
        self.is_working()
    }

    /// Whether a fair part of the calls work. Under a quota by the second, holds come when it is spent.
    pub(super) fn is_working(&self) -> bool {
        self.held_share <= HOPELESS || self.worked > (1.0 - HOPELESS) * self.passed
    }
}
