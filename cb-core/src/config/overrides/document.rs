//! What TOML and serde sources have in common: a table of options for each breaker, and within it
//! one for each key.

use super::layer::{KeyText, Target};
use super::{Layer, Origin};
use crate::config::spelling::unknown;
use crate::config::{ConfigError, Setting};

/// The entry of a breaker's table that holds the tables of its keys.
pub(super) const KEYS: &str = "keys";

#[derive(Clone, Debug)]
pub(super) struct Table {
    name: String,
    origin: Origin,
    layer: Layer,
}

impl Table {
    pub(super) fn new(name: String, origin: Origin) -> Self {
        Self { name, origin, layer: Layer::default() }
    }

    /// Reads one `option = text`, of the breaker or of one of its keys.
    pub(super) fn read(
        &mut self,
        key: Option<&str>,
        option: &str,
        text: &str,
        origin: &Origin,
    ) -> Result<(), ConfigError> {
        let Some(target) = Target::all().find(|target| target.name() == option) else {
            return Err(origin.error(unknown("option", option, Target::all().map(Target::name))));
        };
        let layer = match key {
            Some(_) if target == Target::Setting(Setting::MaxKeys) => {
                let problem = "a key has no keys: move it to the breaker's own table";
                return Err(origin.invalid(&self.name, option, problem));
            }
            Some(key) => self.layer.keys.entry(KeyText(key.to_owned())).or_default(),
            None => &mut self.layer,
        };
        layer.read(&self.name, target, text, origin)
    }

    /// Finds this table's breaker in `names`, which are sorted.
    pub(super) fn resolve<'a>(self, names: &[&'a str]) -> Result<(&'a str, Layer), ConfigError> {
        match names.binary_search(&self.name.as_str()) {
            Ok(index) => Ok((names[index], self.layer)),
            Err(_) => Err(self.origin.error(unknown("breaker", &self.name, names.iter().copied()))),
        }
    }
}
