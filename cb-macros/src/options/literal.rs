//! Reads a setting's value. Ranges are cb-core's to check, at compile time too.

use std::time::Duration;

use humantime::DurationError;
use quote::ToTokens;
use syn::{BinOp, Error, Expr, ExprBinary, ExprUnary, Ident, Lit, LitStr, UnOp};

use super::names::{Row, Unit};

#[derive(Clone)]
pub enum Value {
    Count(u32),
    Time(Duration),
    Percent(f64),
    Rate(u32, Duration),
    Flag(bool),
    Auto,
    Off,
    Constant(Unit, Box<Expr>),
}

/// Looks through the invisible group that `macro_rules!` puts around an `$expr`.
pub fn ungrouped(mut expr: &Expr) -> &Expr {
    while let Expr::Group(group) = expr {
        expr = &group.expr;
    }
    expr
}

pub fn value(option: &Ident, row: Row, expr: &Expr) -> syn::Result<Value> {
    let unit = row.unit;
    let literal = match ungrouped(expr) {
        Expr::Lit(literal) => literal,
        Expr::Unary(ExprUnary { op: UnOp::Neg(_), .. }) => {
            let problem =
                format!("`{option}` cannot be negative: give a positive value, or leave it out");
            return Err(Error::new_spanned(expr, problem));
        }
        Expr::Binary(ExprBinary { op: BinOp::Div(_), .. }) if unit == Unit::Rate => {
            return Err(Error::new_spanned(expr, "a rate goes in quotes, as in \"20/s\""));
        }
        _ => return Ok(Value::Constant(unit, Box::new(expr.clone()))),
    };
    let written = match &literal.lit {
        Lit::Str(text) => text.value().trim().to_owned(),
        other => other.to_token_stream().to_string(),
    };
    let is_number =
        written.starts_with(|c: char| c.is_ascii_digit()) && written.parse::<f64>().is_ok();
    let problem = match (unit, &literal.lit) {
        (Unit::Flag, Lit::Bool(flag)) => return Ok(Value::Flag(flag.value)),
        (Unit::Flag, _) => format!("`{option}` is either `true` or `false`"),
        (_, Lit::Str(_)) if written == "auto" => return Ok(Value::Auto),
        // The others are off unless they are given, and have no block's value to take back.
        (_, Lit::Str(_)) if written == "off" && may_be_off(option, row) => return Ok(Value::Off),
        _ if may_be_off(option, row) && matches!(written.as_str(), "none" | "false") => {
            format!("write `{option} = \"off\"` to turn it off")
        }
        (Unit::Rate, Lit::Str(text)) if written.contains('/') => return rate(option, text),
        (Unit::Rate, _) if is_number => {
            format!(
                "`{option}` needs a length of time: write `\"{written}/s\"` or `\"{written}/m\"`"
            )
        }
        _ if matches!(written.as_str(), "off" | "none" | "false") => {
            format!("`{option}` takes no `{written}`: leave the option out to get its default")
        }
        (Unit::Count | Unit::CountOrTime, Lit::Int(count))
            if matches!(count.suffix(), "" | "u32") =>
        {
            match count.base10_parse() {
                Ok(count) => return Ok(Value::Count(count)),
                Err(_) => {
                    format!("`{option}` is out of range: use a whole number up to {}", u32::MAX)
                }
            }
        }
        (Unit::Count, _) if written.parse::<u32>().is_ok() => {
            format!("`{option}` is a number: write `{written}`, with no quotes")
        }
        (Unit::Count, Lit::Int(count)) => {
            format!("`{option}` is a `u32`: write `{}`", count.base10_digits())
        }
        (Unit::Count, _) if option == "threshold" && (is_number || written.ends_with('%')) => {
            format!(
                "`threshold` counts failures in a row: for a share of calls, write `failure_rate = \"{}%\"`",
                meant_percent(written.trim_end_matches('%'))
            )
        }
        (Unit::Count, _) => format!("`{option}` is a whole number, such as 5"),
        (Unit::CountOrTime, Lit::Str(_)) if is_number => {
            format!("write `{written}` for so many calls, or `\"{written}s\"` for so many seconds")
        }
        (Unit::Rate, _) => format!("`{option}` is a rate, such as \"20/s\" or \"5/100ms\""),
        (Unit::Time | Unit::TimeOrAuto, _) if is_number => {
            format!("`{option}` needs a unit: write `\"{written}s\"` or `\"{written}ms\"`")
        }
        (Unit::Time | Unit::TimeOrAuto | Unit::CountOrTime, Lit::Str(text)) => {
            return duration(option, text).map(Value::Time);
        }
        (Unit::Time | Unit::TimeOrAuto | Unit::CountOrTime, _)
            if parse_duration(&written).is_ok() =>
        {
            format!("a duration goes in quotes: write `\"{written}\"`")
        }
        (Unit::Time | Unit::TimeOrAuto | Unit::CountOrTime, _) => {
            format!("`{option}` is a duration, such as \"30s\"")
        }
        (Unit::Percent, _) => match written
            .strip_suffix('%')
            .map(|percent| percent.trim().parse::<f64>())
        {
            Some(Ok(percent)) if percent.is_finite() => return Ok(Value::Percent(percent)),
            _ if written.parse::<f64>().is_ok_and(|share| share > 0.0 && share < 1.0) => {
                let percent = meant_percent(&written);
                format!(
                    "{written} could mean {percent}% or {written}%: write `\"{percent}%\"` or `\"{written}%\"`"
                )
            }
            _ => format!("`{option}` is a percentage: write `\"{}%\"`", meant_percent(&written)),
        },
    };
    Err(Error::new_spanned(expr, problem))
}

