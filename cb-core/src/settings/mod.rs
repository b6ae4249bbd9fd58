//! What can be configured, its defaults and its limits.

mod error;
mod layering;
mod limits;
mod plan;
mod setting;
mod stated;

use std::time::Duration;

pub use error::{ConfigError, Place};
pub(crate) use limits::{Fault, MAX_NAME_BYTES, name_fault, out_of_range};
pub use plan::{Plan, RetryCounts};
pub use setting::{Setting, Value};
pub use stated::Stated;

/// The settings in force on a breaker, defaults filled in. `None` means that a rule is off.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Settings {
    /// Consecutive failures that open the circuit.
    pub threshold: Option<u32>,
    /// The share of failures in the window, in percent, that opens the circuit.
    pub failure_rate: Option<f64>,
    /// The calls that `failure_rate` looks at.
    pub window: Window,
    /// Calls in the window before the rate counts.
    pub min_calls: u32,
    /// How long a call may run before it counts as a failure.
    pub slow_call: Option<Duration>,
    /// Time open before probing.
    pub cooldown: Duration,
    /// The limit to which failed recoveries double the cooldown.
    pub max_cooldown: Option<Duration>,
    /// Calls in flight at once while half-open.
    pub probes: u32,
    /// How many of the probes go ahead, while the others wait for a good sign.
    pub first_probes: Option<u32>,
    /// Probe successes that close the circuit.
    pub success_threshold: u32,
    /// The time over which traffic returns after probes close the circuit.
    pub ramp_up: Option<Duration>,
    /// How long after a recovery a trip is a relapse. With it, only the recovery from a relapse ramps up.
    pub probation: Option<Duration>,
    /// The bulkhead's size: calls in flight at once.
    pub max_concurrent: Option<u32>,
    /// How long a call may queue for a place in the bulkhead.
    pub max_wait: Duration,
    /// The most keyed breakers under this name.
    pub max_keys: u32,
}

impl Settings {
    /// The value of `setting`, or `None` if it belongs to single functions.
    #[must_use]
    pub fn get(&self, setting: Setting) -> Option<Value> {
        let value = match setting {
            Setting::Threshold => self.threshold.map(Value::Count),
            Setting::FailureRate => self.failure_rate.map(Value::Percent),
            Setting::Window => Some(self.window.into()),
            Setting::MinCalls => Some(Value::Count(self.min_calls)),
            Setting::SlowCall => self.slow_call.map(Value::Time),
            Setting::Cooldown => Some(Value::Time(self.cooldown)),
            Setting::MaxCooldown => self.max_cooldown.map(Value::Time),
            Setting::Probes => Some(Value::Count(self.probes)),
            Setting::FirstProbes => self.first_probes.map(Value::Count),
            Setting::SuccessThreshold => Some(Value::Count(self.success_threshold)),
            Setting::RampUp => self.ramp_up.map(Value::Time),
            Setting::Probation => self.probation.map(Value::Time),
            Setting::MaxConcurrent => self.max_concurrent.map(Value::Count),
            Setting::MaxWait => Some(Value::Time(self.max_wait)),
            Setting::MaxKeys => Some(Value::Count(self.max_keys)),
            _ => return None,
        };
        Some(value.unwrap_or(Value::Off))
    }
}

impl Default for Settings {
    fn default() -> Self {
        Stated::NONE.settings()
    }
}

/// The calls that `failure_rate` looks at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Window {
    /// Exactly the last so many calls.
    Calls(u32),
    /// The calls of this last stretch of time, which expire a tenth of it at a time.
    Time(Duration),
}

impl From<u32> for Window {
    fn from(calls: u32) -> Self {
        Self::Calls(calls)
    }
}

impl From<Duration> for Window {
    fn from(span: Duration) -> Self {
        Self::Time(span)
    }
}
