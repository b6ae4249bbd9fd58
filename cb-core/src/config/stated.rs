//! The values that one source gives, and how overrides and defaults complete them.

use std::sync::Arc;

use super::table::{Setting, Settings};
use super::value::{Value, Window};

/// The options that `threshold = "auto"` suspends.
const OPENING: &[Setting] = &[Setting::FailureRate, Setting::Window, Setting::MinCalls];

/// The options that `cooldown = "auto"` suspends.
const RECOVERY: &[Setting] = &[
    Setting::MaxCooldown,
    Setting::Probes,
    Setting::FirstProbes,
    Setting::SuccessThreshold,
    Setting::RampUp,
    Setting::Probation,
];

/// The values that one source (an attribute, a builder, overrides) gives, before defaults.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Stated([Option<Value>; Setting::ALL.len()]);

impl Stated {
    /// States nothing.
    pub const NONE: Self = Self([None; Setting::ALL.len()]);

    /// The same, with `setting` stated as `value`.
    #[must_use]
    pub const fn with(mut self, setting: Setting, value: Value) -> Self {
        self.0[setting as usize] = Some(value);
        self
    }

    pub(crate) const fn get(&self, setting: Setting) -> Option<Value> {
        self.0[setting as usize]
    }

    pub(crate) const fn has(&self, setting: Setting) -> bool {
        self.0[setting as usize].is_some()
    }

    /// Whether `setting` is stated, and is neither `"off"` nor `"auto"`.
    fn fixes(&self, setting: Setting) -> bool {
        !matches!(self.get(setting), None | Some(Value::Off | Value::Auto))
    }

    pub(super) const fn or_default(&self, setting: Setting) -> Value {
        match self.get(setting) {
            Some(value) => value,
            None => setting.row().default,
        }
    }

    /// Whether any of the breaker's own settings is stated.
    pub(crate) fn configures_breaker(&self) -> bool {
        Setting::ALL.iter().any(|&setting| setting.is_shared() && self.has(setting))
    }

    /// Whether an override of `setting` reaches a function that states these values. One that
    /// declares no time limit, retry or hedge is compiled without them.
    pub(crate) fn uses(&self, setting: Setting) -> bool {
        setting.is_shared() || self.plan().get(setting).is_some()
    }

    /// These values, replaced by those of `overrides` that they have a use for, and without any
    /// that an `"auto"` suspends.
    pub(crate) fn under(&self, overrides: &Self) -> Self {
        let mut layered = *self;
        for &setting in Setting::ALL {
            if overrides.has(setting) && self.uses(setting) {
                layered.0[setting as usize] = overrides.get(setting);
            }
        }
        for (leader, others) in [(Setting::Threshold, OPENING), (Setting::Cooldown, RECOVERY)] {
            if layered.get(leader) == Some(Value::Auto) {
                for &other in others {
                    layered.0[other as usize] = None;
                }
            }
        }
        layered
    }

    /// The breaker's settings, if the code states these values.
    pub(crate) fn settings(&self, overrides: &Self) -> Settings {
        let stated = self.under(overrides);
        let mut settings = Settings::from_rows(&stated);
        settings.auto_opening = match stated.get(Setting::Threshold) {
            Some(threshold) => threshold == Value::Auto,
            // Only "off" turns a rule off, so a rate that comes from an override adds to the judgement.
            None => !(self.fixes(Setting::FailureRate) && stated.fixes(Setting::FailureRate)),
        };
        settings.auto_recovery =
            !RECOVERY.iter().chain(&[Setting::Cooldown]).any(|&setting| stated.fixes(setting));
        settings.min_calls_is_stated = stated.has(Setting::MinCalls);
        if let (false, Window::Calls(window)) = (settings.min_calls_is_stated, settings.window) {
            settings.min_calls = settings.min_calls.min(window);
        }
        let changes_plans = |&setting: &Setting| !setting.is_shared() && overrides.has(setting);
        settings.plan_overrides =
            Setting::ALL.iter().any(changes_plans).then(|| Arc::new(*overrides));
        settings
    }
}

impl Settings {
    /// The value of `setting`, or `None` if it belongs to single functions.
    #[must_use]
    pub fn get(&self, setting: Setting) -> Option<Value> {
        match setting {
            Setting::Threshold if self.auto_opening => Some(Value::Auto),
            Setting::Cooldown if self.auto_recovery => Some(Value::Auto),
            _ => self.field(setting),
        }
    }
}

impl Default for Settings {
    fn default() -> Self {
        Stated::NONE.settings(&Stated::NONE)
    }
}
