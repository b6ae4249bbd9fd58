//! What a call needs of the inner service, beyond one `call` made at once.

use std::mem;
use std::ops::ControlFlow;

use cb_core::driver::{Attempt, Call, Limits, Once, Plan, Retries, Retry, Start, Turn};
use cb_core::{Breaker, BreakerError};
use tower_service::Service;

use super::unsent::Unsent;
use crate::rules::Replay;

type Ended<S, Request, L> = Attempt<
    <S as Service<Request>>::Response,
    <S as Service<Request>>::Error,
    <L as Limits>::Expired,
>;

/// [`Start`], with the service that a waiting call takes along.
pub enum Begun<S> {
    Admitted,
    Rejected(BreakerError),
    Waiting(Turn, S),
}

/// Whether a call may queue or retry: [`Queued`], [`Unqueued`] or [`Retried`].
#[diagnostic::on_unimplemented(
    message = "the layer cannot queue or retry calls to `{S}`",
    note = "both need a service that is `Clone`: for one that is not, build with `never_queue()`"
)]
pub trait Attempts<S: Service<Request>, Request, L: Limits> {
    #[doc(hidden)]
    type Retries: Retries + From<Plan>;
    /// What is set aside for a retry.
    #[doc(hidden)]
    type Spare: Default;

    #[doc(hidden)]
    fn begin(call: &mut Call<Breaker, L, Self::Retries>, ready: &mut S) -> Begun<S>;

    #[doc(hidden)]
    #[inline]
    #[must_use]
    fn spare(_: &S, _: &Request) -> Self::Spare {
        Self::Spare::default()
    }

    /// Records `attempt`, and goes on with the next if there is to be one.
    #[doc(hidden)]
    #[inline]
    fn settle(
        call: &mut Call<Breaker, L, Self::Retries>,
        attempt: Ended<S, Request, L>,
        _: &mut Self::Spare,
    ) -> ControlFlow<Ended<S, Request, L>, Box<Unsent<S, Request>>> {
        ControlFlow::Break(call.settle(attempt))
    }

    #[doc(hidden)]
    #[must_use]
    fn last_failure(_: &mut Call<Breaker, L, Self::Retries>) -> Option<Ended<S, Request, L>> {
        None
    }
}

/// One attempt, which may queue for the bulkhead. Only a call that does queue clones the service.
#[derive(Clone, Copy, Debug)]
pub struct Queued;

impl<S: Service<Request> + Clone, Request, L: Limits> Attempts<S, Request, L> for Queued {
    type Retries = Once;
    type Spare = ();

    #[inline]
    fn begin(call: &mut Call<Breaker, L>, ready: &mut S) -> Begun<S> {
        begin_or_queue(call.start(), ready)
    }
}

#[inline]
fn begin_or_queue<S: Clone>(start: Start, ready: &mut S) -> Begun<S> {
    match start {
        Start::Admitted => Begun::Admitted,
        Start::Rejected(rejection) => Begun::Rejected(rejection),
        Start::Waiting(turn) => {
            // Whatever `poll_ready` reserved belongs to this call, so it takes the original.
            let unready = ready.clone();
            Begun::Waiting(turn, mem::replace(ready, unready))
        }
    }
}

/// One attempt, made at once or not at all. The service need not be `Clone`.
#[derive(Clone, Copy, Debug)]
pub struct Unqueued;

impl<S: Service<Request>, Request, L: Limits> Attempts<S, Request, L> for Unqueued {
    type Retries = Once;
    type Spare = ();

    #[inline]
    fn begin(call: &mut Call<Breaker, L>, _: &mut S) -> Begun<S> {
        call.admit_now().map_or_else(Begun::Rejected, |()| Begun::Admitted)
    }
}

/// As [`Queued`], and a request that can be [replayed](Replay) is retried.
#[derive(Clone, Copy, Debug)]
pub struct Retried;

impl<S, Request: Replay, L: Limits> Attempts<S, Request, L> for Retried
where
    S: Service<Request> + Clone,
{
    type Retries = Retry<Result<S::Response, S::Error>, L::Expired>;
    type Spare = Option<Unsent<S, Request>>;

    #[inline]
    fn begin(call: &mut Call<Breaker, L, Self::Retries>, ready: &mut S) -> Begun<S> {
        begin_or_queue(call.start(), ready)
    }

    #[inline]
    fn spare(service: &S, request: &Request) -> Self::Spare {
        request.replay().map(|request| Unsent { service: service.clone(), request })
    }

    #[inline]
    fn settle(
        call: &mut Call<Breaker, L, Self::Retries>,
        attempt: Ended<S, Request, L>,
        spare: &mut Self::Spare,
    ) -> ControlFlow<Ended<S, Request, L>, Box<Unsent<S, Request>>> {
        let Some(next) = spare.take() else { return ControlFlow::Break(call.settle(attempt)) };
        match call.settle_or_retry(attempt, |_| true) {
            Some(last) => ControlFlow::Break(last),
            None => ControlFlow::Continue(Box::new(next)),
        }
    }

    fn last_failure(call: &mut Call<Breaker, L, Self::Retries>) -> Option<Ended<S, Request, L>> {
        call.last_failure()
    }
}
