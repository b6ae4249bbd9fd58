//! The function's return type: that it is a `Result`, and how our error gets into it.

use crate::driver::Attempt;
use crate::{BreakerError, CallError};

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
pub fn attempt<R: Fallible<T, E>, T, E, X>(ended: Result<R, X>) -> Attempt<T, E, X> {
    Attempt::new(ended.map(R::into_result))
}

#[inline]
pub fn restore<R: Fallible<T, E>, T, E>(result: Result<T, E>) -> R {
    R::from_result(result)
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
