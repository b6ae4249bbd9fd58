//! The lock around the circuit, and the one way in which it is taken.

use std::sync::Arc;

use event_listener::Event;
use smol_str::SmolStr;

use super::bulkhead::Bulkhead;
use super::clock::{self, Clock, Reading};
use super::family::Family;
use super::gate::{Gate, Word};
use super::keys::Keys;
use super::ledger::Ledger;
use super::sync::{Mutex, MutexGuard, lock};
use super::tally::Tally;
use crate::aside::contain;
use crate::circuit::Circuit;
use crate::name::Name;
use crate::{Settings, Transition};

/// One circuit, made safe to share.
// `repr(C)` keeps what every call reads at the start, a cache line away from what calls write.
#[repr(C)]
pub(crate) struct Shell {
    pub(super) gate: Gate,
    pub(super) tally: Tally,
    pub(super) name: Name,
    pub(super) clock: Clock,
    pub(super) key: Option<SmolStr>,
    pub(super) family: Arc<Family>,
    /// The keyed breakers under this name. They have none themselves.
    pub(super) keys: Option<Box<Keys>>,
    /// Wakes those who wait for the state to change or for a probe slot.
    pub(super) changed: Event,
    ledger: Mutex<Ledger>,
    pub(super) bulkhead: Bulkhead,
}

impl Shell {
    /// A name's own breaker.
    pub(super) fn root(name: Name, settings: Settings, family: Family) -> Self {
        let settings = Arc::new(settings);
        let keys = Keys::new(Arc::clone(&settings));
        Self {
            tally: Tally::with_slots(),
            keys: Some(Box::new(keys)),
            ..Self::new(name, settings, Arc::new(family))
        }
    }

    /// A breaker for `key` under this one's name.
    pub(super) fn child(&self, key: Option<SmolStr>, settings: Arc<Settings>) -> Self {
        Self { key, ..Self::new(self.name.clone(), settings, Arc::clone(&self.family)) }
    }

    fn new(name: Name, settings: Arc<Settings>, family: Arc<Family>) -> Self {
        let clock = family.clock.clone();
        let bulkhead = Bulkhead::default();
        bulkhead.resize(settings.max_concurrent);
        let ledger = Ledger::new(Circuit::new(settings, fastrand::u64(..), &clock.reading()));
        let gate = Gate::default();
        publish(&gate, &ledger);
        let ledger = Mutex::new(ledger);
        Self {
            gate,
            tally: Tally::default(),
            name,
            clock,
            key: None,
            family,
            keys: None,
            changed: Event::new(),
            ledger,
            bulkhead,
        }
    }

    /// Brings the ledger up to date, applies `event`, and tells listeners what changed.
    #[inline]
    pub(super) fn update<T>(&self, event: impl FnOnce(&mut Ledger, &Reading<'_>) -> T) -> T {
        let (result, ledger) = self.apply(event);
        if !ledger.circuit.history.unannounced.is_empty() {
            self.announce(ledger);
        }
        result
    }

    /// For callers that hold another lock. Listeners hear of any change at the next `update`.
    pub(super) fn update_quietly<T>(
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

    pub(super) fn wake_waiters(&self) {
        contain(|| _ = self.changed.notify(usize::MAX));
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
                name: self.name.to_string(),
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
    let bulkhead = ledger.circuit.settings().max_concurrent.is_some();
    gate.publish(ledger.circuit.period(), ledger.outlook(), bulkhead)
}
