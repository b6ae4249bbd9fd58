//! Polling an async body under its attempt.

use std::pin::Pin;
use std::task::{Context, Poll};

use super::attempt::{Attempt, Stage};
use super::step::polled_after_end;

pin_project_lite::pin_project! {
    /// An attempt and its async body. However it ends, the body is dropped while it has its place.
    #[must_use = "futures do nothing unless polled"]
    pub struct Watch<'a, F> {
        #[pin]
        body: Option<F>,
        attempt: Option<Attempt<'a>>,
    }

    impl<F> PinnedDrop for Watch<'_, F> {
        #[inline]
        fn drop(this: Pin<&mut Self>) {
            let mut this = this.project();
            // Inside the scope, so that an inner call that is dropped with the body can say so.
            if let Some(attempt) = this.attempt {
                let _scope = attempt.scope();
                this.body.set(None);
            }
        }
    }
}

impl<'a> Attempt<'a> {
    /// Runs an async body. The future hands the attempt back with the body's output.
    #[inline]
    pub fn watch<F: Future>(mut self, body: F) -> Watch<'a, F> {
        self.stage = Stage::Admitted;
        Watch { body: Some(body), attempt: Some(self) }
    }
}

impl<'a, F> Watch<'a, F> {
    pub(super) fn attempt(&self) -> Option<&Attempt<'a>> {
        self.attempt.as_ref()
    }

    /// Has the coming drop count as no evidence.
    pub(super) fn cancel(self: Pin<&mut Self>) {
        if let Some(attempt) = self.project().attempt {
            attempt.stage = Stage::Cancelled;
        }
    }
}

impl<'a, F: Future> Future for Watch<'a, F> {
    type Output = (Attempt<'a>, F::Output);

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let mut this = self.project();
        let attempt = this.attempt.as_mut().unwrap_or_else(polled_after_end);
        let stage = attempt.stage;
        let polled = attempt.run(|| {
            let polled = this.body.as_mut().as_pin_mut().unwrap_or_else(polled_after_end).poll(cx);
            if polled.is_ready() {
                this.body.set(None);
            }
            polled
        });
        if polled.is_pending() {
            attempt.suspend(stage);
        }
        polled.map(|output| (this.attempt.take().unwrap_or_else(polled_after_end), output))
    }
}
