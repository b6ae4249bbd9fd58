//! The handles by which users and calls hold a breaker.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use super::core::Core;
use super::listeners::{Subscription, Transition};
use super::snapshot::Snapshot;
use crate::circuit::{Mode, State};
use crate::fleet::{Command, FleetError};
use crate::keys::{Lookup, Unplaced};

/// A handle to one breaker. Clones are cheap and share it.
///
/// ```
/// use cb_core::{Breaker, State};
///
/// let db = Breaker::builder("db").threshold(1).build()?;
/// assert!(db.call(|| "x".parse::<u8>()).is_err());
///
/// assert_eq!(db.state(), State::Open);
/// assert!(db.call(|| "1".parse::<u8>()).unwrap_err().is_rejection());
/// # Ok::<(), cb_core::ConfigError>(())
/// ```
#[derive(Clone)]
pub struct Breaker(Handle);

#[derive(Clone)]
enum Handle {
    /// A breaker in the process's registry is never freed, so calls need not count references.
    Permanent(&'static Core),
    Counted(Arc<Core>),
    /// A key for which `max_keys` left no room.
    Unplaced(Arc<Unplaced>),
}

/// A call's hold on its breaker. Only a counted one is cloned with a write that threads would share.
#[derive(Clone)]
pub(crate) enum CoreRef<'a> {
    Permanent(&'static Core),
    Borrowed(&'a Core),
    Counted(Arc<Core>),
}

impl CoreRef<'_> {
    #[inline]
    pub(crate) fn to_owned(&self) -> CoreRef<'static> {
        match self {
            Self::Permanent(core) => CoreRef::Permanent(core),
            Self::Borrowed(core) => {
                CoreRef::Counted(core.this.upgrade().expect("a borrowed core has an owner"))
            }
            Self::Counted(core) => CoreRef::Counted(Arc::clone(core)),
        }
    }
}

impl Deref for CoreRef<'_> {
    type Target = Core;

    #[inline]
    #[expect(clippy::match_same_arms, reason = "one pattern would need one lifetime")]
    fn deref(&self) -> &Core {
        match self {
            Self::Permanent(core) => core,
            Self::Borrowed(core) => core,
            Self::Counted(core) => core,
        }
    }
}

impl fmt::Debug for CoreRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Breaker").field(&self.family.name).field(&self.key).finish()
    }
}

impl Breaker {
    pub(crate) fn counted(core: Arc<Core>) -> Self {
        Self(Handle::Counted(core))
    }

    pub(crate) fn permanent(core: Arc<Core>) -> Self {
        Self(Handle::Permanent(Box::leak(Box::new(core))))
    }

    /// The core to read.
    #[inline]
    pub(crate) fn core(&self) -> &Core {
        match &self.0 {
            Handle::Permanent(core) => core,
            Handle::Counted(core) => core,
            Handle::Unplaced(key) => key.core(),
        }
    }

