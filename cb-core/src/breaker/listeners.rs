use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use web_time::Instant;

use smol_str::SmolStr;

use crate::circuit::{Reason, State};
use crate::contain::contain;

/// A change of state, as listeners see it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transition {
    /// The breaker's name.
    pub name: String,
    /// The breaker's key, if it is keyed.
    pub key: Option<String>,
    /// The state before.
    pub from: State,
    /// The state after.
    pub to: State,
    /// Why it changed.
    pub reason: Reason,
    /// What the rule saw, in words, if a rule has taken the circuit out of closed.
    pub evidence: Option<String>,
    /// Whether the dependency is taking part of the load, as in [`Snapshot::throttled`](crate::Snapshot::throttled).
    pub throttled: bool,
    /// Whether the breaker is in `shadow`, so that every call runs all the same.
    pub shadow: bool,
    /// When it changed. A cooldown ends on time, even if nobody looks until later.
    pub at: Instant,
}

impl Transition {
    /// Whether the circuit has left closed. Each outage has one such transition, however many probes fail.
    #[must_use]
    pub fn starts_outage(&self) -> bool {
        self.from == State::Closed
    }

    /// Whether the circuit has closed.
    #[must_use]
    pub fn ends_outage(&self) -> bool {
        self.to == State::Closed
    }
}

type Listener = dyn Fn(&Transition) + Send + Sync;

/// The name and the key that a listener is for. `None` stands for all.
pub(crate) type Topic = (Option<SmolStr>, Option<SmolStr>);

/// A registry's listeners, sorted so that a transition finds its own without a look at the others.
#[derive(Default)]
pub(crate) struct Listeners(Mutex<List>);

#[derive(Default)]
struct List {
    by_topic: BTreeMap<(Topic, u64), Arc<Listener>>,
    issued: u64,
}

impl Listeners {
    pub(crate) fn subscribe(
        self: &Arc<Self>,
        topic: Topic,
        listener: Arc<Listener>,
    ) -> Subscription {
        let mut list = self.list();
        list.issued += 1;
        let entry = (topic, list.issued);
        list.by_topic.insert(entry.clone(), listener);
        Subscription { listeners: Arc::downgrade(self), entry }
    }

    /// Logs `transition` and tells its listeners. A panic in one stops neither the rest nor the call.
    pub(super) fn announce(&self, transition: &Transition) {
        log(transition);
        for listener in self.of(transition).into_values() {
            contain(move || listener(transition));
        }
    }

    /// The listeners to `transition`, in the order in which they subscribed.
    fn of(&self, transition: &Transition) -> BTreeMap<u64, Arc<Listener>> {
        let name = Some(SmolStr::new(&transition.name));
        let key = transition.key.as_ref().map(SmolStr::new);
        let list = self.list();
        [(None, None), (name.clone(), None), (name, key)]
            .into_iter()
            .flat_map(|topic| list.by_topic.range((topic.clone(), 0)..=(topic, u64::MAX)))
            .map(|((_, number), listener)| (*number, Arc::clone(listener)))
            .collect()
    }

    fn list(&self) -> MutexGuard<'_, List> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// An outage is one warning and one recovery line. The steps between them are for debugging.
fn log(transition: &Transition) {
    macro_rules! log {
        ($level:ident) => {
            crate::log::$level!(
                name = transition.name.as_str(),
                key = transition.key.as_deref(),
                from = transition.from.as_str(),
                to = transition.to.as_str(),
                reason = transition.reason.as_str(),
                evidence = transition.evidence.as_deref(),
                shadow = transition.shadow.then_some(true),
                "circuit changed state"
            )
        };
    }
    if transition.starts_outage() {
        log!(warn);
    } else if transition.ends_outage() {
        log!(info);
    } else {
        log!(debug);
    }
}

/// Keeps a listener subscribed until it is dropped.
#[must_use = "the listener is removed when this is dropped: keep it, or call `detach`"]
pub struct Subscription {
    listeners: Weak<Listeners>,
    entry: (Topic, u64),
}

impl Subscription {
    /// Leaves the listener subscribed for good.
    pub fn detach(mut self) {
        self.listeners = Weak::new();
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        if let Some(listeners) = self.listeners.upgrade() {
            // The listener's destructor is user code, so it runs after the lock is released.
            let listener = listeners.list().by_topic.remove(&self.entry);
            drop(listener);
        }
    }
}

impl fmt::Debug for Subscription {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Subscription").finish_non_exhaustive()
    }
}
