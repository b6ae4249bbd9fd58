use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use cb_core::driver::{Call, Limits, Start};
use cb_core::{Breaker, BreakerError};
use tower_service::Service;

use super::attempts::Begun;
use super::future::Step;
use super::lend::lend;
use super::unsent::Unsent;
use super::{Attempts, BreakerLayer, Queued, ResponseFuture};
use crate::rules::{
    CallErrors, Classify, Errors, EveryFailure, Fallback, Key, NoFallback, Readiness, Unkeyed,
    Untimed,
};

/// A service behind a breaker, made by a [`BreakerLayer`]. Clones share the breaker.
pub struct BreakerService<
    S,
    C = EveryFailure,
    R = CallErrors,
    L = Untimed,
    K = Unkeyed,
    F = NoFallback,
    A = Queued,
> {
    inner: S,
    layer: BreakerLayer<C, R, L, K, F, A>,
    /// The next call's answer, if `poll_ready` said yes although the inner service is not ready.
    rejection: Option<BreakerError>,
    /// Wakes the task once the circuit would admit a call again.
    recovery: Option<Pin<Box<dyn Future<Output = ()> + Send + Sync>>>,
}

impl<S, C, R, L, K, F, A> BreakerService<S, C, R, L, K, F, A> {
    pub(super) fn new(inner: S, layer: BreakerLayer<C, R, L, K, F, A>) -> Self {
        Self { inner, layer, rejection: None, recovery: None }
    }

    /// The breaker that calls go through, or under whose name their keys are.
    pub fn breaker(&self) -> &Breaker {
        &self.layer.protection.breaker
    }

    /// The inner service.
    pub fn get_ref(&self) -> &S {
        &self.inner
    }

    /// The inner service.
    pub fn get_mut(&mut self) -> &mut S {
        &mut self.inner
    }

    /// The inner service, without the breaker.
    pub fn into_inner(self) -> S {
        self.inner
    }

    fn poll_recovery(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let breaker = &self.layer.protection.breaker;
        if breaker.retry_after().is_some() {
            let recovery = self.recovery.get_or_insert_with(|| {
                let breaker = breaker.clone();
                Box::pin(async move { breaker.ready().await })
            });
            ready!(recovery.as_mut().poll(cx));
        }
        self.recovery = None;
        Poll::Ready(())
    }

    /// A hung backend often leaves the inner service not ready, which must not hold up a rejection.
    /// That is decided here, since by the time of `call` the circuit might admit the request.
    #[cold]
    fn poll_rejection(&mut self) -> Poll<()> {
        if self.breaker().retry_after().is_none() {
            return Poll::Pending;
        }
        let Start::Rejected(rejection) = Call::new(self.breaker()).start() else {
            return Poll::Pending;
        };
        self.rejection = Some(rejection);
        Poll::Ready(())
    }
}

impl<S, Request, C, R, L, K, F, A> Service<Request> for BreakerService<S, C, R, L, K, F, A>
where
    S: Service<Request>,
    C: Classify<S::Response, S::Error> + Clone,
    R: Errors<S::Response, S::Error>,
    L: Limits,
    K: Key<Request>,
    F: Fallback<Request, S::Response, S::Error> + Clone,
    A: Attempts<S, Request, L>,
{
    type Response = S::Response;
    type Error = R::Error;
    type Future = ResponseFuture<S, Request, C, R, L, F, A>;

    #[inline]
    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), R::Error>> {
        match K::READINESS {
            Readiness::Backpressure => ready!(self.poll_recovery(cx)),
            Readiness::FailFast if self.rejection.is_some() => return Poll::Ready(Ok(())),
            Readiness::FailFast | Readiness::Inner => {}
        }
        match self.inner.poll_ready(cx) {
            Poll::Pending if K::READINESS == Readiness::FailFast => self.poll_rejection().map(Ok),
            readiness => readiness.map_err(Into::into),
        }
    }

    #[inline]
    fn call(&mut self, request: Request) -> Self::Future {
        let Self { inner, layer: BreakerLayer { protection, .. }, rejection, .. } = self;
        let (classify, fallback) = (protection.classify.clone(), protection.fallback.clone());
        let mut spare = A::Spare::default();
        let (call, step) = lend(protection.call(&request), |call| {
            let begun = match rejection.take() {
                Some(rejection) => Begun::Rejected(rejection),
                None => A::begin(call, inner),
            };
            match begun {
                Begun::Admitted => {
                    spare = A::spare(inner, &request);
                    let response = call.prepare(|| inner.call(request));
                    Step::Sent { response }
                }
                Begun::Rejected(rejection) => Step::Answered {
                    answer: Some(protection.fallback.rejected(call, rejection, request)),
                },
                Begun::Waiting(turn, service) => {
                    Step::Waiting { turn, unsent: Some(Box::new(Unsent { service, request })) }
                }
            }
        });
        ResponseFuture {
            step,
            alarm: L::Alarm::default(),
            call,
            spare,
            classify,
            fallback,
            errors: PhantomData,
        }
    }
}

/// A clone starts out not ready, as tower requires.
impl<S: Clone, C, R, L, K, F, A> Clone for BreakerService<S, C, R, L, K, F, A>
where
    BreakerLayer<C, R, L, K, F, A>: Clone,
{
    fn clone(&self) -> Self {
        Self::new(self.inner.clone(), self.layer.clone())
    }
}

impl<S: fmt::Debug, C, R, L, K, F, A> fmt::Debug for BreakerService<S, C, R, L, K, F, A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BreakerService")
            .field("inner", &self.inner)
            .field("breaker", self.breaker())
            .finish_non_exhaustive()
    }
}