fn may_be_off(option: &Ident, row: Row) -> bool {
    option == "retry_budget" || !(row.is_shared || option == "backoff" || option == "max_backoff")
}

/// `20/s` is `20/1s`.
fn rate(option: &Ident, text: &LitStr) -> syn::Result<Value> {
    let written = text.value();
    let (attempts, per) = written.split_once('/').unwrap_or_default();
    let attempts = attempts.trim().parse().map_err(|_| {
        Error::new(
            text.span(),
            format!("`{option}` starts with a whole number, as in \"20/s\" or \"1/2s\""),
        )
    })?;
    let one = if per.trim().starts_with(char::is_alphabetic) { "1" } else { "" };
    let per = LitStr::new(&format!("{one}{}", per.trim()), text.span());
    Ok(Value::Rate(attempts, duration(option, &per)?))
}

/// What someone who wrote `0.5` or `50` had in mind.
fn meant_percent(written: &str) -> f64 {
    match written.parse::<f64>() {
        Ok(share) if share > 0.0 && share <= 1.0 => (share * 1e4).round() / 100.0,
        Ok(percent) if percent > 1.0 && percent <= 100.0 => percent,
        _ => 50.0,
    }
}

/// humantime panics on a sum that lands exactly one nanosecond past the largest duration.
fn parse_duration(text: &str) -> Result<Duration, DurationError> {
    std::panic::catch_unwind(|| humantime::parse_duration(text))
        .unwrap_or(Err(DurationError::NumberOverflow))
}

fn duration(option: &Ident, text: &LitStr) -> syn::Result<Duration> {
    // To humantime "5M" is five months, which nobody means.
    if text.value().split(|c: char| !c.is_alphabetic()).any(|unit| unit == "M") {
        return Err(Error::new(text.span(), "`M` would mean months: write `m` for minutes"));
    }
    // It also reads "1 5s" as 15 seconds.
    let has_gap = |number: &str| number.trim().contains(char::is_whitespace);
    if text.value().split(char::is_alphabetic).any(has_gap) {
        let problem = "this has a space in a number: remove it, or give each number a unit";
        return Err(Error::new(text.span(), problem));
    }
    parse_duration(&text.value()).map_err(|error| {
        let problem = match error {
            DurationError::UnknownUnit { unit, .. } if !unit.is_empty() => {
                format!("unknown unit `{unit}`: use ms, s, m, h or d, as in \"30s\"")
            }
            DurationError::NumberOverflow => {
                format!("`{option}` is out of range: use a shorter duration, in whole nanoseconds")
            }
            _ => format!("`{option}` is not a duration: write one such as \"250ms\" or \"1m 30s\""),
        };
        Error::new(text.span(), problem)
    })
}
