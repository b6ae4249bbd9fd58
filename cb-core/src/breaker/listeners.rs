use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Instant;

use crate::aside::contain;
use crate::{Reason, State};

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
    /// When it changed. A cooldown ends on time, even if nobody looks until later.
    pub at: Instant,
}

type Listener = dyn Fn(&Transition) + Send + Sync;

#[derive(Default)]
pub(crate) struct Listeners(Mutex<Vec<Arc<Listener>>>);

impl Listeners {
    pub(crate) fn subscribe(self: &Arc<Self>, listener: Arc<Listener>) -> Subscription {
        self.list().push(Arc::clone(&listener));
        Subscription { listeners: Arc::downgrade(self), listener }
    }

    /// Logs `transition` and tells every listener. A panic in one stops neither the rest nor the call.
    pub(super) fn announce(&self, transition: &Transition) {
        #[cfg(feature = "tracing")]
        contain(|| log(transition));
        let listeners = self.list().clone();
        for listener in listeners {
            contain(move || listener(transition));
        }
    }

    fn list(&self) -> MutexGuard<'_, Vec<Arc<Listener>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(feature = "tracing")]
fn log(transition: &Transition) {
    let (name, key) = (transition.name.as_str(), transition.key.as_deref());
    let (from, to, reason) =
        (transition.from.as_str(), transition.to.as_str(), transition.reason.as_str());
    if transition.to == State::Open {
        tracing::warn!(target: "cb_core", name, key, from, to, reason, "circuit changed state");
    } else {
        tracing::info!(target: "cb_core", name, key, from, to, reason, "circuit changed state");
    }
}

/// Keeps a listener subscribed until it is dropped.
#[must_use = "the listener is removed when this is dropped: keep it, or call `detach`"]
pub struct Subscription {
    listeners: Weak<Listeners>,
    listener: Arc<Listener>,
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
            listeners.list().retain(|listener| !Arc::ptr_eq(listener, &self.listener));
        }
    }
}

impl fmt::Debug for Subscription {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Subscription").finish_non_exhaustive()
    }
}
