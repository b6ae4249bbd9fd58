//! The bottom layer: a pure state machine. It has no clock, lock or atomic.
//!
//! Every change of state starts a new [`Period`], and a result counts only in the period that
//! admitted its call. That one comparison settles every late result.

mod cooldown;
mod evidence;
mod history;
mod overdue;
mod probation;
mod probes;
mod ramp;
#[cfg(test)]
mod tests;
mod time;
mod window;
mod words;

use std::sync::Arc;
use std::time::Duration;

use cooldown::Cooldown;
use evidence::Evidence;
pub use history::Transitions;
pub(crate) use history::{Change, History};
pub(crate) use overdue::{Cohorts, Member, Pace};
use probation::Probation;
pub(crate) use probes::ProbeId;
use probes::{Outage, Probes};
use ramp::Ramp;
pub(crate) use time::{Now, Time, nanos};
pub use words::{Mode, Outcome, Reason, State};

use crate::Settings;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Period(pub(crate) u64);

/// The circuit's leave for one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Admission {
    pub(crate) period: Period,
    pub(crate) probe: Option<ProbeId>,
}

/// What the circuit would answer to the common events, until it is next told of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Outlook {
    /// Every call passes, and successes change nothing that can't be caught up on later, by
    /// [`Circuit::add_successes`]. With a time window, that holds only until its bucket ends.
    Passing { until: Option<Time> },
    /// Every call is rejected, with a hint of the time left but at most `wait`.
    Rejecting { until: Time, wait: Duration },
    /// The circuit must see each event.
    Unsettled,
}

#[derive(Debug)]
enum Phase {
    Closed(Option<Ramp>),
    Open { until: Time, wait: Duration },
    HalfOpen(Probes),
}

#[derive(Debug)]
pub(crate) struct Circuit {
    settings: Arc<Settings>,
    mode: Mode,
    period: Period,
    phase: Phase,
    evidence: Evidence,
    cooldown: Cooldown,
    probation: Probation,
    /// The longest that a probe took to fail since the circuit was last closed.
    slowest_failure: Option<Duration>,
    pub(crate) history: History,
}

impl Circuit {
    pub(crate) fn new(settings: Arc<Settings>, seed: u64, now: &impl Now) -> Self {
        Self {
            mode: Mode::Auto,
            period: Period(1),
            phase: Phase::Closed(None),
            evidence: Evidence::new(&settings, now),
            cooldown: Cooldown::new(seed),
            probation: Probation::Clear,
            slowest_failure: None,
            history: History::default(),
            settings,
        }
    }

