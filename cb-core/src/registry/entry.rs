//! One name in the registry: its breaker, and the places that declare it.

use crate::breaker::Breaker;
use crate::config::overrides::Layer;
use crate::config::{ConfigError, Place, Stated};
use crate::keys::KeySettings;

/// A place that uses a name: an annotated function, or a builder's `register`.
#[derive(Clone, Debug)]
pub(super) struct Declaration {
    pub(super) place: Place,
    /// The function's full path.
    pub(super) function: Option<String>,
    pub(super) stated: Stated,
}

#[derive(Debug)]
pub(super) struct Entry {
    pub(super) breaker: Breaker,
    /// Sorted by place, so that nothing depends on which is called first.
    pub(super) declarations: Vec<Declaration>,
    /// Whether a builder has handed the breaker out, perhaps for a policy that the registry can't see.
    pub(super) registered: bool,
    pub(super) overrides: Layer,
}

impl Entry {
    pub(super) fn new(breaker: Breaker) -> Self {
        Self { breaker, declarations: Vec::new(), registered: false, overrides: Layer::default() }
    }

    pub(super) fn add(&mut self, declaration: Declaration) {
        let index = self.declarations.partition_point(|known| known.place <= declaration.place);
        self.declarations.insert(index, declaration);
        self.configure();
    }

    /// The declaration whose settings are in force.
    pub(super) fn leader(&self) -> Option<&Declaration> {
        self.declarations.iter().find(|declaration| declaration.stated.configures_breaker())
    }

    /// What the code states.
    pub(super) fn declared(&self) -> &Stated {
        self.leader().map_or(&Stated::NONE, |leader| &leader.stated)
    }

    /// Puts the leader's settings in force, under the overrides. Listeners hear of any change at the
    /// breaker's next use.
    pub(super) fn configure(&self) {
        let code = self.declared();
        let keys = self.overrides.of_keys().map(|(key, layer)| (key, layer.over(code)));
        self.breaker.core().configure(self.overrides.over(code), KeySettings::new(keys));
    }

    /// Whether `declaration` gives no settings or the leader's.
    pub(super) fn agrees_with(&self, declaration: &Declaration) -> Result<(), ConfigError> {
        match self.leader() {
            Some(leader)
                if declaration.stated.configures_breaker()
                    && leader.stated.settings(&Stated::NONE)
                        != declaration.stated.settings(&Stated::NONE) =>
            {
                Err(ConfigError::Conflict {
                    name: self.breaker.name().to_owned(),
                    first: leader.place,
                    second: declaration.place,
                })
            }
            _ => Ok(()),
        }
    }

    pub(super) fn validate(&self) -> Result<(), ConfigError> {
        self.declarations.iter().try_for_each(|declaration| self.agrees_with(declaration))
    }
}
