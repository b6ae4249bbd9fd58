//! What a builder has been told so far.

use std::collections::BTreeMap;

use super::error::ConfigError;
use super::parse;
use super::stated::Stated;
use super::table::Setting;
use super::value::Field;

/// A share for a builder: a number in percent, such as `50.0`, or text such as `"0.5%"` or `"off"`.
///
/// A number below 1 is refused, as `0.5` could mean half or half a percent.
#[derive(Clone, Debug)]
pub struct Percentage(Result<String, f64>);

impl From<f64> for Percentage {
    fn from(percent: f64) -> Self {
        let is_ambiguous = percent > 0.0 && percent < 1.0;
        Self(if is_ambiguous { Err(percent) } else { Ok(format!("{percent}%")) })
    }
}

impl From<&str> for Percentage {
    fn from(text: &str) -> Self {
        Self(Ok(text.to_owned()))
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Draft {
    /// Boxed, as a builder is moved at each of its methods.
    stated: Box<Stated>,
    /// What is wrong with each value that could not be read.
    unread: BTreeMap<Setting, String>,
}

impl Draft {
    pub(crate) fn set(&mut self, setting: Setting, value: impl Field) {
        *self.stated = self.stated.with(setting, value.to_value());
    }

    pub(crate) fn set_percentage(&mut self, setting: Setting, percentage: Percentage) {
        let text = percentage.0.map_err(parse::ambiguous_share);
        match text.and_then(|text| parse::read(setting, &text)) {
            Ok(value) => {
                *self.stated = self.stated.with(setting, value);
                self.unread.remove(&setting);
            }
            Err(problem) => drop(self.unread.insert(setting, problem)),
        }
    }

    /// The values, if they are within their limits. `name` is the breaker's, for the error.
    pub(crate) fn finish(mut self, name: &str) -> Result<Stated, ConfigError> {
        if let Some((setting, problem)) = self.unread.pop_first() {
            return Err(ConfigError::Invalid { name: name.to_owned(), setting, problem });
        }
        self.stated.fault().map_or(Ok(*self.stated), |fault| Err(fault.error(name)))
    }
}