    /// Applies what time alone changes. Comes before every other event and every read.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn advance(&mut self, now: &impl Now) {
        self.evidence.expire(now);
        self.probation.expire(&self.settings, now);
        match &self.phase {
            &Phase::Open { until, .. } if until != Time::NEVER && now.reached(until) => {
                self.enter(Phase::HalfOpen(Probes::default()), Reason::CooldownElapsed, until);
            }
            Phase::Closed(Some(ramp))
                if now.reached(ramp.started + self.settings.ramp_up.unwrap_or_default()) =>
            {
                self.phase = Phase::Closed(None);
            }
            _ => {}
        }
    }

    /// How long to wait, if the circuit is open or has no probe slot. Takes nothing.
    pub(crate) fn refusal(&mut self, now: &impl Now) -> Option<Duration> {
        match &mut self.phase {
            Phase::Closed(_) => None,
            Phase::Open { until, wait } => {
                Some(Duration::from_nanos(nanos_left(*until, nanos(*wait), now.get())))
            }
            Phase::HalfOpen(probes) => {
                let ends_in_ramp = self.probation.calls_for_ramp(&self.settings);
                let outage = Outage { slowest_failure: self.slowest_failure, ends_in_ramp };
                probes.refusal(&self.settings, outage, now.get())
            }
        }
    }

    /// Admits a call, or says how long to wait.
    pub(crate) fn admit(&mut self, now: &impl Now) -> Result<Admission, Duration> {
        if let Some(wait) = self.refusal(now) {
            return Err(wait);
        }
        if let (Phase::Closed(Some(ramp)), Some(length)) = (&mut self.phase, self.settings.ramp_up)
            && !ramp.admits(length, now.get())
        {
            return Err(ramp::HINT);
        }
        let probe = match &mut self.phase {
            Phase::HalfOpen(probes) => Some(probes.take(&self.settings, now.get())),
            _ => None,
        };
        Ok(Admission { period: self.period, probe })
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn record(&mut self, admission: Admission, outcome: Outcome, now: &impl Now) {
        if admission.period != self.period {
            return;
        }
        if let (Phase::HalfOpen(probes), Some(probe)) = (&mut self.phase, admission.probe) {
            probes.free(probe);
        }
        match (&mut self.phase, outcome) {
            (Phase::Open { .. }, _) | (_, Outcome::Ignore) => {}
            (Phase::Closed(_), Outcome::Success) => self.add_successes(1, now),
            (Phase::Closed(_), _) => {
                self.evidence.add_failure();
                self.judge(outcome, now);
            }
            (Phase::HalfOpen(probes), Outcome::Success) => {
                self.evidence.streak = 0;
                probes.successes += 1;
                if probes.successes >= self.settings.success_threshold {
                    self.recover(Reason::ProbesSucceeded, now);
                }
            }
            (Phase::HalfOpen(_), _) => {
                self.evidence.streak += 1;
                // An overdue call comes with no word of which probe it was.
                let took = admission.probe.map(|id| id.age(now.get())).or(self.settings.slow_call);
                self.slowest_failure = self.slowest_failure.max(took);
                self.trip(Reason::ProbeFailed, outcome, now);
            }
        }
    }

    /// Records a run of successes from the current period, which is a closed one.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn add_successes(&mut self, mut successes: u64, now: &impl Now) {
        let period = self.period;
        while successes > 0 && self.period == period {
            if !self.success_may_trip() {
                return self.evidence.add_successes(successes);
            }
            self.evidence.add_successes(1);
            self.judge(Outcome::Success, now);
            successes -= 1;
        }
    }

    pub(crate) fn set_mode(&mut self, mode: Mode, now: &impl Now) {
        if std::mem::replace(&mut self.mode, mode) == mode {
            return;
        }
        if mode == Mode::ForcedOpen {
            let phase = Phase::Open { until: Time::NEVER, wait: self.settings.cooldown };
            self.enter(phase, Reason::ModeChanged, now.get());
        } else {
            self.close(None, Reason::ModeChanged, now);
        }
    }

    pub(crate) fn reset(&mut self, now: &impl Now) {
        self.mode = Mode::Auto;
        self.close(None, Reason::Reset, now);
    }

    /// Opens for the time that the fleet's circuit has left.
    pub(crate) fn open_with_fleet(&mut self, wait: Duration, now: &impl Now) {
        if self.mode == Mode::Auto && !(wait.is_zero() && self.state() == State::HalfOpen) {
            self.note_relapse();
            self.enter(Phase::Open { until: now.get() + wait, wait }, Reason::Fleet, now.get());
            self.advance(now);
        }
    }

    pub(crate) fn close_with_fleet(&mut self, now: &impl Now) {
        if self.mode == Mode::Auto && self.state() != State::Closed {
            self.recover(Reason::Fleet, now);
        }
    }

    /// Takes new settings, and keeps the state and the time left open.
    pub(crate) fn configure(&mut self, settings: Arc<Settings>, now: &impl Now) {
        self.evidence.reshape(&self.settings, &settings, now);
        self.settings = settings;
    }

    #[inline]
    fn judge(&mut self, outcome: Outcome, now: &impl Now) {
        if self.mode == Mode::Auto
            && let Some(reason) = self.evidence.verdict(&self.settings)
        {
            self.trip(reason, outcome, now);
        }
    }

    #[cold]
    fn trip(&mut self, reason: Reason, outcome: Outcome, now: &impl Now) {
        self.note_relapse();
        let cooldown = match (&self.phase, self.probation) {
            (Phase::Closed(_), Probation::Clear) => self.cooldown.first(&self.settings),
            _ => self.cooldown.after_setback(&self.settings),
        };
        let wait = cooldown.max(outcome.hint().unwrap_or_default());
        self.enter(Phase::Open { until: now.get() + wait, wait }, reason, now.get());
    }

    /// Comes before the circuit opens, by its own rules or with the fleet.
    fn note_relapse(&mut self) {
        if self.is_ramping() || matches!(self.probation, Probation::Since(_)) {
            self.probation = Probation::Relapsed;
        }
    }

    #[cold]
    fn recover(&mut self, reason: Reason, now: &impl Now) {
        let ramps = self.probation.calls_for_ramp(&self.settings);
        self.close(ramps.then(|| Ramp::new(now.get())), reason, now);
        self.probation = Probation::start(&self.settings, now);
    }

    fn close(&mut self, ramp: Option<Ramp>, reason: Reason, now: &impl Now) {
        self.evidence = Evidence::new(&self.settings, now);
        self.probation = Probation::Clear;
        self.slowest_failure = None;
        self.enter(Phase::Closed(ramp), reason, now.get());
    }

    #[cold]
    fn enter(&mut self, phase: Phase, reason: Reason, at: Time) {
        let from = self.state();
        self.phase = phase;
        self.period.0 += 1;
        let to = self.state();
        if from != to {
            self.history.note(Change { from, to, reason, at });
        }
    }

    #[inline]
    fn success_may_trip(&self) -> bool {
        self.mode == Mode::Auto && self.evidence.success_may_trip(&self.settings)
    }

    #[inline]
    pub(crate) fn outlook(&self) -> Outlook {
        match self.phase {
            Phase::Closed(None) if !self.success_may_trip() => {
                Outlook::Passing { until: self.evidence.expires() }
            }
            Phase::Open { until, wait } => Outlook::Rejecting { until, wait },
            _ => Outlook::Unsettled,
        }
    }

    pub(crate) fn state(&self) -> State {
        match self.phase {
            Phase::Closed(_) => State::Closed,
            Phase::Open { .. } => State::Open,
            Phase::HalfOpen(_) => State::HalfOpen,
        }
    }

    pub(crate) fn mode(&self) -> Mode {
        self.mode
    }

    pub(crate) fn period(&self) -> Period {
        self.period
    }

    pub(crate) fn settings(&self) -> &Settings {
        &self.settings
    }

    pub(crate) fn streak(&self) -> u64 {
        self.evidence.streak
    }

    pub(crate) fn failure_rate(&self) -> Option<f64> {
        self.evidence.failure_rate(&self.settings)
    }

    /// Whether `admission` is a probe that has neither ended nor hung.
    pub(crate) fn holds_slot(&self, admission: Admission, now: &impl Now) -> bool {
        match (&self.phase, admission.probe) {
            (Phase::HalfOpen(probes), Some(id)) => {
                admission.period == self.period && probes.holds(id, now.get())
            }
            _ => false,
        }
    }

    pub(crate) fn is_ramping(&self) -> bool {
        matches!(self.phase, Phase::Closed(Some(_)))
    }

    /// Whether the circuit is fully closed and remembers no failure. Probation does not count, as
    /// only a spotless key gets the fast path.
    pub(crate) fn is_spotless(&self) -> bool {
        matches!(self.phase, Phase::Closed(None)) && !self.evidence.has_failure()
    }
}

/// The hint of a circuit that is open until `until`, after opening for `wait`.
#[inline]
pub(crate) fn nanos_left(until: Time, wait: u64, now: Time) -> u64 {
    until.0.saturating_sub(now.0).min(wait).max(1)
}
