//! The user's functions in a policy. They are types, so that calling them costs nothing extra.

use crate::{CallError, Outcome};

/// Decides what a result says about the dependency.
pub trait Classify<T, E> {
    /// Classes `result`.
    fn classify(&self, result: &Result<T, E>) -> Outcome;
}

/// Decides whether a failure is worth another attempt.
pub trait RetryIf<E> {
    /// Whether to retry after `failure`.
    fn retry_if(&self, failure: CallError<&E>) -> bool;
}

/// The default rules: every `Err` is a failure, and every failure may be retried.
#[derive(Clone, Copy, Debug)]
pub struct EveryFailure;

/// The rule of [`PolicyBuilder::is_failure`](super::PolicyBuilder::is_failure).
#[derive(Clone, Copy, Debug)]
pub struct IsFailure<F>(pub(super) F);

/// The rule of [`PolicyBuilder::classify`](super::PolicyBuilder::classify).
#[derive(Clone, Copy, Debug)]
pub struct ClassifyWith<F>(pub(super) F);

/// The rule of [`PolicyBuilder::retry_if`](super::PolicyBuilder::retry_if).
#[derive(Clone, Copy, Debug)]
pub struct RetryWhen<F>(pub(super) F);

impl<T, E> Classify<T, E> for EveryFailure {
    fn classify(&self, result: &Result<T, E>) -> Outcome {
        Outcome::of(result, |_| true)
    }
}

impl<T, E, F: Fn(&E) -> bool> Classify<T, E> for IsFailure<F> {
    fn classify(&self, result: &Result<T, E>) -> Outcome {
        Outcome::of(result, &self.0)
    }
}

impl<T, E, F: Fn(&Result<T, E>) -> Outcome> Classify<T, E> for ClassifyWith<F> {
    fn classify(&self, result: &Result<T, E>) -> Outcome {
        (self.0)(result)
    }
}

impl<T, E, C: Classify<T, E>> Classify<T, E> for &C {
    fn classify(&self, result: &Result<T, E>) -> Outcome {
        C::classify(self, result)
    }
}

impl<E> RetryIf<E> for EveryFailure {
    fn retry_if(&self, _: CallError<&E>) -> bool {
        true
    }
}

impl<E, F: Fn(CallError<&E>) -> bool> RetryIf<E> for RetryWhen<F> {
    fn retry_if(&self, failure: CallError<&E>) -> bool {
        (self.0)(failure)
    }
}

impl<E, Q: RetryIf<E>> RetryIf<E> for &Q {
    fn retry_if(&self, failure: CallError<&E>) -> bool {
        Q::retry_if(self, failure)
    }
}
