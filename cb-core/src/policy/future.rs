//! The future of an async call through a policy.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::{Classifies, Policy};
use crate::call::{Call, Ended, Run, Source};
use crate::circuit::Outcome;
use crate::error::{BreakerError, CallError};

/// A call's last attempt, or its rejection if it made none.
pub(super) type Last<V, E> = Result<Ended<V, E>, BreakerError>;

/// The attempts of a call: `body` makes them, and `policy` judges them.
pub(super) struct Bodies<'p, E, T: ?Sized, M> {
    policy: &'p Policy<E, T>,
    body: M,
}

impl<E, T, M, F, V> Source for Bodies<'_, E, T, M>
where
    T: Classifies<V> + ?Sized,
    M: FnMut() -> F,
    F: Future<Output = Result<V, E>>,
{
    type Value = V;
    type Error = E;
    type Future = F;

    #[inline]
    fn start(&mut self, _: bool) -> F {
        (self.body)()
    }

    #[inline]
    fn classify(&self, result: &Result<V, E>) -> Outcome {
        self.policy.classify(result)
    }

    fn retry_if(&self, cause: CallError<&E>, failed: &Ended<V, E>) -> bool {
        self.policy.retry_if(cause, failed)
    }
}

pin_project_lite::pin_project! {
    /// Written by hand, as wrapping it in an `async fn` would copy it.
    pub(super) struct PolicyFuture<'p, E, T: ?Sized, M, F, V, End> {
        #[pin]
        run: Run<'p, F, V, E>,
        bodies: Bodies<'p, E, T, M>,
        end: End,
    }
}

impl<'p, E, T: ?Sized, M, F, V, End> PolicyFuture<'p, E, T, M, F, V, End> {
    #[inline]
    pub(super) fn new(policy: &'p Policy<E, T>, body: M, end: End) -> Self
    where
        M: FnMut() -> F,
        F: Future<Output = Result<V, E>>,
    {
        Self {
            run: Run::new(Call::new(&policy.breaker, &policy.plan)),
            bodies: Bodies { policy, body },
            end,
        }
    }
}

impl<E, T, M, F, V, End, O> Future for PolicyFuture<'_, E, T, M, F, V, End>
where
    T: Classifies<V> + ?Sized,
    M: FnMut() -> F,
    F: Future<Output = Result<V, E>>,
    End: Fn(&mut Call<'_>, Last<V, E>) -> O,
{
    type Output = O;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<O> {
        let mut this = self.project();
        let last = ready!(this.run.as_mut().poll(this.bodies, cx));
        Poll::Ready((this.end)(this.run.call(), last))
    }
}
