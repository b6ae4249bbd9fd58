use std::time::Duration;

use super::{Setting, Stated, Value};

const DEFAULT_BACKOFF: Duration = Duration::from_millis(100);
const DEFAULT_MAX_BACKOFF: Duration = Duration::from_secs(10);

/// Which of a call's attempts feed the circuit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RetryCounts {
    /// Every attempt.
    #[default]
    Attempts,
    /// Only the last: the retries sit inside the breaker.
    Calls,
}

/// The time limits and retries of one function or [`Policy`](crate::Policy).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plan {
    pub(crate) timeout: Option<Duration>,
    pub(crate) deadline: Option<Duration>,
    pub(crate) retries: Option<u32>,
    backoff: Option<Duration>,
    max_backoff: Option<Duration>,
    pub(crate) counts: RetryCounts,
}

impl Plan {
    /// No time limit and no retry.
    pub const NONE: Self = Self::new(&Stated::NONE, RetryCounts::Attempts);

    pub(crate) const fn new(stated: &Stated, counts: RetryCounts) -> Self {
        Self {
            timeout: stated.time(Setting::Timeout),
            deadline: stated.time(Setting::Deadline),
            retries: stated.count(Setting::Retries),
            backoff: stated.time(Setting::Backoff),
            max_backoff: stated.time(Setting::MaxBackoff),
            counts,
        }
    }

    pub(crate) fn backoff(&self) -> Duration {
        self.backoff.unwrap_or(DEFAULT_BACKOFF)
    }

    /// A stated `backoff` above the default limit raises that limit: it would be ignored otherwise.
    pub(crate) fn max_backoff(&self) -> Duration {
        self.max_backoff.unwrap_or(DEFAULT_MAX_BACKOFF.max(self.backoff()))
    }

    /// The value of `setting`, if this plan has a use for it.
    pub(crate) fn get(&self, setting: Setting) -> Option<Value> {
        match setting {
            Setting::Timeout => self.timeout.map(Value::Time),
            Setting::Deadline => self.deadline.map(Value::Time),
            Setting::Retries => self.retries.map(Value::Count),
            Setting::Backoff => self.retries.map(|_| Value::Time(self.backoff())),
            Setting::MaxBackoff => self.retries.map(|_| Value::Time(self.max_backoff())),
            _ => None,
        }
    }

    /// This plan under `overrides`, which change what it declares and add nothing.
    pub(crate) fn retuned(&self, overrides: &Stated) -> Self {
        let limit = |own: Option<Duration>, setting| {
            own.and_then(
                |own| if overrides.has(setting) { overrides.time(setting) } else { Some(own) },
            )
        };
        let retries = |own| {
            if overrides.has(Setting::Retries) {
                overrides.count(Setting::Retries)
            } else {
                Some(own)
            }
        };
        Self {
            timeout: limit(self.timeout, Setting::Timeout),
            deadline: limit(self.deadline, Setting::Deadline),
            retries: self.retries.and_then(retries),
            backoff: overrides.time(Setting::Backoff).or(self.backoff),
            max_backoff: overrides.time(Setting::MaxBackoff).or(self.max_backoff),
            counts: self.counts,
        }
    }
}
