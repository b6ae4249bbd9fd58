//! Polling an async body under its attempt.

use std::pin::Pin;
use std::task::{Context, Poll};

use super::attempt::{Attempt, Stage};
use super::step::polled_after_end;

pin_project_lite::pin_project! {
    /// The future of [`Attempt::watch`].
    #[must_use = "futures do nothing unless polled"]
    pub struct Watch<'s, 'a, F> {
        #[pin]
        body: Option<F>,
        attempt: &'s mut Attempt<'a>,
    }

    impl<F> PinnedDrop for Watch<'_, '_, F> {
        #[inline]
        fn drop(this: Pin<&mut Self>) {
            let this = this.project();
            this.attempt.drop_body(this.body);
        }
    }
}

impl<F: Future> Future for Watch<'_, '_, F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        this.attempt.poll_body(this.body, cx)
    }
}

impl<'a> Attempt<'a> {
    /// Runs an async body. However that ends, it is dropped while the attempt has its place.
    #[inline]
    pub fn watch<F: Future>(&mut self, body: F) -> Watch<'_, 'a, F> {
        Watch { body: Some(body), attempt: self }
    }

    /// Polls the body in `slot`, and drops it if it is ready.
    #[inline]
    pub(super) fn poll_body<F: Future>(
        &mut self,
        mut slot: Pin<&mut Option<F>>,
        cx: &mut Context<'_>,
    ) -> Poll<F::Output> {
        let Some(body) = slot.as_mut().as_pin_mut() else { polled_after_end() };
        let stage = std::mem::replace(&mut self.stage, Stage::Running);
        let scope = self.scope();
        let polled = body.poll(cx);
        if polled.is_ready() {
            slot.set(None);
        } else {
            drop(scope);
            self.suspend(stage);
        }
        polled
    }

    /// Drops an unfinished body inside the attempt, so that an inner call that goes with it can say so.
    #[inline]
    pub(super) fn drop_body<F>(&mut self, mut slot: Pin<&mut Option<F>>) {
        if slot.is_some() {
            let _scope = self.scope();
            slot.set(None);
        }
    }

    /// Runs the sync code that makes an async body. It is part of the body: a panic in it is a failure.
    #[inline]
    pub(super) fn make_body<F>(&mut self, make: impl FnOnce() -> F) -> F {
        let body = self.run(make);
        self.stage = Stage::Admitted;
        body
    }
}
