use std::fmt;
use std::future::poll_fn;
use std::hint::cold_path;
use std::marker::PhantomData;
use std::ops::ControlFlow;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};

use cb_core::driver::{Attempt, Call, Limits, Turn};
use cb_core::{Breaker, CallError};
use tower_service::Service;

use super::Attempts;
use super::unsent::Unsent;
use crate::rules::{Classify, Errors, Fallback};

pub(super) const ENDED: &str = "a `ResponseFuture` was polled after it ended";

pin_project_lite::pin_project! {
    #[project = Projected]
    pub(super) enum Step<S: Service<Request>, Request> {
        /// In a backoff or in the bulkhead's queue.
        Waiting { turn: Turn, unsent: Option<Box<Unsent<S, Request>>> },
        /// Admitted, and waiting for the service to be ready. The timeout covers this too.
        Readying { unsent: Option<Box<Unsent<S, Request>>> },
        Sent { #[pin] response: S::Future },
        Answered { answer: Option<Result<S::Response, CallError<S::Error>>> },
    }
}

pin_project_lite::pin_project! {
    /// The future of a [`BreakerService`](super::BreakerService). Dropping it frees its probe slot
    /// and its place in the bulkhead.
    #[must_use = "futures do nothing unless polled"]
    pub struct ResponseFuture<S, Request, C, R, L, F, A>
    where
        S: Service<Request>,
        L: Limits,
        A: Attempts<S, Request, L>,
    {
        // Before `call`, so that the request is gone by the time its place is free.
        #[pin]
        pub(super) step: Step<S, Request>,
        #[pin]
        pub(super) alarm: L::Alarm,
        pub(super) call: Call<Breaker, L, A::Retries>,
        pub(super) spare: A::Spare,
        pub(super) classify: C,
        pub(super) fallback: F,
        pub(super) errors: PhantomData<R>,
    }
}

impl<S, Request, C, R, L, F, A> Future for ResponseFuture<S, Request, C, R, L, F, A>
where
    S: Service<Request>,
    C: Classify<S::Response, S::Error>,
    R: Errors<S::Response, S::Error>,
    L: Limits,
    F: Fallback<Request, S::Response, S::Error>,
    A: Attempts<S, Request, L>,
{
    type Output = Result<S::Response, R::Error>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        let call = this.call;
        let answer = loop {
            let ended = match this.step.as_mut().project() {
                Projected::Sent { response } => {
                    ready!(call.poll_body(response, this.alarm.as_mut(), cx))
                }
                Projected::Answered { answer } => break answer.take().expect(ENDED),
                Projected::Waiting { turn, unsent } => {
                    cold_path();
                    let admission = ready!(call.poll_admit(turn, cx));
                    let unsent = unsent.take().expect(ENDED);
                    if let Err(rejection) = admission {
                        break match A::last_failure(call) {
                            Some(last) => this.fallback.attempted(call, last),
                            None => this.fallback.rejected(call, rejection, unsent.request),
                        };
                    }
                    *this.spare = A::spare(&unsent.service, &unsent.request);
                    this.alarm.set(L::Alarm::default());
                    this.step.set(Step::Readying { unsent: Some(unsent) });
                    continue;
                }
                Projected::Readying { unsent } => {
                    cold_path();
                    let send = pin!(poll_fn(|cx| Unsent::poll_send(unsent, cx)));
                    match ready!(call.poll_body(send, this.alarm.as_mut(), cx)) {
                        Ok(Ok(response)) => {
                            this.step.set(Step::Sent { response });
                            continue;
                        }
                        Ok(Err(error)) => Ok(Err(error)),
                        Err(expired) => Err(expired),
                    }
                }
            };
            let attempt = Attempt::new(ended).classify(|result| this.classify.classify(result));
            match A::settle(call, attempt, this.spare) {
                ControlFlow::Break(last) => break this.fallback.attempted(call, last),
                ControlFlow::Continue(next) => {
                    this.step.set(Step::Waiting { turn: Turn::default(), unsent: Some(next) });
                }
            }
        };
        Poll::Ready(answer.or_else(|error| match error {
            CallError::Breaker(error) => R::report(error),
            CallError::Inner(error) => Err(error.into()),
        }))
    }
}

impl<S, Request, C, R, L, F, A> fmt::Debug for ResponseFuture<S, Request, C, R, L, F, A>
where
    S: Service<Request>,
    L: Limits,
    A: Attempts<S, Request, L>,
{
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ResponseFuture")
            .field("breaker", self.call.breaker())
            .finish_non_exhaustive()
    }
}
