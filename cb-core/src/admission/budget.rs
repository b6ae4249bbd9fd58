//! The retry budget, which keeps retries and hedges from multiplying the load on a dependency.

use std::sync::PoisonError;

use crate::breaker::{Core, Counter};
use crate::circuit::Time;

/// A quiet service can always retry, as it adds little load however often it does.
const RESERVE: f64 = 1000.0;
const REFILL_A_SECOND: f64 = 10.0;

/// What calls have earned fades over about this many seconds, so that only recent ones count.
const RECENT_SECONDS: f64 = 10.0;

#[derive(Debug)]
pub(super) struct Budget {
    earned: f64,
    reserve: f64,
    /// The time and the breaker's calls, when the two above were last brought up to date.
    updated: (Time, u64),
}

impl Budget {
    /// A healthy call does not touch the budget, so this first adds all that calls earned meanwhile.
    fn spend(&mut self, percent: f64, calls: u64, now: Time) -> bool {
        let seconds = now.since(self.updated.0).as_secs_f64();
        #[expect(clippy::cast_precision_loss, reason = "an estimate is enough")]
        let new_calls = calls.saturating_sub(self.updated.1) as f64;
        let recent_calls = new_calls * (RECENT_SECONDS / seconds).min(1.0);
        self.earned =
            self.earned * (-seconds / RECENT_SECONDS).exp() + recent_calls * percent / 100.0;
        self.reserve = (self.reserve + seconds * REFILL_A_SECOND).min(RESERVE);
        self.updated = (now.max(self.updated.0), calls.max(self.updated.1));

        let source = [&mut self.earned, &mut self.reserve].into_iter().find(|left| **left >= 1.0);
        source.map(|left| *left -= 1.0).is_some()
    }
}

/// Takes one retry or hedge from the budget, or counts that there was none left.
pub(crate) fn spend(core: &Core) -> bool {
    let Some(percent) = core.limits.setting(|settings| settings.retry_budget) else { return true };
    let (now, calls) = (core.clock.now(), core.calls_made());
    let new = || Box::new(Budget { earned: 0.0, reserve: RESERVE, updated: (now, calls) }.into());
    let budget = core.limits.budget.get_or_init(new);
    let is_allowed =
        budget.lock().unwrap_or_else(PoisonError::into_inner).spend(percent, calls, now);
    if !is_allowed {
        core.count(Counter::RetriesDenied);
    }
    is_allowed
}

/// Gives back what [`spend`] took, for an attempt that was then refused.
pub(crate) fn refund(core: &Core) {
    if let Some(budget) = core.limits.budget.get() {
        let mut budget = budget.lock().unwrap_or_else(PoisonError::into_inner);
        let has_room = budget.reserve + 1.0 <= RESERVE;
        *(if has_room { &mut budget.reserve } else { &mut budget.earned }) += 1.0;
    }
}
