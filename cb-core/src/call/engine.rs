//! Decides what a call does next: run an attempt, wait, or end.

use std::time::Duration;

use super::attempt::Attempt;
use super::ended::{Ended, Verdict};
use super::retry::{self, Retry};
use super::step::Step;
use crate::admission::{self, budget, nesting};
use crate::breaker::{AttemptKind, Breaker, CoreRef, Counter};
use crate::circuit::{Outcome, State};
use crate::config::{Hedge, Plan};
use crate::error::{BreakerError, CallError, ErrorKind};
use crate::timer::{Instant, LONGEST};

/// One call, from its first attempt to its last.
///
/// Take the [`next_step`](Self::next_step), run the body under the call's
/// [`attempt`](Self::attempt), and [`settle`](Self::settle) the result. Dropping the call at any
/// point gives back whatever it holds.
#[derive(Debug)]
pub struct Call<'a> {
    pub(super) attempt: Attempt<'a>,
    pub(super) plan: Plan,
    deadline: Option<Instant>,
    /// Present once an attempt has failed and another is to follow.
    retry: Option<Box<Retry>>,
    has_hedged: bool,
    /// Whether the loser of a race has ruled out a retry.
    is_final: bool,
}

/// What follows an attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Settled {
    /// Another. Keep its result, which the caller gets if that is rejected.
    Retry,
    /// Nothing: its result is the call's.
    Last,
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
    /// A call that follows `plan`, under the overrides in force.
    #[inline]
    #[must_use]
    pub fn new(breaker: &'a Breaker, plan: &Plan) -> Self {
        Self::through(breaker.for_call(), plan)
    }

    #[inline]
    fn through(core: CoreRef<'a>, plan: &Plan) -> Self {
        Self {
            attempt: Attempt::through(core),
            plan: *plan,
            deadline: None,
            retry: None,
            has_hedged: false,
            is_final: false,
        }
    }

    /// The attempt in hand.
    #[inline]
    pub fn attempt(&mut self) -> &mut Attempt<'a> {
        &mut self.attempt
    }

    /// Admits the next attempt, or says what comes first. The deadline starts with the first step.
    #[inline]
    pub fn next_step(&mut self) -> Step {
        if let Some(retry) = &self.retry {
            return self.wait_for(retry);
        }
        self.attempt.core.limits.apply_overrides(&mut self.plan);
        if let Some(limit) = self.plan.deadline {
            self.deadline = Some(Instant::now() + limit.min(LONGEST));
        }
        if self.attempt.pass() {
            return Step::Run;
        }
        self.attempt.ask(self.plan.deadline.unwrap_or(Duration::MAX))
    }

    fn wait_for(&self, retry: &Retry) -> Step {
        Step::Wait(retry.wait(self.attempt.core.to_owned(), self.has_hedged, self.remaining()))
    }

    /// Whether the plan could send a request twice, so that a copy of it is worth making.
    #[inline]
    #[must_use]
    pub fn may_repeat(&self) -> bool {
        self.may_retry() || (self.plan.hedge.is_some() && !self.has_hedged)
    }

    #[inline]
    fn may_retry(&self) -> bool {
        self.retries_made() < self.plan.retries.unwrap_or(0)
    }

    #[inline]
    fn retries_made(&self) -> u32 {
        self.retry.as_ref().map_or(0, |retry| retry.number)
    }

    /// Decides whether the attempt that has `ended` is retried. If not, it is the call's last, and
    /// is left to [`finish`](Attempt::finish) or to [`hand_over`](Self::hand_over) to its stream.
    #[inline]
    pub fn settle<T, E>(
        &mut self,
        ended: &Ended<T, E>,
        retry_if: impl FnOnce(CallError<&E>) -> bool,
    ) -> Settled {
        if let Some(retry) = &mut self.retry {
            retry.withheld.forget();
        }
        if !ended.outcome().is_failure() {
            return Settled::Last;
        }
        match self.backoff(ended.outcome().hint()) {
            Some(pause) if retry_if(self.cause(ended.as_ref())) => {
                self.plan_retry(ended.verdict, pause)
            }
            _ => Settled::Last,
        }
    }

    /// The wait before a retry of the attempt in hand, if the plan allows one.
    fn backoff(&self, hint: Option<Duration>) -> Option<Duration> {
        (self.may_retry() && self.attempt.is_repeatable() && !self.is_final)
            .then(|| retry::pause(&self.plan, self.retries_made(), hint, self.remaining()))?
    }

    fn plan_retry(&mut self, verdict: Verdict, pause: Duration) -> Settled {
        let withheld = self.attempt.end_before_last(verdict, self.plan.retry_counts);
        let core = &self.attempt.core;
        let retry = Retry::new(core, self.retries_made() + 1, pause, verdict, withheld);
        // Asked only now, as this very failure may have opened the circuit.
        if !(retry::is_allowed(core) && budget::spend(core)) {
            return Settled::Last;
        }
        self.retry = Some(Box::new(retry));
        Settled::Retry
    }

    /// How long the attempt may go unanswered before it is hedged, if it may be.
    #[inline]
    pub(super) fn hedge_delay(&self) -> Option<Duration> {
        match self.plan.hedge.filter(|_| !self.has_hedged)? {
            Hedge::After(delay) => Some(delay),
            Hedge::Auto => self.attempt.core.high_latency(),
        }
    }

    /// Admits an attempt to run beside the one in hand. It never waits, and a refusal is no rejection.
    pub(super) fn hedge(&mut self) -> Option<Attempt<'a>> {
        let core = &self.attempt.core;
        if !self.attempt.is_repeatable() || core.state() != State::Closed || !budget::spend(core) {
            return None;
        }
        let (mut hedge, outer) = (Attempt::through(core.clone()), nesting::outer(core));
        let decision = admission::decide(core, Attempt::request(AttemptKind::Retry, outer));
        hedge.enter(decision.inspect_err(|_| budget::refund(core)).ok()?, outer);
        hedge.has_queued = self.attempt.has_queued;
        let (name, key, number) =
            (&*core.family.name, core.key.as_deref(), self.retries_made().saturating_add(2));
        crate::log::info!(name = name, key = key, attempt = number, cause = "slow", "hedging");
        core.count(Counter::Hedges);
        self.has_hedged = true;
        Some(hedge)
    }

    /// The attempt in hand has failed while the other of its race still runs.
    pub(super) fn lose(&mut self, verdict: Verdict) {
        self.is_final = !self.attempt.is_repeatable()
            || matches!(verdict.outcome, Outcome::NoRetry | Outcome::RetryAfter(_));
        self.attempt.end_before_last(verdict, self.plan.retry_counts);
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

    /// Finishes the call's last attempt, and gives what the caller gets for it.
    ///
    /// # Errors
    /// The body's error, or the timeout.
    #[inline]
    pub fn result<T, E>(&mut self, last: Ended<T, E>) -> Result<T, CallError<E>> {
        self.attempt.finish(&last);
        match last.into_inner() {
            Some(result) => result.map_err(CallError::Inner),
            None => Err(CallError::Breaker(self.timed_out())),
        }
    }

    /// Finishes the call's last attempt, and gives its result unless that is classed as a failure.
    ///
    /// # Errors
    /// The cause to hand to a fallback.
    #[inline]
    pub fn unless_failed<T, E>(&mut self, last: Ended<T, E>) -> Result<Result<T, E>, CallError<E>> {
        self.attempt.finish(&last);
        last.unless_failed().map_err(|failed| self.cause(failed))
    }

    fn cause<T, E>(&self, failed: Ended<T, E>) -> CallError<E> {
        let hint = failed.outcome().hint();
        match failed.into_inner() {
            Some(Ok(_)) => CallError::Breaker(BreakerError::new(
                &self.attempt.core,
                ErrorKind::Unhealthy,
                hint,
            )),
            Some(Err(error)) => CallError::Inner(error),
            None => CallError::Breaker(self.timed_out()),
        }
    }

    /// The error for an attempt that ran out of time.
    #[must_use]
    pub fn timed_out(&self) -> BreakerError {
        BreakerError::new(&self.attempt.core, ErrorKind::TimedOut, None)
    }

    /// Counts this call as answered by a fallback.
    #[inline]
    pub fn count_fallback(&self) {
        self.attempt.core.count(Counter::Fallbacks);
    }

    /// A retry was rejected, so the failure before it is the call's last after all.
    #[inline]
    pub fn give_up(&mut self) {
        self.retry = None;
    }
}
