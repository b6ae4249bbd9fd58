//! A call through the layer: its attempts, and its answer.

use std::fmt;
use std::marker::PhantomData;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use cb_core::call::{Ended, Run, Source};
use cb_core::{CallError, Outcome};
use tower_service::Service;

use super::protocol::Protocol;
use crate::requests::Requests;

pin_project_lite::pin_project! {
    /// The future of a [`BreakerService`](super::BreakerService). Dropping it frees its probe slot
    /// and its place in the bulkhead.
    #[must_use = "futures do nothing unless polled"]
    pub struct ResponseFuture<S, Request, P>
    where
        S: Service<Request>,
    {
        #[pin]
        pub(super) run: Run<'static, Sending<S, Request>, S::Response, S::Error>,
        pub(super) attempts: Attempts<S, Request, P>,
    }
}

impl<S: Service<Request>, Request, P: Protocol<S::Response, S::Error>> Future
    for ResponseFuture<S, Request, P>
{
    type Output = Result<P::Response, P::Error>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        let last = ready!(this.run.as_mut().poll(this.attempts, cx));
        let answer = this.attempts.requests.answer::<P::Judge>(this.run.call(), last);
        Poll::Ready(answer.or_else(|error| match error {
            CallError::Breaker(error) => P::report(error),
            CallError::Inner(error) => Err(error.into()),
        }))
    }
}

impl<S: Service<Request>, Request, P> fmt::Debug for ResponseFuture<S, Request, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ResponseFuture").finish_non_exhaustive()
    }
}

pub(super) type CloneFn<S> = fn(&S) -> S;

/// What the attempts that are still to come need.
pub(super) struct Attempts<S: Service<Request>, Request, P> {
    pub(super) requests: Requests<Request, S::Response, S::Error>,
    /// A service that has reserved nothing, and how to clone it for each attempt.
    pub(super) service: Option<(S, CloneFn<S>)>,
    pub(super) protocol: PhantomData<fn() -> P>,
}

impl<S: Service<Request>, Request, P: Protocol<S::Response, S::Error>> Source
    for Attempts<S, Request, P>
{
    type Value = S::Response;
    type Error = S::Error;
    type Future = Sending<S, Request>;

    fn start(&mut self, may_repeat: bool) -> Self::Future {
        let request = self.requests.next(may_repeat);
        let (service, clone) =
            self.service.as_ref().expect("a call that has to wait is given a service");
        Sending::Readying { unsent: Some(Box::new((clone(service), request))) }
    }

    #[inline]
    fn classify(&self, result: &Result<S::Response, S::Error>) -> Outcome {
        self.requests.classify::<P::Judge>(result)
    }

    #[inline]
    fn is_repeatable(&self) -> bool {
        self.requests.has_next()
    }

    fn retry_if(&self, _: CallError<&S::Error>, failed: &Ended<S::Response, S::Error>) -> bool {
        self.requests.retry_if(failed)
    }
}

pin_project_lite::pin_project! {
    /// One attempt. Its timeout covers the wait for the service too.
    #[project = Projected]
    pub(super) enum Sending<S: Service<Request>, Request> {
        // Boxed, so that only the calls that do wait pay for its size.
        Readying { unsent: Option<Box<(S, Request)>> },
        Sent { #[pin] response: S::Future },
    }
}

impl<S: Service<Request>, Request> Future for Sending<S, Request> {
    type Output = Result<S::Response, S::Error>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        loop {
            match self.as_mut().project() {
                Projected::Sent { response } => return response.poll(cx),
                Projected::Readying { unsent } => {
                    let mut waiting =
                        unsent.take().expect("an attempt is not polled after it has ended");
                    if waiting.0.poll_ready(cx)?.is_pending() {
                        *unsent = Some(waiting);
                        return Poll::Pending;
                    }
                    let (mut service, request) = *waiting;
                    self.set(Self::Sent { response: service.call(request) });
                }
            }
        }
    }
}