    /// The core for a call. A key that found no room tries again.
    #[inline]
    pub(crate) fn for_call(&self) -> CoreRef<'_> {
        match &self.0 {
            Handle::Permanent(core) => CoreRef::Permanent(core),
            Handle::Counted(core) => CoreRef::Borrowed(core),
            Handle::Unplaced(key) => CoreRef::Borrowed(key.place().unwrap_or_else(|| key.core())),
        }
    }

    /// [`for_call`](Self::for_call), for a call that outlives this handle.
    #[inline]
    pub(crate) fn into_call(self) -> CoreRef<'static> {
        match self.0 {
            Handle::Permanent(core) => CoreRef::Permanent(core),
            Handle::Counted(core) => CoreRef::Counted(core),
            Handle::Unplaced(_) => self.for_call().to_owned(),
        }
    }

    /// The core for an operator's command.
    pub(crate) fn for_command(&self) -> Result<&Core, FleetError> {
        let Handle::Unplaced(key) = &self.0 else { return Ok(self.core()) };
        let problem = "`max_keys` is reached and no key can be evicted, so this key has no breaker";
        key.place().ok_or_else(|| FleetError(problem.to_owned()))
    }

    fn command(&self, command: Command) {
        match self.for_command() {
            Ok(core) => core.command(command),
            Err(error) => crate::log::error!(name = self.name(), "{error}"),
        }
    }

    /// The breaker's name.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.core().family.name
    }

    /// The breaker's key, if it is keyed.
    #[must_use]
    pub fn key(&self) -> Option<&str> {
        self.core().key.as_deref()
    }

    /// The state now. Once the cooldown has passed it is half-open, with or without traffic.
    #[must_use]
    pub fn state(&self) -> State {
        self.core().state()
    }

    /// The state, totals and settings now.
    #[must_use]
    pub fn snapshot(&self) -> Snapshot {
        self.core().snapshot()
    }

    /// How long a call would be told to wait, if the circuit would refuse one now.
    #[must_use]
    pub fn retry_after(&self) -> Option<Duration> {
        crate::admission::enforced_refusal(self.core())
    }

    /// Forces the circuit open or closed, or returns it to its rules, closed and with no evidence.
    /// On a name's breaker this covers every key, present and future.
    ///
    /// A shared breaker changes at once, and tells its fleet in the background. To learn whether
    /// that worked, use [`set_mode_confirmed`](Self::set_mode_confirmed).
    pub fn set_mode(&self, mode: Mode) {
        self.command(Command::SetMode(mode));
    }

    /// Closes the circuit, forgets its evidence and ends any forced mode. Totals stay. On a name's
    /// breaker this covers every key.
    pub fn reset(&self) {
        self.command(Command::Reset);
    }

    /// The breaker for `key` under this name, made on first use. It cannot be evicted while the
    /// handle is held. A breaker that is already keyed returns itself.
    ///
    /// If `max_keys` leaves no room, calls pass unprotected, and the handle gets its breaker as soon
    /// as there is room. Until then its [`key`](Self::key) is `None`.
    #[inline]
    #[must_use]
    pub fn keyed(&self, key: &str) -> Self {
        let root = self.core();
        match &root.keys {
            Some(keys) => match keys.get_or_insert(root, key) {
                Lookup::Placed(core) => Self(Handle::Counted(core)),
                Lookup::Unplaced(key) => Self(Handle::Unplaced(key)),
            },
            None => self.clone(),
        }
    }

    /// The breaker for `key` under this name, if there is one now.
    #[must_use]
    pub fn get_keyed(&self, key: &str) -> Option<Self> {
        self.core().keys.as_ref()?.get(key).map(|core| Self(Handle::Counted(core)))
    }

    /// Every keyed breaker under this name, sorted by key.
    ///
    /// A key can't be evicted while its handle is held, so each is looked up only when its turn
    /// comes. One that has gone by then is passed over.
    pub fn keyed_breakers(&self) -> impl Iterator<Item = Self> + use<> {
        let mut keys = Vec::new();
        if let Some(table) = &self.core().keys {
            table.for_each(|key, _| keys.push(key.clone()));
        }
        keys.sort_unstable();
        let root = self.clone();
        keys.into_iter().filter_map(move |key| root.get_keyed(&key))
    }

    /// Calls `listener` for each transition of this breaker and its keys, as
    /// [`Registry::subscribe`](crate::Registry::subscribe) does for all.
    pub fn subscribe(
        &self,
        listener: impl Fn(&Transition) + Send + Sync + 'static,
    ) -> Subscription {
        let Core { key, family, .. } = self.core();
        let key = if let Handle::Unplaced(unplaced) = &self.0 {
            Some(unplaced.key())
        } else {
            key.as_ref()
        };
        family.listeners.subscribe((Some(family.name.clone()), key.cloned()), Arc::new(listener))
    }
}

impl fmt::Debug for Breaker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Breaker")
            .field("name", &self.name())
            .field("key", &self.key())
            .finish_non_exhaustive()
    }
}
