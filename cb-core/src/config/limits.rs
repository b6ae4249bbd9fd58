//! Checks the limits in the table. These are `const fn`s, so that the attribute applies them at
//! compile time, and the builders and overrides at run time.

use super::stated::Stated;
use super::table::Setting;
use super::value::Value;

pub(crate) const MAX_NAME_BYTES: usize = 200;

/// A limit on a setting. Its text says what is wrong when it is broken, and how to fix that.
#[derive(Clone, Copy, Debug)]
pub(super) enum Limit {
    MayBeZero,
    MayBeAuto,
    /// The largest count.
    Largest(u32, &'static str),
    /// One of these must be stated too.
    Needs(&'static [Setting], &'static str),
    /// Compares with another setting, or with its default.
    AtMost(Setting, &'static str),
    AtLeast(Setting, &'static str),
    /// Compares with another setting only if that is stated.
    AtLeastStated(Setting, &'static str),
}

/// A broken limit: the stated setting that is to blame, and how to fix it.
#[derive(Clone, Copy, Debug)]
pub struct Fault {
    pub(crate) setting: Setting,
    pub(crate) compared_with: Option<Setting>,
    pub(crate) problem: &'static str,
}

impl Stated {
    /// The first limit that these values break.
    #[must_use]
    pub const fn fault(&self) -> Option<Fault> {
        let (mut index, mut mismatch) = (0, None);
        while index < Setting::ALL.len() {
            let setting = Setting::ALL[index];
            if let Some(value) = self.get(setting) {
                if let Some(problem) = out_of_range(setting, value) {
                    return Some(Fault { setting, compared_with: None, problem });
                }
                if mismatch.is_none() {
                    mismatch = self.mismatch(setting);
                }
            }
            index += 1;
        }
        mismatch
    }

    /// How `setting` does not fit the others, if it is stated and on.
    pub(crate) const fn mismatch(&self, setting: Setting) -> Option<Fault> {
        if matches!(self.get(setting), None | Some(Value::Off)) {
            return None;
        }
        let mut limits = setting.row().limits;
        while let [limit, rest @ ..] = limits {
            if let Some((compared_with, problem)) = self.broken(setting, *limit) {
                return Some(Fault { setting, compared_with, problem });
            }
            limits = rest;
        }
        None
    }

    const fn broken(
        &self,
        setting: Setting,
        limit: Limit,
    ) -> Option<(Option<Setting>, &'static str)> {
        match limit {
            Limit::Needs(needed, problem) if !self.has_any(needed) => Some((None, problem)),
            Limit::AtMost(other, problem) if self.is_below(other, setting) => {
                Some((Some(other), problem))
            }
            Limit::AtLeastStated(other, _) if !self.has(other) => None,
            Limit::AtLeast(other, problem) | Limit::AtLeastStated(other, problem)
                if self.is_below(setting, other) =>
            {
                Some((Some(other), problem))
            }
            _ => None,
        }
    }

    const fn has_any(&self, settings: &[Setting]) -> bool {
        matches!(settings, [first, rest @ ..] if self.has(*first) || self.has_any(rest))
    }

    /// False for values in different units.
    const fn is_below(&self, low: Setting, high: Setting) -> bool {
        match (self.or_default(low), self.or_default(high)) {
            (Value::Count(low), Value::Count(high)) => low < high,
            (Value::Time(low), Value::Time(high)) => low.as_nanos() < high.as_nanos(),
            _ => false,
        }
    }
}

/// What is wrong with `value`, whatever the other settings are.
pub(super) const fn out_of_range(setting: Setting, value: Value) -> Option<&'static str> {
    let mut limits = setting.row().limits;
    while let [limit, rest @ ..] = limits {
        match (*limit, value) {
            (Limit::MayBeZero, Value::Count(_) | Value::Time(_))
            | (Limit::MayBeAuto, Value::Auto) => {
                return None;
            }
            (Limit::Largest(largest, problem), Value::Count(count) | Value::Rate(count, _))
                if count > largest =>
            {
                return Some(problem);
            }
            _ => limits = rest,
        }
    }
    match value {
        Value::Count(0) | Value::Rate(0, _) => Some("this count cannot be zero: use 1 or more"),
        Value::Time(time) | Value::Rate(_, time) if time.is_zero() => {
            Some("this duration cannot be zero: use a longer one")
        }
        Value::Percent(percent) if !(percent > 0.0 && percent <= 100.0) => {
            Some("this share is out of range: use one above 0% and at most 100%")
        }
        Value::Auto => {
            Some("only `threshold`, `cooldown` and `hedge` can be \"auto\": give a value")
        }
        Value::Off if !setting.row().may_be_off => {
            Some("it cannot be turned off: give a value, or remove it")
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

/// As much of `text` as fits in so many bytes.
pub(crate) fn start_of(text: &str, bytes: usize) -> &str {
    (0..=bytes.min(text.len())).rev().find_map(|end| text.get(..end)).unwrap_or_default()
}
