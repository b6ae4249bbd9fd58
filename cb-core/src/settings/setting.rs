use std::fmt;
use std::time::Duration;

use super::Window;

/// An option that takes a number or a duration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant is the attribute's option of the same name")]
pub enum Setting {
    Threshold,
    FailureRate,
    Window,
    MinCalls,
    SlowCall,
    Cooldown,
    MaxCooldown,
    Probes,
    FirstProbes,
    SuccessThreshold,
    RampUp,
    Probation,
    MaxConcurrent,
    MaxWait,
    MaxKeys,
    Timeout,
    Deadline,
    Retries,
    Backoff,
    MaxBackoff,
}

impl Setting {
    /// Every setting: the breaker's, then those of a single function.
    pub const ALL: &[Self] = &[
        Self::Threshold,
        Self::FailureRate,
        Self::Window,
        Self::MinCalls,
        Self::SlowCall,
        Self::Cooldown,
        Self::MaxCooldown,
        Self::Probes,
        Self::FirstProbes,
        Self::SuccessThreshold,
        Self::RampUp,
        Self::Probation,
        Self::MaxConcurrent,
        Self::MaxWait,
        Self::MaxKeys,
        Self::Timeout,
        Self::Deadline,
        Self::Retries,
        Self::Backoff,
        Self::MaxBackoff,
    ];

    /// The option's name in the attribute.
    #[must_use]
    pub const fn name(self) -> &'static str {
        match self {
            Self::Threshold => "threshold",
            Self::FailureRate => "failure_rate",
            Self::Window => "window",
            Self::MinCalls => "min_calls",
            Self::SlowCall => "slow_call",
            Self::Cooldown => "cooldown",
            Self::MaxCooldown => "max_cooldown",
            Self::Probes => "probes",
            Self::FirstProbes => "first_probes",
            Self::SuccessThreshold => "success_threshold",
            Self::RampUp => "ramp_up",
            Self::Probation => "probation",
            Self::MaxConcurrent => "max_concurrent",
            Self::MaxWait => "max_wait",
            Self::MaxKeys => "max_keys",
            Self::Timeout => "timeout",
            Self::Deadline => "deadline",
            Self::Retries => "retries",
            Self::Backoff => "backoff",
            Self::MaxBackoff => "max_backoff",
        }
    }

    /// Whether every function that uses a breaker's name shares this setting.
    #[must_use]
    pub const fn is_shared(self) -> bool {
        (self as usize) < Self::Timeout as usize
    }
}

/// What a [`Setting`] is set to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    /// A number of calls, attempts or keys.
    Count(u32),
    /// A rate, in percent.
    Percent(f64),
    /// A duration.
    Time(Duration),
    /// The rule is turned off.
    Off,
}

/// As it is written in an override: `5`, `50%`, `1m 30s` or `off`.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Count(count) => write!(f, "{count}"),
            Self::Percent(percent) => write!(f, "{percent}%"),
            Self::Time(time) => write!(f, "{}", humantime::format_duration(time)),
            Self::Off => f.write_str("off"),
        }
    }
}

impl From<Window> for Value {
    fn from(window: Window) -> Self {
        match window {
            Window::Calls(calls) => Self::Count(calls),
            Window::Time(span) => Self::Time(span),
        }
    }
}
