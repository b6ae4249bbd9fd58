//! Decides what a call does next: run an attempt, wait, or end.

use std::time::Duration;

use super::attempt::Attempt;
use super::ended::{Ended, Verdict};
use super::retry::{self, Retry};
use super::step::{Step, Wait};
use crate::admission::{self, Refusal, budget, nesting};
use crate::breaker::{AttemptKind, Breaker, Core, CoreRef, Counter};
use crate::circuit::State;
use crate::config::{Hedge, Plan, RetryCounts};
use crate::error::{BreakerError, CallError, ErrorKind};
use crate::timer::{Instant, LONGEST};

/// One call, from its first attempt to its last.
///
/// Take the [`next_step`](Self::next_step), run the [`Attempt`] that it gives, and
/// [`settle`](Self::settle) that. Dropping the call or an attempt at any point gives back whatever
/// it holds.
#[derive(Debug)]
pub struct Call<'a> {
    pub(super) core: CoreRef<'a>,
    pub(super) plan: Plan,
    deadline: Option<Instant>,
    /// Present once an attempt has failed and another is to follow.
    retry: Option<Box<Retry>>,
    has_hedged: bool,
}

impl Call<'static> {
    /// As [`new`](Self::new), for a call that keeps its breaker.
    #[inline]
    #[must_use]
    pub fn owning(breaker: Breaker, plan: &Plan) -> Self {
        Self::through(breaker.into_call(), plan)
    }
}

impl<'a> Call<'a> {
    /// A call that follows `plan`, under the overrides in force. Its deadline starts now.
    #[inline]
    #[must_use]
    pub fn new(breaker: &'a Breaker, plan: &Plan) -> Self {
        Self::through(breaker.for_call(), plan)
    }

    #[inline]
    fn through(core: CoreRef<'a>, plan: &Plan) -> Self {
        let plan = core.limits.overridden(plan);
        let deadline = plan.deadline.map(|limit| Instant::now() + limit.min(LONGEST));
        Self { core, plan, deadline, retry: None, has_hedged: false }
    }

    /// The first step of a call with no plan, which needs no `Call` after it.
    #[inline]
    pub fn only_step(breaker: &'a Breaker) -> Step<'a> {
        admit(breaker.for_call(), AttemptKind::First, || Duration::MAX)
    }

    /// Admits the next attempt, or says what comes first.
    #[inline]
    pub fn next_step(&mut self) -> Step<'a> {
        match &self.retry {
            None => admit(self.core.clone(), AttemptKind::First, || self.remaining()),
            Some(retry) => {
                Step::Wait(retry.wait(self.core.to_owned(), self.has_hedged, self.remaining()))
            }
        }
    }

    /// Whether the plan could send a request twice, so that a copy of it is worth making.
    #[inline]
    #[must_use]
    pub fn may_repeat(&self) -> bool {
        self.may_retry() || (self.plan.hedge.is_some() && !self.has_hedged)
    }

    #[inline]
    fn may_retry(&self) -> bool {
        self.retry.as_ref().map_or(0, |retry| retry.number) < self.plan.retries.unwrap_or(0)
    }

