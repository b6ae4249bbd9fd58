//! Putting overrides in force.

use super::Registry;
use super::entry::Entry;
use crate::config::overrides::Layer;
use crate::{Breaker, ConfigError, Overrides, Setting, Value};

impl Registry {
    /// Puts `overrides` in force, in place of all earlier ones: a setting that they no longer
    /// mention returns to what the code states. Calls may be running. States, totals and the time
    /// that a circuit has left open all stay.
    ///
    /// ```
    /// use std::time::Duration;
    /// use cb_core::{Breaker, Overrides, registry};
    ///
    /// let search = Breaker::builder("search").register()?;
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
        // Names are never removed, so these can be looked up with no lock held.
        let breakers = self.breakers();
        let mut layers =
            overrides.resolve(&breakers.iter().map(Breaker::name).collect::<Vec<_>>())?;

        let mut entries = self.write();
        for (name, layer) in &layers {
            entries.by_name[*name].accepts(layer)?;
        }
        let mut changed = Vec::new();
        for (name, entry) in &mut entries.by_name {
            let layer = layers.remove(name.as_str()).unwrap_or_default();
            if std::mem::replace(&mut entry.overrides, layer).stated() != entry.overrides.stated() {
                entry.configure();
                changed.push((entry.breaker.clone(), entry.overrides.to_string()));
            }
        }
        drop(entries);

        for (breaker, overrides) in changed {
            crate::log::info!(name = breaker.name(), overrides = overrides, "overrides changed");
            // A snapshot tells listeners of what was noticed under the lock, for keys too.
            let _ = breaker.snapshot();
        }
        Ok(())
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
            Err(given.origin.invalid(name, setting, problem))
        })
    }
}
