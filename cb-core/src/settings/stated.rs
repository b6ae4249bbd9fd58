use std::time::Duration;

use super::{Setting, Settings, Value, Window};

pub(super) const DEFAULT_THRESHOLD: u32 = 5;
const DEFAULT_WINDOW: u32 = 100;
const DEFAULT_MIN_CALLS: u32 = 10;
const DEFAULT_COOLDOWN: Duration = Duration::from_secs(30);
const DEFAULT_MAX_KEYS: u32 = 10_000;

/// The values that one source (an attribute, a builder, overrides) gives, before defaults.
#[derive(Clone, Copy, Debug, PartialEq)]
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
        self.get(setting).is_some()
    }

    pub(crate) const fn count(&self, setting: Setting) -> Option<u32> {
        match self.get(setting) {
            Some(Value::Count(count)) => Some(count),
            _ => None,
        }
    }

    pub(crate) const fn time(&self, setting: Setting) -> Option<Duration> {
        match self.get(setting) {
            Some(Value::Time(time)) => Some(time),
            _ => None,
        }
    }

    pub(super) const fn window(&self) -> Window {
        match self.get(Setting::Window) {
            Some(Value::Count(calls)) => Window::Calls(calls),
            Some(Value::Time(span)) => Window::Time(span),
            _ => Window::Calls(DEFAULT_WINDOW),
        }
    }

    pub(super) const fn cooldown(&self) -> Duration {
        match self.time(Setting::Cooldown) {
            Some(cooldown) => cooldown,
            None => DEFAULT_COOLDOWN,
        }
    }

    /// Whether any of the breaker's own settings is stated.
    pub(crate) fn configures_breaker(&self) -> bool {
        Setting::ALL.iter().any(|&setting| setting.is_shared() && self.has(setting))
    }

    /// The breaker's settings, with defaults for what is not stated.
    pub(crate) fn settings(&self) -> Settings {
        let failure_rate = match self.get(Setting::FailureRate) {
            Some(Value::Percent(percent)) => Some(percent),
            _ => None,
        };
        let window = self.window();
        Settings {
            threshold: if self.has(Setting::Threshold) || failure_rate.is_some() {
                self.count(Setting::Threshold)
            } else {
                Some(DEFAULT_THRESHOLD)
            },
            failure_rate,
            window,
            min_calls: self.count(Setting::MinCalls).unwrap_or(match window {
                Window::Calls(calls) => calls.min(DEFAULT_MIN_CALLS),
                Window::Time(_) => DEFAULT_MIN_CALLS,
            }),
            slow_call: self.time(Setting::SlowCall),
            cooldown: self.cooldown(),
            max_cooldown: self.time(Setting::MaxCooldown),
            probes: self.count(Setting::Probes).unwrap_or(1),
            first_probes: self.count(Setting::FirstProbes),
            success_threshold: self.count(Setting::SuccessThreshold).unwrap_or(1),
            ramp_up: self.time(Setting::RampUp),
            probation: self.time(Setting::Probation),
            max_concurrent: self.count(Setting::MaxConcurrent),
            max_wait: self.time(Setting::MaxWait).unwrap_or_default(),
            max_keys: self.count(Setting::MaxKeys).unwrap_or(DEFAULT_MAX_KEYS),
        }
    }
}
