//! The attribute's function options, as a value built at run time.

mod builder;
mod future;
mod rules;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

pub use builder::PolicyBuilder;
use future::{Last, PolicyFuture};
use futures_core::Stream;
use rules::Rules;
pub use rules::{AnyValue, Classifies};

use crate::breaker::Breaker;
use crate::call::{Call, Ended, ProtectedStream, Settled, StreamErrors};
use crate::circuit::Outcome;
use crate::config::Plan;
use crate::error::{BreakerError, CallError};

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
/// `E` is the calls' error type. A policy that [classifies](PolicyBuilder::classify) `Ok` values
/// names their type too, as `T`.
///
/// ```
/// # use std::{io, time::Duration};
/// use cb_core::{Breaker, Policy};
///
/// # #[cfg(not(feature = "tokio"))] fn main() {}
/// # #[cfg(feature = "tokio")]
/// # #[tokio::main(flavor = "current_thread")]
/// # async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let policy: Policy<io::Error> = Policy::builder(Breaker::builder("rates").register()?)
///     .timeout(Duration::from_secs(2))
///     .retries(2)
///     .is_failure(|error: &io::Error| error.kind() != io::ErrorKind::NotFound)
///     .build()?;
///
/// let rate = policy.keyed("eu").call_async(|| async { Ok(1.08) }).await?;
/// # assert!(rate > 1.0);
/// # Ok(()) }
/// ```
pub struct Policy<E, T: ?Sized = AnyValue> {
    breaker: Breaker,
    plan: Plan,
    pub(crate) fallback_on: FallbackOn,
    rules: Arc<Rules<E, T>>,
}

impl<E, T: ?Sized> Policy<E, T> {
    /// Runs `body` once for each attempt, blocking the thread for any backoff or queue.
    ///
    /// A thread can't be interrupted, so any time limit or hedge is left out, with one warning.
    ///
    /// # Errors
    /// The last attempt's error, or the rejection if no attempt was made.
    #[inline]
    pub fn call<V>(&self, body: impl FnMut() -> Result<V, E>) -> Result<V, CallError<E>>
    where
        T: Classifies<V>,
    {
        let mut call = self.sync_call(&self.breaker);
        let last = self.run(&mut call, body).map_err(CallError::Breaker)?;
        call.result(last)
    }

    /// As [`call`](Self::call), but `fallback` answers the calls that `fallback_on` names.
    ///
    /// # Errors
    /// The fallback's error, or the body's if the fallback did not run.
    #[inline]
    pub fn call_or_else<V>(
        &self,
        body: impl FnMut() -> Result<V, E>,
        fallback: impl FnOnce(CallError<E>) -> Result<V, E>,
    ) -> Result<V, CallError<E>>
    where
        T: Classifies<V>,
    {
        let mut call = self.sync_call(&self.breaker);
        let last = self.run(&mut call, body);
        self.result_or_cause(&mut call, last).unwrap_or_else(|cause| Ok(fallback(cause)?))
    }

    #[inline]
    fn run<V>(&self, call: &mut Call<'_>, mut body: impl FnMut() -> Result<V, E>) -> Last<V, E>
    where
        T: Classifies<V>,
    {
        let mut last_failure = None;
        loop {
            if let Err(rejection) = call.next_step().block(call.attempt()) {
                call.give_up();
                return last_failure.ok_or(rejection);
            }
            drop(last_failure);
            let ended =
                Ended::new(call.attempt().run(&mut body)).classify(|result| self.classify(result));
            if call.settle(&ended, |cause| self.retry_if(cause, &ended)) == Settled::Last {
                return Ok(ended);
            }
            last_failure = Some(ended);
        }
    }

    /// Awaits a new future from `body` for each attempt.
    ///
    /// # Errors
    /// The last attempt's error or timeout, or the rejection if no attempt was made.
    #[inline]
    pub fn call_async<V, F>(
        &self,
        body: impl FnMut() -> F,
    ) -> impl Future<Output = Result<V, CallError<E>>>
    where
        F: Future<Output = Result<V, E>>,
        T: Classifies<V>,
    {
        PolicyFuture::new(self, body, |call: &mut Call<'_>, last: Last<V, E>| {
            call.result(last.map_err(CallError::Breaker)?)
        })
    }

    /// As [`call_async`](Self::call_async), but `fallback` answers the calls that `fallback_on` names.
    ///
    /// # Errors
    /// The fallback's error, or the body's error or timeout if the fallback did not run.
    pub async fn call_async_or_else<V, F, G>(
        &self,
        body: impl FnMut() -> F,
        fallback: impl FnOnce(CallError<E>) -> G,
    ) -> Result<V, CallError<E>>
    where
        F: Future<Output = Result<V, E>>,
        G: Future<Output = Result<V, E>>,
        T: Classifies<V>,
    {
        let end = |call: &mut Call<'_>, last: Last<V, E>| self.result_or_cause(call, last);
        match PolicyFuture::new(self, body, end).await {
            Ok(result) => result,
            Err(cause) => Ok(fallback(cause).await?),
        }
    }

