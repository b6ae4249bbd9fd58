//! Every limit on a setting. These are `const fn`s, so that the attribute applies them at compile
//! time and the builders at run time.

use super::{Setting, Stated, Value, Window};

pub(crate) const MAX_NAME_BYTES: usize = 200;
const MAX_WINDOW_CALLS: u32 = 1_000_000;

/// A broken limit: the stated setting that is to blame, and how to fix it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Fault {
    pub(crate) setting: Setting,
    pub(crate) problem: &'static str,
}

impl Fault {
    /// The setting that the blamed one was compared with, if any.
    pub(crate) const fn compared_with(self) -> Option<Setting> {
        match self.setting {
            Setting::MinCalls => Some(Setting::Window),
            Setting::MaxCooldown => Some(Setting::Cooldown),
            Setting::FirstProbes => Some(Setting::Probes),
            Setting::MaxBackoff => Some(Setting::Backoff),
            _ => None,
        }
    }
}

const fn blame(setting: Setting, problem: &'static str) -> Fault {
    Fault { setting, problem }
}

impl Stated {
    /// The first limit that these values break.
    pub(crate) const fn fault(&self) -> Option<Fault> {
        let mut index = 0;
        while index < Setting::ALL.len() {
            let setting = Setting::ALL[index];
            if let Some(value) = self.get(setting)
                && let Some(problem) = out_of_range(setting, value)
            {
                return Some(blame(setting, problem));
            }
            index += 1;
        }
        match self.breaker_mismatch() {
            None => self.retry_mismatch(),
            fault => fault,
        }
    }

    const fn breaker_mismatch(&self) -> Option<Fault> {
        use Setting::{FailureRate, FirstProbes, MaxConcurrent, MaxCooldown, MaxWait, MinCalls};
        if self.has(Setting::Window) && !self.has(FailureRate) {
            return Some(blame(
                Setting::Window,
                "`window` needs `failure_rate`: add one, such as \"50%\"",
            ));
        }
        if self.has(MinCalls) && !self.has(FailureRate) {
            return Some(blame(
                MinCalls,
                "`min_calls` needs `failure_rate`: add one, such as \"50%\"",
            ));
        }
        if let (Some(min_calls), Window::Calls(window)) = (self.count(MinCalls), self.window())
            && min_calls > window
        {
            return Some(blame(
                MinCalls,
                "`min_calls` is above `window` (100 by default), so the rate would never count: \
                 lower `min_calls` or raise `window`",
            ));
        }
        if let Some(max) = self.time(MaxCooldown)
            && max.as_nanos() < self.cooldown().as_nanos()
        {
            return Some(blame(
                MaxCooldown,
                "`max_cooldown` is below `cooldown` (30s by default): raise it, or lower `cooldown`",
            ));
        }
        match (self.count(FirstProbes), self.count(Setting::Probes)) {
            (Some(_), None) => {
                return Some(blame(
                    FirstProbes,
                    "`first_probes` needs `probes`: add how many may be in flight after a good sign",
                ));
            }
            (Some(first), Some(all)) if first > all => {
                return Some(blame(
                    FirstProbes,
                    "`first_probes` is above `probes`: lower it, or raise `probes`",
                ));
            }
            _ => {}
        }
        if self.time(Setting::Probation).is_some() && !self.has(Setting::RampUp) {
            return Some(blame(
                Setting::Probation,
                "`probation` needs `ramp_up`: add how long traffic takes to return after a relapse",
            ));
        }
        if self.has(MaxWait) && !self.has(MaxConcurrent) {
            return Some(blame(
                MaxWait,
                "`max_wait` needs `max_concurrent`: add the bulkhead's size",
            ));
        }
        None
    }

    pub(crate) const fn retry_mismatch(&self) -> Option<Fault> {
        use Setting::{Backoff, MaxBackoff, Retries};
        if self.has(Backoff) && !self.has(Retries) {
            return Some(blame(Backoff, "`backoff` needs `retries`: add how many, such as 2"));
        }
        if self.has(MaxBackoff) && !self.has(Retries) {
            return Some(blame(
                MaxBackoff,
                "`max_backoff` needs `retries`: add how many, such as 2",
            ));
        }
        self.backoff_mismatch()
    }

    pub(crate) const fn backoff_mismatch(&self) -> Option<Fault> {
        use Setting::{Backoff, MaxBackoff};
        if let (Some(first), Some(max)) = (self.time(Backoff), self.time(MaxBackoff))
            && max.as_nanos() < first.as_nanos()
        {
            return Some(blame(
                MaxBackoff,
                "`max_backoff` is below `backoff`: raise it, or lower `backoff`",
            ));
        }
        None
    }
}

/// What is wrong with `value`, whatever the other settings are.
pub(crate) const fn out_of_range(setting: Setting, value: Value) -> Option<&'static str> {
    match (setting, value) {
        (Setting::Retries | Setting::MaxWait | Setting::Backoff | Setting::MaxBackoff, _) => None,
        (Setting::Window, Value::Count(calls)) if calls > MAX_WINDOW_CALLS => Some(
            "`window` holds at most 1,000,000 calls: lower it, or give a duration such as \"60s\"",
        ),
        (_, Value::Count(0)) => Some("this count cannot be zero: use 1 or more"),
        (_, Value::Time(time)) if time.is_zero() => {
            Some("this duration cannot be zero: use a longer one")
        }
        (_, Value::Percent(percent)) if !(percent > 0.0 && percent <= 100.0) => {
            Some("`failure_rate` is out of range: use a rate above 0% and at most 100%")
        }
        _ => None,
    }
}

/// What is wrong with `name` as a breaker's name.
pub(crate) const fn name_fault(name: &str) -> Option<&'static str> {
    let bytes = name.as_bytes();
    if bytes.is_empty() {
        return Some("`name` is empty: name the dependency, such as \"payments\"");
    }
    if bytes.len() > MAX_NAME_BYTES {
        return Some("`name` is longer than 200 bytes: shorten it");
    }
    let mut index = 0;
    while index < bytes.len() {
        // U+0080 to U+009F, the controls outside ASCII, are C2 80 to C2 9F in UTF-8.
        if bytes[index].is_ascii_control() || (bytes[index] == 0xC2 && bytes[index + 1] < 0xA0) {
            return Some("`name` has a control character: remove it");
        }
        index += 1;
    }
    None
}
