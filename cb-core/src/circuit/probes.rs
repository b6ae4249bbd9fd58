use std::time::Duration;

use super::time::Time;
use crate::Settings;

/// A probe holds its slot for the cooldown, but at least this long.
const MIN_LEASE: Duration = Duration::from_secs(10);

/// Nobody knows when a probe will end, so those who find no slot are asked back soon.
const MAX_HINT: Duration = Duration::from_secs(1);

/// When a probe was admitted. Two with the same time hold equal slots, so either may free either.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ProbeId(pub(crate) Time);

impl ProbeId {
    pub(super) fn age(self, now: Time) -> Duration {
        now.since(self.0)
    }
}

/// What is known of the outage that probes are sent into.
#[derive(Clone, Copy, Debug)]
pub(super) struct Outage {
    /// The longest that a probe has taken to fail.
    pub(super) slowest_failure: Option<Duration>,
    /// A dependency that needs a ramp must not get all the probes at once either.
    pub(super) ends_in_ramp: bool,
}

/// The probe slots of one half-open period.
#[derive(Debug, Default)]
pub(super) struct Probes {
    /// Each holder, and when it loses its slot.
    held: Vec<(ProbeId, Time)>,
    pub(super) successes: u32,
}

impl Probes {
    /// How long to wait, if every slot is held.
    pub(super) fn refusal(
        &mut self,
        settings: &Settings,
        outage: Outage,
        now: Time,
    ) -> Option<Duration> {
        self.held.retain(|&(_, expires)| now < expires);
        let is_full = self.held.len() as u128 >= self.slots(settings, outage, now);
        is_full.then(|| settings.cooldown.min(MAX_HINT))
    }

    fn slots(&self, settings: &Settings, outage: Outage, now: Time) -> u128 {
        let all = settings.probes.into();
        let Some(first) = settings.first_probes else { return all };
        let waited = self.held.iter().map(|(id, _)| id.age(now)).max().unwrap_or_default();
        // A dead dependency fails much sooner than a live one answers. So a probe that has not
        // failed as its forerunners did is a good sign, well before it succeeds.
        let has_outlasted = outage.slowest_failure.is_some_and(|failure| waited / 2 > failure);
        if (self.successes > 0 || has_outlasted) && !outage.ends_in_ramp {
            return all;
        }
        // Probes that hang must not hide a recovery, so more follow after each cooldown.
        let cooldowns = waited.as_nanos() / settings.cooldown.as_nanos();
        all.min((1 + cooldowns + u128::from(self.successes)) * u128::from(first))
    }

    pub(super) fn take(&mut self, settings: &Settings, now: Time) -> ProbeId {
        let id = ProbeId(now);
        self.held.push((id, now + settings.cooldown.max(MIN_LEASE)));
        id
    }

    pub(super) fn holds(&self, id: ProbeId, now: Time) -> bool {
        self.held.iter().any(|&(holder, expires)| holder == id && now < expires)
    }

    pub(super) fn free(&mut self, id: ProbeId) {
        if let Some(index) = self.held.iter().position(|&(holder, _)| holder == id) {
            self.held.swap_remove(index);
        }
    }
}
