//! The user's functions in a policy.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::circuit::Outcome;
use crate::error::CallError;

/// The `T` of a [`Policy`](super::Policy) that looks only at errors, and so serves calls of any value.
// It is unsized, which is what keeps the two impls of `Classifies` apart.
#[derive(Debug)]
pub struct AnyValue {
    _unsized: [()],
}

/// Whether a `Policy<E, Self>` can serve a call that returns `Result<V, E>`: `Self` is `V` or [`AnyValue`].
#[diagnostic::on_unimplemented(
    message = "this policy classifies `{Self}`, but the call returns `{V}`",
    note = "a policy with `is_failure` in place of `classify` serves calls of any value"
)]
pub trait Classifies<V> {
    #[doc(hidden)]
    fn classify<E>(rules: &Rules<E, Self>, result: &Result<V, E>) -> Outcome;
}

impl<V> Classifies<V> for AnyValue {
    #[inline]
    fn classify<E>(rules: &Rules<E, Self>, result: &Result<V, E>) -> Outcome {
        result.as_ref().map_or_else(|error| rules.classify_error(error), |_| Outcome::Success)
    }
}

impl<V> Classifies<V> for V {
    #[inline]
    fn classify<E>(rules: &Rules<E, V>, result: &Result<V, E>) -> Outcome {
        match (&rules.classify, result) {
            (Some(classify), _) => classify.classify(result),
            (None, Err(error)) => rules.classify_error(error),
            (None, Ok(_)) => Outcome::Success,
        }
    }
}

/// A function of a whole result. Unlike `dyn Fn(&Result<T, E>)`, it can be named for an unsized `T`.
pub(super) trait Classify<T: ?Sized, E>: Send + Sync {
    fn classify(&self, result: &Result<T, E>) -> Outcome
    where
        T: Sized;
}

impl<T, E, F: Fn(&Result<T, E>) -> Outcome + Send + Sync> Classify<T, E> for F {
    fn classify(&self, result: &Result<T, E>) -> Outcome {
        self(result)
    }
}

pub(super) type IsFailure<E> = dyn Fn(&E) -> bool + Send + Sync;
pub(super) type RetryIf<E> = dyn Fn(CallError<&E>) -> bool + Send + Sync;

#[doc(hidden)]
pub struct Rules<E, T: ?Sized> {
    pub(super) is_failure: Option<Arc<IsFailure<E>>>,
    pub(super) classify: Option<Arc<dyn Classify<T, E>>>,
    pub(super) retry_if: Option<Arc<RetryIf<E>>>,
    /// For the one warning about options that a call had to leave out.
    pub(super) has_warned: AtomicBool,
}

impl<E, T: ?Sized> Rules<E, T> {
    #[inline]
    fn classify_error(&self, error: &E) -> Outcome {
        let is_failure = self.is_failure.as_ref().is_none_or(|is_failure| is_failure(error));
        if is_failure { Outcome::Failure } else { Outcome::Success }
    }
}

impl<E, T: ?Sized> Clone for Rules<E, T> {
    fn clone(&self) -> Self {
        Self {
            is_failure: self.is_failure.clone(),
            classify: self.classify.clone(),
            retry_if: self.retry_if.clone(),
            has_warned: AtomicBool::new(false),
        }
    }
}
