//! The states, and what each does as time passes and as calls start and end.
//!
//! A trip or a recovery starts a new [`Period`], and a result counts only in the period that admitted
//! its call. That one comparison settles every late result.

use std::sync::Arc;
use std::time::Duration;

use super::history::{Cause, History};
use super::opening::{Judge, Slowdown};
use super::recovery::{Outage, ProbeId, Probes, Ramp, SHORTEST_WAIT, Symptoms, Throttle};
use super::state::{Mode, Outcome, Reason, State};
use super::ticket::{Number, Period, Progress, Role, Ticket};
use super::time::{Now, Time, nanos};
use super::usual::Usual;
use crate::config::Settings;

/// The share of calls that pass follows about this many.
const SHARE_MEMORY: f32 = 64.0;

#[derive(Debug)]
pub(super) enum Phase {
    Closed,
    /// Closed, with a growing share of calls passing: `ramp_up`.
    Ramping(Box<Ramp>),
    /// The calls in flight may not grow. It is closed until that refuses one, and then half-open.
    Slowed(Box<Slowdown>),
    Open {
        until: Time,
        wait: Duration,
    },
    /// Half-open, and only probes pass.
    Probing(Box<Probes>),
    /// Half-open, and as many calls pass as the outage's throttle allows, from the number `first` on.
    /// If a probe's good sign began this, a success must confirm it in time.
    Throttled {
        first: Number,
        confirm_by: Option<Time>,
    },
}

#[derive(Debug)]
pub(crate) struct Circuit {
    pub(super) settings: Arc<Settings>,
    pub(super) mode: Mode,
    pub(super) period: Period,
    pub(super) phase: Phase,
    pub(super) usual: Usual,
    pub(super) symptoms: Symptoms,
    pub(super) judge: Judge,
    /// The share of the latest calls that passed, while slowed or throttled.
    pub(super) admitted: f32,
    /// The current outage, or else the last. Most keys never have one, nor any history.
    pub(super) outage: Option<Box<Outage>>,
    pub(super) history: Option<Box<History>>,
    /// For the jitter of `max_cooldown`.
    pub(super) seed: u32,
}

/// The passing of time, and the start of a call.
impl Circuit {
    pub(crate) fn new(settings: Arc<Settings>, seed: u32, now: &impl Now) -> Self {
        Self {
            mode: Mode::Auto,
            period: Period(1),
            phase: Phase::Closed,
            usual: Usual::default(),
            symptoms: Symptoms::default(),
            judge: Judge::new(&settings, now),
            seed,
            admitted: 1.0,
            outage: None,
            history: None,
            settings,
        }
    }

    /// Applies what time alone changes. Comes before every other event and every read.
    #[inline]
    pub(crate) fn advance(&mut self, now: &impl Now) {
        self.judge.stated.expire(now);
        if let Some(outage) = &mut self.outage {
            outage.stated.expire(&self.settings, now);
        }
        if !matches!(self.phase, Phase::Closed) {
            self.advance_phase(now.get());
        }
    }

    fn advance_phase(&mut self, now: Time) {
        let Settings { auto_opening, auto_recovery, ramp_up, .. } = *self.settings;
        match self.phase {
            Phase::Ramping(ref ramp) if now >= ramp.started + ramp_up.unwrap_or_default() => {
                self.phase = Phase::Closed;
            }
            Phase::Slowed(ref slowdown) if !auto_opening || slowdown.is_over(now) => {
                if slowdown.has_refused() {
                    self.close(None, Reason::Recovered, now);
                }
                self.phase = Phase::Closed;
                self.judge.in_flight.mark(now);
            }
            Phase::Open { until, .. } if until != Time::NEVER && now >= until => {
                self.enter(Phase::Probing(Box::default()), Reason::CooldownElapsed, None, until);
            }
            Phase::Probing(_) => {
                if let Some(sign) = self.good_sign()
                    && let confirm_by = sign + self.usual.overdue_for_one()
                    && (sign..confirm_by).contains(&now)
                {
                    self.let_traffic_return(Reason::ProbesSucceeded, Some(confirm_by), now);
                }
            }
            Phase::Throttled { confirm_by: Some(time), .. } if now >= time => {
                // Calls no longer fail at once, but hang.
                self.symptoms.failed(self.usual.overdue_for_one(), now);
                self.phase = Phase::Probing(Box::default());
            }
            Phase::Throttled { .. }
                if !auto_recovery || self.throttle().is_some_and(|it| it.is_over(now)) =>
            {
                self.recover(Reason::Recovered, now);
            }
            _ => {}
        }
    }

