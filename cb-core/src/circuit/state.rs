//! The circuit's public vocabulary.

use std::fmt;
use std::time::Duration;

/// Whether calls pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum State {
    /// Calls pass.
    Closed,
    /// Calls are rejected until the cooldown ends.
    Open,
    /// Only some calls pass: probes, or as many as an overloaded dependency can take.
    HalfOpen,
}

impl State {
    /// Every state.
    pub const ALL: [Self; 3] = [Self::Closed, Self::Open, Self::HalfOpen];

    /// `closed`, `open` or `half_open`.
    #[must_use]
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Closed => "closed",
            Self::Open => "open",
            Self::HalfOpen => "half_open",
        }
    }
}

/// Who decides the state: the trip rules or an operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    /// The trip rules decide.
    Auto,
    /// Every call is rejected, and there are no probes.
    ForcedOpen,
    /// Calls pass and are counted, but the circuit never opens.
    ForcedClosed,
}

impl Mode {
    /// Every mode.
    pub const ALL: [Self; 3] = [Self::Auto, Self::ForcedOpen, Self::ForcedClosed];

    /// `auto`, `forced_open` or `forced_closed`.
    #[must_use]
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::ForcedOpen => "forced_open",
            Self::ForcedClosed => "forced_closed",
        }
    }
}

/// Why the state changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Reason {
    /// Calls failed in a row: `threshold` of them, or enough by the circuit's own judgement.
    ConsecutiveFailures,
    /// The window reached `failure_rate`.
    FailureRate,
    /// More calls failed than succeeded, by more than chance explains.
    MostCallsFailed,
    /// Many calls kept failing at once, as they do under a quota.
    Overload,
    /// Calls were piling up behind a dependency that had become far slower.
    Slowdown,
    /// The dependency takes all of its traffic again.
    Recovered,
    /// The cooldown ended.
    CooldownElapsed,
    /// A probe failed.
    ProbeFailed,
    /// A probe succeeded, or `success_threshold` of them.
    ProbesSucceeded,
    /// The mode was changed.
    ModeChanged,
    /// The breaker was reset.
    Reset,
    /// The processes that share the circuit opened or closed it.
    Fleet,
}

impl Reason {
    /// The variant's name in snake case.
    #[must_use]
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::ConsecutiveFailures => "consecutive_failures",
            Self::FailureRate => "failure_rate",
            Self::MostCallsFailed => "most_calls_failed",
            Self::Overload => "overload",
            Self::Slowdown => "slowdown",
            Self::Recovered => "recovered",
            Self::CooldownElapsed => "cooldown_elapsed",
            Self::ProbeFailed => "probe_failed",
            Self::ProbesSucceeded => "probes_succeeded",
            Self::ModeChanged => "mode_changed",
            Self::Reset => "reset",
            Self::Fleet => "fleet",
        }
    }
}

macro_rules! display_as_str {
    ($($word:ty),*) => {$(
        impl fmt::Display for $word {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(self.as_str())
            }
        }
    )*};
}

display_as_str!(State, Mode, Reason);

/// What a finished call says about the dependency.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Outcome {
    /// The dependency works.
    Success,
    /// The dependency failed.
    Failure,
    /// No evidence either way: it breaks no streak and fills no window.
    Ignore,
    /// A failure, with the dependency's own word on when to come back. The hint, capped at one
    /// hour, is the least time open if this failure opens the circuit, and the least wait before
    /// a retry.
    RetryAfter(Duration),
    /// A failure that is not safe to try again. It is retried only if a `retry_if` says so.
    NoRetry,
}

impl Outcome {
    const MAX_HINT: Duration = Duration::from_secs(3600);

    /// Whether this is `Failure`, `RetryAfter` or `NoRetry`.
    #[inline]
    #[must_use]
    pub const fn is_failure(self) -> bool {
        matches!(self, Self::Failure | Self::RetryAfter(_) | Self::NoRetry)
    }

    /// The hint of a `RetryAfter`, capped at one hour.
    #[must_use]
    pub fn hint(self) -> Option<Duration> {
        match self {
            Self::RetryAfter(hint) => Some(hint.min(Self::MAX_HINT)),
            _ => None,
        }
    }
}
