//! `CB_PAYMENTS_COOLDOWN=10s`. Only the registry's names can tell where the name ends and the
//! option starts, so a variable stays text until it is applied.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fmt;

use super::layer::{Target, read_mode};
use super::{Item, Layer, MAX_BYTES, Origin, Overrides};
use crate::config::ConfigError;
use crate::config::spelling::{nearest, quoted};

impl Overrides {
    /// Reads the environment variables that are spelt `CB_<NAME>_<OPTION>`, in any case.
    ///
    /// The name has `_` for each run of anything but letters and digits: `CB_PAYMENTS_EU_COOLDOWN`
    /// is the `cooldown` of `payments-eu`. A variable that neither names a breaker nor ends in an
    /// option is another program's, and is passed over.
    ///
    /// # Errors
    /// The variables are larger than 1 MiB together. Their names and values are checked by
    /// [`apply`](crate::Registry::apply).
    pub fn from_env() -> Result<Self, ConfigError> {
        // Under JavaScript there is no environment, and asking for one panics.
        let variables = (!crate::timer::IS_ON_JS).then(std::env::vars_os);
        Self::from_vars("CB_", variables.into_iter().flatten())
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
        let prefix = prefix.to_uppercase();
        let (mut read, mut bytes) = (BTreeMap::<_, Variable>::new(), 0);
        for (name, text) in variables {
            let (name, text) = (name.as_ref().to_string_lossy().into_owned(), text.as_ref());
            let Some(rest) = name.to_uppercase().strip_prefix(&prefix).map(String::from) else {
                continue;
            };
            bytes += name.len() + text.len();
            if bytes > MAX_BYTES {
                return Err(ConfigError::TooLarge);
            }
            let text = text.to_string_lossy().into_owned();
            let earlier = read.remove(&rest).filter(|it| it.name != name && it.text != text);
            let rival = earlier.map(|earlier| earlier.name);
            read.insert(rest.clone(), Variable { name, prefix: prefix.clone(), rest, text, rival });
        }
        Ok(Self { items: read.into_values().map(Item::Variable).collect() })
    }
}

#[derive(Clone)]
pub(super) struct Variable {
    name: String,
    /// With `rest`, the name in upper case.
    prefix: String,
    rest: String,
    /// Never shown until the name is known to be ours: another program's `CB_PASSWORD` is read too.
    text: String,
    /// The same name in another case, with another value. The environment has no order to decide by.
    rival: Option<String>,
}

impl Variable {
    /// `None` if it is another program's.
    pub(super) fn resolve<'a>(
        self,
        stems: &Stems<'a>,
    ) -> Result<Option<(&'a str, Layer)>, ConfigError> {
        let origin = Origin::Variable(self.name.clone());
        let problem = match (&stems.meanings(&self.rest)[..], &self.rival) {
            ([], _) if !stems.any_starts(&self.rest) && !self.ends_in_an_option() => {
                return Ok(None);
            }
            ([], _) => {
                let fix = stems.nearest(&self.rest).map_or_else(
                    || "there are no breakers".to_owned(),
                    |rest| format!("the nearest is {}", quoted(&format!("{}{rest}", self.prefix))),
                );
                format!(
                    "unknown breaker or option: {fix}. If the variable is another program's, \
                     choose a prefix with `Overrides::from_vars`"
                )
            }
            (_, Some(rival)) => format!("{} gives another value: remove one", quoted(rival)),
            (&[(name, target)], None) => {
                let mut layer = Layer::default();
                layer.read(name, target, &self.text, &origin)?;
                return Ok(Some((name, layer)));
            }
            ([first, second, ..], None) => {
                let [first, second] = [first, second]
                    .map(|(name, target)| format!("`{}` of {}", target.name(), quoted(name)));
                format!(
                    "it could be {first} or {second}: rename one breaker, or set this in a file"
                )
            }
        };
        Err(origin.error(problem))
    }

    /// Many programs have a `_MODE`, so that counts only with one of our modes.
    fn ends_in_an_option(&self) -> bool {
        let rest = format!("_{}", self.rest);
        let mut ours =
            Target::all().filter(|&target| target != Target::Mode || read_mode(&self.text).is_ok());
        ours.any(|target| rest.ends_with(&suffix(target)))
    }
}

impl fmt::Debug for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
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

    /// Every breaker and option that `rest` spells.
    fn meanings(&self, rest: &str) -> Vec<(&'a str, Target)> {
        let named = |target| {
            let names = self.0.get(rest.strip_suffix(&suffix(target))?)?;
            Some(names.iter().map(move |&name| (name, target)))
        };
        Target::all().filter_map(named).flatten().collect()
    }

    /// Whether the first words of `rest` are a breaker's name.
    fn any_starts(&self, rest: &str) -> bool {
        let mut ends = rest.match_indices('_').map(|(end, _)| end).chain([rest.len()]);
        ends.any(|end| self.0.contains_key(&rest[..end]))
    }

    fn nearest(&self, rest: &str) -> Option<String> {
        let spellings = |stem: &String| -> Vec<_> {
            Target::all().map(|target| format!("{stem}{}", suffix(target))).collect()
        };
        nearest(rest, self.0.keys().flat_map(spellings))
    }
}

fn suffix(target: Target) -> String {
    format!("_{}", target.name().to_uppercase())
}