    /// How long to wait, if a call would be refused. Takes nothing.
    pub(crate) fn refusal(&mut self, now: &impl Now) -> Option<Duration> {
        let running = self.judge.in_flight.count();
        match (&mut self.phase, self.outage.as_deref_mut()) {
            (Phase::Closed | Phase::Ramping(_), _) => None,
            (Phase::Slowed(slowdown), _) => slowdown.limit.refusal(running, now.get()),
            (Phase::Open { until, wait }, _) => Some(until.left(nanos(*wait), now.get())),
            (Phase::Probing(_), Some(outage)) if self.settings.auto_recovery => {
                let next = outage.next_probe();
                (now.get() < next).then(|| next.since(now.get()))
            }
            (Phase::Probing(probes), outage) => {
                probes.refusal(&self.settings, outage?.stated.hints(&self.settings), now.get())
            }
            (Phase::Throttled { .. }, outage) => {
                outage?.throttle.as_mut()?.refusal(running, now.get())
            }
        }
    }

    /// Admits a call and times it, or says how long to wait.
    ///
    /// A closed circuit reserves `weight` numbers, for the call and for others that may start untimed.
    pub(crate) fn admit(&mut self, weight: u16, now: Time) -> Result<Ticket, Duration> {
        if matches!(self.phase, Phase::Closed)
            && self.mode == Mode::Auto
            && let Some(slowdown) = self.judge.slowdown(&self.settings, &self.usual, now)
        {
            (self.phase, self.admitted) = (Phase::Slowed(Box::new(slowdown)), 1.0);
        }
        if let Some(wait) = self.refusal(&now) {
            return Err(wait);
        }
        self.admitted += (1.0 - self.admitted) / SHARE_MEMORY;
        let running = self.judge.in_flight.count();
        let role = match (&mut self.phase, self.outage.as_deref_mut()) {
            (Phase::Closed, _) => return Ok(self.start(Role::Ordinary, weight, now)),
            (Phase::Ramping(ramp), _) => {
                let length = self.settings.ramp_up.unwrap_or_default();
                ramp.admits(length, now).then_some(Role::Rationed).ok_or(SHORTEST_WAIT)?
            }
            (Phase::Slowed(slowdown), _) => {
                slowdown.limit.pass(running, now);
                Role::Rationed
            }
            (Phase::Probing(probes), outage) => {
                probes.take(&self.settings, now);
                let number = self.judge.majority.next();
                if let Some(outage) = outage {
                    outage.send_probe(number, now);
                }
                Role::Probe
            }
            (Phase::Throttled { .. } | Phase::Open { .. }, outage) => {
                if let Some(outage) = outage {
                    outage.pass(running, now);
                }
                Role::Rationed
            }
        };
        Ok(self.start(role, 1, now))
    }

    /// Numbers and times a call, without asking whether it may pass.
    pub(crate) fn start(&mut self, role: Role, weight: u16, now: Time) -> Ticket {
        self.usual.add_starts(weight, now);
        let number = self.judge.start(weight, &self.usual, now);
        Ticket { started: now, weight, role, ..Ticket::untimed(self.period, number, false) }
    }

    /// Notes that so many calls have been refused, the last of them `now`.
    pub(crate) fn note_refusals(&mut self, calls: u64, now: Time) {
        self.admitted *= (1.0 - 1.0 / SHARE_MEMORY).powi(i32::try_from(calls).unwrap_or(i32::MAX));
        if let Some(outage) = &mut self.outage {
            outage.calls += calls;
        }
        match &mut self.phase {
            Phase::Slowed(slowdown) => {
                let is_queue = |overdue| self.symptoms.are_slowing_to(overdue, &self.usual);
                if let Some(cause) = slowdown.refused(self.judge.in_flight.count(), is_queue, now) {
                    self.note_change(State::Closed, cause.reason(), Some(cause), now);
                }
            }
            Phase::Throttled { .. } => {
                if let Some(throttle) = self.throttle_mut() {
                    throttle.refused(calls, now);
                }
            }
            _ => {}
        }
    }
}

/// The end of a call.
impl Circuit {
    #[inline]
    pub(crate) fn record(&mut self, call: Ticket, outcome: Outcome, now: &impl Now) {
        let took = call.age(now);
        if let Some(took) = took {
            self.learn(call, outcome, took, now.get());
        }
        if call.period != self.period {
            if let Some(throttle) = self.throttle_mut() {
                throttle.count(outcome, call.started, now.get());
            }
            return;
        }
        let is_given_up = outcome == Outcome::Ignore;
        self.judge.end(
            call,
            outcome,
            is_given_up && took.is_some_and(|took| self.symptoms.outlives_failures(took)),
        );
        match self.phase {
            Phase::Closed | Phase::Ramping(_) | Phase::Slowed(_) => {
                self.weigh(outcome, call.is_retry, now);
            }
            Phase::Probing(_) => self.end_probe(call, outcome, now.get()),
            Phase::Throttled { .. } => self.end_throttled(call, outcome, now.get()),
            Phase::Open { .. } => {}
        }
    }

