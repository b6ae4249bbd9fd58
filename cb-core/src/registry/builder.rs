use std::sync::Arc;
use std::time::Duration;

use crate::breaker::Family;
use crate::settings::{Stated, name_fault};
use crate::{Breaker, ConfigError, Place, Setting, Value, Window, registry};

/// Builds a [`Breaker`]. Each method is the attribute's option of the same name.
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    name: String,
    stated: Stated,
}

impl Breaker {
    /// Starts a breaker called `name`, with the default settings.
    pub fn builder(name: impl Into<String>) -> Builder {
        Builder { name: name.into(), stated: Stated::NONE }
    }
}

impl Builder {
    /// Opens on this many failures in a row. Default: 5, or off when only `failure_rate` is given.
    pub fn threshold(self, failures: u32) -> Self {
        self.with(Setting::Threshold, Value::Count(failures))
    }

    /// Opens when this share of the window, in percent, has failed: `50.0` is half.
    pub fn failure_rate(self, percent: f64) -> Self {
        self.with(Setting::FailureRate, Value::Percent(percent))
    }

    /// What `failure_rate` looks at: a number of calls or a `Duration`. Default: 100 calls.
    pub fn window(self, window: impl Into<Window>) -> Self {
        self.with(Setting::Window, window.into().into())
    }

    /// Calls in the window before the rate counts. Default: 10, or the window if smaller.
    pub fn min_calls(self, calls: u32) -> Self {
        self.with(Setting::MinCalls, Value::Count(calls))
    }

    /// A call that runs longer counts as a failure, while it is still running.
    pub fn slow_call(self, limit: Duration) -> Self {
        self.with(Setting::SlowCall, Value::Time(limit))
    }

    /// Time open before probing. Default: 30 s.
    pub fn cooldown(self, cooldown: Duration) -> Self {
        self.with(Setting::Cooldown, Value::Time(cooldown))
    }

    /// Doubles the cooldown after each failed recovery, up to this.
    pub fn max_cooldown(self, limit: Duration) -> Self {
        self.with(Setting::MaxCooldown, Value::Time(limit))
    }

    /// Calls in flight at once while half-open. Default: 1.
    pub fn probes(self, calls: u32) -> Self {
        self.with(Setting::Probes, Value::Count(calls))
    }

    /// Lets only so many probes go ahead, while the others wait for a sign that the dependency is
    /// back. Needs [`probes`](Self::probes). Default: off.
    pub fn first_probes(self, calls: u32) -> Self {
        self.with(Setting::FirstProbes, Value::Count(calls))
    }

    /// Probe successes that close the circuit. Default: 1.
    pub fn success_threshold(self, successes: u32) -> Self {
        self.with(Setting::SuccessThreshold, Value::Count(successes))
    }

    /// Lets traffic back evenly over this time after probes close the circuit.
    pub fn ramp_up(self, length: Duration) -> Self {
        self.with(Setting::RampUp, Value::Time(length))
    }

    /// Keeps [`ramp_up`](Self::ramp_up), which it needs, for the recovery from a relapse: a trip
    /// within this time of closing, or during a ramp. Any other recovery is at full traffic.
    pub fn probation(self, length: Duration) -> Self {
        self.with(Setting::Probation, Value::Time(length))
    }

    /// The bulkhead's size: calls in flight at once, for each key if keyed.
    pub fn max_concurrent(self, calls: u32) -> Self {
        self.with(Setting::MaxConcurrent, Value::Count(calls))
    }

    /// How long a call may queue for a place in the bulkhead. Default: not at all.
    pub fn max_wait(self, limit: Duration) -> Self {
        self.with(Setting::MaxWait, Value::Time(limit))
    }

    /// The most [keyed](Breaker::keyed) breakers under this name. Default: 10,000.
    pub fn max_keys(self, keys: u32) -> Self {
        self.with(Setting::MaxKeys, Value::Count(keys))
    }

    /// Makes a breaker of its own, which the registry does not know. It is freed with its last handle.
    ///
    /// # Errors
    /// The name or a value is out of range, or a value does not fit another.
    pub fn build(self) -> Result<Breaker, ConfigError> {
        self.validate()?;
        Ok(Breaker::new(
            &self.name,
            self.stated.settings(),
            Family::new(super::clock(), Arc::default()),
        ))
    }

    /// Gets or makes the registry's breaker of this name, which annotated functions share.
    ///
    /// # Errors
    /// Those of [`build`](Self::build), or the name already has other settings.
    #[track_caller]
    pub fn register(self) -> Result<Breaker, ConfigError> {
        self.validate()?;
        registry().register(self.name, &self.stated, Place::caller())
    }

    fn validate(&self) -> Result<(), ConfigError> {
        name_fault(&self.name).map_or(Ok(()), |problem| Err(ConfigError::Name { problem }))?;
        self.stated.validate(&self.name)
    }

    fn with(mut self, setting: Setting, value: Value) -> Self {
        self.stated = self.stated.with(setting, value);
        self
    }
}
