//! Reads a setting's value. Ranges are cb-core's to check, at compile time too.

use std::time::Duration;

use quote::ToTokens;
use syn::{Error, Expr, Ident, Lit, LitStr};

use super::names::Unit;

#[derive(Clone)]
pub enum Value {
    Count(u32),
    Time(Duration),
    Percent(f64),
    Constant(Unit, Box<Expr>),
}

/// Looks through the invisible group that `macro_rules!` puts around an `$expr`.
pub fn ungrouped(mut expr: &Expr) -> &Expr {
    while let Expr::Group(group) = expr {
        expr = &group.expr;
    }
    expr
}

pub fn value(option: &Ident, unit: Unit, expr: &Expr) -> syn::Result<Value> {
    let Expr::Lit(literal) = ungrouped(expr) else {
        return Ok(Value::Constant(unit, Box::new(expr.clone())));
    };
    let written = match &literal.lit {
        Lit::Str(text) => text.value().trim().to_owned(),
        other => other.to_token_stream().to_string(),
    };
    let is_number =
        written.starts_with(|c: char| c.is_ascii_digit()) && written.parse::<f64>().is_ok();
    let problem = match (unit, &literal.lit) {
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
        (Unit::Count, _) => format!("`{option}` is a whole number, such as 5"),
        (Unit::CountOrTime, Lit::Str(_)) if is_number => {
            format!("write `{written}` for so many calls, or `\"{written}s\"` for so many seconds")
        }
        (Unit::Time, _) if is_number => {
            format!("`{option}` needs a unit: write `\"{written}s\"` or `\"{written}ms\"`")
        }
        (Unit::Time | Unit::CountOrTime, Lit::Str(text)) => {
            return duration(option, text).map(Value::Time);
        }
        (Unit::Time | Unit::CountOrTime, _) if humantime::parse_duration(&written).is_ok() => {
            format!("a duration goes in quotes: write `\"{written}\"`")
        }
        (Unit::Time | Unit::CountOrTime, _) => format!("`{option}` is a duration, such as \"30s\""),
        (Unit::Percent, _) => match written
            .strip_suffix('%')
            .map(|percent| percent.trim().parse::<f64>())
        {
            Some(Ok(percent)) if percent.is_finite() => return Ok(Value::Percent(percent)),
            _ => format!("`{option}` is a percentage: write `\"{}%\"`", meant_percent(&written)),
        },
    };
    Err(Error::new_spanned(expr, problem))
}

/// What someone who wrote `0.5` or `50` had in mind.
fn meant_percent(written: &str) -> f64 {
    match written.parse::<f64>() {
        Ok(share) if share > 0.0 && share <= 1.0 => (share * 1e4).round() / 100.0,
        Ok(percent) if percent > 1.0 && percent <= 100.0 => percent,
        _ => 50.0,
    }
}

fn duration(option: &Ident, text: &LitStr) -> syn::Result<Duration> {
    humantime::parse_duration(&text.value()).map_err(|error| {
        let problem = match error {
            humantime::DurationError::UnknownUnit { unit, .. } if !unit.is_empty() => {
                format!("unknown unit `{unit}`: use ms, s, m, h or d, as in \"30s\"")
            }
            other => format!(
                "`{option}` is not a duration ({other}): write one such as \"250ms\" or \"1m 30s\""
            ),
        };
        Error::new(text.span(), problem)
    })
}
