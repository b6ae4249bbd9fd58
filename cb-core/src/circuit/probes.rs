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
        slowest_failure: Option<Duration>,
        now: Time,
    ) -> Option<Duration> {
        self.held.retain(|&(_, expires)| now < expires);
        let first = settings.first_probes.filter(|_| !self.is_promising(slowest_failure, now));
        let slots = first.unwrap_or(settings.probes);
        (self.held.len() >= slots as usize).then(|| settings.cooldown.min(MAX_HINT))
    }

    /// A dead dependency fails much sooner than a live one answers. So a probe that has not failed
    /// as its forerunners did is a good sign, well before it succeeds.
    fn is_promising(&self, slowest_failure: Option<Duration>, now: Time) -> bool {
        let is_outlasted = |failure| self.held.iter().any(|(id, _)| id.age(now) / 2 > failure);
        self.successes > 0 || slowest_failure.is_some_and(is_outlasted)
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
