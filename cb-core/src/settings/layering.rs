//! Overrides on top of what the code states.

use super::stated::DEFAULT_THRESHOLD;
use super::{Plan, RetryCounts, Setting, Stated, Value};

impl Stated {
    /// These values, replaced by those of `overrides` that they have a use for.
    pub(crate) fn under(&self, overrides: &Self) -> Self {
        let mut layered = *self;
        // Only "off" turns a rule off, so a `failure_rate` from outside leaves the default streak rule on.
        if !self.has(Setting::Threshold) && !self.has(Setting::FailureRate) {
            layered = layered.with(Setting::Threshold, Value::Count(DEFAULT_THRESHOLD));
        }
        for &setting in Setting::ALL {
            if let Some(value) = overrides.get(setting)
                && self.uses(setting)
            {
                layered = layered.with(setting, value);
            }
        }
        layered
    }

    /// Whether an override of `setting` reaches a function that states these values. One that
    /// declares no time limit or retry is compiled without them.
    pub(crate) fn uses(&self, setting: Setting) -> bool {
        setting.is_shared() || self.plan().get(setting).is_some()
    }

    pub(crate) fn plan(&self) -> Plan {
        Plan::new(self, RetryCounts::default())
    }
}
