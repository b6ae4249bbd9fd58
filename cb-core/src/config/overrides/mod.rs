//! Settings from outside the program. Each reader gives the same list of items, which
//! [`Registry::apply`](crate::Registry::apply) matches to breakers.

#[cfg(any(feature = "serde", feature = "toml"))]
mod document;
mod env;
mod layer;
#[cfg(feature = "serde")]
mod serde;
#[cfg(feature = "toml")]
mod toml;

use std::collections::BTreeMap;
use std::fmt;

pub(crate) use layer::Layer;

use super::{ConfigError, spelling};

const MAX_BYTES: usize = 1 << 20;

/// Settings that take the place of those in the code, once they are
/// [applied](crate::Registry::apply).
///
/// | Source | Reader | Feature |
/// |---|---|---|
/// | `CB_PAYMENTS_COOLDOWN=10s` | [`from_env`](Self::from_env) | none |
/// | `[breakers.payments]`, `cooldown = "10s"` | `from_toml` | `toml` |
/// | `{"breakers": {"payments": {"cooldown": "10s"}}}` | `Deserialize` | `serde` |
///
/// Options have the attribute's names and spellings, and `"off"` turns a rule off. `mode` forces a
/// circuit, and a table such as `[breakers.api.keys."eu-1"]` is for one key. The default value
/// overrides nothing.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    /// A later item wins.
    items: Vec<Item>,
}

#[derive(Clone, Debug)]
enum Item {
    #[cfg(any(feature = "serde", feature = "toml"))]
    Table(document::Table),
    Variable(env::Variable),
}

impl Overrides {
    /// These and `later` together. Where both give a setting, `later` wins.
    #[must_use]
    pub fn merge(mut self, later: Self) -> Self {
        self.items.extend(later.items);
        self
    }

    /// The overrides of each of `names` that has any.
    pub(crate) fn resolve<'a>(
        self,
        names: &[&'a str],
    ) -> Result<BTreeMap<&'a str, Layer>, ConfigError> {
        let stems = env::Stems::new(names);
        let mut layers = BTreeMap::<_, Layer>::new();
        for item in self.items {
            let resolved = match item {
                #[cfg(any(feature = "serde", feature = "toml"))]
                Item::Table(table) => Some(table.resolve(names)?),
                Item::Variable(variable) => variable.resolve(&stems)?,
            };
            if let Some((name, layer)) = resolved {
                layers.entry(name).or_default().merge(layer);
            }
        }
        Ok(layers)
    }
}

/// Where an override was written.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Origin {
    /// A line of a TOML text, counted from 1.
    Line(usize),
    /// An environment variable.
    Variable(String),
    /// A field of a serde source, such as `breakers.payments.cooldown`.
    Field(String),
}

impl Origin {
    fn error(&self, problem: impl Into<String>) -> ConfigError {
        ConfigError::Override { origin: self.clone(), problem: problem.into() }
    }

    pub(crate) fn invalid(&self, name: &str, option: &str, problem: &str) -> ConfigError {
        let name = spelling::quoted(name);
        self.error(format!("breaker {name}, option `{option}`: {problem}"))
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => write!(f, "line {line}"),
            Self::Variable(name) => write!(f, "variable {}", spelling::quoted(name)),
            Self::Field(path) => write!(f, "field {}", spelling::quoted(path)),
        }
    }
}
