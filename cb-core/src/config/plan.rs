//! A function's own options, and how overrides change them.

use super::stated::Stated;
use super::table::{Plan, Setting};
use super::value::Value;

/// Which of a call's attempts feed the circuit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RetryCounts {
    /// Every attempt.
    #[default]
    Attempts,
    /// Only the last: the retries sit inside the breaker.
    Calls,
}

impl Stated {
    pub(crate) const fn plan(&self) -> Plan {
        let mut plan = Plan::from_rows(self);
        // A `backoff` above the default limit raises that limit, or it would be ignored.
        if !self.has(Setting::MaxBackoff) && plan.backoff.as_nanos() > plan.max_backoff.as_nanos() {
            plan.max_backoff = plan.backoff;
        }
        plan
    }
}

impl Plan {
    /// No time limit, retry or hedge.
    pub const NONE: Self = Stated::NONE.plan();

    /// The value of `setting`, if this plan has a use for it.
    pub(crate) fn get(&self, setting: Setting) -> Option<Value> {
        match setting {
            Setting::Backoff | Setting::MaxBackoff if self.retries.is_none() => None,
            _ => self.field(setting).filter(|&value| value != Value::Off),
        }
    }

    /// This plan under `overrides`, which change what it declares and add nothing.
    pub(crate) fn under(&self, overrides: &Stated) -> Self {
        let mut stated = Stated::NONE;
        for &setting in Setting::ALL {
            let Some(own) = self.get(setting) else { continue };
            let is_default_limit = setting == Setting::MaxBackoff && own == setting.row().default;
            if let Some(value) = overrides.get(setting).or((!is_default_limit).then_some(own)) {
                stated = stated.with(setting, value);
            }
        }
        Self { retry_counts: self.retry_counts, ..stated.plan() }
    }
}
