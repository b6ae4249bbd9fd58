use crate::circuit::time::{Now, Time};
use crate::config::Settings;

/// How the last recovery has held up, which decides whether the next one ramps up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Probation {
    /// It held, or there has been none.
    Clear,
    /// It came at this time, and a trip now would be a relapse.
    Since(Time),
    /// It ended in a relapse, and the circuit has not closed since.
    Relapsed,
}

impl Probation {
    /// For a circuit that has just recovered.
    pub(super) fn start(settings: &Settings, now: &impl Now) -> Self {
        settings.probation.map_or(Self::Clear, |_| Self::Since(now.get()))
    }

    #[inline]
    pub(super) fn expire(&mut self, settings: &Settings, now: &impl Now) {
        if let Self::Since(started) = *self
            && now.reached(started + settings.probation.unwrap_or_default())
        {
            *self = Self::Clear;
        }
    }

    /// Whether traffic returns by `ramp_up`, if the circuit recovers now.
    pub(super) fn calls_for_ramp(self, settings: &Settings) -> bool {
        settings.ramp_up.is_some() && (settings.probation.is_none() || self == Self::Relapsed)
    }
}
