use cb_core::driver::{Attempt, Call, Limits, Retries};
use cb_core::{Breaker, BreakerError, CallError};

/// Decides what a call ends with, once it is rejected or has made its last attempt.
#[diagnostic::on_unimplemented(
    message = "the fallback does not fit a service from `{Request}` to `Result<{T}, {E}>`",
    note = "a fallback returns the same `Result` as the inner service"
)]
pub trait Fallback<Request, T, E> {
    /// Ends a call whose `request` was never sent.
    ///
    /// # Errors
    /// The rejection, or the fallback's own error.
    #[inline]
    fn rejected<L, R: Retries>(
        &self,
        _call: &Call<Breaker, L, R>,
        rejection: BreakerError,
        _request: Request,
    ) -> Result<T, CallError<E>> {
        Err(CallError::Breaker(rejection))
    }

    /// Ends a call with its `last` attempt.
    ///
    /// # Errors
    /// The attempt's error or timeout, or the fallback's own error.
    #[inline]
    fn attempted<L: Limits, R: Retries>(
        &self,
        _call: &Call<Breaker, L, R>,
        last: Attempt<T, E, L::Expired>,
    ) -> Result<T, CallError<E>> {
        last.into_result()
    }
}

/// Rejections and failures reach the caller.
#[derive(Clone, Copy, Debug)]
pub struct NoFallback;

impl<Request, T, E> Fallback<Request, T, E> for NoFallback {}

/// A function answers the requests that were never sent.
#[derive(Clone, Copy, Debug)]
pub struct OnRejection<F>(pub(crate) F);

impl<Request, T, E, F> Fallback<Request, T, E> for OnRejection<F>
where
    F: Fn(BreakerError, Request) -> Result<T, E>,
{
    #[inline]
    fn rejected<L, R: Retries>(
        &self,
        call: &Call<Breaker, L, R>,
        rejection: BreakerError,
        request: Request,
    ) -> Result<T, CallError<E>> {
        call.count_fallback();
        Ok((self.0)(rejection, request)?)
    }
}

/// A function answers the calls that were rejected, timed out or classed as a failure.
#[derive(Clone, Copy, Debug)]
pub struct OnFailure<F>(pub(crate) F);

impl<Request, T, E, F> Fallback<Request, T, E> for OnFailure<F>
where
    F: Fn(CallError<E>) -> Result<T, E>,
{
    #[inline]
    fn rejected<L, R: Retries>(
        &self,
        call: &Call<Breaker, L, R>,
        rejection: BreakerError,
        _: Request,
    ) -> Result<T, CallError<E>> {
        call.count_fallback();
        Ok((self.0)(CallError::Breaker(rejection))?)
    }

    #[inline]
    fn attempted<L: Limits, R: Retries>(
        &self,
        call: &Call<Breaker, L, R>,
        last: Attempt<T, E, L::Expired>,
    ) -> Result<T, CallError<E>> {
        Ok(last.unless_failed(call.breaker()).unwrap_or_else(|cause| {
            call.count_fallback();
            (self.0)(cause)
        })?)
    }
}
