//! The function's return type: that it is a `Result`, and how our error gets into it.

use crate::breaker::{Breaker, Counter};
use crate::call::{Attempt, Call, Ended, Timed};
use crate::circuit::Outcome;
use crate::error::{BreakerError, CallError};

#[diagnostic::on_unimplemented(
    message = "`#[circuit_breaker]` needs a function that returns `Result`, not `{Self}`",
    label = "the breaker cannot see a failure in this, or report a rejection",
    note = "return `Result<{Self}, E>`"
)]
pub trait Fallible<T, E> {
    fn into_result(self) -> Result<T, E>;
    fn from_result(result: Result<T, E>) -> Self;
}

#[diagnostic::do_not_recommend]
impl<T, E> Fallible<T, E> for Result<T, E> {
    #[inline]
    fn into_result(self) -> Self {
        self
    }

    #[inline]
    fn from_result(result: Self) -> Self {
        result
    }
}

#[inline]
pub fn ended<R: Fallible<T, E>, T, E>(output: Timed<R>) -> Ended<T, E> {
    Ended::timed(output.map(R::into_result))
}

#[inline]
pub fn result<R: Fallible<T, E>, T, E>(output: R) -> Result<T, E> {
    output.into_result()
}

/// Runs a sync body.
#[inline]
pub fn run<R: Fallible<T, E>, T, E>(
    attempt: &mut Attempt<'_>,
    body: impl FnOnce() -> R,
) -> Result<T, E> {
    attempt.run(|| body().into_result())
}

/// Ends a call whose only attempt gave `value`.
#[inline]
pub fn succeed<R: Fallible<T, E>, T, E>(attempt: &mut Attempt<'_>, value: T) -> R {
    attempt.succeed();
    R::from_result(Ok(value))
}

/// `is_failure` as a classifier.
#[inline]
pub fn outcome<T, E>(result: &Result<T, E>, is_failure: impl FnOnce(&E) -> bool) -> Outcome {
    Ended::new(result.as_ref()).failing_if(|error| is_failure(error)).outcome()
}

/// Ends a call that had no time limit.
#[inline]
pub fn finish<R: Fallible<T, E>, T, E>(attempt: &mut Attempt<'_>, last: Ended<T, E>) -> R {
    attempt.finish(&last);
    R::from_result(last.into_inner().expect("only a time limit cuts an attempt short"))
}

/// Ends a call that may have run out of time.
#[inline]
pub fn result_or_raise<R: Fallible<T, E>, T, E: HoldsBreakerError<Way>, Way>(
    call: &mut Call<'_>,
    last: Ended<T, E>,
) -> R {
    call.attempt().finish(&last);
    R::from_result(last.into_inner().unwrap_or_else(|| Err(E::hold(call.timed_out()))))
}

#[inline]
pub fn count_fallback(breaker: &Breaker) {
    breaker.core().count(Counter::Fallbacks);
}

/// A rejection that a body passes on is no longer one: that body has run. An inherent method wins
/// over this one, for the two error types in which a rejection can be reached.
pub trait PassedOn: Sized {
    #[inline]
    #[must_use]
    fn passed_on(self) -> Self {
        self
    }
}

impl<T, E> PassedOn for Ended<T, E> {}

impl<T, E: MayBeRejection> Ended<T, E> {
    #[doc(hidden)]
    #[inline]
    pub fn passed_on(mut self) -> Self {
        if let Some(Err(error)) = self.get_mut()
            && let Some(error) = error.breaker_error()
        {
            error.pass_on();
        }
        self
    }
}

pub trait MayBeRejection {
    fn breaker_error(&mut self) -> Option<&mut BreakerError>;
}

impl MayBeRejection for BreakerError {
    #[inline]
    fn breaker_error(&mut self) -> Option<&mut BreakerError> {
        Some(self)
    }
}

impl<E> MayBeRejection for CallError<E> {
    #[inline]
    fn breaker_error(&mut self) -> Option<&mut BreakerError> {
        if let Self::Breaker(error) = self { Some(error) } else { None }
    }
}

/// Ends a call whose fallback answers a failure.
///
/// # Errors
/// The cause to hand to the fallback.
#[inline]
pub fn unless_failed<R: Fallible<T, E>, T, E>(
    call: &mut Call<'_>,
    last: Ended<T, E>,
) -> Result<R, CallError<E>> {
    call.unless_failed(last).map(R::from_result)
}

/// Only settles the types of `ended`.
#[inline]
pub fn typed<R: Fallible<T, E>, T, E>(ended: Ended<T, E>) -> Ended<T, E> {
    ended
}

/// The `retry_if` of a function that gives none.
pub fn by_default<T, E>(failed: &Ended<T, E>) -> impl FnOnce(CallError<&E>) -> bool {
    |_| failed.is_retryable()
}

/// `Way` keeps the two impls apart, and is inferred.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot hold the breaker's error",
    label = "a rejection or a timeout has to reach the caller through this error type",
    note = "implement or require `From<cb_core::BreakerError>` for `{Self}`; with thiserror, add a variant `Breaker(#[from] BreakerError)`",
    note = "or return `Result<_, cb_core::CallError<{Self}>>`",
    note = "or add a `fallback` to answer rejections, and `fallback_on = \"failure\"` if it should answer timeouts too"
)]
pub trait HoldsBreakerError<Way> {
    fn hold(error: BreakerError) -> Self;
}

pub enum ByFrom {}
pub enum ByCallError {}

#[diagnostic::do_not_recommend]
impl<E: From<BreakerError>> HoldsBreakerError<ByFrom> for E {
    #[inline]
    fn hold(error: BreakerError) -> Self {
        error.into()
    }
}

#[diagnostic::do_not_recommend]
impl<E> HoldsBreakerError<ByCallError> for CallError<E> {
    #[inline]
    fn hold(error: BreakerError) -> Self {
        Self::Breaker(error)
    }
}

#[inline]
#[must_use]
pub fn raise<R: Fallible<T, E>, T, E: HoldsBreakerError<Way>, Way>(error: BreakerError) -> R {
    R::from_result(Err(E::hold(error)))
}
