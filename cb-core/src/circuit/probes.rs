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

/// The probe slots of one half-open period.
#[derive(Debug, Default)]
pub(super) struct Probes {
    /// Each holder, and when it loses its slot.
    held: Vec<(ProbeId, Time)>,
    pub(super) successes: u32,
}

impl Probes {
    /// How long to wait, if every slot is held.
    pub(super) fn refusal(&mut self, settings: &Settings, now: Time) -> Option<Duration> {
        self.held.retain(|&(_, expires)| now < expires);
        (self.held.len() >= settings.probes as usize).then(|| settings.cooldown.min(MAX_HINT))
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
