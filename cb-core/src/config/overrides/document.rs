//! What TOML and serde sources have in common: a table of options for each breaker.

use super::{Layer, Origin};
use crate::config::spelling::unknown;
use crate::{ConfigError, Setting};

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

    /// Reads one `option = text`.
    pub(super) fn read(
        &mut self,
        option: &str,
        text: &str,
        origin: Origin,
    ) -> Result<(), ConfigError> {
        let Some(&setting) = Setting::ALL.iter().find(|setting| setting.name() == option) else {
            let options = Setting::ALL.iter().map(|setting| setting.name());
            return Err(origin.error(unknown("option", option, options)));
        };
        self.layer.read(&self.name, setting, text, origin)
    }

    /// Finds this table's breaker in `names`, which are sorted.
    pub(super) fn resolve<'a>(self, names: &[&'a str]) -> Result<(&'a str, Layer), ConfigError> {
        match names.binary_search(&self.name.as_str()) {
            Ok(index) => Ok((names[index], self.layer)),
            Err(_) => Err(self.origin.error(unknown("breaker", &self.name, names.iter().copied()))),
        }
    }
}
