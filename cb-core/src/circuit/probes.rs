use std::num::NonZeroU32;
use std::time::Duration;

use super::time::Time;
use crate::Settings;

/// A probe holds its slot for the cooldown, but at least this long.
const MIN_LEASE: Duration = Duration::from_secs(10);

/// Nobody knows when a probe will end, so those who find no slot are asked back soon.
const MAX_HINT: Duration = Duration::from_secs(1);

/// Names a probe among those of its period.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ProbeId(NonZeroU32);

/// The probe slots of one half-open period.
#[derive(Debug, Default)]
pub(super) struct Probes {
    /// Each holder, and when it loses its slot.
    held: Vec<(ProbeId, Time)>,
    issued: u32,
    pub(super) successes: u32,
}

impl Probes {
    /// How long to wait, if every slot is held.
    pub(super) fn refusal(&mut self, settings: &Settings, now: Time) -> Option<Duration> {
        self.held.retain(|&(_, expires)| now < expires);
        (self.held.len() >= settings.probes as usize).then(|| settings.cooldown.min(MAX_HINT))
    }

    pub(super) fn take(&mut self, settings: &Settings, now: Time) -> ProbeId {
        let id = ProbeId(NonZeroU32::MIN.saturating_add(self.issued));
        self.issued = self.issued.wrapping_add(1);
        self.held.push((id, now + settings.cooldown.max(MIN_LEASE)));
        id
    }

    pub(super) fn free(&mut self, id: ProbeId) {
        self.held.retain(|&(holder, _)| holder != id);
    }
}
