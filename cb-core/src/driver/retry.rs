//! The last step of each attempt, in a call that may make another.

use std::borrow::Borrow;
use std::time::Duration;

use super::{Attempt, Call, Limits, Plan};
use crate::breaker::{Counter, Withheld};
use crate::{Breaker, CallError, Outcome, RetryCounts, State};

/// The retries of a [`Call`]: [`Once`] or [`Retry`].
pub trait Retries {
    /// The backoff, if the next attempt is a retry.
    #[doc(hidden)]
    fn pause(&self) -> Option<Duration>;

    /// A retry has been admitted, so the failure before it no longer matters.
    #[doc(hidden)]
    fn forget_failure(&mut self);

    #[doc(hidden)]
    fn take_withheld(&mut self) -> Option<Withheld>;
}

/// One attempt only.
#[derive(Clone, Copy, Debug)]
pub struct Once;

impl<P: Borrow<Plan>> From<P> for Once {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn from(_: P) -> Self {
        Self
    }
}

impl Retries for Once {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn pause(&self) -> Option<Duration> {
        None
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn forget_failure(&mut self) {}

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn take_withheld(&mut self) -> Option<Withheld> {
        None
    }
}

/// The form in which a failed result is kept during a backoff, in case the retry is rejected.
///
/// `Result<T, E>` keeps itself. The attribute uses other forms to keep a future `Send`.
pub trait Keep<T, E>: Sized {
    /// # Errors
    /// `result` itself, if it cannot be kept. It is then not retried.
    fn keep(result: Result<T, E>) -> Result<Self, Result<T, E>>;

    /// # Errors
    /// The kept result, if that was an error.
    fn restore(self) -> Result<T, E>;
}

impl<T, E> Keep<T, E> for Result<T, E> {
    fn keep(result: Self) -> Result<Self, Self> {
        Ok(result)
    }

    fn restore(self) -> Self {
        self
    }
}

/// A plan's retries. `K` is the [kept](Keep) result, `X` is [`Limits::Expired`], and `P` is the
/// [`Plan`] or a reference to it.
#[derive(Debug)]
pub struct Retry<K, X, P = Plan> {
    plan: P,
    made: u32,
    /// Boxed, so that only a call that does retry pays for its size.
    pending: Option<Box<Pending<K, X>>>,
}

/// A failure that is about to be retried.
#[derive(Debug)]
struct Pending<K, X> {
    ended: Result<K, X>,
    outcome: Outcome,
    pause: Duration,
    withheld: Option<Withheld>,
}

impl<K, X, P: Borrow<Plan>> From<P> for Retry<K, X, P> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn from(plan: P) -> Self {
        Self { plan, made: 0, pending: None }
    }
}

impl<K, X, P> Retries for Retry<K, X, P> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn pause(&self) -> Option<Duration> {
        self.pending.as_ref().map(|pending| pending.pause)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn forget_failure(&mut self) {
        self.pending = None;
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn take_withheld(&mut self) -> Option<Withheld> {
        self.pending.as_mut()?.withheld.take()
    }
}

impl<B, L, K, X, P> Call<B, L, Retry<K, X, P>>
where
    B: Borrow<Breaker>,
    L: Limits<Expired = X>,
    X: Clone + Into<crate::BreakerError>,
    P: Borrow<Plan>,
{
    /// Records `attempt`, and hands it back if it is the call's last. On `None`, admit the next.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn settle_or_retry<T, E>(
        &mut self,
        attempt: Attempt<T, E, X>,
        retry_if: impl FnOnce(CallError<&E>) -> bool,
    ) -> Option<Attempt<T, E, X>>
    where
        K: Keep<T, E>,
    {
        if !attempt.outcome.is_failure() {
            return Some(self.settle(attempt));
        }
        // Out of line, and through a variable of its own, so that a success stays in registers.
        let mut failure = Some(attempt);
        self.retry_or_settle(&mut failure, retry_if);
        failure
    }

    #[cold]
    #[inline(never)]
    fn retry_or_settle<T, E>(
        &mut self,
        failure: &mut Option<Attempt<T, E, X>>,
        retry_if: impl FnOnce(CallError<&E>) -> bool,
    ) where
        K: Keep<T, E>,
    {
        let Some(attempt) = failure.take() else { return };
        *failure = match self.backoff(attempt.outcome) {
            Some(pause) if retry_if(attempt.failure(self.breaker())) => {
                self.schedule_retry(attempt, pause)
            }
            _ => Some(self.settle(attempt)),
        };
    }

    /// The failure that a rejected attempt was to retry. The call ends with it, not with the
    /// rejection: the body has run, so a rejection-only fallback must not.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn last_failure<T, E>(&mut self) -> Option<Attempt<T, E, X>>
    where
        K: Keep<T, E>,
    {
        let Pending { ended, outcome, withheld, .. } = *self.retries.pending.take()?;
        if let Some(withheld) = withheld {
            self.shell().disclose(withheld);
        }
        Some(Attempt { ended: ended.map(K::restore), outcome })
    }

    /// The wait before a retry of the attempt in hand, if the plan and the circuit allow one.
    fn backoff(&self, outcome: Outcome) -> Option<Duration> {
        let Retry { plan, made, .. } = &self.retries;
        let pause = self.shell().retuned(plan.borrow()).pause(*made, outcome)?;
        let remaining = self.limits.remaining();
        (!self.ticket?.is_probe() && (pause < remaining || remaining == Duration::MAX))
            .then_some(pause)
    }

    fn schedule_retry<T, E>(
        &mut self,
        attempt: Attempt<T, E, X>,
        pause: Duration,
    ) -> Option<Attempt<T, E, X>>
    where
        K: Keep<T, E>,
    {
        let outcome = attempt.outcome;
        if attempt.timed_out() {
            self.count(Counter::Timeouts);
        }
        let mut withheld = None;
        if self.retries.plan.borrow().counts == RetryCounts::Calls {
            withheld = self.ticket.take().and_then(|ticket| self.shell().withhold(ticket, outcome));
        }
        self.finish(outcome);
        let kept = match attempt.ended {
            Ok(result) if self.shell().state() == State::Closed => {
                K::keep(result).map(Ok).map_err(Ok)
            }
            Err(expired) if self.shell().state() == State::Closed => Ok(Err(expired)),
            ended => Err(ended),
        };
        match kept {
            Ok(ended) => {
                self.retries.made += 1;
                self.retries.pending = Some(Box::new(Pending { ended, outcome, pause, withheld }));
                None
            }
            Err(ended) => Some(Attempt { ended, outcome }),
        }
    }
}

impl Plan {
    /// The wait before another retry, after `made` of them and then `outcome`. `None` ends the call.
    #[cold]
    fn pause(self, made: u32, outcome: Outcome) -> Option<Duration> {
        let hint = outcome.hint().unwrap_or_default();
        if made >= self.retries? || hint > self.max_backoff() {
            return None;
        }
        let step =
            self.backoff().saturating_mul(2_u32.saturating_pow(made)).min(self.max_backoff());
        Some(step.saturating_sub((step / 2).mul_f64(fastrand::f64())).max(hint))
    }
}
