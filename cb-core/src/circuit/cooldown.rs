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

    /// The wait after a failed probe or a trip during ramp-up.
    pub(super) fn after_setback(&mut self, settings: &Settings) -> Duration {
        let Some(max) = settings.max_cooldown else {
            return settings.cooldown;
        };
        self.setbacks = self.setbacks.saturating_add(1);
        let wait = settings.cooldown.saturating_mul(2_u32.saturating_pow(self.setbacks)).min(max);
        let jitter = (wait / 5).mul_f64(self.jitter.f64());
        wait.saturating_sub(jitter).max(settings.cooldown)
    }
}
