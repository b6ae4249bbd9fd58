//! What the layer and the middleware both do for a call: copy its request, class its results, and
//! choose its answer.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use cb_core::call::{Call, Ended, Timed};
use cb_core::{BreakerError, CallError, Outcome};

use crate::judge::{Classify, Errors, Judge, Progress};
use crate::rules::Replay;

type OnRejection<Request, T, E> = dyn Fn(BreakerError, Request) -> Result<T, E> + Send + Sync;
type OnFailure<T, E> = dyn Fn(CallError<E>) -> Result<T, E> + Send + Sync;

/// What a call needs until it has ended. With no function of the user's in it, cloning it writes
/// nothing shared.
pub(crate) struct Rules<Request, T, E> {
    errors: Errors<E>,
    pub(crate) classify: Option<Classify<T, E>>,
    pub(crate) fallback: Option<Fallback<Request, T, E>>,
    /// [`replay`], once an option has asked for it.
    pub(crate) replay: Option<ReplayFn<Request>>,
}

pub(crate) enum Fallback<Request, T, E> {
    OnRejection(Arc<OnRejection<Request, T, E>>),
    OnFailure(Arc<OnFailure<T, E>>),
}

type ReplayFn<Request> = fn(&Request) -> Option<(Request, bool)>;

/// A copy of `request`, and whether it has an idempotency key.
pub(crate) fn replay<Request: Replay>(request: &Request) -> Option<(Request, bool)> {
    Some((request.replay()?, request.has_idempotency_key()))
}

/// One call's request and its copies.
pub(crate) struct Requests<Request, T, E> {
    rules: Rules<Request, T, E>,
    unsent: Option<Request>,
    /// Present if the request has an idempotency key and may be repeated.
    overlap: Option<Overlap>,
}

/// Tells a real 409 from the one that a server gives while it works on an earlier copy of the request.
/// The engine lends a call's source immutably, and its future must stay `Sync`: hence the atomics.
#[derive(Default)]
struct Overlap {
    /// The copies that the server may be working on.
    outstanding: AtomicU32,
    has_failed: AtomicBool,
    /// Whether the latest result was such a 409.
    is_busy: AtomicBool,
}

impl Overlap {
    /// The outcome of a result that only says that another copy is still running.
    fn classify(&self, progress: Progress) -> Option<Outcome> {
        let has_others =
            progress != Progress::Unknown && self.outstanding.fetch_sub(1, Relaxed) > 1;
        let is_busy = has_others && progress == Progress::Conflict;
        self.is_busy.store(is_busy, Relaxed);
        // Beside a hedge, the other copy is still awaited and will speak for itself.
        is_busy
            .then(|| if self.has_failed.load(Relaxed) { Outcome::Failure } else { Outcome::Ignore })
    }
}

impl<Request, T, E> Requests<Request, T, E> {
    #[inline]
    pub(crate) fn new(rules: &Rules<Request, T, E>, request: Request) -> Self {
        Self { rules: rules.clone(), unsent: Some(request), overlap: None }
    }

    /// The request for an attempt. A copy is kept if it `may_repeat` and can be replayed.
    #[inline]
    pub(crate) fn next(&mut self, may_repeat: bool) -> Request {
        let request = self.unsent.take().expect("an attempt starts only while there is a request");
        let replay = self.rules.replay.filter(|_| may_repeat);
        if let Some((copy, has_key)) = replay.and_then(|replay| replay(&request)) {
            self.unsent = Some(copy);
            if has_key {
                self.overlap.get_or_insert_default();
            }
        }
        if let Some(overlap) = &mut self.overlap {
            *overlap.outstanding.get_mut() += 1;
        }
        request
    }

    #[inline]
    pub(crate) fn has_next(&self) -> bool {
        self.unsent.is_some()
    }

    #[inline]
    pub(crate) fn classify<J: Judge<T, E>>(&self, result: &Result<T, E>) -> Outcome {
        let busy = self.overlap.as_ref().and_then(|overlap| {
            overlap.classify(match result {
                Ok(response) => J::progress(response),
                Err(error) if (self.rules.errors.is_connect)(error) => Progress::Over,
                Err(_) => Progress::Unknown,
            })
        });
        busy.unwrap_or_else(|| match (&self.rules.classify, result) {
            (Some(classify), _) => classify(result),
            (None, Ok(response)) => J::classify(response),
            (None, Err(error)) => (self.rules.errors.outcome)(error),
        })
    }

    /// Whether the attempt that `failed` is worth another.
    pub(crate) fn retry_if(&self, failed: &Ended<T, E>) -> bool {
        if let Some(overlap) = &self.overlap {
            overlap.has_failed.store(true, Relaxed);
        }
        failed.is_retryable()
    }

    /// What the caller gets. The last attempt is recorded now, or left to its response's body.
    #[inline]
    pub(crate) fn answer<J: Judge<T, E>>(
        &mut self,
        call: &mut Call<'_>,
        last: Result<Ended<T, E>, BreakerError>,
    ) -> Result<J::Response, CallError<E>> {
        let is_busy = self.overlap.as_mut().is_some_and(|overlap| *overlap.is_busy.get_mut());
        let (last, transfer) = match last {
            // The request may yet have its effect, which is what a timeout tells the caller.
            Ok(ended) if is_busy => {
                call.attempt().finish(&ended);
                (Ok(Ended::timed(Timed::CutShort)), None)
            }
            Ok(ended) if matches!(ended.get(), Some(Ok(response)) if J::has_body(response)) => {
                let transfer = call.hand_over(&ended).after_head();
                (Ok(ended), Some(transfer))
            }
            last => (last, None),
        };
        let response = self.or_fallback(call, last)?;
        Ok(J::deliver(response, transfer, self.rules.classify.as_ref()))
    }

    /// The result of the `last` attempt, the rejection of the request, or the fallback's answer.
    #[inline]
    fn or_fallback(
        &mut self,
        call: &mut Call<'_>,
        last: Result<Ended<T, E>, BreakerError>,
    ) -> Result<T, CallError<E>> {
        let (fallback, cause) = match (&self.rules.fallback, last) {
            (None | Some(Fallback::OnRejection(_)), Ok(last)) => return call.result(last),
            (None, Err(rejection)) => return Err(CallError::Breaker(rejection)),
            (Some(Fallback::OnRejection(fallback)), Err(rejection)) => {
                call.count_fallback();
                let request = self.unsent.take().expect("a rejected request was never sent");
                return Ok(fallback(rejection, request)?);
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

impl<Request, T, E> Rules<Request, T, E> {
    pub(crate) fn new(errors: Errors<E>) -> Self {
        Self { errors, classify: None, fallback: None, replay: None }
    }
}

impl<Request, T, E> Clone for Rules<Request, T, E> {
    #[inline]
    fn clone(&self) -> Self {
        let fallback = self.fallback.as_ref().map(|fallback| match fallback {
            Fallback::OnRejection(fallback) => Fallback::OnRejection(Arc::clone(fallback)),
            Fallback::OnFailure(fallback) => Fallback::OnFailure(Arc::clone(fallback)),
        });
        Self { errors: self.errors, classify: self.classify.clone(), fallback, replay: self.replay }
    }
}
