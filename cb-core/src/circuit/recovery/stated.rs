//! Recovery by the options that a user states: `cooldown`, `probes`, `ramp_up` and their like.

use std::time::Duration;

use super::probation::Probation;
use super::probes::{ProbeHints, Probes};
use super::ramp::Ramp;
use crate::circuit::state::Outcome;
use crate::circuit::ticket::Ticket;
use crate::circuit::time::{Now, Time};
use crate::config::Settings;

#[derive(Debug)]
pub(in crate::circuit) struct StatedRecovery {
    /// The times that it has opened, in this outage and those that it is a relapse of.
    setbacks: u32,
    jitter: fastrand::Rng,
    probation: Probation,
    /// The longest that a probe took to fail in this outage.
    slowest_failure: Option<Duration>,
}

impl StatedRecovery {
    /// For an outage that follows the `last` one. A relapse goes on doubling that one's cooldown.
    pub(in crate::circuit) fn new(last: Option<&Self>, was_ramping: bool, seed: u64) -> Self {
        let relapse =
            last.filter(|last| was_ramping || matches!(last.probation, Probation::Since(_)));
        Self {
            setbacks: relapse.map_or(0, |last| last.setbacks),
            jitter: fastrand::Rng::with_seed(seed),
            probation: relapse.map_or(Probation::Clear, |_| Probation::Relapsed),
            slowest_failure: None,
        }
    }

    #[inline]
    pub(in crate::circuit) fn expire(&mut self, settings: &Settings, now: &impl Now) {
        self.probation.expire(settings, now);
    }

    /// How long to stay open this time.
    pub(in crate::circuit) fn wait(&mut self, settings: &Settings) -> Duration {
        let wait = settings.cooldown_after(self.setbacks, self.jitter.f64());
        self.setbacks = self.setbacks.saturating_add(1);
        wait
    }

    /// Whether the last recovery is on probation, or has already ended in a relapse.
    pub(in crate::circuit) fn is_on_trial(&self) -> bool {
        self.probation != Probation::Clear
    }

    pub(in crate::circuit) fn hints(&self, settings: &Settings) -> ProbeHints {
        let ends_in_ramp = self.probation.calls_for_ramp(settings);
        ProbeHints { slowest_failure: self.slowest_failure, ends_in_ramp }
    }

    /// Takes the outcome of a probe or of a call inside one, and returns whether it decides.
    pub(in crate::circuit) fn end_probe(
        &mut self,
        probes: &mut Probes,
        call: Ticket,
        outcome: Outcome,
        settings: &Settings,
        now: Time,
    ) -> bool {
        if outcome == Outcome::Success {
            probes.successes += 1;
            return probes.successes >= settings.success_threshold;
        }
        if outcome.is_failure() {
            // An overdue call comes with no word of which probe it was.
            let took = call.is_probe().then(|| now.since(call.started)).or(settings.slow_call);
            self.slowest_failure = self.slowest_failure.max(took);
        }
        outcome.is_failure()
    }

    /// Starts any probation, and returns the ramp-up if this recovery calls for one.
    pub(super) fn recover(&mut self, settings: &Settings, now: Time) -> Option<Ramp> {
        let ramp = self.probation.calls_for_ramp(settings).then(|| Ramp::new(now));
        self.probation = Probation::start(settings, &now);
        ramp
    }
}

impl Settings {
    /// The time open after so many failed recoveries in a row. `jitter` is a random number from 0 to 1.
    pub(crate) fn cooldown_after(&self, setbacks: u32, jitter: f64) -> Duration {
        let max = self.max_cooldown.unwrap_or(self.cooldown);
        let wait = self.cooldown.saturating_mul(2_u32.saturating_pow(setbacks)).min(max);
        wait.saturating_sub((wait / 5).mul_f64(jitter)).max(self.cooldown)
    }
}
