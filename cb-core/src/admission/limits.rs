//! What a breaker keeps beside its circuit. Each part is made only if a setting calls for it, so that
//! a key with none stays small.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};
use std::time::Duration;

use once_cell::race::OnceBox;

use super::budget::Budget;
use super::bulkhead::Bulkhead;
use super::queue::TooShort;
use super::rate::RateLimit;
use crate::breaker::Clock;
use crate::circuit::Time;
use crate::config::{Plan, Settings};
use crate::error::Identity;

#[derive(Default)]
pub(crate) struct Limits {
    /// Whether there is a rate limit or a bulkhead now.
    are_set: AtomicBool,
    is_shadow: AtomicBool,
    overrides_plans: AtomicBool,
    settings: RwLock<Option<Arc<Settings>>>,
    rate: OnceBox<RateLimit>,
    bulkhead: OnceBox<Bulkhead>,
    /// What this breaker's errors name it by.
    pub(crate) identity: OnceLock<Arc<Identity>>,
    pub(super) too_short: OnceBox<Mutex<TooShort>>,
    pub(super) budget: OnceBox<Mutex<Budget>>,
}

impl Limits {
    pub(crate) fn configure(&self, settings: &Arc<Settings>) {
        *self.settings.write().unwrap_or_else(PoisonError::into_inner) = Some(Arc::clone(settings));
        if settings.rate_limit.is_some() || self.rate.get().is_some() {
            self.rate.get_or_init(Box::default).configure(settings.rate_limit);
        }
        if settings.max_concurrent.is_some() || self.bulkhead.get().is_some() {
            self.bulkhead.get_or_init(Box::default).resize(settings.max_concurrent);
        }
        self.are_set
            .store(settings.rate_limit.is_some() || settings.max_concurrent.is_some(), Relaxed);
        self.is_shadow.store(settings.shadow, Relaxed);
        self.overrides_plans.store(settings.plan_overrides.is_some(), Relaxed);
    }

    #[inline]
    pub(crate) fn are_set(&self) -> bool {
        self.are_set.load(Relaxed)
    }

    #[inline]
    pub(super) fn is_shadow(&self) -> bool {
        self.is_shadow.load(Relaxed)
    }

    pub(super) fn rate(&self) -> Option<&RateLimit> {
        self.rate.get()
    }

    pub(super) fn bulkhead(&self) -> Option<&Bulkhead> {
        self.bulkhead.get().filter(|bulkhead| bulkhead.is_on())
    }

    /// Gives back the place of an [`Admitted`](super::Admitted) attempt.
    pub(crate) fn leave_place(&self) {
        if let Some(bulkhead) = self.bulkhead.get() {
            bulkhead.leave();
        }
    }

    pub(super) fn setting<T>(&self, read: impl FnOnce(&Settings) -> Option<T>) -> Option<T> {
        self.settings.read().unwrap_or_else(PoisonError::into_inner).as_deref().and_then(read)
    }

    pub(super) fn max_wait(&self) -> Duration {
        self.setting(|settings| Some(settings.max_wait)).unwrap_or_default()
    }

    /// Changes `plan` as the overrides in force say.
    #[inline]
    pub(crate) fn apply_overrides(&self, plan: &mut Plan) {
        if self.overrides_plans.load(Relaxed) {
            self.overlay(plan);
        }
    }

    #[cold]
    fn overlay(&self, plan: &mut Plan) {
        *plan = self
            .setting(|settings| Some(plan.under(settings.plan_overrides.as_ref()?)))
            .unwrap_or(*plan);
    }

    pub(crate) fn in_flight(&self) -> u64 {
        self.bulkhead.get().map_or(0, Bulkhead::in_flight)
    }

    pub(crate) fn queued(&self) -> u64 {
        self.bulkhead.get().map_or(0, Bulkhead::queued) + self.rate().map_or(0, RateLimit::queued)
    }

    /// Whether an attempt has started that the rate limit still counts.
    pub(crate) fn remembers_starts(&self, clock: &Clock) -> bool {
        self.rate().is_some_and(|rate| rate.remembers_starts(clock.now()))
    }

    /// Counts the attempts that `other` has started as this one's too.
    pub(crate) fn inherit_starts(&self, other: &Self, now: Time) {
        if let (Some(own), Some(other)) = (self.rate(), other.rate()) {
            own.inherit(other, now);
        }
    }

    /// How long until the rate limit has room, if it has none.
    pub(crate) fn rate_wait(&self, clock: &Clock) -> Option<Duration> {
        self.rate()?.wait(clock.now())
    }

    /// Waits until the bulkhead has a free place, and leaves it free.
    #[cfg(feature = "tokio")]
    pub(crate) async fn vacancy(&self) {
        if let Some(bulkhead) = self.bulkhead() {
            bulkhead.vacancy().await;
        }
    }
}
