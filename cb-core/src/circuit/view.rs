//! What may be read of a circuit, and the notes that it takes without changing state.

use std::sync::Arc;
use std::time::Duration;

use super::history::{Change, History};
use super::machine::{Circuit, Phase};
use super::opening::Drops;
use super::recovery::{ProbeId, Throttle};
use super::state::{Mode, State};
use super::ticket::{Period, Ticket};
use super::time::{Now, Time};
use crate::config::Settings;

/// What the circuit would answer to the common events, so that it need not be asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shortcut {
    /// Calls pass, and successes change nothing that [`Circuit::add_untimed`] can't catch up on. With
    /// a time window, that holds only until its bucket ends.
    Pass { until: Option<Time> },
    /// Every call is rejected, with a hint of the time left but at most `wait`.
    Reject { until: Time, wait: Duration },
    /// The circuit must see each event.
    None,
}

impl Circuit {
    #[inline]
    pub(crate) fn shortcut(&self) -> Shortcut {
        match self.phase {
            Phase::Closed if !self.success_may_trip() => {
                Shortcut::Pass { until: self.judge.stated.expires() }
            }
            Phase::Open { until, wait } => Shortcut::Reject { until, wait },
            _ => Shortcut::None,
        }
    }

    #[inline]
    pub(super) fn success_may_trip(&self) -> bool {
        self.mode == Mode::Auto && self.judge.stated.success_may_trip(&self.settings)
    }

    /// Whether failures have begun to come in runs, so that each call should be numbered as it starts.
    #[inline]
    pub(crate) fn needs_exact_order(&self) -> bool {
        self.judge.stated.streak >= 3 && self.settings.auto_opening && self.mode == Mode::Auto
    }

    #[inline]
    pub(crate) fn state(&self) -> State {
        match &self.phase {
            Phase::Slowed(slowdown) if slowdown.has_refused() => State::HalfOpen,
            Phase::Closed | Phase::Ramping(_) | Phase::Slowed(_) => State::Closed,
            Phase::Open { .. } => State::Open,
            Phase::Probing(_) | Phase::Throttled { .. } => State::HalfOpen,
        }
    }

    /// Whether only probes pass.
    pub(crate) fn is_probing(&self) -> bool {
        matches!(self.phase, Phase::Probing(_))
    }

    /// Whether it is half-open, and more than probes pass.
    pub(crate) fn is_throttled(&self) -> bool {
        self.state() == State::HalfOpen && !self.is_probing()
    }

    /// Whether the dependency is taking part of the load, as against being down. That outlasts a
    /// moment's pause, so that it does not flicker.
    pub(crate) fn is_taking_part(&self, now: Time) -> bool {
        match &self.phase {
            Phase::Slowed(slowdown) => slowdown.has_refused() && slowdown.is_answering(now),
            _ => self.throttle().is_some_and(Throttle::is_working),
        }
    }

    /// The share of calls that pass, from 0 to 1.
    pub(crate) fn admitted_share(&self, now: Time) -> f64 {
        match &self.phase {
            Phase::Ramping(ramp) => ramp.share(self.settings.ramp_up.unwrap_or_default(), now),
            _ if self.state() == State::Closed => 1.0,
            _ if self.is_throttled() => self.admitted.into(),
            _ => 0.0,
        }
    }

    /// How long a circuit that is not closed has had nothing to do, if its `last_call` came then.
    pub(crate) fn idle_for(&self, last_call: Time, now: Time) -> Option<Duration> {
        let since = self.history()?.unhealthy_since?.max(last_call);
        Some(if self.judge.in_flight.count() > 0 { Duration::ZERO } else { now.since(since) })
    }

    /// Whether the circuit is fully closed and remembers no failure.
    pub(crate) fn is_clean(&self) -> bool {
        matches!(self.phase, Phase::Closed)
            && !self.judge.stated.has_failure()
            && !(self.settings.auto_opening && self.judge.majority.has_lead())
    }

    pub(crate) fn mode(&self) -> Mode {
        self.mode
    }

    #[inline]
    pub(crate) fn period(&self) -> Period {
        self.period
    }

    #[inline]
    pub(crate) fn settings(&self) -> &Settings {
        &self.settings
    }

