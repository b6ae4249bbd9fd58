//! Reads a value from text. Every source comes through here, so `"5"` is the same as `5`.

use std::time::Duration;

use super::limits::out_of_range;
use super::spelling::quoted;
use super::table::{Setting, Unit};
use super::value::Value;

/// The value of `setting` that `text` spells, or what is wrong with it.
pub(super) fn read(setting: Setting, text: &str) -> Result<Value, String> {
    let (text, row) = (text.trim(), setting.row());
    let is = |word| text.eq_ignore_ascii_case(word);
    let value = match row.unit {
        _ if text.is_empty() => return Err("the value is empty: give one, or remove it".into()),
        Unit::Flag if is("true") || is("on") => Value::Flag(true),
        Unit::Flag if is("false") || is("off") => Value::Flag(false),
        Unit::Flag => return Err(format!("{} is neither `true` nor `false`", quoted(text))),
        _ if is("off") => Value::Off,
        _ if is("auto") => Value::Auto,
        _ if is("false") && row.may_be_off => return Err("write \"off\" to turn it off".into()),
        Unit::Count => Value::Count(count(text)?),
        Unit::Percent => Value::Percent(percent(text)?),
        Unit::Rate => rate(text)?,
        Unit::CountOrTime if number(text).is_some() => Value::Count(count(text)?),
        Unit::Time | Unit::CountOrTime | Unit::TimeOrAuto => Value::Time(duration(text)?),
    };
    out_of_range(setting, value).map_or(Ok(value), |problem| Err(problem.into()))
}

/// `20/s` is `20/1s`.
fn rate(text: &str) -> Result<Value, String> {
    let (attempts, per) = text.split_once('/').ok_or_else(|| {
        format!("{} is not a rate: write one such as \"20/s\" or \"5/100ms\"", quoted(text))
    })?;
    let per = per.trim();
    let one = if per.starts_with(char::is_alphabetic) { "1" } else { "" };
    Ok(Value::Rate(count(attempts.trim())?, duration(&format!("{one}{per}"))?))
}

/// Both readings of a bare number between 0 and 1.
pub(super) fn ambiguous_share(share: f64) -> String {
    let percent = (share * 1e8).round() / 1e6;
    format!("{share} could mean {percent}% or {share}%: write \"{percent}%\" or \"{share}%\"")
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
            Some(share) if share > 0.0 && share <= 1.0 => return ambiguous_share(share),
            Some(percent) if percent > 1.0 && percent <= 100.0 => percent,
            _ => 50.0,
        };
        format!("{} is not a percentage: write one such as \"{meant}%\"", quoted(text))
    })
}

/// humantime panics when the terms add up to exactly 2^64 seconds. Five terms of eleven digits
/// cannot, even in years.
fn is_modest(text: &str) -> bool {
    let digits = |term: &str| term.bytes().filter(u8::is_ascii_digit).count();
    text.len() <= 64 && text.split(char::is_alphabetic).all(|term| digits(term) <= 11)
}

fn has_gap(number: &str) -> bool {
    number.trim().contains(char::is_whitespace)
}

fn duration(text: &str) -> Result<Duration, String> {
    let parsed = is_modest(text).then(|| humantime::parse_duration(text).ok()).flatten();
    let problem = match (parsed, number(text)) {
        // humantime reads `5M` as five months, which nobody on call means.
        (Some(_), _) if text.contains('M') => "is in months: write `m` for minutes".to_owned(),
        // It also reads `1 5s` as 15 seconds.
        (Some(_), _) if text.split(char::is_alphabetic).any(has_gap) => {
            "has a space in a number: remove it, or give each number a unit".to_owned()
        }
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