    /// As [`call_async`](Self::call_async), for a body that opens a stream. The call is judged when
    /// that ends, as with [`Breaker::call_stream`], and by the policy's rules and `idle_timeout`.
    /// Retries, hedges and `timeout` end once the stream is open.
    ///
    /// # Errors
    /// The last attempt's error or timeout, or the rejection if no attempt was made.
    pub fn call_stream<S, I, F>(
        &self,
        open: impl FnMut() -> F,
    ) -> impl Future<Output = Result<ProtectedStream<S, Self>, CallError<E>>>
    where
        F: Future<Output = Result<S, E>>,
        S: Stream<Item = Result<I, E>>,
        T: Classifies<S>,
    {
        PolicyFuture::new(self, open, |call: &mut Call<'_>, last: Last<S, E>| {
            let last = last.map_err(CallError::Breaker)?;
            let transfer = call.hand_over(&last);
            Ok(ProtectedStream::new(call.result(last)?, transfer, self.clone()))
        })
    }

    /// The same policy, for the breaker of `key` under this one's name.
    #[inline]
    #[must_use]
    pub fn keyed(&self, key: &str) -> Self {
        self.through(self.breaker.keyed(key))
    }

    /// The breaker that calls go through.
    #[inline]
    #[must_use]
    pub fn breaker(&self) -> &Breaker {
        &self.breaker
    }

    /// The time limits, retries and hedging, for [`Call::new`].
    #[inline]
    #[must_use]
    pub fn plan(&self) -> &Plan {
        &self.plan
    }

    #[inline]
    fn through(&self, breaker: Breaker) -> Self {
        Self {
            breaker,
            plan: self.plan,
            fallback_on: self.fallback_on,
            rules: Arc::clone(&self.rules),
        }
    }

    #[inline]
    pub(crate) fn classify<V>(&self, result: &Result<V, E>) -> Outcome
    where
        T: Classifies<V>,
    {
        T::classify(&self.rules, result)
    }

    pub(crate) fn retry_if<V>(&self, cause: CallError<&E>, failed: &Ended<V, E>) -> bool {
        self.rules.retry_if.as_ref().map_or(failed.is_retryable(), |retry_if| retry_if(cause))
    }

    /// A call on a thread, which can have no time limit and no hedge.
    #[inline]
    pub(crate) fn sync_call<'a>(&self, breaker: &'a Breaker) -> Call<'a> {
        let Plan { timeout, deadline, hedge, .. } = &self.plan;
        if timeout.is_none() && deadline.is_none() && hedge.is_none() {
            return Call::new(breaker, &self.plan);
        }
        self.warn(
            "a sync call cannot be interrupted, so it leaves out `timeout`, `deadline` and `hedge`",
        );
        Call::new(breaker, &Plan { timeout: None, deadline: None, hedge: None, ..self.plan })
    }

    #[cold]
    pub(crate) fn warn(&self, left_out: &str) {
        if !self.rules.has_warned.swap(true, Relaxed) {
            crate::log::warn!(name = self.breaker.name(), "{left_out}");
        }
    }

    /// What the caller gets, or else the cause to hand to the fallback.
    #[inline]
    fn result_or_cause<V>(
        &self,
        call: &mut Call<'_>,
        last: Last<V, E>,
    ) -> Result<Result<V, CallError<E>>, CallError<E>> {
        let answer = match (last, self.fallback_on) {
            (Ok(last), FallbackOn::Rejection) => Ok(call.result(last)),
            (Ok(last), FallbackOn::Failure) => call.unless_failed(last).map(|result| Ok(result?)),
            (Err(rejection), _) => Err(CallError::Breaker(rejection)),
        };
        answer.inspect_err(|_| call.count_fallback())
    }
}

impl<S, E, T: Classifies<S> + ?Sized> StreamErrors<S, E> for Policy<E, T> {
    type Error = CallError<E>;

    fn classify(&mut self, result: &Result<S, E>) -> Outcome {
        Self::classify(self, result)
    }

    fn timed_out(&self, error: BreakerError) -> Option<CallError<E>> {
        Some(CallError::Breaker(error))
    }
}

impl<E, T: ?Sized> Clone for Policy<E, T> {
    fn clone(&self) -> Self {
        self.through(self.breaker.clone())
    }
}

impl<E, T: ?Sized> fmt::Debug for Policy<E, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Policy")
            .field("breaker", &self.breaker)
            .field("plan", &self.plan)
            .finish_non_exhaustive()
    }
}