    pub(crate) fn shared_settings(&self) -> Arc<Settings> {
        Arc::clone(&self.settings)
    }

    /// Whether a trip now is a relapse under the stated options, or the current outage is one.
    pub(crate) fn is_relapse(&self) -> bool {
        matches!(self.phase, Phase::Ramping(_))
            || self.outage.as_ref().is_some_and(|outage| outage.stated.is_on_trial())
    }

    /// Whether traffic would return by `ramp_up`, if it recovered now.
    pub(crate) fn ends_in_ramp(&self) -> bool {
        self.outage.as_ref().is_some_and(|outage| outage.stated.hints(&self.settings).ends_in_ramp)
    }

    pub(crate) fn streak(&self) -> u64 {
        self.judge.stated.streak
    }

    /// The stated window's share of failures, in percent.
    pub(crate) fn failure_rate(&self) -> Option<f64> {
        self.judge.stated.failure_rate(&self.settings)
    }

    /// From 0 to 1.
    pub(crate) fn usual_failure_share(&self) -> Option<f64> {
        self.judge.majority.usual_share()
    }

    pub(crate) fn usual_latency(&self) -> Option<Duration> {
        self.usual.latency()
    }

    /// About the 95th percentile.
    pub(crate) fn high_latency(&self) -> Option<Duration> {
        self.usual.high_latency()
    }

    /// The calls of this period that are in flight, or none if they are far slower than usual.
    pub(crate) fn running(&self, now: &impl Now) -> u64 {
        self.judge.in_flight.timely(&self.usual, now.get())
    }

    /// Whether `call` is a probe that has neither ended nor hung.
    pub(crate) fn holds_slot(&self, call: Ticket, now: &impl Now) -> bool {
        match &self.phase {
            Phase::Probing(probes) if call.is_probe() && call.period == self.period => {
                probes.holds(ProbeId(call.started), now.get())
            }
            _ => false,
        }
    }

    #[cfg(all(test, cb_loom))]
    pub(crate) fn started_and_ended(&self) -> (u64, u64) {
        (self.judge.in_flight.started, self.judge.in_flight.ended)
    }

    pub(crate) fn history(&self) -> Option<&History> {
        self.history.as_deref()
    }

    pub(crate) fn forget_history(&mut self) {
        self.history = None;
    }

    #[inline]
    pub(crate) fn has_unannounced(&self) -> bool {
        self.history().is_some_and(|history| !history.unannounced.is_empty())
    }

    /// The oldest change that listeners have yet to hear.
    pub(crate) fn take_unannounced(&mut self) -> Option<Change> {
        self.history.as_mut()?.unannounced.pop_front()
    }

    /// Notes that a call was dropped after it had `waited` so long, and returns how many failures that
    /// brings to light, itself included. They are for the caller to record.
    pub(crate) fn note_drop(
        &mut self,
        call: Ticket,
        waited: Duration,
        has_timeout: bool,
        now: Time,
    ) -> u32 {
        let is_queue = self.symptoms.are_slowing_to(waited, &self.usual);
        let has_hung = Drops::has_hung(&self.usual, waited, has_timeout, is_queue);
        if call.period == self.period {
            self.judge.drops.get_or_insert_default().add(call.number, has_hung, &self.usual, now)
        } else {
            has_hung.into()
        }
    }

    /// Notes that a call had an answer, good or bad.
    #[inline]
    pub(crate) fn note_answer(&mut self) {
        self.judge.answered();
    }

    /// Notes that a call was given up for a reason of our own.
    pub(crate) fn note_cancelled(&mut self, call: Ticket, now: &impl Now) {
        if let Some(waited) = call.age(now) {
            self.usual.add_unfinished(waited);
        }
    }

    pub(super) fn good_sign(&self) -> Option<Time> {
        let outage = self.outage.as_ref().filter(|_| self.settings.auto_recovery)?;
        outage.good_sign(&self.symptoms, &self.usual)
    }

    pub(super) fn throttle(&self) -> Option<&Throttle> {
        self.outage.as_ref()?.throttle.as_ref()
    }

    pub(super) fn throttle_mut(&mut self) -> Option<&mut Throttle> {
        self.outage.as_mut()?.throttle.as_mut()
    }
}