    /// Plans a retry if `ended` calls for one, which also finishes `attempt`. Otherwise the attempt
    /// is the call's last, and is handed back: to finish, or to hand over to its stream.
    #[inline]
    pub fn settle<T, E>(
        &mut self,
        attempt: Attempt<'a>,
        ended: &Ended<T, E>,
        retry_if: impl FnOnce(CallError<&E>) -> bool,
    ) -> Option<Attempt<'a>> {
        if let Some(retry) = &mut self.retry {
            retry.withheld.forget();
        }
        if !ended.outcome().is_failure() {
            return Some(attempt);
        }
        match self.backoff(&attempt, ended.outcome().hint()) {
            Some(pause) if retry_if(self.cause(ended.as_ref())) => {
                self.plan_retry(attempt, ended.verdict, pause)
            }
            _ => Some(attempt),
        }
    }

    /// The wait before a retry of `attempt`, if the plan allows one.
    fn backoff(&self, attempt: &Attempt<'_>, hint: Option<Duration>) -> Option<Duration> {
        let made = self.retry.as_ref().map_or(0, |retry| retry.number);
        (self.may_retry() && attempt.is_repeatable())
            .then(|| retry::pause(&self.plan, made, hint, self.remaining()))?
    }

    fn plan_retry(
        &mut self,
        mut attempt: Attempt<'a>,
        verdict: Verdict,
        pause: Duration,
    ) -> Option<Attempt<'a>> {
        let withheld = match self.plan.retry_counts {
            RetryCounts::Attempts => {
                attempt.end(verdict);
                None
            }
            RetryCounts::Calls => attempt.withhold(verdict),
        };
        let number = self.retry.as_ref().map_or(0, |retry| retry.number) + 1;
        let retry = Retry::new(&self.core, number, pause, verdict, withheld);
        // Asked only now, as this very failure may have opened the circuit.
        if !(retry::is_wanted(&self.core) && budget::spend(&self.core)) {
            return Some(attempt);
        }
        self.retry = Some(Box::new(retry));
        None
    }

    /// How long `attempt` may go unanswered before it is hedged, if it may be.
    #[inline]
    pub(super) fn hedge_delay(&self) -> Option<Duration> {
        match self.plan.hedge.filter(|_| !self.has_hedged)? {
            Hedge::After(delay) => Some(delay),
            Hedge::Auto => self.core.high_latency(),
        }
    }

    /// Admits an attempt to run beside `slow`. It never waits, and a refusal is no rejection.
    pub(super) fn hedge(&mut self, slow: &Attempt<'a>) -> Option<Attempt<'a>> {
        if !slow.is_repeatable() || self.core.state() != State::Closed || !budget::spend(&self.core)
        {
            return None;
        }
        let outer = nesting::outer(&self.core);
        let admitted =
            admission::decide(&self.core, Attempt::request(AttemptKind::Retry, outer)).ok()?;
        let Core { family, key, .. } = &*self.core;
        let number = self.retry.as_ref().map_or(0, |retry| retry.number).saturating_add(2);
        crate::log::info!(
            name = &*family.name,
            key = key.as_deref(),
            attempt = number,
            cause = "slow",
            "hedging"
        );
        self.core.count(Counter::Hedges);
        self.has_hedged = true;
        Some(Attempt::new(self.core.clone(), admitted, outer))
    }

    /// The time to the deadline, or `Duration::MAX`.
    #[inline]
    pub(super) fn remaining(&self) -> Duration {
        self.deadline.map_or(Duration::MAX, |deadline| deadline.duration_since(Instant::now()))
    }

    /// The time that an attempt has if it starts now, and whether the deadline is what limits it.
    #[inline]
    pub(super) fn time_limit(&self) -> Option<(Duration, bool)> {
        let (timeout, remaining) = (self.plan.timeout, self.deadline.map(|_| self.remaining()));
        match (timeout, remaining) {
            (Some(timeout), Some(remaining)) if timeout <= remaining => Some((timeout, false)),
            (_, Some(remaining)) => Some((remaining, true)),
            (timeout, None) => timeout.map(|timeout| (timeout, false)),
        }
    }

    /// What the caller gets for the call's last attempt.
    ///
    /// # Errors
    /// The body's error, or the timeout.
    #[inline]
    pub fn result<T, E>(&self, last: Ended<T, E>) -> Result<T, CallError<E>> {
        match last.into_inner() {
            Some(result) => result.map_err(CallError::Inner),
            None => Err(CallError::Breaker(self.timed_out())),
        }
    }

    /// The body's result, unless the call's last attempt is classed as a failure.
    ///
    /// # Errors
    /// The cause to hand to a fallback.
    #[inline]
    pub fn unless_failed<T, E>(&self, last: Ended<T, E>) -> Result<Result<T, E>, CallError<E>> {
        last.unless_failed().map_err(|failed| self.cause(failed))
    }

    fn cause<T, E>(&self, failed: Ended<T, E>) -> CallError<E> {
        let hint = failed.outcome().hint();
        match failed.into_inner() {
            Some(Ok(_)) => {
                CallError::Breaker(BreakerError::new(&self.core, ErrorKind::Unhealthy, hint))
            }
            Some(Err(error)) => CallError::Inner(error),
            None => CallError::Breaker(self.timed_out()),
        }
    }

    /// The error for an attempt that ran out of time.
    #[must_use]
    pub fn timed_out(&self) -> BreakerError {
        BreakerError::new(&self.core, ErrorKind::TimedOut, None)
    }

    /// Counts this call as answered by a fallback.
    #[inline]
    pub fn count_fallback(&self) {
        self.core.count(Counter::Fallbacks);
    }

    /// A retry was rejected, so the failure before it is the call's last after all.
    #[inline]
    pub fn give_up(&mut self) {
        self.retry = None;
    }
}

/// Admits an attempt, rejects it, or has it queue for the time that is `remaining` to its deadline.
#[inline]
pub(super) fn admit(
    core: CoreRef<'_>,
    kind: AttemptKind,
    remaining: impl FnOnce() -> Duration,
) -> Step<'_> {
    let outer = nesting::outer(&core);
    match admission::decide(&core, Attempt::request(kind, outer)) {
        Ok(admitted) => Step::Run(Attempt::new(core, admitted, outer)),
        Err(refusal) if admission::may_queue(&core, refusal) => {
            Step::Wait(Wait::queue(core.to_owned(), refusal, remaining()))
        }
        Err(refusal) => refuse(core, refusal).map_or_else(Step::Reject, Step::Run),
    }
}

/// Ends an attempt whose refusal is final. Under `shadow` it runs all the same.
#[inline]
pub(super) fn refuse(core: CoreRef<'_>, refusal: Refusal) -> Result<Attempt<'_>, BreakerError> {
    let outer = nesting::outer(&core);
    match admission::enforce(&core, refusal) {
        Ok(admitted) => Ok(Attempt::new(core, admitted, outer)),
        Err(rejection) => {
            if outer.is_some() {
                nesting::tell_outer(&core, |nest| nest.inner_failed = true);
            }
            Err(rejection)
        }
    }
}
