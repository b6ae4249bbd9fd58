//! Making a breaker without the attribute.

use std::sync::Arc;

use super::{clock, registry};
use crate::breaker::{Breaker, Core, Family};
use crate::config::{ConfigError, Draft, Place, Stated, builder_methods, name_fault};

/// Builds a [`Breaker`]. Each method is the attribute's option of the same name.
#[derive(Clone, Debug)]
#[must_use]
pub struct Builder {
    name: String,
    draft: Draft,
}

impl Breaker {
    /// Starts a breaker called `name`, with the default settings.
    pub fn builder(name: impl Into<String>) -> Builder {
        Builder { name: name.into(), draft: Draft::default() }
    }
}

macro_rules! breaker_methods {
    (breaker $rows:tt function $_others:tt) => {
        builder_methods!($rows);
    };
}

impl Builder {
    cb_macros::with_settings!(breaker_methods);

    /// Makes a breaker of its own, which the registry does not know. It is freed with its last handle.
    ///
    /// # Errors
    /// The name or a value is out of range, or a value does not fit another.
    pub fn build(self) -> Result<Breaker, ConfigError> {
        let (name, stated) = self.finish()?;
        let family = Family::new(&name, Arc::default());
        Ok(Breaker::counted(Core::root(family, clock(), stated.settings(&Stated::NONE))))
    }

    /// Gets or makes the registry's breaker of this name, which annotated functions share.
    ///
    /// # Errors
    /// Those of [`build`](Self::build), or the name already has other settings.
    #[track_caller]
    pub fn register(self) -> Result<Breaker, ConfigError> {
        let (name, stated) = self.finish()?;
        registry().register(name, &stated, Place::caller())
    }

    fn finish(self) -> Result<(String, Stated), ConfigError> {
        name_fault(&self.name).map_or(Ok(()), |problem| Err(ConfigError::Name { problem }))?;
        let stated = self.draft.finish(&self.name)?;
        Ok((self.name, stated))
    }
}
