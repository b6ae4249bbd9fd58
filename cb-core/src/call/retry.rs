//! The retry that a call is about to make, and the pause before it.

use std::time::Duration;

use super::ended::Verdict;
use super::wait::Wait;
use crate::admission;
use crate::breaker::{Core, CoreRef, Withheld};
use crate::config::Plan;

#[derive(Debug)]
pub(super) struct Retry {
    /// 1 for the call's first retry.
    pub(super) number: u32,
    pause: Duration,
    cause: &'static str,
    pub(super) withheld: WithheldFailure,
}

impl Retry {
    pub(super) fn new(
        core: &CoreRef<'_>,
        number: u32,
        pause: Duration,
        verdict: Verdict,
        withheld: Option<Withheld>,
    ) -> Self {
        let withheld = WithheldFailure(withheld.map(|failure| (core.to_owned(), failure)));
        Self { number, pause, cause: verdict.cause(), withheld }
    }

    pub(super) fn wait(
        &self,
        core: CoreRef<'static>,
        has_hedged: bool,
        remaining: Duration,
    ) -> Wait {
        let attempt = self.number.saturating_add(1 + u32::from(has_hedged));
        Wait::backoff(core, Backoff { pause: self.pause, attempt, cause: self.cause }, remaining)
    }
}

/// The pause before a retry, and what to log when the retry starts.
#[derive(Clone, Copy, Debug)]
pub(super) struct Backoff {
    pub(super) pause: Duration,
    pub(super) attempt: u32,
    pub(super) cause: &'static str,
}

/// A failure that `retry_counts = "calls"` keeps from the circuit. Unless a later attempt ends, it is
/// the call's last, and dropping this tells the circuit.
#[derive(Debug)]
pub(super) struct WithheldFailure(Option<(CoreRef<'static>, Withheld)>);

impl WithheldFailure {
    pub(super) fn forget(&mut self) {
        self.0 = None;
    }
}

impl Drop for WithheldFailure {
    fn drop(&mut self) {
        if let Some((core, failure)) = self.0.take() {
            core.disclose(failure);
        }
    }
}

/// Whether the circuit lets a failed call try again. Under `shadow` it stops nothing.
pub(super) fn is_allowed(core: &Core) -> bool {
    core.takes_retries() || admission::is_in_shadow(core)
}

/// The wait before another retry, after `made` of them. `None` if it would be too long.
pub(super) fn pause(
    plan: &Plan,
    made: u32,
    hint: Option<Duration>,
    remaining: Duration,
) -> Option<Duration> {
    let hint = hint.unwrap_or_default();
    if hint > plan.max_backoff {
        return None;
    }
    let step = plan.backoff.saturating_mul(2_u32.saturating_pow(made)).min(plan.max_backoff);
    let backoff = step.saturating_sub((step / 2).mul_f64(fastrand::f64()));
    // Callers who got the same hint would all come back in the same instant.
    let spread = hint.min(remaining.saturating_sub(hint)) / 2;
    let pause = backoff.max(hint + spread.mul_f64(fastrand::f64()));
    (pause < remaining || remaining == Duration::MAX).then_some(pause)
}
