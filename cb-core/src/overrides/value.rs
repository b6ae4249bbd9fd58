//! Reads a value from text. Every source comes through here, so `"5"` is the same as `5`.

use std::time::Duration;

use super::spelling::quoted;
use crate::settings::out_of_range;
use crate::{Setting, Value};

/// The value of `setting` that `text` spells, or what is wrong with it.
pub(super) fn read(setting: Setting, text: &str) -> Result<Value, String> {
    use Setting::{FailureRate, MaxConcurrent, MaxKeys, MinCalls, Probes, Retries};
    use Setting::{FirstProbes, SuccessThreshold, Threshold, Window};

    let text = text.trim();
    let is = |word| text.eq_ignore_ascii_case(word);
    let value = match setting {
        _ if text.is_empty() => return Err("the value is empty: give one, or remove it".into()),
        _ if is("off") && can_be_off(setting) => Value::Off,
        _ if is("off") => return Err("it cannot be turned off: give a value, or remove it".into()),
        _ if is("false") && can_be_off(setting) => {
            return Err("write \"off\" to turn it off".into());
        }
        Threshold | MinCalls | Probes | FirstProbes | SuccessThreshold | MaxConcurrent
        | MaxKeys | Retries => Value::Count(count(text)?),
        FailureRate => Value::Percent(percent(text)?),
        Window if number(text).is_some() => Value::Count(count(text)?),
        _ => Value::Time(duration(text)?),
    };
    out_of_range(setting, value).map_or(Ok(value), |problem| Err(problem.into()))
}

fn can_be_off(setting: Setting) -> bool {
    use Setting::{Deadline, FailureRate, FirstProbes, MaxConcurrent, MaxCooldown, RampUp};
    use Setting::{Probation, Retries, SlowCall, Threshold, Timeout};
    matches!(
        setting,
        Threshold
            | FailureRate
            | SlowCall
            | MaxCooldown
            | FirstProbes
            | RampUp
            | Probation
            | MaxConcurrent
            | Timeout
            | Deadline
            | Retries
    )
}

fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

fn count(text: &str) -> Result<u32, String> {
    text.parse().map_err(|_| {
        format!("{} is not a whole number up to {}: write one such as 5", quoted(text), u32::MAX)
    })
}

/// A bare number is refused: `1` could be 1% or all.
fn percent(text: &str) -> Result<f64, String> {
    text.strip_suffix('%').and_then(|percent| number(percent.trim_end())).ok_or_else(|| {
        let meant = match number(text) {
            Some(share) if share > 0.0 && share <= 1.0 => (share * 1e4).round() / 100.0,
            Some(percent) if percent > 1.0 && percent <= 100.0 => percent,
            _ => 50.0,
        };
        format!("{} is not a percentage: write one such as \"{meant}%\"", quoted(text))
    })
}

/// humantime panics when the terms add up to exactly 2^64 seconds. Five terms of eleven digits
/// cannot, even in years. It reads digits with spaces between them as one number.
fn is_modest(text: &str) -> bool {
    let digits = |term: &str| term.bytes().filter(u8::is_ascii_digit).count();
    text.len() <= 64 && text.split(char::is_alphabetic).all(|term| digits(term) <= 11)
}

fn duration(text: &str) -> Result<Duration, String> {
    let parsed = is_modest(text).then(|| humantime::parse_duration(text).ok()).flatten();
    let problem = match (parsed, number(text)) {
        // humantime reads `5M` as five months, which nobody on call means.
        (Some(_), _) if text.contains('M') => "is in months: write `m` for minutes".to_owned(),
        (Some(duration), _) => return Ok(duration),
        (None, Some(number)) if (0.0..1e12).contains(&number) => {
            format!("needs a unit: write \"{number}s\" or \"{number}ms\"")
        }
        (None, _) => {
            "is not a duration: write one such as \"250ms\", \"30s\" or \"1m 30s\"".to_owned()
        }
    };
    Err(format!("{} {problem}", quoted(text)))
}
