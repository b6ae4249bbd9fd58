//! What a function with `policy = ..` asks of its policy.

use super::results::Fallible;
use crate::breaker::Breaker;
use crate::call::{Call, Ended};
use crate::circuit::Outcome;
use crate::error::CallError;
use crate::policy::{Classifies, FallbackOn, Policy};

#[inline]
#[must_use]
pub fn sync_call<'a, E, T: ?Sized>(policy: &Policy<E, T>, breaker: &'a Breaker) -> Call<'a> {
    policy.sync_call(breaker)
}

#[inline]
#[must_use]
pub fn async_call<'a, E, T: ?Sized>(policy: &Policy<E, T>, breaker: &'a Breaker) -> Call<'a> {
    Call::new(breaker, policy.plan())
}

/// A call to an async function with a `&mut` argument.
#[inline]
#[must_use]
pub fn unhedged_call<'a, E, T: ?Sized>(policy: &Policy<E, T>, breaker: &'a Breaker) -> Call<'a> {
    if policy.plan().hedge.is_some() {
        policy.warn(
            "two attempts cannot share a `&mut` argument, so its function leaves out `hedge`",
        );
    }
    Call::new(breaker, policy.plan())
}

#[inline]
pub fn classify<E, T: Classifies<V> + ?Sized, V>(
    policy: &Policy<E, T>,
    result: &Result<V, E>,
) -> Outcome {
    policy.classify(result)
}

#[must_use]
pub fn retry_if<E, T: ?Sized, V>(
    policy: &Policy<E, T>,
    cause: CallError<&E>,
    failed: &Ended<V, E>,
) -> bool {
    policy.retry_if(cause, failed)
}

/// Whether the fallback answers a call that ended so.
#[inline]
pub fn falls_back<E, T: ?Sized, V>(policy: &Policy<E, T>, last: &Ended<V, E>) -> bool {
    policy.fallback_on == FallbackOn::Failure && last.outcome().is_failure()
}

/// Only checks that the policy has the function's error type, so that a mismatch is one error.
#[inline]
#[must_use]
pub fn typed<R: Fallible<V, E>, V, E, T: ?Sized>(policy: &Policy<E, T>) -> &Policy<E, T> {
    policy
}
