//! Trips and recoveries, and the orders that bring them about.

use std::sync::Arc;
use std::time::Duration;

use super::history::{Cause, Change};
use super::machine::{Circuit, Phase};
use super::recovery::{Outage, Ramp, StatedRecovery};
use super::state::{Mode, Outcome, Reason, State};
use super::ticket::Period;
use super::time::{Now, Time};
use crate::config::Settings;

/// A stated rule may trip on little evidence, and its user expects the trip to hold for a moment.
pub(crate) const LEAST_WAIT_AFTER_STATED_RULE: Duration = Duration::from_secs(1);

impl Circuit {
    #[cold]
    pub(super) fn trip(
        &mut self,
        reason: Reason,
        cause: Option<Cause>,
        outcome: Outcome,
        now: Time,
    ) {
        let settings = Arc::clone(&self.settings);
        let cause = cause.filter(|_| !matches!(self.phase, Phase::Throttled { .. }));
        let outage = self.note_trip(cause, now);
        let wait = match cause {
            _ if !settings.auto_recovery => outage.stated.wait(&settings),
            Some(Cause::Streak { .. } | Cause::Rate { .. }) => {
                outage.wait(now).max(LEAST_WAIT_AFTER_STATED_RULE)
            }
            _ => outage.wait(now),
        };
        let wait = wait.max(outcome.hint().unwrap_or_default());
        self.enter(Phase::Open { until: now + wait, wait }, reason, cause, now);
    }

    /// Comes before the circuit opens, and returns the outage that it begins or is part of.
    pub(super) fn note_trip(&mut self, cause: Option<Cause>, now: Time) -> &mut Outage {
        let outage = match (&self.phase, self.outage.take()) {
            (Phase::Open { .. } | Phase::Probing(_), Some(outage)) => outage,
            (Phase::Throttled { .. }, Some(mut outage)) => {
                outage.reopen(now);
                outage
            }
            (phase, last) => {
                let was_ramping = matches!(phase, Phase::Ramping(_));
                let stated = StatedRecovery::new(
                    last.as_ref().map(|last| &last.stated),
                    was_ramping,
                    u64::from(self.seed) ^ now.0,
                );
                let counts = (self.judge.in_flight.started, cause);
                Box::new(Outage::new(
                    last.as_deref(),
                    stated,
                    counts,
                    &self.symptoms,
                    &self.usual,
                    now,
                ))
            }
        };
        self.outage.insert(outage)
    }

    /// Closes the circuit, unless traffic needs a throttle or the good news is yet to be confirmed.
    #[cold]
    pub(super) fn let_traffic_return(
        &mut self,
        reason: Reason,
        confirm_by: Option<Time>,
        now: Time,
    ) {
        let usual = (&self.usual, self.judge.majority.usual_share().unwrap_or_default());
        if let Some(outage) = self.outage.as_deref_mut().filter(|_| self.settings.auto_recovery) {
            outage.prepare_return(&self.symptoms, usual, self.judge.in_flight.count(), now);
            if outage.throttle.is_some() || confirm_by.is_some() {
                self.judge.forget(&self.settings, true, &now);
                self.admitted = self.admitted.max(0.5);
                let phase = Phase::Throttled { first: self.judge.majority.next(), confirm_by };
                return self.enter(phase, reason, None, now);
            }
        }
        self.recover(reason, now);
    }

    pub(super) fn recover(&mut self, reason: Reason, now: Time) {
        let ramp = self.outage.as_mut().and_then(|outage| outage.end(&self.settings, now));
        self.close(ramp, reason, now);
    }

    pub(super) fn close(&mut self, ramp: Option<Ramp>, reason: Reason, now: Time) {
        self.judge.forget(&self.settings, false, &now);
        self.enter(
            ramp.map_or(Phase::Closed, |ramp| Phase::Ramping(ramp.into())),
            reason,
            None,
            now,
        );
    }

    pub(super) fn enter(&mut self, phase: Phase, reason: Reason, cause: Option<Cause>, at: Time) {
        // Probes that are in flight still count when their good sign has let traffic return.
        if !matches!(phase, Phase::Probing(_) | Phase::Throttled { .. }) {
            self.period = Period(self.period.0.wrapping_add(1));
            self.judge.new_period(at);
            self.usual.skip_pause();
        }
        let from = self.state();
        self.phase = phase;
        self.note_change(from, reason, cause, at);
    }

    pub(super) fn note_change(
        &mut self,
        from: State,
        reason: Reason,
        cause: Option<Cause>,
        at: Time,
    ) {
        let (to, is_throttled) = (self.state(), self.is_taking_part(at));
        if from != to {
            let change = Change { from, to, reason, cause, is_throttled, at };
            self.history.get_or_insert_default().note(change);
        }
    }

    pub(crate) fn set_mode(&mut self, mode: Mode, now: &impl Now) {
        if std::mem::replace(&mut self.mode, mode) == mode {
            return;
        }
        self.outage = None;
        if mode == Mode::ForcedOpen {
            let phase = Phase::Open { until: Time::NEVER, wait: self.settings.cooldown };
            self.enter(phase, Reason::ModeChanged, None, now.get());
        } else {
            self.close(None, Reason::ModeChanged, now.get());
        }
    }

    pub(crate) fn reset(&mut self, now: &impl Now) {
        (self.mode, self.outage) = (Mode::Auto, None);
        self.close(None, Reason::Reset, now.get());
    }

    /// Opens for the time that the fleet's circuit has left.
    pub(crate) fn open_with_fleet(&mut self, wait: Duration, now: &impl Now) {
        if self.mode == Mode::Auto && !(wait.is_zero() && self.state() == State::HalfOpen) {
            self.note_trip(None, now.get()).forget_probes(now.get());
            self.enter(
                Phase::Open { until: now.get() + wait, wait },
                Reason::Fleet,
                None,
                now.get(),
            );
            self.advance(now);
        }
    }

    /// Takes the fleet's word as a good probe.
    pub(crate) fn close_with_fleet(&mut self, now: &impl Now) {
        if self.mode == Mode::Auto && matches!(self.phase, Phase::Open { .. } | Phase::Probing(_)) {
            self.let_traffic_return(Reason::Fleet, None, now.get());
        }
    }

    /// Takes new settings, and keeps the state and the time left open.
    pub(crate) fn configure(&mut self, settings: Arc<Settings>, now: &impl Now) {
        self.judge.stated.reshape(&self.settings, &settings, now);
        self.settings = settings;
    }
}
