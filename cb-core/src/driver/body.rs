//! The second step of each attempt: running the body under its ticket.

use std::borrow::Borrow;
use std::convert::Infallible;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};

use super::call::Stage;
use super::{Call, Limits, Retries, Untimed};
use crate::Breaker;
use crate::breaker::Scope;

impl<B: Borrow<Breaker>, R: Retries> Call<B, Untimed, R> {
    /// Runs an admitted attempt's sync body.
    #[cfg_attr(not(debug_assertions), inline(always))]
    #[expect(clippy::missing_errors_doc, reason = "it has the shape of `watch`, and cannot fail")]
    pub fn run<T>(&mut self, body: impl FnOnce() -> T) -> Result<T, Infallible> {
        let _scope = self.enter_body();
        Ok(body())
    }
}

impl<B: Borrow<Breaker>, L: Limits, R: Retries> Call<B, L, R> {
    /// Runs the sync code that makes an admitted attempt's future. It is part of the body: a panic
    /// in it is a failure, and calls nested in it share the permit.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn prepare<F>(&mut self, make: impl FnOnce() -> F) -> F {
        let _scope = self.enter_body();
        let future = make();
        self.stage = Stage::ADMITTED;
        future
    }

    /// [`watch`](super::Steps::watch) for hand-written futures, which give each attempt a new `alarm`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn poll_body<F: Future>(
        &mut self,
        body: Pin<&mut F>,
        alarm: Pin<&mut L::Alarm>,
        cx: &mut Context<'_>,
    ) -> Poll<Result<F::Output, L::Expired>> {
        let (stage, scope) = (self.stage, self.enter_body());
        if let Poll::Ready(output) = body.poll(cx) {
            return Poll::Ready(Ok(output));
        }
        drop(scope);
        self.stage = stage.suspended(self.shell().clock());
        self.limits.poll_expired(alarm, self.breaker(), cx).map(Err)
    }

    /// [`poll_body`](Self::poll_body) for a body that `make` puts in `slot` if that is empty. However
    /// the attempt ends, the body is dropped while it still has its place.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn poll_slot<F: Future>(
        &mut self,
        mut slot: Pin<&mut Option<F>>,
        mut make: impl FnMut() -> F,
        alarm: Pin<&mut L::Alarm>,
        cx: &mut Context<'_>,
    ) -> Poll<Result<F::Output, L::Expired>> {
        let body = pin!(poll_fn(|cx| loop {
            match slot.as_mut().as_pin_mut() {
                Some(body) => return body.poll(cx),
                None => slot.set(Some(make())),
            }
        }));
        let ended = ready!(self.poll_body(body, alarm, cx));
        slot.set(None);
        Poll::Ready(ended)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn enter_body(&mut self) -> Option<Scope> {
        self.stage = Stage::RUNNING;
        self.shell().scope(self.ticket?)
    }
}