    fn learn(&mut self, call: Ticket, outcome: Outcome, took: Duration, now: Time) {
        if outcome.is_failure() {
            self.symptoms.failed(took, now);
        } else if outcome == Outcome::Success {
            self.symptoms.answered(call.number, took);
            // A queue that is filling must not be taken for usual before it is noticed.
            let is_suspect = self.judge.in_flight.is_piling_up
                || self.throttle().is_some_and(Throttle::is_queueing);
            let weight = f64::from(call.weight) * if is_suspect { 0.02 } else { 1.0 };
            self.usual.add_answer(took, weight, now);
            if let Phase::Slowed(slowdown) = &mut self.phase {
                slowdown.answered(took, self.judge.in_flight.count(), now);
            }
        }
    }

    /// Has the trip rules weigh one more outcome of a closed circuit.
    #[inline]
    fn weigh(&mut self, outcome: Outcome, is_retry: bool, now: &impl Now) {
        let stated = self.judge.stated_verdict(outcome, is_retry, &self.settings, || {
            self.symptoms.fail_at_once(&self.usual)
        });
        if self.mode != Mode::Auto {
            return;
        }
        if let Some(cause) = stated {
            self.trip(cause.reason(), Some(cause), outcome, now.get());
        } else if self.settings.auto_opening && outcome.is_failure() && !is_retry {
            self.weigh_failure(outcome, now.get());
        }
    }

    fn weigh_failure(&mut self, outcome: Outcome, now: Time) {
        let is_relapse = self.outage.as_ref().is_some_and(|outage| outage.may_relapse(now));
        if let Some(cause) = self.judge.own_verdict(&self.usual, is_relapse) {
            if !self.throttle_mut().is_some_and(|throttle| throttle.averts_trip(now)) {
                self.trip(cause.reason(), Some(cause), outcome, now);
            }
        } else if matches!(self.phase, Phase::Closed)
            && self.settings.auto_recovery
            && self.symptoms.fail_at_once(&self.usual)
            && let Some(share) = self.judge.strain()
        {
            let cause = Cause::Strain { share };
            self.note_trip(Some(cause), now);
            if let Some(outage) = &mut self.outage {
                outage.try_holding(share, &self.symptoms, &self.usual, now);
            }
            self.judge.majority.restart(true);
            let phase = Phase::Throttled { first: self.judge.majority.next(), confirm_by: None };
            self.enter(phase, cause.reason(), Some(cause), now);
        }
    }

    fn end_probe(&mut self, call: Ticket, outcome: Outcome, now: Time) {
        self.judge.stated.add_to_streak(outcome);
        let (Phase::Probing(probes), Some(outage)) = (&mut self.phase, &mut self.outage) else {
            return;
        };
        if call.is_probe() {
            probes.free(ProbeId(call.started));
        }
        let is_decided = if self.settings.auto_recovery {
            outage.end_probe(call, outcome, now)
        } else {
            outage.stated.end_probe(probes, call, outcome, &self.settings, now)
        };
        if is_decided && outcome == Outcome::Success {
            self.let_traffic_return(Reason::ProbesSucceeded, None, now);
        } else if is_decided {
            self.trip(Reason::ProbeFailed, None, outcome, now);
        }
    }

    fn end_throttled(&mut self, call: Ticket, outcome: Outcome, now: Time) {
        let Phase::Throttled { first, confirm_by } = &mut self.phase else { return };
        let is_own = call.number.after(*first).is_some();
        let Some(outage) = self.outage.as_deref_mut() else { return };
        if outcome == Outcome::Success && confirm_by.take().is_some() && outage.throttle.is_none() {
            return self.recover(Reason::ProbesSucceeded, now);
        }
        if !is_own {
            return;
        }
        let took = call.age(&now).unwrap_or_default();
        outage.end_throttled(outcome, took, self.judge.in_flight.count(), now);
        self.weigh(outcome, call.is_retry, &now);
    }

    /// Takes the untimed calls that have started in this period, and those that have succeeded.
    #[inline]
    pub(crate) fn add_untimed(&mut self, started: u64, mut successes: u64, now: &impl Now) {
        self.judge.in_flight.started += started;
        let period = self.period;
        while successes > 0 && self.period == period && self.success_may_trip() {
            self.judge.end_untimed(1);
            self.weigh(Outcome::Success, false, now);
            successes -= 1;
        }
        if successes > 0 && self.period == period {
            self.judge.end_untimed(successes);
            self.judge.stated.add_successes(successes);
        }
    }

    /// A call has answered with a stream. It is timed, and no longer in flight, but has no outcome yet.
    pub(crate) fn hand_over(&mut self, call: Ticket, now: Time) -> Ticket {
        self.learn(call, Outcome::Success, now.since(call.started), now);
        if call.period == self.period {
            self.judge.in_flight.ended += 1;
            if let (Phase::Probing(probes), true) = (&mut self.phase, call.is_probe()) {
                probes.free(ProbeId(call.started));
            }
        }
        Ticket { progress: Progress::Streaming, role: Role::Ordinary, is_watched: false, ..call }
    }
}
