//! The lock around the circuit, and the one way in which it is taken.

use std::sync::{Arc, Weak};

use event_listener::Event;
use smol_str::SmolStr;

use super::clock::{self, Clock, Reading};
use super::gate::{Gate, Word};
use super::ledger::Ledger;
use super::listeners::{Listeners, Transition};
use super::sync::{Mutex, MutexGuard, lock};
use super::tally::Tally;
use crate::admission::Limits;
use crate::circuit::Circuit;
use crate::config::Settings;
use crate::keys::Keys;

/// What a name's breaker shares with its keyed breakers.
pub(crate) struct Family {
    pub(crate) name: SmolStr,
    pub(crate) listeners: Arc<Listeners>,
}

/// One circuit, made safe to share. A [`Breaker`](super::Breaker) is a handle to it.
// `repr(C)` keeps what every call reads at the start, a cache line away from what calls write.
#[repr(C)]
pub(crate) struct Core {
    pub(super) gate: Gate,
    pub(super) tally: Tally,
    pub(crate) limits: Limits,
    pub(crate) clock: Clock,
    pub(crate) family: Arc<Family>,
    pub(crate) key: Option<SmolStr>,
    /// The keyed breakers under this name. They have none themselves.
    pub(crate) keys: Option<Box<Keys>>,
    /// Lets a call that only borrows its breaker keep it for a wait or a stream.
    pub(super) this: Weak<Self>,
    /// Wakes those who wait for the state to change or for a probe slot.
    pub(super) changed: Event,
    ledger: Mutex<Ledger>,
}

impl Core {
    /// A name's own breaker.
    pub(crate) fn root(family: Family, clock: Clock, settings: Settings) -> Arc<Self> {
        let settings = Arc::new(settings);
        Arc::new_cyclic(|this| Self {
            tally: Tally::with_slots(),
            keys: Some(Box::new(Keys::new(Arc::clone(&settings)))),
            ..Self::new(this, Arc::new(family), clock, settings)
        })
    }

    /// A breaker for `key` under this one's name.
    pub(crate) fn child(&self, key: Option<SmolStr>, settings: Arc<Settings>) -> Arc<Self> {
        let (family, clock) = (Arc::clone(&self.family), self.clock.clone());
        Arc::new_cyclic(|this| Self { key, ..Self::new(this, family, clock, settings) })
    }

    fn new(this: &Weak<Self>, family: Arc<Family>, clock: Clock, settings: Arc<Settings>) -> Self {
        let limits = Limits::default();
        limits.configure(&settings);
        let ledger = Ledger::new(Circuit::new(settings, fastrand::u64(..), &clock.reading()));
        let gate = Gate::default();
        publish(&gate, &ledger);
        Self {
            gate,
            tally: Tally::default(),
            limits,
            clock,
            family,
            key: None,
            keys: None,
            this: this.clone(),
            changed: Event::new(),
            ledger: Mutex::new(ledger),
        }
    }

    /// Brings the ledger up to date, applies `event`, and tells listeners what changed.
    #[inline]
    pub(crate) fn update<T>(&self, event: impl FnOnce(&mut Ledger, &Reading<'_>) -> T) -> T {
        let (result, ledger) = self.apply(event);
        if !ledger.circuit.history.unannounced.is_empty() {
            self.announce(ledger);
        }
        result
    }

    /// For callers that hold another lock. Listeners hear of any change at the next `update`.
    pub(crate) fn update_quietly<T>(
        &self,
        event: impl FnOnce(&mut Ledger, &Reading<'_>) -> T,
    ) -> T {
        self.apply(event).0
    }

    #[inline]
    fn apply<T>(
        &self,
        event: impl FnOnce(&mut Ledger, &Reading<'_>) -> T,
    ) -> (T, MutexGuard<'_, Ledger>) {
        let mut ledger = lock(&self.ledger);
        let now = self.clock.reading();
        self.catch_up(&mut ledger, &now);
        let result = event(&mut ledger, &now);
        if let Some(word) = publish(&self.gate, &ledger) {
            self.tally.follow(word);
        }
        (result, ledger)
    }

    #[inline]
    fn catch_up(&self, ledger: &mut Ledger, now: &Reading<'_>) {
        // Tallied successes come first: they belong to the window's bucket as it last stood.
        self.tally.collect(|period, successes| ledger.add_successes(period, successes, now));
        ledger.advance(now);
    }

    pub(crate) fn wake_waiters(&self) {
        self.changed.notify(usize::MAX);
    }

    /// One thread at a time announces, outside the lock. Listeners thus see changes in order, and
    /// one that causes another change doesn't recurse: the change waits its turn in the queue.
    #[cold]
    fn announce<'a>(&'a self, mut ledger: MutexGuard<'a, Ledger>) {
        let another_is_announcing = std::mem::replace(&mut ledger.announcing, true);
        drop(ledger);
        self.wake_waiters();
        if another_is_announcing {
            return;
        }
        loop {
            let mut ledger = lock(&self.ledger);
            let Some(change) = ledger.circuit.history.unannounced.pop_front() else {
                ledger.announcing = false;
                return;
            };
            drop(ledger);
            self.family.listeners.announce(&Transition {
                name: self.family.name.to_string(),
                key: self.key.as_deref().map(str::to_owned),
                from: change.from,
                to: change.to,
                reason: change.reason,
                at: clock::instant(change.at),
            });
        }
    }
}

#[inline]
fn publish(gate: &Gate, ledger: &Ledger) -> Option<Word> {
    gate.publish(ledger.circuit.period(), ledger.outlook())
}
