//! The attribute's function options, as a value built at run time.

mod attempts;
mod builder;
#[cfg(feature = "tokio")]
mod future;
mod rules;

use std::marker::PhantomData;

use attempts::PolicyCall;
pub use attempts::{Attempts, Retrying};
pub use builder::PolicyBuilder;
#[cfg(feature = "tokio")]
use future::Driven;
pub use rules::{Classify, ClassifyWith, EveryFailure, IsFailure, RetryIf, RetryWhen};

use super::{Attempt, Call, Limits, Once, Plan, Untimed};
use crate::breaker::Counter;
use crate::{Breaker, BreakerError, CallError};

/// When a fallback runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum FallbackOn {
    /// Only when the body never ran.
    #[default]
    Rejection,
    /// Also after a failure or a timeout, when the body may have had its effect.
    Failure,
}

/// A breaker with the time limits, retries and rules for calls through it.
///
/// The type's parameters record what it was built with: `C` classes results, `Q` picks the failures
/// to retry, `L` is [`Untimed`] or `Timed`, and `A` is [`Once`] or [`Retrying`].
///
/// ```
/// # use std::{io, time::Duration};
/// use cb_core::{Breaker, Policy};
///
/// # #[cfg(not(feature = "tokio"))] fn main() {}
/// # #[cfg(feature = "tokio")]
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let policy = Policy::builder(Breaker::builder("rates").register()?)
///     .timeout(Duration::from_secs(2))
///     .retries(2)
///     .is_failure(|error: &io::Error| error.kind() != io::ErrorKind::NotFound)
///     .build()?;
///
/// let rate = policy.keyed("eu").call_async(|| async { io::Result::Ok(1.08) }).await?;
/// # assert!(rate > 1.0);
/// # Ok(()) }
/// ```
#[derive(Clone, Debug)]
pub struct Policy<C = EveryFailure, Q = EveryFailure, L = Untimed, A = Once> {
    breaker: Breaker,
    plan: Plan,
    fallback_on: FallbackOn,
    classify: C,
    retry_if: Q,
    shape: PhantomData<(L, A)>,
}

/// A call's last attempt, or its rejection if it made none.
type Ending<T, E, L> = Result<Attempt<T, E, <L as Limits>::Expired>, BreakerError>;

impl<C, Q, A: Attempts> Policy<C, Q, Untimed, A> {
    /// Runs `body` once for each attempt, blocking the thread for any backoff or queue.
    ///
    /// # Errors
    /// The last attempt's error, or the rejection if no attempt was made.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn call<T, E>(&self, body: impl FnMut() -> Result<T, E>) -> Result<T, CallError<E>>
    where
        C: Classify<T, E>,
        Q: RetryIf<E>,
    {
        self.drive(body).map_err(CallError::Breaker)?.into_result()
    }

    /// As [`call`](Self::call), but `fallback` answers the calls that `fallback_on` names.
    ///
    /// # Errors
    /// The fallback's error, or the body's if the fallback did not run.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn call_or_else<T, E>(
        &self,
        body: impl FnMut() -> Result<T, E>,
        fallback: impl FnOnce(CallError<E>) -> Result<T, E>,
    ) -> Result<T, CallError<E>>
    where
        C: Classify<T, E>,
        Q: RetryIf<E>,
    {
        self.result_or_cause(self.drive(body))
            .unwrap_or_else(|cause| fallback(cause).map_err(CallError::Inner))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn drive<T, E>(&self, mut body: impl FnMut() -> Result<T, E>) -> Ending<T, E, Untimed>
    where
        C: Classify<T, E>,
        Q: RetryIf<E>,
    {
        let mut call: PolicyCall<'_, A, Untimed, T, E> = Call::planned(&self.breaker, &self.plan);
        loop {
            if let Err(rejection) = call.admit_blocking() {
                return A::last_failure(&mut call).ok_or(rejection);
            }
            let attempt = self.attempt(call.run(&mut body));
            if let Some(last) = A::settle(&mut call, attempt, &self.retry_if) {
                return Ok(last);
            }
        }
    }
}

#[cfg(feature = "tokio")]
impl<C, Q, L: Limits, A: Attempts> Policy<C, Q, L, A> {
    /// Awaits a new future from `body` for each attempt.
    ///
    /// # Errors
    /// The last attempt's error or timeout, or the rejection if no attempt was made.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn call_async<T, E, F>(
        &self,
        body: impl FnMut() -> F,
    ) -> impl Future<Output = Result<T, CallError<E>>>
    where
        F: Future<Output = Result<T, E>>,
        C: Classify<T, E>,
        Q: RetryIf<E>,
    {
        Driven::new(self, body, |ending: Ending<T, E, L>| {
            ending.map_err(CallError::Breaker)?.into_result()
        })
    }

    /// As [`call_async`](Self::call_async), but `fallback` answers the calls that `fallback_on` names.
    ///
    /// # Errors
    /// The fallback's error, or the body's error or timeout if the fallback did not run.
    pub async fn call_async_or_else<T, E, F, G>(
        &self,
        body: impl FnMut() -> F,
        fallback: impl FnOnce(CallError<E>) -> G,
    ) -> Result<T, CallError<E>>
    where
        F: Future<Output = Result<T, E>>,
        G: Future<Output = Result<T, E>>,
        C: Classify<T, E>,
        Q: RetryIf<E>,
    {
        match Driven::new(self, body, |ending| self.result_or_cause(ending)).await {
            Ok(result) => result,
            Err(cause) => fallback(cause).await.map_err(CallError::Inner),
        }
    }
}

impl<C, Q, L: Limits, A: Attempts> Policy<C, Q, L, A> {
    /// The same policy, for the breaker of `key` under this one's name.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn keyed(&self, key: &str) -> Policy<&C, &Q, L, A> {
        let Self { plan, fallback_on, ref classify, ref retry_if, shape, .. } = *self;
        Policy { breaker: self.breaker.keyed(key), plan, fallback_on, classify, retry_if, shape }
    }

    /// The breaker that calls go through.
    pub fn breaker(&self) -> &Breaker {
        &self.breaker
    }

    /// The time limits and retries, for [`Call::planned`].
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn attempt<T, E, X>(&self, ended: Result<Result<T, E>, X>) -> Attempt<T, E, X>
    where
        C: Classify<T, E>,
    {
        Attempt::new(ended).classify(|result| self.classify.classify(result))
    }

    /// What the caller gets, or else the cause to hand to the fallback.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn result_or_cause<T, E>(
        &self,
        ending: Ending<T, E, L>,
    ) -> Result<Result<T, CallError<E>>, CallError<E>> {
        let answer = match (ending, self.fallback_on) {
            (Ok(last), FallbackOn::Rejection) => Ok(last.into_result()),
            (Ok(last), FallbackOn::Failure) => {
                last.unless_failed(&self.breaker).map(|result| result.map_err(CallError::Inner))
            }
            (Err(rejection), _) => Err(CallError::Breaker(rejection)),
        };
        answer.inspect_err(|_| self.breaker.shell().count(Counter::Fallbacks))
    }
}
