//! The user's functions on a builder, and the requests that can be sent again.

use std::sync::Arc;

use cb_core::call::{Call, Ended};
use cb_core::{BreakerError, CallError, Outcome};

/// A request that may be safe to send again.
///
/// An HTTP request is, if its method is idempotent or it has an `Idempotency-Key`, and its body
/// can be copied.
#[diagnostic::on_unimplemented(
    message = "`retries` and `hedge` cannot send a `{Self}` again",
    note = "give an `http::Request` a body that is `Clone`, such as `Full<Bytes>`",
    note = "for a request type of your own, implement `cb_middleware::rules::Replay`"
)]
pub trait Replay: Sized {
    /// A copy for the next attempt, or `None` if this request must be sent only once.
    fn replay(&self) -> Option<Self>;
}

type Classify<T, E> = dyn Fn(&Result<T, E>) -> Outcome + Send + Sync;
type OnRejection<Request, T, E> = dyn Fn(BreakerError, Request) -> Result<T, E> + Send + Sync;
type OnFailure<T, E> = dyn Fn(CallError<E>) -> Result<T, E> + Send + Sync;

/// What a call needs until it has ended. With no function in it, cloning it writes nothing shared.
pub(crate) struct Rules<Request, T, E> {
    pub(crate) classify: Option<Arc<Classify<T, E>>>,
    pub(crate) fallback: Option<Fallback<Request, T, E>>,
    /// [`Replay::replay`], once an option has asked for it.
    pub(crate) replay: Option<fn(&Request) -> Option<Request>>,
}

pub(crate) enum Fallback<Request, T, E> {
    OnRejection(Arc<OnRejection<Request, T, E>>),
    OnFailure(Arc<OnFailure<T, E>>),
}

impl<Request, T, E> Rules<Request, T, E> {
    /// The request for an attempt. A copy stays in `unsent` if it `may_repeat` and can be replayed.
    #[inline]
    pub(crate) fn take_request(&self, unsent: &mut Option<Request>, may_repeat: bool) -> Request {
        let request = unsent.take().expect("an attempt starts only while there is a request");
        *unsent = self.replay.filter(|_| may_repeat).and_then(|replay| replay(&request));
        request
    }

    /// What the caller gets for the `last` attempt, or for the rejection of the `unsent` request.
    #[inline]
    pub(crate) fn answer(
        &self,
        call: &Call<'_>,
        last: Result<Ended<T, E>, BreakerError>,
        unsent: &mut Option<Request>,
    ) -> Result<T, CallError<E>> {
        let (fallback, cause) = match (&self.fallback, last) {
            (None | Some(Fallback::OnRejection(_)), Ok(last)) => return call.result(last),
            (None, Err(rejection)) => return Err(CallError::Breaker(rejection)),
            (Some(Fallback::OnRejection(fallback)), Err(rejection)) => {
                call.count_fallback();
                return Ok(fallback(rejection, self.take_request(unsent, false))?);
            }
            (Some(Fallback::OnFailure(fallback)), Err(rejection)) => {
                (fallback, CallError::Breaker(rejection))
            }
            (Some(Fallback::OnFailure(fallback)), Ok(last)) => match call.unless_failed(last) {
                Ok(result) => return Ok(result?),
                Err(cause) => (fallback, cause),
            },
        };
        call.count_fallback();
        Ok(fallback(cause)?)
    }
}

impl<Request, T, E> Default for Rules<Request, T, E> {
    fn default() -> Self {
        Self { classify: None, fallback: None, replay: None }
    }
}

impl<Request, T, E> Clone for Rules<Request, T, E> {
    #[inline]
    fn clone(&self) -> Self {
        let fallback = self.fallback.as_ref().map(|fallback| match fallback {
            Fallback::OnRejection(fallback) => Fallback::OnRejection(Arc::clone(fallback)),
            Fallback::OnFailure(fallback) => Fallback::OnFailure(Arc::clone(fallback)),
        });
        Self { classify: self.classify.clone(), fallback, replay: self.replay }
    }
}
