//! Judging the stream that an annotated function returns.
//!
//! `Items` is called as `(&&Items::<Item, Output>::NEW).rule(..)`: method lookup takes the first of
//! the traits that fits, which tells whether the items' error type is the function's.

use std::marker::PhantomData;

use super::results::{Fallible, HoldsBreakerError};
use crate::breaker::Breaker;
use crate::call::{ProtectedStream, StreamErrors, Transfer};
use crate::circuit::Outcome;
use crate::error::{BreakerError, CallError};
use crate::policy::Policy;

pub struct Items<Item, Output>(PhantomData<fn() -> (Item, Output)>);

impl<Item, Output> Items<Item, Output> {
    pub const NEW: Self = Self(PhantomData);
}

pub trait OwnErrors {
    fn rule<C>(&self, rule: C) -> C {
        rule
    }
}

impl<T, S, E> OwnErrors for &Items<Result<T, E>, Result<S, E>> {}

pub trait OtherErrors<S, E> {
    fn rule<C>(&self, _: C) -> fn(&Result<S, E>) -> Outcome {
        |_| Outcome::Failure
    }
}

impl<T, S, E, F> OtherErrors<S, E> for Items<Result<T, E>, Result<S, F>> {}

/// Only gives a closure its parameter's type.
pub fn rule_for<R, C: Fn(&R) -> Outcome>(_: &Items<impl Sized, R>, rule: C) -> C {
    rule
}

pub fn apply<R>(result: &R, rule: impl FnOnce(&R) -> Outcome) -> Outcome {
    rule(result)
}

pub fn open<R>(call: impl FnOnce() -> R) -> R {
    call()
}

/// Only tells `Items` the type of a stream that is written `impl Stream`.
pub fn opened<R>(_: &Items<impl Sized, R>, opened: R) -> R {
    opened
}

/// Makes an item's error from the breaker's.
type Hold<E> = Option<fn(BreakerError) -> E>;

/// For a function with `idle_timeout`, whose items must be able to hold the error.
#[must_use]
pub fn must_hold<Item: Fallible<T, E>, T, E: HoldsBreakerError<Way>, Way>() -> Hold<E> {
    Some(E::hold)
}

/// For a function with a policy, as `(&&&items).may_hold()`.
pub trait HoldsByFrom<E> {
    fn may_hold(&self) -> Hold<E>;
}

impl<T, E: From<BreakerError>, R> HoldsByFrom<E> for &&Items<Result<T, E>, R> {
    fn may_hold(&self) -> Hold<E> {
        Some(E::from)
    }
}

pub trait HoldsByCallError<E> {
    fn may_hold(&self) -> Hold<CallError<E>> {
        Some(CallError::Breaker)
    }
}

impl<T, E, R> HoldsByCallError<E> for &Items<Result<T, CallError<E>>, R> {}

pub trait HoldsNothing<E> {
    fn may_hold(&self) -> Hold<E> {
        None
    }
}

impl<T, E, R> HoldsNothing<E> for Items<Result<T, E>, R> {}

/// Leaves a policy's `idle_timeout` out if the items could not report it.
pub fn fit_to_items<E, T: ?Sized, F>(
    policy: &Policy<E, T>,
    hold: Hold<F>,
    transfer: &mut Option<Transfer>,
) {
    if hold.is_none() && transfer.as_mut().is_some_and(Transfer::without_idle_timeout) {
        policy.warn("a stream's errors need `From<BreakerError>`, so its function leaves out `idle_timeout`");
    }
}

pub struct ItemErrors<C, E> {
    classify: C,
    hold: Hold<E>,
}

impl<S, E, C: Fn(&Result<S, E>) -> Outcome> StreamErrors<S, E> for ItemErrors<C, E> {
    type Error = E;

    fn classify(&mut self, result: &Result<S, E>) -> Outcome {
        (self.classify)(result)
    }

    fn timed_out(&self, error: BreakerError) -> Option<E> {
        self.hold.map(|hold| hold(error))
    }
}

/// There is no `transfer` if the stream is the fallback's.
pub fn protect<S, E, C: Fn(&Result<S, E>) -> Outcome>(
    stream: S,
    transfer: Option<Transfer>,
    breaker: &Breaker,
    classify: C,
    hold: Hold<E>,
) -> ProtectedStream<S, ItemErrors<C, E>> {
    let transfer = transfer.unwrap_or_else(|| Transfer::unjudged(breaker));
    ProtectedStream::new(stream, transfer, ItemErrors { classify, hold })
}
