//! One attempt's request and response.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tower_service::Service;

/// A request that must wait, with a service to send it on. It is boxed wherever it waits, so that
/// only the calls that do wait pay for its size.
pub struct Unsent<S, Request> {
    pub(super) service: S,
    pub(super) request: Request,
}

pin_project_lite::pin_project! {
    /// An attempt's body. Waiting for the service to be ready is part of it, so the timeout covers
    /// that too.
    #[project = Projected]
    pub(super) enum Exchange<S: Service<Request>, Request> {
        Readying { unsent: Option<Box<Unsent<S, Request>>> },
        Sent { #[pin] response: S::Future },
    }
}

impl<S: Service<Request>, Request> Future for Exchange<S, Request> {
    type Output = Result<S::Response, S::Error>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        loop {
            match self.as_mut().project() {
                Projected::Sent { response } => return response.poll(cx),
                Projected::Readying { unsent } => {
                    let response = ready!(send(unsent, cx))?;
                    self.set(Self::Sent { response });
                }
            }
        }
    }
}

#[cold]
fn send<S: Service<Request>, Request>(
    slot: &mut Option<Box<Unsent<S, Request>>>,
    cx: &mut Context<'_>,
) -> Poll<Result<S::Future, S::Error>> {
    let mut unsent = slot.take().expect("an exchange is not polled after it ends");
    if unsent.service.poll_ready(cx)?.is_pending() {
        *slot = Some(unsent);
        return Poll::Pending;
    }
    Poll::Ready(Ok(unsent.service.call(unsent.request)))
}
