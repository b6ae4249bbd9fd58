use std::task::{Context, Poll};

use tower_service::Service;

/// A request that must wait, with a service to send it on. It is boxed wherever it waits, so that
/// only the calls that do wait pay for its size.
pub struct Unsent<S, Request> {
    pub(super) service: S,
    pub(super) request: Request,
}

impl<S: Service<Request>, Request> Unsent<S, Request> {
    /// Sends the request in `slot`, once its service is ready.
    #[cold]
    pub(super) fn poll_send(
        slot: &mut Option<Box<Self>>,
        cx: &mut Context<'_>,
    ) -> Poll<Result<S::Future, S::Error>> {
        let mut unsent = slot.take().expect(super::future::ENDED);
        if unsent.service.poll_ready(cx)?.is_pending() {
            *slot = Some(unsent);
            return Poll::Pending;
        }
        Poll::Ready(Ok(unsent.service.call(unsent.request)))
    }
}
