//! Putting overrides in force.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::{MutexGuard, PoisonError};

use web_time::Instant;

use super::Registry;
use super::entry::Entry;
use crate::breaker::Breaker;
use crate::config::overrides::{Layer, Overrides};
use crate::config::{ConfigError, Setting, Settings, Stated, Value};
use crate::keys::without_credentials;

/// Why the latest overrides are not in force, from [`Registry::refused_overrides`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RefusedOverrides {
    /// The error, which says where the mistake is.
    pub error: String,
    /// When they were refused.
    pub at: Instant,
}

impl Registry {
    /// Puts `overrides` in force, in place of all earlier ones: a setting that they no longer
    /// mention returns to what the code states. Calls may be running. States, totals and the time
    /// that a circuit has left open all stay.
    ///
    /// ```
    /// use std::time::Duration;
    /// use cb_core::{Breaker, Overrides, registry};
    ///
    /// let search = Breaker::builder("search").cooldown(Duration::from_secs(30)).register()?;
    /// registry().apply(Overrides::from_vars("CB_", [("CB_SEARCH_COOLDOWN", "10s")])?)?;
    /// assert_eq!(search.snapshot().settings.cooldown, Duration::from_secs(10));
    ///
    /// registry().apply(Overrides::default())?;
    /// assert_eq!(search.snapshot().settings.cooldown, Duration::from_secs(30));
    /// # Ok::<(), cb_core::ConfigError>(())
    /// ```
    ///
    /// # Errors
    /// An override names an unknown breaker, has a bad value, does not fit another setting, or is
    /// an option that no function of that name has. Nothing has changed then.
    pub fn apply(&self, overrides: Overrides) -> Result<(), ConfigError> {
        self.reload(|| Ok(overrides))
    }

    /// [Applies](Self::apply) the overrides that `read` gives. An error of `read`, such as a file
    /// that is not TOML, is logged and [remembered](Self::refused_overrides) like one of `apply`,
    /// so that a dashboard can show it.
    ///
    /// # Errors
    /// Those of `read` and of `apply`. Nothing has changed then.
    pub fn reload<E>(&self, read: impl FnOnce() -> Result<Overrides, E>) -> Result<(), E>
    where
        E: From<ConfigError> + fmt::Display,
    {
        let result = read().and_then(|overrides| Ok(self.replace_overrides(overrides)?));
        // Another reader's error may quote a key.
        let error = result.as_ref().err().map(|it| without_credentials(&format!("{it:#}")).into());
        if let Some(error) = &error {
            crate::log::warn!(error = String::as_str(error), "overrides refused");
        }
        *self.refusal() = error.map(|error| RefusedOverrides { error, at: self.0.clock.instant() });
        result
    }

    /// Why the latest overrides were refused, if they were.
    #[must_use]
    pub fn refused_overrides(&self) -> Option<RefusedOverrides> {
        self.refusal().clone()
    }

    fn refusal(&self) -> MutexGuard<'_, Option<RefusedOverrides>> {
        self.0.refused.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn replace_overrides(&self, overrides: Overrides) -> Result<(), ConfigError> {
        // Names are never removed, so these can be looked up with no lock held.
        let breakers = self.breakers();
        let mut layers =
            overrides.resolve(&breakers.iter().map(Breaker::name).collect::<Vec<_>>())?;

        let mut entries = self.write();
        for (name, layer) in &layers {
            let entry = &entries.by_name[*name];
            entry.accepts(layer)?;
            layer.of_keys().try_for_each(|(_, layer)| entry.accepts(&layer))?;
        }
        let mut changes = Vec::new();
        for (name, entry) in &mut entries.by_name {
            let layer = layers.remove(name.as_str()).unwrap_or_default();
            let before = std::mem::replace(&mut entry.overrides, layer);
            if before != entry.overrides {
                entry.configure();
                let (breaker, after) = (entry.breaker.clone(), entry.overrides.clone());
                changes.push(Change { breaker, code: *entry.declared(), before, after });
            }
        }
        drop(entries);
        changes.iter().for_each(Change::announce);
        Ok(())
    }
}

/// One name's new overrides, to be told once the registry is unlocked.
struct Change {
    breaker: Breaker,
    code: Stated,
    before: Layer,
    after: Layer,
}

impl Change {
    fn announce(&self) {
        let Self { breaker, code, before, after } = self;
        let overrides = after.to_string();
        crate::log::info!(name = breaker.name(), overrides = overrides, "overrides changed");
        self.log_handovers(None, &before.over(code), &after.over(code));
        for key in before.keys.keys().chain(after.keys.keys()).collect::<BTreeSet<_>>() {
            let [before, after] = [before, after].map(|layer| layer.of_key(key).over(code));
            self.log_handovers(Some(&without_credentials(&key.0)), &before, &after);
        }
        // A snapshot tells listeners of what was noticed under the lock, for keys too.
        let _ = breaker.snapshot();
    }

    /// One stated number takes a whole half from the circuit's own judgement, which may surprise.
    fn log_handovers(&self, key: Option<&str>, before: &Settings, after: &Settings) {
        for (half, was_auto, is_auto) in [
            ("opens", before.auto_opening, after.auto_opening),
            ("recovers", before.auto_recovery, after.auto_recovery),
        ] {
            if was_auto != is_auto {
                let by = if is_auto { "its own judgement" } else { "the stated options" };
                let name = self.breaker.name();
                crate::log::info!(name = name, key = key, "the circuit now {half} by {by}");
            }
        }
    }
}

impl Entry {
    /// Whether `layer` fits the breaker's settings and each function's own.
    fn accepts(&self, layer: &Layer) -> Result<(), ConfigError> {
        let (name, overrides) = (self.breaker.name(), layer.stated());
        layer.blame(name, self.declared().under(&overrides).fault())?;

        let functions = || self.declarations.iter().map(|declaration| &declaration.stated);
        for stated in functions().map(|stated| stated.under(&overrides)) {
            let mut own = Setting::ALL.iter().filter(|setting| !setting.is_shared());
            layer.blame(name, own.find_map(|&setting| stated.mismatch(setting)))?;
        }
        // Of a policy's options, only the overridden ones are known here.
        let retrying = overrides.with(Setting::Retries, Value::Count(1));
        layer.blame(name, retrying.mismatch(Setting::MaxBackoff))?;

        let unused = layer.iter().find(|(setting, _)| {
            !self.registered && !functions().any(|stated| stated.uses(*setting))
        });
        unused.map_or(Ok(()), |(setting, given)| {
            let problem = "no function with this breaker's name has the option, and an override \
                cannot add it: declare it in the attribute (`retries` for a backoff). For a \
                `Policy`, take its breaker from `Builder::register`";
            Err(given.origin.invalid(name, setting.name(), problem))
        })
    }
}
