use std::time::Duration;

use crate::Settings;

/// How long the circuit stays open: the cooldown, doubled for each recovery that failed.
#[derive(Debug)]
pub(super) struct Cooldown {
    setbacks: u32,
    jitter: fastrand::Rng,
}

impl Cooldown {
    pub(super) fn new(seed: u64) -> Self {
        Self { setbacks: 0, jitter: fastrand::Rng::with_seed(seed) }
    }

    /// The wait after a trip from health.
    pub(super) fn first(&mut self, settings: &Settings) -> Duration {
        self.setbacks = 0;
        settings.cooldown
    }

    /// The wait after a failed probe or a relapse: a trip during ramp-up or probation.
    pub(super) fn after_setback(&mut self, settings: &Settings) -> Duration {
        self.setbacks = self.setbacks.saturating_add(1);
        settings.cooldown_after(self.setbacks, self.jitter.f64())
    }
}

impl Settings {
    /// The time open after so many failed recoveries in a row. `jitter` is a random number from 0 to 1.
    #[must_use]
    pub fn cooldown_after(&self, setbacks: u32, jitter: f64) -> Duration {
        let max = self.max_cooldown.unwrap_or(self.cooldown);
        let wait = self.cooldown.saturating_mul(2_u32.saturating_pow(setbacks)).min(max);
        wait.saturating_sub((wait / 5).mul_f64(jitter)).max(self.cooldown)
    }
}
