//! The protected service: its readiness, and the start of each call.

use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use cb_core::Breaker;
use cb_core::call::{Attempt, Call, Run, Step};
use tower_service::Service;

use super::future::{Attempts, CloneFn, ResponseFuture, Sending};
use super::protocol::{Plain, Protocol};
use crate::builder::Protection;
use crate::requests::Requests;

/// A service behind a breaker, made by a [`BreakerLayer`](super::BreakerLayer). Clones share the breaker.
pub struct BreakerService<S: Service<Request>, Request, P = Plain> {
    inner: S,
    /// `None` for a service that is not `Clone`.
    clone_inner: Option<CloneFn<S>>,
    readiness: Readiness,
    protection: Protection<Request, S::Response, S::Error>,
    has_backpressure: bool,
    /// Wakes the task once the circuit would admit a call again.
    recovery: Option<Signal>,
    /// Wakes a task that is waiting for the inner service once the circuit refuses calls.
    trip: Option<Signal>,
    protocol: PhantomData<fn() -> P>,
}

type Signal = Pin<Box<dyn Future<Output = ()> + Send + Sync>>;

/// How the inner service stands since its last call. Once asked, it may be holding capacity for us.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Readiness {
    Unasked,
    Pending,
    Ready,
    /// We have said that we are ready without asking it, as the circuit was refusing calls.
    Bypassed,
}

impl<S: Service<Request>, Request, P> BreakerService<S, Request, P> {
    pub(super) fn new(
        inner: S,
        clone_inner: Option<CloneFn<S>>,
        protection: Protection<Request, S::Response, S::Error>,
        has_backpressure: bool,
    ) -> Self {
        let readiness = Readiness::Unasked;
        Self {
            inner,
            clone_inner,
            readiness,
            protection,
            has_backpressure,
            recovery: None,
            trip: None,
            protocol: PhantomData,
        }
    }

    /// The breaker that calls go through, or under whose name their keys are.
    pub fn breaker(&self) -> &Breaker {
        &self.protection.breaker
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

    /// Gives back what the inner service has reserved, which a probe or a retry may be waiting for.
    fn release_inner(&mut self) {
        if let Some(clone) = self
            .clone_inner
            .filter(|_| matches!(self.readiness, Readiness::Pending | Readiness::Ready))
        {
            self.inner = clone(&self.inner);
            self.readiness = Readiness::Unasked;
        }
    }

    /// A service for the attempts that a call makes later.
    #[inline]
    fn spare_if(&self, is_needed: bool) -> Option<(S, CloneFn<S>)> {
        self.clone_inner.filter(|_| is_needed).map(|clone| (clone(&self.inner), clone))
    }

    #[cold]
    fn poll_recovery(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let breaker = &self.protection.breaker;
        let recovery = self.recovery.get_or_insert_with(|| {
            let breaker = breaker.clone();
            Box::pin(async move { breaker.ready().await })
        });
        recovery.as_mut().poll(cx)
    }

    /// Hung calls can keep the inner service from ever waking us.
    #[cold]
    fn wake_on_trip(&mut self, cx: &mut Context<'_>) {
        let breaker = &self.protection.breaker;
        let trip = self.trip.get_or_insert_with(|| {
            let breaker = breaker.clone();
            Box::pin(async move { breaker.unready().await })
        });
        if trip.as_mut().poll(cx).is_ready() {
            self.trip = None;
            cx.waker().wake_by_ref();
        }
    }

    /// The first step of a call that has no clone of the service to wait with.
    #[cold]
    fn without_waiting(&mut self, step: Step, attempt: &mut Attempt<'_>) -> Step {
        if let Err(rejection) = step.now(attempt) {
            return Step::Reject(rejection);
        }
        let mut cx = Context::from_waker(Waker::noop());
        if self.readiness == Readiness::Bypassed
            && !matches!(self.inner.poll_ready(&mut cx), Poll::Ready(Ok(())))
        {
            return Step::Reject(attempt.refuse());
        }
        self.readiness = Readiness::Ready;
        Step::Run
    }
}

impl<S: Service<Request>, Request, P: Protocol<S::Response, S::Error>> Service<Request>
    for BreakerService<S, Request, P>
{
    type Response = P::Response;
    type Error = P::Error;
    type Future = ResponseFuture<S, Request, P>;

    #[inline]
    fn poll_ready(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), P::Error>> {
        if self.readiness == Readiness::Bypassed {
            return Poll::Ready(Ok(()));
        }
        // With a key, which circuit matters is not known before the request is.
        if self.protection.key.is_none() && self.breaker().retry_after().is_some() {
            self.trip = None;
            self.release_inner();
            if !self.has_backpressure {
                // A hung backend often leaves the inner service not ready, which must not hold up a
                // rejection. If the call is admitted after all, its future waits for the service.
                self.readiness = Readiness::Bypassed;
                return Poll::Ready(Ok(()));
            }
            std::task::ready!(self.poll_recovery(cx));
        }
        self.recovery = None;
        let polled = self.inner.poll_ready(cx);
        self.readiness = if polled.is_ready() { Readiness::Ready } else { Readiness::Pending };
        if polled.is_ready() {
            self.trip = None;
        } else if self.protection.key.is_none() {
            self.wake_on_trip(cx);
        }
        polled.map_err(Into::into)
    }

    #[inline]
    fn call(&mut self, request: Request) -> Self::Future {
        let mut call: Call<'static> = self.protection.call(&request);
        let mut step = call.next_step();
        if self.clone_inner.is_none() {
            step = self.without_waiting(step, call.attempt());
        }
        let mut requests = Requests::new(&self.protection.rules, request);
        let (run, service) = match step {
            Step::Run if self.readiness != Readiness::Bypassed => {
                let request = requests.next(call.may_repeat());
                let service = self.spare_if(requests.has_next());
                let send = || Sending::Sent { response: self.inner.call(request) };
                (Run::started(call, send), service)
            }
            step => {
                self.release_inner();
                let service = self.spare_if(!matches!(step, Step::Reject(_)));
                (Run::after(call, step), service)
            }
        };
        self.readiness = Readiness::Unasked;
        ResponseFuture { run, attempts: Attempts { requests, service, protocol: PhantomData } }
    }
}

/// A clone starts out not ready, as tower requires.
impl<S: Service<Request> + Clone, Request, P> Clone for BreakerService<S, Request, P> {
    fn clone(&self) -> Self {
        Self::new(
            self.inner.clone(),
            self.clone_inner,
            self.protection.clone(),
            self.has_backpressure,
        )
    }
}

impl<S: Service<Request> + fmt::Debug, Request, P> fmt::Debug for BreakerService<S, Request, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("BreakerService")
            .field("inner", &self.inner)
            .field("breaker", self.breaker())
            .finish_non_exhaustive()
    }
}
