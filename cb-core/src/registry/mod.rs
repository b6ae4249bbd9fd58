//! Finding breakers by name.

mod apply;
mod builder;
mod declare;
mod describe;
mod entry;
mod site;

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

pub use apply::RefusedOverrides;
pub use builder::Builder;
pub use describe::{Description, Function, InForce, KeyOverrides, ModeOverride, Source};
use entry::Entry;
use once_cell::sync::Lazy;
pub use site::{Name, Site};

use crate::breaker::{Breaker, Clock, Core, Family, Listeners, Snapshot, Subscription, Transition};
use crate::config::{ConfigError, Settings};

/// The process's registry, or the current thread's sandbox in a test.
#[must_use]
pub fn registry() -> Registry {
    #[cfg(feature = "test-util")]
    if let Some(sandbox) = crate::testing::current() {
        return sandbox;
    }
    Registry::global().clone()
}

/// The clock of a breaker made on this thread.
fn clock() -> Clock {
    #[cfg(feature = "test-util")]
    if let Some(sandbox) = crate::testing::current() {
        return sandbox.0.clock.clone();
    }
    Clock::default()
}

/// Every named breaker. Annotated functions are listed before their first call.
///
/// ```
/// use cb_core::{State, circuit_breaker, registry};
///
/// #[circuit_breaker(name = "stock")]
/// fn stock(sku: u32) -> std::io::Result<u32> { Ok(sku % 7) }
///
/// assert_eq!(registry().get("stock").unwrap().state(), State::Closed);
/// ```
#[derive(Clone)]
pub struct Registry(Arc<Inner>);

struct Inner {
    entries: RwLock<Entries>,
    listeners: Arc<Listeners>,
    clock: Clock,
    refused: Mutex<Option<RefusedOverrides>>,
    #[cfg(feature = "metrics")]
    recorded: crate::metrics::Recorded,
    /// Whether this is the process's registry, whose breakers are never freed.
    permanent: bool,
}

#[derive(Default)]
struct Entries {
    by_name: BTreeMap<String, Entry>,
    /// By the address of the function's [`Site`].
    by_site: HashMap<usize, Breaker>,
}

impl Registry {
    fn global() -> &'static Self {
        static GLOBAL: Lazy<Registry> = Lazy::new(|| Registry::new(Clock::default(), true));
        &GLOBAL
    }

    pub(crate) fn new(clock: Clock, permanent: bool) -> Self {
        let registry = Self(Arc::new(Inner {
            entries: RwLock::default(),
            listeners: Arc::default(),
            clock,
            refused: Mutex::default(),
            #[cfg(feature = "metrics")]
            recorded: crate::metrics::Recorded::default(),
            permanent,
        }));
        registry.declare_linked_sites();
        registry
    }

    /// The breaker called `name`. Its totals, mode and `reset` cover its keys too.
    #[must_use]
    pub fn get(&self, name: &str) -> Option<Breaker> {
        self.read().by_name.get(name).map(|entry| entry.breaker.clone())
    }

    /// The breaker for `key` under `name`, if a call has used that key and it has not been evicted.
    #[must_use]
    pub fn get_keyed(&self, name: &str, key: &str) -> Option<Breaker> {
        self.get(name)?.get_keyed(key)
    }

    /// Each name's breaker, sorted by name.
    #[must_use]
    pub fn breakers(&self) -> Vec<Breaker> {
        self.read().by_name.values().map(|entry| entry.breaker.clone()).collect()
    }

    /// A snapshot of every breaker, keyed ones too, sorted by name and key.
    #[must_use]
    pub fn snapshots(&self) -> Vec<Snapshot> {
        let mut snapshots = Vec::new();
        for breaker in self.breakers() {
            snapshots.push(breaker.snapshot());
            snapshots.extend(breaker.keyed_breakers().map(|keyed| keyed.snapshot()));
        }
        snapshots
    }

    /// Checks that no two places give one name different settings. Call it at start-up or in a test.
    ///
    /// # Errors
    /// The first conflict, with both places.
    pub fn validate(&self) -> Result<(), ConfigError> {
        self.read().by_name.values().try_for_each(Entry::validate)
    }

    /// Calls `listener` for each transition, once and in each breaker's order.
    ///
    /// It runs on a caller's thread with no lock held, so it may use the registry, and it should be
    /// quick. A panic in it is caught.
    pub fn subscribe(
        &self,
        listener: impl Fn(&Transition) + Send + Sync + 'static,
    ) -> Subscription {
        self.0.listeners.subscribe((None, None), Arc::new(listener))
    }

    #[cfg(feature = "metrics")]
    pub(crate) fn recorded(&self) -> &crate::metrics::Recorded {
        &self.0.recorded
    }

    fn new_breaker(&self, name: &str) -> Breaker {
        let family = Family::new(name, Arc::clone(&self.0.listeners));
        let core = Core::root(family, self.0.clock.clone(), Settings::default());
        if self.0.permanent { Breaker::permanent(core) } else { Breaker::counted(core) }
    }

    fn read(&self) -> RwLockReadGuard<'_, Entries> {
        self.0.entries.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write(&self) -> RwLockWriteGuard<'_, Entries> {
        self.0.entries.write().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.breakers()).finish()
    }
}
