use std::collections::BTreeMap;
use std::fmt;

use super::Origin;
use crate::config::{Fault, Stated, parse};
use crate::{ConfigError, Setting, Value};

/// One breaker's overrides.
#[derive(Clone, Debug, Default)]
pub(crate) struct Layer(BTreeMap<Setting, Given>);

#[derive(Clone, Debug)]
pub(crate) struct Given {
    value: Value,
    pub(crate) origin: Origin,
}

impl Layer {
    /// Reads `text` as the value of `setting`, for the breaker called `name`.
    pub(super) fn read(
        &mut self,
        name: &str,
        setting: Setting,
        text: &str,
        origin: Origin,
    ) -> Result<(), ConfigError> {
        if self.0.contains_key(&setting) {
            return Err(origin.invalid(name, setting, "it is given twice: remove one"));
        }
        let value = parse::read(setting, text)
            .map_err(|problem| origin.invalid(name, setting, &problem))?;
        self.0.insert(setting, Given { value, origin });
        Ok(())
    }

    pub(super) fn merge(&mut self, later: Self) {
        self.0.extend(later.0);
    }

    pub(crate) fn get(&self, setting: Setting) -> Option<&Given> {
        self.0.get(&setting)
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (Setting, &Given)> {
        self.0.iter().map(|(&setting, given)| (setting, given))
    }

    pub(crate) fn stated(&self) -> Stated {
        self.iter().fold(Stated::NONE, |stated, (setting, given)| stated.with(setting, given.value))
    }

    /// Turns `fault` into an error at the override that caused it. The code's values were sound
    /// without this layer, so the cause is the blamed setting or the one it was compared with.
    pub(crate) fn blame(&self, name: &str, fault: Option<Fault>) -> Result<(), ConfigError> {
        let Some(fault) = fault else { return Ok(()) };
        let mut suspects = [Some(fault.setting), fault.compared_with].into_iter().flatten();
        Err(match suspects.find_map(|setting| Some((setting, self.get(setting)?))) {
            Some((setting, given)) => given.origin.invalid(name, setting, fault.problem),
            None => fault.error(name),
        })
    }
}

impl fmt::Display for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs: Vec<_> = self
            .iter()
            .map(|(setting, given)| format!("{} = {}", setting.name(), given.value))
            .collect();
        if pairs.is_empty() { f.write_str("none") } else { f.write_str(&pairs.join(", ")) }
    }
}
