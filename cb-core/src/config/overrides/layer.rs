use std::collections::BTreeMap;
use std::fmt;

use super::Origin;
use crate::circuit::Mode;
use crate::config::spelling::quoted;
use crate::config::{ConfigError, Fault, Setting, Settings, Stated, Value, parse};
use crate::keys::without_credentials;

/// What an override can set: a setting, or the mode, which the code cannot state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Target {
    Setting(Setting),
    Mode,
}

impl Target {
    pub(super) fn all() -> impl Iterator<Item = Self> {
        Setting::ALL.iter().copied().map(Self::Setting).chain([Self::Mode])
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Setting(setting) => setting.name(),
            Self::Mode => "mode",
        }
    }
}

/// The overrides of one breaker, or of one key.
#[derive(Clone, Debug, Default)]
pub(crate) struct Layer {
    settings: BTreeMap<Setting, Given<Value>>,
    pub(crate) mode: Option<Given<Mode>>,
    pub(crate) keys: BTreeMap<KeyText, Layer>,
}

#[derive(Clone, Debug)]
pub(crate) struct Given<T> {
    pub(crate) value: T,
    pub(crate) origin: Origin,
}

/// A key as it was written, perhaps with credentials.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct KeyText(pub(crate) String);

impl fmt::Debug for KeyText {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        without_credentials(&self.0).fmt(f)
    }
}

pub(super) fn read_mode(text: &str) -> Result<Mode, String> {
    let found = Mode::ALL.into_iter().find(|mode| text.trim().eq_ignore_ascii_case(mode.as_str()));
    found.ok_or_else(|| {
        format!(r#"{} is no mode: write "forced_open", "forced_closed" or "auto""#, quoted(text))
    })
}

impl Layer {
    /// Reads `text` as the value of `target`, for the breaker called `name`.
    pub(super) fn read(
        &mut self,
        name: &str,
        target: Target,
        text: &str,
        origin: &Origin,
    ) -> Result<(), ConfigError> {
        let invalid = |problem: String| origin.invalid(name, target.name(), &problem);
        let origin = origin.clone();
        let is_repeated = match target {
            Target::Setting(setting) => {
                let value = parse::read(setting, text).map_err(invalid)?;
                self.settings.insert(setting, Given { value, origin }).is_some()
            }
            Target::Mode => {
                let value = read_mode(text).map_err(invalid)?;
                self.mode.replace(Given { value, origin }).is_some()
            }
        };
        if is_repeated { Err(invalid("it is given twice: remove one".into())) } else { Ok(()) }
    }

    pub(super) fn merge(&mut self, later: Self) {
        self.settings.extend(later.settings);
        self.mode = later.mode.or(self.mode.take());
        for (key, layer) in later.keys {
            self.keys.entry(key).or_default().merge(layer);
        }
    }

    /// All that overrides `key`: its own lines, over those of its name.
    pub(crate) fn of_key(&self, key: &KeyText) -> Self {
        let (settings, mode) = (self.settings.clone(), self.mode.clone());
        let mut layer = Self { settings, mode, keys: BTreeMap::new() };
        layer.merge(self.keys.get(key).cloned().unwrap_or_default());
        layer
    }

    /// The same, for each key that has a table.
    pub(crate) fn of_keys(&self) -> impl Iterator<Item = (&str, Self)> {
        self.keys.keys().map(|key| (key.0.as_str(), self.of_key(key)))
    }

    pub(crate) fn get(&self, setting: Setting) -> Option<&Given<Value>> {
        self.settings.get(&setting)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (Setting, &Given<Value>)> {
        self.settings.iter().map(|(&setting, given)| (setting, given))
    }

    pub(crate) fn stated(&self) -> Stated {
        self.iter().fold(Stated::NONE, |stated, (setting, given)| stated.with(setting, given.value))
    }

    fn forced(&self) -> Option<Mode> {
        self.mode.as_ref().map(|given| given.value)
    }

    /// The settings in force where the code states `code`.
    pub(crate) fn over(&self, code: &Stated) -> Settings {
        let mut settings = code.settings(&self.stated());
        settings.mode = self.forced().unwrap_or(Mode::Auto);
        settings
    }

    /// Turns `fault` into an error at the override that caused it. The code's values were sound
    /// without this layer, so the cause is the blamed setting or the one it was compared with.
    pub(crate) fn blame(&self, name: &str, fault: Option<Fault>) -> Result<(), ConfigError> {
        let Some(fault) = fault else { return Ok(()) };
        let mut suspects = [Some(fault.setting), fault.compared_with].into_iter().flatten();
        Err(match suspects.find_map(|setting| Some((setting, self.get(setting)?))) {
            Some((setting, given)) => given.origin.invalid(name, setting.name(), fault.problem),
            None => fault.error(name),
        })
    }
}

/// The same values, wherever they were written.
impl PartialEq for Layer {
    fn eq(&self, other: &Self) -> bool {
        self.stated() == other.stated()
            && self.forced() == other.forced()
            && self.keys == other.keys
    }
}

impl fmt::Display for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let settings = self.iter().map(|(it, given)| format!("{} = {}", it.name(), given.value));
        let mode = self.forced().map(|mode| format!("mode = {mode}"));
        let keys = self.keys.iter().map(|(key, layer)| format!("keys.{key:?} = {{ {layer} }}"));
        let pairs: Vec<_> = settings.chain(mode).chain(keys).collect();
        if pairs.is_empty() { f.write_str("none") } else { f.write_str(&pairs.join(", ")) }
    }
}
