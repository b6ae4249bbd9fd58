use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::fleet::Command;
use super::{Answer, Clock, Denial, Family, Shell, Snapshot, Subscription, Transition};
use crate::name::Name;
use crate::settings::Plan;
use crate::{BreakerError, ErrorKind, Mode, Settings, State};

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
    Permanent(&'static Uncounted),
    Counted(Arc<Shell>),
}

/// Laid out as an `Arc`'s allocation is, so that finding the shell is the same step for both handles.
#[repr(C)]
struct Uncounted {
    in_place_of_counts: [usize; 2],
    shell: Shell,
}

impl Breaker {
    pub(crate) fn new(name: &str, settings: Settings, family: Family) -> Self {
        Self(Handle::Counted(Arc::new(Shell::root(Name::new(name), settings, family))))
    }

    pub(crate) fn new_permanent(name: &str, settings: Settings, family: Family) -> Self {
        let name = Name::permanent(name);
        let shell = Shell::root(name, settings, family);
        Self(Handle::Permanent(Box::leak(Box::new(Uncounted {
            in_place_of_counts: [0; 2],
            shell,
        }))))
    }

    #[inline]
    pub(crate) fn shell(&self) -> &Shell {
        match &self.0 {
            Handle::Permanent(uncounted) => &uncounted.shell,
            Handle::Counted(shell) => shell,
        }
    }

    /// The breaker's name.
    #[must_use]
    pub fn name(&self) -> &str {
        &self.shell().name
    }

    /// The breaker's key, if it is keyed.
    #[must_use]
    pub fn key(&self) -> Option<&str> {
        self.shell().key.as_deref()
    }

    /// The state now. Once the cooldown has passed it is half-open, with or without traffic.
    #[must_use]
    pub fn state(&self) -> State {
        self.shell().state()
    }

    /// The state, totals and settings now.
    #[must_use]
    pub fn snapshot(&self) -> Snapshot {
        self.shell().snapshot()
    }

    /// How long a call would be told to wait, if the circuit would refuse one now.
    #[must_use]
    pub fn retry_after(&self) -> Option<Duration> {
        self.shell().refusal()
    }

    /// Forces the circuit open or closed, or returns it to its rules, closed and with no evidence.
    /// On a name's breaker this covers every key, present and future.
    ///
    /// A shared breaker changes at once, and tells its fleet in the background. To learn whether
    /// that worked, use [`set_mode_confirmed`](Self::set_mode_confirmed).
    pub fn set_mode(&self, mode: Mode) {
        self.shell().command(Command::SetMode(mode));
    }

    /// Closes the circuit, forgets its evidence and ends any forced mode. Totals stay. On a name's
    /// breaker this covers every key.
    pub fn reset(&self) {
        self.shell().command(Command::Reset);
    }

    /// The breaker for `key` under this name, made on first use. It cannot be evicted while the
    /// handle is held. A breaker that is already keyed returns itself.
    #[inline]
    #[must_use]
    pub fn keyed(&self, key: &str) -> Self {
        let root = self.shell();
        match &root.keys {
            Some(keys) => {
                Self(Handle::Counted(keys.get(key).unwrap_or_else(|| keys.insert(root, key))))
            }
            None => self.clone(),
        }
    }

    /// The breaker for `key` under this name, if there is one now.
    #[must_use]
    pub fn get_keyed(&self, key: &str) -> Option<Self> {
        self.shell().keys.as_ref()?.get(key).map(|shell| Self(Handle::Counted(shell)))
    }

    /// Every keyed breaker under this name, sorted by key.
    ///
    /// A key can't be evicted while its handle is held, so each is looked up only when its turn
    /// comes. One that has gone by then is passed over.
    pub fn keyed_breakers(&self) -> impl Iterator<Item = Self> + use<> {
        let mut keys = Vec::new();
        if let Some(table) = &self.shell().keys {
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
        let Shell { name, key, family, .. } = self.shell();
        let (name, key) = (name.clone(), key.clone());
        family.listeners.subscribe(Arc::new(move |transition| {
            if transition.name == *name
                && (key.is_none() || transition.key.as_deref() == key.as_deref())
            {
                listener(transition);
            }
        }))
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

/// What the call driver reads.
impl Shell {
    pub(crate) fn state(&self) -> State {
        if self.gate.word().is_passing() {
            State::Closed
        } else {
            self.update(|ledger, _| ledger.circuit.state())
        }
    }

    /// The error for an [`Answer`] that refuses a call.
    #[inline]
    pub(crate) fn rejection(&self, answer: Answer) -> BreakerError {
        let kind = if answer.is(Denial::Open) { ErrorKind::Open } else { ErrorKind::Saturated };
        BreakerError::with_nanos(self.name.clone(), kind, answer.nanos())
    }

    pub(crate) fn error(&self, kind: ErrorKind, retry_after: Option<Duration>) -> BreakerError {
        BreakerError::new(self.name.clone(), kind, retry_after)
    }

    #[inline]
    pub(crate) fn clock(&self) -> &Clock {
        &self.clock
    }

    /// `plan` under the overrides in force.
    #[inline]
    pub(crate) fn retuned(&self, plan: &Plan) -> Plan {
        self.family.retuned(plan)
    }

    #[cfg(feature = "tokio")]
    #[inline]
    pub(crate) fn retuned_timeout(&self, timeout: Option<Duration>) -> Option<Duration> {
        self.family.retuned_timeout(timeout)
    }

    /// Ends at the next change of state, or when a probe ends.
    #[cfg(feature = "tokio")]
    pub(crate) fn next_change(&self) -> event_listener::EventListener {
        self.changed.listen()
    }
}
