//! How annotated functions and builders get into the registry.

use super::entry::{Declaration, Entry};
use super::{Entries, Name, Registry, Site};
use crate::breaker::Breaker;
use crate::config::overrides::Layer;
use crate::config::{ConfigError, Place, Stated};
use crate::keys::shorten;

impl Registry {
    /// Lists every annotated function that the linker knows of, before any is called.
    pub(super) fn declare_linked_sites(&self) {
        let mut sites: Vec<_> = inventory::iter::<&'static Site>().copied().collect();
        sites.sort_by_key(|site| site.place);
        let mut entries = self.write();
        for site in sites {
            self.declare_site(&mut entries, site);
        }
    }

    /// The breaker of an annotated function.
    ///
    /// # Panics
    /// In a debug build, if its name has conflicting settings.
    pub(crate) fn breaker_of(&self, site: &'static Site) -> Breaker {
        let (breaker, validity) = {
            let mut entries = self.write();
            let breaker = self.declare_site(&mut entries, site);
            let validity = entries.by_name.get(breaker.name()).map_or(Ok(()), Entry::validate);
            (breaker, validity)
        };
        if let Err(conflict) = validity {
            crate::log::error!("{conflict}");
            debug_assert!(false, "{conflict}");
        }
        breaker
    }

    fn declare_site(&self, entries: &mut Entries, site: &'static Site) -> Breaker {
        let address = std::ptr::from_ref(site).addr();
        if let Some(breaker) = entries.by_site.get(&address) {
            return breaker.clone();
        }
        let function = site.function();
        let name = match site.name {
            Name::Given(name) => name.to_owned(),
            Name::OfType(type_name) => shorten(type_name()),
            Name::OfFunction => unused_name(entries, &function),
        };
        let entry = self.entry(entries, name);
        entry.add(Declaration {
            place: site.place,
            function: Some(function),
            stated: *site.stated,
        });
        let breaker = entry.breaker.clone();
        entries.by_site.insert(address, breaker.clone());
        breaker
    }

    /// The breaker called `name`, which `stated` must not contradict.
    pub(super) fn register(
        &self,
        name: String,
        stated: &Stated,
        place: Place,
    ) -> Result<Breaker, ConfigError> {
        let declaration = Declaration { place, function: None, stated: *stated };
        let mut entries = self.write();
        let entry = self.entry(&mut entries, name);
        entry.agrees_with(&declaration)?;
        if stated.configures_breaker() && entry.leader().is_none() {
            let fits = |layer: &Layer| {
                layer.blame(entry.breaker.name(), stated.under(&layer.stated()).fault())
            };
            fits(&entry.overrides)?;
            entry.overrides.of_keys().try_for_each(|(_, layer)| fits(&layer))?;
            entry.add(declaration);
        }
        entry.registered = true;
        Ok(entry.breaker.clone())
    }

    fn entry<'a>(&self, entries: &'a mut Entries, name: String) -> &'a mut Entry {
        entries.by_name.entry(name).or_insert_with_key(|name| Entry::new(self.new_breaker(name)))
    }
}

/// Two functions in different blocks can have one path, and each is owed its own breaker.
fn unused_name(entries: &Entries, function: &str) -> String {
    let is_taken = |name: &str| {
        let mut declarations =
            entries.by_name.get(name).into_iter().flat_map(|entry| &entry.declarations);
        declarations.any(|declaration| declaration.function.as_deref() == Some(function))
    };
    let mut name = function.to_owned();
    let mut number = 1;
    while is_taken(&name) {
        number += 1;
        name = shorten(&format_args!("{function}#{number}"));
    }
    name
}
