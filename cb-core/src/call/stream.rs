//! A stream of results that is judged when it ends.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_core::Stream;

use super::attempt::Attempt;
use super::direct::Once;
use super::ended::Ended;
use super::transfer::Transfer;
use crate::breaker::Breaker;
use crate::circuit::Outcome;
use crate::error::{BreakerError, CallError};

/// What the errors of a stream of type `S` mean, and the form in which its consumer gets them.
pub trait StreamErrors<S, E> {
    /// The error type of the protected stream.
    type Error: From<E>;

    /// Classes an `Err` from the stream, as if opening the stream had returned it.
    fn classify(&mut self, result: &Result<S, E>) -> Outcome;

    /// The item for `idle_timeout`, if the stream's errors can hold it.
    fn timed_out(&self, error: BreakerError) -> Option<Self::Error>;
}

/// Every error is a failure, and reaches the consumer in a [`CallError`].
#[derive(Clone, Copy, Debug)]
pub struct EveryError;

impl<S, E> StreamErrors<S, E> for EveryError {
    type Error = CallError<E>;

    fn classify(&mut self, _: &Result<S, E>) -> Outcome {
        Outcome::Failure
    }

    fn timed_out(&self, error: BreakerError) -> Option<CallError<E>> {
        Some(CallError::Breaker(error))
    }
}

pin_project_lite::pin_project! {
    /// A stream that tells its breaker how it ended. See [`Breaker::call_stream`].
    #[must_use = "streams do nothing unless polled"]
    pub struct ProtectedStream<S, R = EveryError> {
        // `None` after its end or `idle_timeout`.
        #[pin]
        stream: Option<S>,
        transfer: Transfer,
        errors: R,
    }

    impl<S, R> PinnedDrop for ProtectedStream<S, R> {
        fn drop(this: Pin<&mut Self>) {
            let mut this = this.project();
            this.transfer.run(|| this.stream.set(None));
        }
    }
}

impl<S, R> ProtectedStream<S, R> {
    pub(crate) fn new(stream: S, transfer: Transfer, errors: R) -> Self {
        Self { stream: Some(stream), transfer, errors }
    }
}

impl<S: Stream<Item = Result<T, E>>, R: StreamErrors<S, E>, T, E> Stream for ProtectedStream<S, R> {
    type Item = Result<T, R::Error>;

    #[inline]
    fn poll_next(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Self::Item>> {
        let mut this = self.project();
        let Some(stream) = this.stream.as_mut().as_pin_mut() else { return Poll::Ready(None) };
        let last = match this.transfer.run(|| stream.poll_next(cx)) {
            Poll::Ready(Some(Ok(item))) => {
                this.transfer.item();
                return Poll::Ready(Some(Ok(item)));
            }
            Poll::Ready(Some(Err(error))) => {
                let result = Err(error);
                let is_decided = this.transfer.is_decided();
                this.transfer.end(if is_decided {
                    Outcome::Ignore
                } else {
                    this.errors.classify(&result)
                });
                return Poll::Ready(result.err().map(|error| Err(error.into())));
            }
            Poll::Ready(None) => {
                this.transfer.end(Outcome::Success);
                None
            }
            Poll::Pending => this.errors.timed_out(ready!(this.transfer.pending(cx))).map(Err),
        };
        this.stream.set(None);
        Poll::Ready(last)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        // A timeout adds an item, and takes away the rest.
        let Some(stream) = &self.stream else { return (0, Some(0)) };
        (0, stream.size_hint().1.and_then(|most| most.checked_add(1)))
    }
}

impl<S, R> fmt::Debug for ProtectedStream<S, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ProtectedStream").field("transfer", &self.transfer).finish_non_exhaustive()
    }
}

impl Breaker {
    /// Awaits `open` if the breaker admits it, and judges the call when the stream that it gives ends.
    ///
    /// An error from the stream is a failure, and its end is a success. So is a consumer who leaves
    /// while items are coming. The bulkhead place and the probe slot last only until it is open.
    ///
    /// ```
    /// use futures::{StreamExt, stream};
    ///
    /// # futures::executor::block_on(async {
    /// let feed = cb_core::Breaker::builder("feed").build()?;
    /// let open = async { Ok::<_, String>(stream::iter([Ok(1), Err("reset")])) };
    /// assert_eq!(feed.call_stream(open).await?.count().await, 2);
    /// assert_eq!(feed.snapshot().failures, 1);
    /// # Ok::<(), Box<dyn std::error::Error>>(()) }).unwrap();
    /// ```
    ///
    /// # Errors
    /// The rejection, or `open`'s own error.
    pub fn call_stream<S: Stream<Item = Result<T, F>>, T, E, F>(
        &self,
        open: impl IntoFuture<Output = Result<S, E>>,
    ) -> impl Future<Output = Result<ProtectedStream<S>, CallError<E>>> {
        Once::new(self, open.into_future(), |attempt: &mut Attempt<'_>, opened: Result<S, E>| {
            let transfer = Transfer::new(attempt, None, &Ended::new(opened.as_ref()));
            Ok(ProtectedStream::new(opened?, transfer, EveryError))
        })
    }
}
