use std::time::Duration;

use crate::circuit::time::Time;
use crate::config::Settings;

/// A probe holds its slot for the cooldown, but at least this long.
const MIN_LEASE: Duration = Duration::from_secs(10);

/// Nobody knows when a probe will end, so those who find no slot are asked back soon.
const MAX_HINT: Duration = Duration::from_secs(1);

/// When a probe was admitted. Two with the same time hold equal slots, so either may free either.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ProbeId(pub(crate) Time);

impl ProbeId {
    fn age(self, now: Time) -> Duration {
        now.since(self.0)
    }
}

/// What is known of the outage that probes are sent into.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ProbeHints {
    /// The longest that a probe has taken to fail.
    pub(crate) slowest_failure: Option<Duration>,
    /// A dependency that needs a ramp must not get all the probes at once either.
    pub(crate) ends_in_ramp: bool,
}

/// The probe slots of one half-open period.
#[derive(Debug, Default)]
pub(crate) struct Probes {
    /// Each holder, and when it loses its slot.
    held: Vec<(ProbeId, Time)>,
    pub(crate) successes: u32,
}

impl Probes {
    /// How long to wait, if every slot is held.
    pub(crate) fn refusal(
        &mut self,
        settings: &Settings,
        outage: ProbeHints,
        now: Time,
    ) -> Option<Duration> {
        self.held.retain(|&(_, expires)| now < expires);
        let hint = settings.cooldown.min(MAX_HINT);
        if self.held.len() >= settings.probes as usize {
            return Some(hint);
        }
        self.held_back(settings, outage, now).map(|wait| wait.min(hint))
    }

    /// How long `first_probes` keeps the next probe waiting, unless one ends first.
    fn held_back(&self, settings: &Settings, outage: ProbeHints, now: Time) -> Option<Duration> {
        let rounds = u32::try_from(self.held.len()).unwrap_or(u32::MAX) / settings.first_probes?;
        // Probes that hang must not hide a recovery, so more follow after each cooldown.
        let mut due = settings.cooldown.saturating_mul(rounds.saturating_sub(self.successes));
        if !outage.ends_in_ramp {
            if self.successes > 0 {
                return None;
            }
            // A dead dependency fails much sooner than a live one answers. So a probe that has not
            // failed as its forerunners did is a good sign, well before it succeeds.
            if let Some(failure) = outage.slowest_failure {
                due = due.min(failure.saturating_mul(2).saturating_add(Duration::from_nanos(1)));
            }
        }
        let waited = self.held.iter().map(|(id, _)| id.age(now)).max()?;
        Some(due.saturating_sub(waited)).filter(|wait| !wait.is_zero())
    }

    pub(crate) fn take(&mut self, settings: &Settings, now: Time) -> ProbeId {
        self.held.retain(|&(_, expires)| now < expires);
        let id = ProbeId(now);
        self.held.push((id, now + settings.cooldown.max(MIN_LEASE)));
        id
    }

    pub(crate) fn holds(&self, id: ProbeId, now: Time) -> bool {
        self.held.iter().any(|&(holder, expires)| holder == id && now < expires)
    }

    pub(crate) fn free(&mut self, id: ProbeId) {
        if let Some(index) = self.held.iter().position(|&(holder, _)| holder == id) {
            self.held.swap_remove(index);
        }
    }
}
