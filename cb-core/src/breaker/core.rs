//! The lock around the circuit, and the one way in which it is taken.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use event_listener::Event;
use smol_str::SmolStr;

use super::clock::{self, Clock, Reading};
use super::counters::Counters;
use super::latencies::Histogram;
use super::listeners::{Listeners, Transition};
use super::locked::Locked;
use super::sampling::Sampling;
use super::status::Status;
use super::sync::{AtomicU64, Mutex, MutexGuard, lock};
use super::totals::Counter;
use crate::admission::Limits;
use crate::circuit::{Circuit, Now};
use crate::config::Settings;
use crate::keys::Keys;

/// What a name's breaker shares with its keyed breakers.
pub(crate) struct Family {
    pub(crate) name: SmolStr,
    pub(crate) listeners: Arc<Listeners>,
    pub(super) latencies: Histogram,
    keys_made: AtomicU32,
    /// Whether the name has a fleet, which a key with a local tag is not linked to.
    pub(crate) is_shared: AtomicBool,
}

impl Family {
    pub(crate) fn new(name: &str, listeners: Arc<Listeners>) -> Self {
        Self {
            name: name.into(),
            listeners,
            latencies: Histogram::default(),
            keys_made: 0.into(),
            is_shared: false.into(),
        }
    }
}

/// One circuit, made safe to share. A [`Breaker`](super::Breaker) is a handle to it.
// `repr(C)` keeps what every call reads at the start, a cache line away from what calls write.
#[repr(C)]
pub(crate) struct Core {
    pub(super) status: Status,
    pub(super) counters: Counters,
    pub(crate) limits: Limits,
    pub(crate) clock: Clock,
    pub(crate) family: Arc<Family>,
    pub(crate) key: Option<SmolStr>,
    /// Tells this breaker from an evicted one that had its key.
    pub(super) serial: u32,
    /// The keyed breakers under this name. They have none themselves.
    pub(crate) keys: Option<Box<Keys>>,
    /// Lets a call that only borrows its breaker keep it for a wait or a stream.
    pub(super) this: Weak<Self>,
    /// Wakes those who wait for the state to change or for a probe slot.
    pub(super) changed: Event,
    locked: Mutex<Locked>,
    /// In nanoseconds, or zero while it is unknown.
    pub(super) high_latency: AtomicU64,
}

impl Core {
    /// A name's own breaker.
    pub(crate) fn root(family: Family, clock: Clock, settings: Settings) -> Arc<Self> {
        let settings = Arc::new(settings);
        Arc::new_cyclic(|this| Self {
            counters: Counters::with_slots(),
            keys: Some(Box::new(Keys::new(Arc::clone(&settings)))),
            ..Self::new(this, Arc::new(family), clock, settings)
        })
    }

    /// A breaker for `key` under this one's name.
    pub(crate) fn child(&self, key: Option<SmolStr>, settings: Arc<Settings>) -> Arc<Self> {
        let (family, clock) = (Arc::clone(&self.family), self.clock.clone());
        let serial = family.keys_made.fetch_add(1, Relaxed);
        Arc::new_cyclic(|this| Self { key, serial, ..Self::new(this, family, clock, settings) })
    }

    fn new(this: &Weak<Self>, family: Arc<Family>, clock: Clock, settings: Arc<Settings>) -> Self {
        let limits = Limits::default();
        limits.configure(&settings);
        let locked = Locked::new(Circuit::new(settings, fastrand::u32(..), &clock.reading()));
        let status = Status::default();
        status.publish(locked.circuit.period(), locked.shortcut());
        Self {
            status,
            counters: Counters::default(),
            limits,
            clock,
            family,
            key: None,
            serial: 0,
            keys: None,
            this: this.clone(),
            changed: Event::new(),
            locked: Mutex::new(locked),
            high_latency: AtomicU64::default(),
        }
    }

    /// Brings the circuit up to date, applies `event`, and tells listeners what changed.
    #[inline]
    pub(crate) fn update<T>(&self, event: impl FnOnce(&mut Locked, &Reading<'_>) -> T) -> T {
        let (result, locked) = self.apply(event);
        if locked.circuit.has_unannounced() {
            self.announce(locked);
        }
        result
    }

    /// For callers that hold another lock. Listeners hear of any change at the next `update`.
    pub(crate) fn update_quietly<T>(
        &self,
        event: impl FnOnce(&mut Locked, &Reading<'_>) -> T,
    ) -> T {
        self.apply(event).0
    }

    #[inline]
    fn apply<T>(
        &self,
        event: impl FnOnce(&mut Locked, &Reading<'_>) -> T,
    ) -> (T, MutexGuard<'_, Locked>) {
        let mut locked = lock(&self.locked);
        let now = self.clock.reading();
        self.catch_up(&mut locked, &now);
        let result = event(&mut locked, &now);
        let has_changed = self.status.publish(locked.circuit.period(), locked.shortcut());
        if has_changed || locked.must_time_every_call(&now) {
            self.counters.revoke(self.status.passing_for_good());
            locked.sampling = Sampling::default();
        }
        (result, locked)
    }

    #[inline]
    fn catch_up(&self, locked: &mut Locked, now: &Reading<'_>) {
        // Successes come first: they belong to the window's bucket as it last stood.
        self.counters.collect(|period, started, successes| {
            locked.add_untimed(period, started, successes, now);
        });
        if self.status.passing().is_none() {
            let total = |counter| locked.totals[counter] + self.counters.sum(counter);
            let refusals = total(Counter::RejectedOpen) + total(Counter::WouldReject);
            locked.set_refusals(refusals, now.get());
        }
        locked.advance(now);
    }

    pub(crate) fn wake_waiters(&self) {
        self.changed.notify(usize::MAX);
    }

    /// One thread at a time announces, outside the lock. Listeners thus see changes in order, and
    /// one that causes another change doesn't recurse: the change waits its turn in the queue.
    #[cold]
    fn announce<'a>(&'a self, mut locked: MutexGuard<'a, Locked>) {
        let another_is_announcing = std::mem::replace(&mut locked.announcing, true);
        drop(locked);
        self.wake_waiters();
        if another_is_announcing {
            return;
        }
        loop {
            let mut locked = lock(&self.locked);
            let Some(change) = locked.circuit.take_unannounced() else {
                locked.announcing = false;
                return;
            };
            let shadow = locked.circuit.settings().shadow;
            drop(locked);
            self.family.listeners.announce(&Transition {
                name: self.family.name.to_string(),
                key: self.key.as_deref().map(str::to_owned),
                from: change.from,
                to: change.to,
                reason: change.reason,
                evidence: change.cause.map(|cause| cause.to_string()),
                throttled: change.is_throttled,
                shadow,
                at: clock::instant(change.at),
            });
        }
    }
}
