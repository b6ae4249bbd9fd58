use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, PoisonError, RwLock};
#[cfg(feature = "tokio")]
use std::time::Duration;

use super::{Clock, Listeners};
use crate::settings::{Plan, Setting, Stated};

/// What a name's breaker shares with its keyed breakers.
pub(crate) struct Family {
    pub(super) clock: Clock,
    pub(super) listeners: Arc<Listeners>,
    /// Whether `overrides` touches any plan. Most breakers never take its lock.
    overridden: AtomicBool,
    overrides: RwLock<Stated>,
}

impl Family {
    pub(crate) fn new(clock: Clock, listeners: Arc<Listeners>) -> Self {
        Self {
            clock,
            listeners,
            overridden: AtomicBool::new(false),
            overrides: RwLock::new(Stated::NONE),
        }
    }

    pub(super) fn set_overrides(&self, overrides: &Stated) {
        let mut current = self.overrides.write().unwrap_or_else(PoisonError::into_inner);
        *current = *overrides;
        let retunes =
            Setting::ALL.iter().any(|&setting| !setting.is_shared() && overrides.has(setting));
        self.overridden.store(retunes, Relaxed);
    }

    #[inline]
    pub(super) fn retuned(&self, plan: &Plan) -> Plan {
        if self.overridden.load(Relaxed) { self.overlay(plan) } else { *plan }
    }

    /// [`retuned`](Self::retuned) for a timeout alone, which is read for every call that waits.
    #[cfg(feature = "tokio")]
    #[inline]
    pub(super) fn retuned_timeout(&self, timeout: Option<Duration>) -> Option<Duration> {
        if !self.overridden.load(Relaxed) {
            return timeout;
        }
        let mut plan = Plan::NONE;
        plan.timeout = timeout;
        self.overlay(&plan).timeout
    }

    fn overlay(&self, plan: &Plan) -> Plan {
        plan.retuned(&self.overrides.read().unwrap_or_else(PoisonError::into_inner))
    }
}
