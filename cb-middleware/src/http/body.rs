//! A response's body, which tells the breaker how it ended.

use std::error::Error;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{fmt, io};

use cb_core::call::Transfer;
use cb_core::{BreakerError, Outcome};
use http::HeaderMap;
use http_body::{Body, Frame, SizeHint};
use tower::BoxError;

use super::fault;
use super::judge::Http;
use crate::causes;

pin_project_lite::pin_project! {
    /// The body `B` of a response that came through a breaker. The call is judged when it ends.
    ///
    /// It holds no probe slot and no bulkhead place. Dropped unread, it counts by its response's status.
    pub struct BreakerBody<B, R = Http> {
        // `None` in a response of the breaker's own, and after `idle_timeout`.
        #[pin]
        body: Option<B>,
        transfer: Option<Transfer>,
        rules: R,
    }
}

/// How a protocol ends a body.
pub trait BodyRules {
    /// What it says that a body has ended, with these trailers or with none.
    fn ended(&self, trailers: Option<&HeaderMap>) -> Outcome;

    /// The trailers that tell the reader of `idle_timeout`, unless an error must.
    fn timed_out(&self, error: &BreakerError) -> Option<HeaderMap>;
}

impl<B, R> BreakerBody<B, R> {
    #[inline]
    pub(crate) fn new(body: B, transfer: Option<Transfer>, rules: R) -> Self {
        Self { body: Some(body), transfer, rules }
    }

    /// The service's body, if the response has one.
    pub fn get_ref(&self) -> Option<&B> {
        self.body.as_ref()
    }

    /// The service's body, if the response has one. The call counts as if this were dropped.
    pub fn into_inner(self) -> Option<B> {
        self.body
    }
}

impl<B: Body<Error: Into<BoxError>>, R: BodyRules> Body for BreakerBody<B, R> {
    type Data = B::Data;
    type Error = BodyError;

    #[inline]
    fn poll_frame(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<B::Data>, BodyError>>> {
        let mut this = self.project();
        let Some(body) = this.body.as_mut().as_pin_mut() else { return Poll::Ready(None) };
        let polled = body.poll_frame(cx).map_err(|error| BodyError(error.into()));
        let Some(transfer) = this.transfer else { return polled };
        match &polled {
            Poll::Ready(Some(Ok(frame))) if frame.is_data() => transfer.item(),
            Poll::Ready(Some(Ok(frame))) => transfer.end(this.rules.ended(frame.trailers_ref())),
            Poll::Ready(Some(Err(error))) => transfer.end(match fault::outcome(error) {
                Outcome::Success => Outcome::Failure,
                outcome => outcome,
            }),
            Poll::Ready(None) => transfer.end(this.rules.ended(None)),
            Poll::Pending => {
                let error = ready!(transfer.pending(cx));
                this.body.set(None);
                let trailers = this.rules.timed_out(&error).map(Frame::trailers);
                return Poll::Ready(Some(trailers.ok_or_else(|| BodyError::timed_out(error))));
            }
        }
        polled
    }

    #[inline]
    fn is_end_stream(&self) -> bool {
        self.body.as_ref().is_none_or(B::is_end_stream)
    }

    #[inline]
    fn size_hint(&self) -> SizeHint {
        self.body.as_ref().map_or_else(|| SizeHint::with_exact(0), B::size_hint)
    }
}

/// An empty body.
impl<B, R: Default> Default for BreakerBody<B, R> {
    fn default() -> Self {
        Self { body: None, transfer: None, rules: R::default() }
    }
}

impl<B: fmt::Debug, R> fmt::Debug for BreakerBody<B, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("BreakerBody").field(&self.body).finish()
    }
}

/// Why a [`BreakerBody`] broke off. Its `source` is the inner body's error, or after `idle_timeout`
/// an `io::Error` of the kind `TimedOut`.
#[derive(Debug)]
pub struct BodyError(BoxError);

impl BodyError {
    /// reqwest's `is_timeout` looks for that `io::Error`, whose own `source` skips the error in it.
    fn timed_out(error: BreakerError) -> Self {
        Self(io::Error::new(io::ErrorKind::TimedOut, Self(error.into())).into())
    }

    /// The breaker's error, if `idle_timeout` ended the body.
    #[must_use]
    pub fn breaker_error(&self) -> Option<&BreakerError> {
        causes::chain(self).find_map(|cause| cause.downcast_ref())
    }

    /// The error that is its `source`.
    #[must_use]
    pub fn into_inner(self) -> Box<dyn Error + Send + Sync> {
        self.0
    }
}

impl fmt::Display for BodyError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Error for BodyError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&*self.0)
    }
}
