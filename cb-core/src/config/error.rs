use std::fmt;
use std::panic::Location;

use super::limits::Fault;
use super::overrides::Origin;
use super::table::Setting;

/// Settings that cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ConfigError {
    /// A breaker's name is empty, too long or has a control character.
    #[error("{problem}")]
    Name {
        /// What is wrong, and how to fix it.
        problem: &'static str,
    },
    /// A value is out of range or does not fit another.
    #[error("breaker `{name}`, option `{}`: {problem}", setting.name())]
    Invalid {
        /// The breaker's name.
        name: String,
        /// The setting to change.
        setting: Setting,
        /// What is wrong, and how to fix it.
        problem: String,
    },
    /// Two places give one name different settings.
    #[error(
        "breaker `{name}` has different settings at {first} and at {second}: \
         state them in one place and give only `name` in the other"
    )]
    Conflict {
        /// The breaker's name.
        name: String,
        /// The place whose settings are in force.
        first: Place,
        /// The place that disagrees.
        second: Place,
    },
    /// [`Overrides`](crate::Overrides) cannot be read, or do not fit the registry.
    #[error("{origin}: {problem}")]
    Override {
        /// Where the mistake is.
        origin: Origin,
        /// What is wrong, and how to fix it.
        problem: String,
    },
    /// [`Overrides`](crate::Overrides) are larger than 1 MiB.
    #[error("the overrides are larger than 1 MiB: check that this is the right input")]
    TooLarge,
}

impl Fault {
    pub(crate) fn error(self, name: &str) -> ConfigError {
        ConfigError::Invalid {
            name: name.to_owned(),
            setting: self.setting,
            problem: self.problem.to_owned(),
        }
    }
}

/// A place in the source where a breaker is declared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// The source file.
    pub file: &'static str,
    /// The line, counted from 1.
    pub line: u32,
}

impl Place {
    #[track_caller]
    pub(crate) fn caller() -> Self {
        let location = Location::caller();
        Self { file: location.file(), line: location.line() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}
