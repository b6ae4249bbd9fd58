//! `CB_PAYMENTS_COOLDOWN=10s`. Only the registry's names can tell where the name ends and the
//! option starts, so a variable stays text until it is applied.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt;

use super::{Item, Layer, MAX_BYTES, Origin, Overrides};
use crate::config::spelling::{nearest, quoted};
use crate::{ConfigError, Setting};

impl Overrides {
    /// Reads every environment variable that starts with `CB_`, as `CB_<NAME>_<OPTION>`.
    ///
    /// The name is in upper case, with `_` for each run of anything but letters and digits:
    /// `CB_PAYMENTS_EU_COOLDOWN` is the `cooldown` of `payments-eu`.
    ///
    /// # Errors
    /// The variables are larger than 1 MiB together. Their names and values are checked by
    /// [`apply`](crate::Registry::apply).
    pub fn from_env() -> Result<Self, ConfigError> {
        Self::from_vars("CB_", std::env::vars_os())
    }

    /// As [`from_env`](Self::from_env), with another prefix or other variables.
    ///
    /// ```
    /// let overrides = cb_core::Overrides::from_vars("SHOP_CB_", std::env::vars_os())?;
    /// # Ok::<(), cb_core::ConfigError>(())
    /// ```
    ///
    /// # Errors
    /// Those of [`from_env`](Self::from_env).
    pub fn from_vars(
        prefix: &str,
        variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> Result<Self, ConfigError> {
        let (mut items, mut bytes) = (Vec::new(), 0);
        for (name, text) in variables {
            let (name, text) = (name.as_ref().to_string_lossy(), text.as_ref());
            let Some(rest) = name.strip_prefix(prefix) else { continue };
            bytes += name.len() + text.len();
            if bytes > MAX_BYTES {
                return Err(ConfigError::TooLarge);
            }
            let text = text.to_string_lossy().into_owned();
            items.push(Item::Variable(Variable { prefix: prefix.into(), rest: rest.into(), text }));
        }
        Ok(Self { items })
    }
}

#[derive(Clone)]
pub(super) struct Variable {
    prefix: String,
    rest: String,
    /// Never shown until the name is known to be ours: another program's `CB_PASSWORD` is read too.
    text: String,
}

impl Variable {
    pub(super) fn resolve<'a>(self, stems: &Stems<'a>) -> Result<(&'a str, Layer), ConfigError> {
        let Self { prefix, rest, text } = self;
        let origin = Origin::Variable(format!("{prefix}{rest}"));
        match stems.meanings(&rest)[..] {
            [(name, setting)] => {
                let mut layer = Layer::default();
                layer.read(name, setting, &text, origin)?;
                Ok((name, layer))
            }
            [first, second, ..] => {
                let [first, second] = [first, second]
                    .map(|(name, setting)| format!("`{}` of {}", setting.name(), quoted(name)));
                Err(origin.error(format!(
                    "it could be {first} or {second}: rename one breaker, or set this in a file"
                )))
            }
            [] => {
                let fix = stems.nearest(&rest).map_or_else(
                    || "there are no breakers".to_owned(),
                    |valid| format!("the nearest is {}", quoted(&format!("{prefix}{valid}"))),
                );
                Err(origin.error(format!(
                    "unknown breaker or option: {fix}. If the variable is another program's, \
                     choose a prefix with `Overrides::from_vars`"
                )))
            }
        }
    }
}

impl fmt::Debug for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.prefix, self.rest)
    }
}

/// Breakers' names, by their spelling in a variable.
pub(super) struct Stems<'a>(BTreeMap<String, Vec<&'a str>>);

impl<'a> Stems<'a> {
    pub(super) fn new(names: &[&'a str]) -> Self {
        let mut stems = BTreeMap::<_, Vec<_>>::new();
        for &name in names {
            let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
            stems.entry(words.collect::<Vec<_>>().join("_").to_uppercase()).or_default().push(name);
        }
        Self(stems)
    }

    /// Every breaker and setting that `rest` spells.
    fn meanings(&self, rest: &str) -> Vec<(&'a str, Setting)> {
        let named = |&setting: &Setting| {
            let names = self.0.get(rest.strip_suffix(&suffix(setting))?)?;
            Some(names.iter().map(move |&name| (name, setting)))
        };
        Setting::ALL.iter().filter_map(named).flatten().collect()
    }

    fn nearest(&self, rest: &str) -> Option<String> {
        let spellings = |stem: &String| -> Vec<_> {
            Setting::ALL.iter().map(|&setting| format!("{stem}{}", suffix(setting))).collect()
        };
        nearest(rest, self.0.keys().flat_map(spellings))
    }
}

fn suffix(setting: Setting) -> String {
    format!("_{}", setting.name().to_uppercase())
}
