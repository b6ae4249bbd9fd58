//! A limit on the rate of calls, for a dependency that refuses what it can't take.
//!
//! Time is cut into rounds, and each round may start a little more than worked in the last. Failures
//! that have nothing to do with load would wear that down to nothing, so now and then the rate is
//! doubled. If no larger share fails, it goes on climbing.

use std::time::Duration;

use super::LONGEST_WAIT;
use crate::circuit::time::{Time, real, seconds};

/// How much more is started than worked. The excess fails, but keeps the dependency fully used.
const HEADROOM: f64 = 1.15;

/// Quotas are often counted by the second, so no shorter round shows their rate.
const SHORTEST_ROUND: Duration = Duration::from_secs(1);

/// A round waits for this many calls, or if they are slow in coming, for a quarter as many.
const ROUND_CALLS: u64 = 16;

/// If more than this share of calls fail at a rate that had worked, load is not the cause.
const HOPELESS: f64 = 0.6;

/// The rounds before the first experiment, and the most between two.
const FIRST_PATIENCE: u32 = 4;
const MOST_PATIENCE: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Aim {
    /// Every call passes, until a trip shows that the dependency can't take them.
    Unlimited,
    /// The rate follows what works.
    Hold,
    /// The rate multiplies for as long as no more than this share of calls fail.
    Climb { share: f64 },
}

#[derive(Clone, Copy, Debug, Default)]
struct Round {
    began: Time,
    calls: u64,
    failures: u64,
    has_refused: bool,
    has_tripped: bool,
}

#[derive(Debug)]
pub(super) struct Pace {
    aim: Aim,
    /// Calls a second, which are paid for from a credit that holds at most one round's worth.
    rate: f64,
    credit: f64,
    most_credit: f64,
    credited: Time,
    round: Round,
    shortest_round: Duration,
    usual_share: f64,
    /// The share of calls that failed in the last round.
    last_share: f64,
    /// Calls in the latest rounds that had no more failures than usual.
    clean_calls: u64,
    /// Rounds until the next experiment, and between it and the one after.
    countdown: u32,
    patience: u32,
}

impl Pace {
    pub(super) fn new(usual_share: f64, failure_time: Duration, now: Time) -> Self {
        Self {
            aim: Aim::Unlimited,
            rate: 0.0,
            credit: 0.0,
            most_credit: 0.0,
            credited: now,
            round: Round { began: now, ..Round::default() },
            shortest_round: SHORTEST_ROUND.max(failure_time.saturating_mul(4)),
            usual_share: usual_share.min(0.3),
            last_share: 0.0,
            clean_calls: 0,
            countdown: 0,
            patience: FIRST_PATIENCE,
        }
    }

    /// How long to wait, if there is no credit for a call.
    pub(super) fn refusal(&mut self, now: Time) -> Option<Duration> {
        let earned = self.rate * now.since(self.credited).as_secs_f64();
        (self.credit, self.credited) = ((self.credit + earned).min(self.most_credit), now);
        let length = now.since(self.round.began);
        let is_slow = length >= self.shortest_round.saturating_mul(4);
        let enough = if is_slow { ROUND_CALLS / 4 } else { ROUND_CALLS };
        if length >= self.shortest_round && self.round.calls >= enough {
            self.end_round(length.as_secs_f64(), now);
        }
        (self.is_limited() && self.credit < 1.0)
            .then(|| seconds((1.0 - self.credit) / self.rate) + Duration::from_nanos(1))
    }

    fn end_round(&mut self, length: f64, now: Time) {
        let round = std::mem::replace(&mut self.round, Round { began: now, ..Round::default() });
        let calls = real(round.calls);
        let share = (real(round.failures) / calls).min(1.0);
        let last_share = std::mem::replace(&mut self.last_share, share);
        let by_chance = |usual: f64| usual + 0.03 + (usual * (1.0 - usual) / calls).sqrt();
        let is_clean = share <= by_chance(self.usual_share);
        self.clean_calls = if is_clean { self.clean_calls + round.calls } else { 0 };
        self.countdown = self.countdown.saturating_sub(1);

        let tried = calls / length;
        let held = tried * (1.0 - share) / (1.0 - self.usual_share) * HEADROOM;
        (self.aim, self.rate) = match self.aim {
            Aim::Unlimited if round.has_tripped && self.countdown == 0 => {
                self.countdown = FIRST_PATIENCE;
                (Aim::Hold, held)
            }
            Aim::Unlimited => (Aim::Unlimited, 0.0),
            _ if share > HOPELESS && last_share > HOPELESS => {
                self.put_off_experiment();
                (Aim::Unlimited, 0.0)
            }
            _ if is_clean && !round.has_refused => (self.aim, self.rate.max(held)),
            Aim::Climb { share: before } if round.has_refused && share <= by_chance(before) => {
                (self.aim, tried * 4.0)
            }
            Aim::Hold if self.countdown == 0 || self.clean_calls >= ROUND_CALLS => {
                if self.countdown == 0 {
                    self.put_off_experiment();
                }
                (Aim::Climb { share: share.clamp(self.usual_share, 0.35) }, tried * 2.0)
            }
            Aim::Climb { share: before } if share <= by_chance(before) => (self.aim, self.rate),
            Aim::Hold | Aim::Climb { .. } => (Aim::Hold, held),
        };
        self.rate = self.rate.max(1.0 / LONGEST_WAIT.as_secs_f64());
        self.most_credit = (self.rate * length).max(2.0);
    }

    fn put_off_experiment(&mut self) {
        self.patience = (self.patience * 2).min(MOST_PATIENCE);
        self.countdown = self.patience;
    }

    pub(super) fn pass(&mut self) {
        self.round.calls += 1;
        self.credit = (self.credit - 1.0).max(0.0);
    }

    pub(super) fn refused(&mut self) {
        self.round.has_refused = true;
    }

    pub(super) fn failed(&mut self) {
        self.round.failures += 1;
    }

    pub(super) fn tripped(&mut self) {
        self.round.has_tripped = true;
    }

    fn is_limited(&self) -> bool {
        self.aim != Aim::Unlimited
    }

    /// Whether it has found a rate at which calls mostly work.
    pub(super) fn is_working(&self) -> bool {
        self.is_limited() && self.last_share <= HOPELESS
    }

    /// How many failures in a row a quota that is counted by the second may cause.
    pub(super) fn slack(&self) -> f64 {
        if self.is_limited() { self.rate } else { 0.0 }
    }
}
