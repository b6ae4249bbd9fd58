//! Which settings are in force on a name, and where they came from.

use std::fmt;

use super::Registry;
use super::entry::{Declaration, Entry};
use crate::circuit::Mode;
use crate::config::overrides::{Layer, Origin};
use crate::config::{Place, Setting, Value};
use crate::keys::without_credentials;

/// How a name is set up, from [`Registry::describe`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Description {
    /// Every setting of the breaker, and then any override that is there for its policies.
    pub settings: Vec<InForce>,
    /// The annotated functions that use the name, by file and line.
    pub functions: Vec<Function>,
    /// The mode that an override gives the name.
    pub mode: Option<ModeOverride>,
    /// The keys that have overrides of their own.
    pub keys: Vec<KeyOverrides>,
}

/// What sets one key apart from its name.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct KeyOverrides {
    /// The key, without any credentials.
    pub key: String,
    /// Its own settings.
    pub settings: Vec<InForce>,
    /// Its own mode.
    pub mode: Option<ModeOverride>,
}

/// A mode that an override gives. An operator's force outranks it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ModeOverride {
    /// The mode.
    pub mode: Mode,
    /// Where it was written.
    pub origin: Origin,
}

impl ModeOverride {
    fn of(layer: &Layer) -> Option<Self> {
        layer.mode.as_ref().map(|given| Self { mode: given.value, origin: given.origin.clone() })
    }
}

impl KeyOverrides {
    fn new(key: &str, layer: &Layer) -> Self {
        let settings = layer.iter().map(|(setting, given)| InForce {
            setting,
            value: given.value,
            source: Source::Override(given.origin.clone()),
        });
        let key = without_credentials(key).into_owned();
        Self { key, settings: settings.collect(), mode: ModeOverride::of(layer) }
    }
}

/// An annotated function.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Function {
    /// Its full path.
    pub path: String,
    /// Where its attribute is.
    pub place: Place,
    /// Its own time limits and retries.
    pub options: Vec<InForce>,
}

/// A setting with the value that calls get now.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct InForce {
    /// The setting.
    pub setting: Setting,
    /// Its value.
    pub value: Value,
    /// Where the value came from.
    pub source: Source,
}

/// Where a setting's value came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// Nothing states it.
    Default,
    /// An attribute or a builder.
    Code(Place),
    /// [`Registry::apply`].
    Override(Origin),
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => f.write_str("default"),
            Self::Code(place) => place.fmt(f),
            Self::Override(origin) => write!(f, "override, {origin}"),
        }
    }
}

impl Registry {
    /// The settings in force on `name`, where each came from, and the functions that use it.
    #[must_use]
    pub fn describe(&self, name: &str) -> Option<Description> {
        self.read().by_name.get(name).map(Entry::describe)
    }
}

impl Entry {
    fn describe(&self) -> Description {
        let overrides = self.overrides.stated();
        let settings = self.declared().settings(&overrides);
        let functions = self.declarations.iter().filter_map(|declaration| {
            let plan = declaration.stated.plan().under(&overrides);
            let options = self.in_force(Some(declaration), |setting| {
                let declared = declaration.stated.has(setting) && !setting.is_shared();
                plan.get(setting).or(declared.then_some(Value::Off))
            });
            Some(Function {
                path: declaration.function.clone()?,
                place: declaration.place,
                options,
            })
        });
        Description {
            settings: self.in_force(self.leader(), |setting| {
                settings.get(setting).or(overrides.get(setting).filter(|_| self.registered))
            }),
            functions: functions.collect(),
            mode: ModeOverride::of(&self.overrides),
            keys: self
                .overrides
                .keys
                .iter()
                .map(|(key, own)| KeyOverrides::new(&key.0, own))
                .collect(),
        }
    }

    /// Each setting that `value` knows, with its source.
    fn in_force(
        &self,
        code: Option<&Declaration>,
        value: impl Fn(Setting) -> Option<Value>,
    ) -> Vec<InForce> {
        let source = |setting| match (self.overrides.get(setting), code) {
            (Some(given), _) => Source::Override(given.origin.clone()),
            (None, Some(code)) if code.stated.has(setting) => Source::Code(code.place),
            (None, _) => Source::Default,
        };
        let in_force =
            |&setting| Some(InForce { setting, value: value(setting)?, source: source(setting) });
        Setting::ALL.iter().filter_map(in_force).collect()
    }
}
