//! Calls made on a [`Breaker`] itself: one attempt, and every error a failure.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::held::{ended, poll_held};
use super::{Attempt, Call, Turn};
use crate::{Breaker, CallError};

impl Breaker {
    /// Runs `body` if the breaker admits it. For other rules, use a [`Policy`](crate::Policy).
    ///
    /// # Errors
    /// The rejection, or `body`'s own error.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn call<T, E>(&self, body: impl FnOnce() -> Result<T, E>) -> Result<T, CallError<E>> {
        let mut call = Call::new(self);
        call.admit_blocking().map_err(CallError::Breaker)?;
        let attempt = Attempt::new(call.run(body));
        call.settle(attempt).into_result()
    }

    /// Awaits `body` if the breaker admits it, on any executor.
    ///
    /// # Errors
    /// The rejection, or `body`'s own error.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn call_async<T, E>(
        &self,
        body: impl IntoFuture<Output = Result<T, E>>,
    ) -> impl Future<Output = Result<T, CallError<E>>> {
        Protected {
            body: Some(body.into_future()),
            turn: Turn::default(),
            call: Some(Call::new(self)),
        }
    }

    /// Waits until a call could pass, for a worker that should take no job before then.
    ///
    /// It reserves nothing, so another caller may still get the probe slot or the place first.
    #[cfg(feature = "tokio")]
    pub async fn ready(&self) {
        use super::timer::{Runtime, Timer};

        let shell = self.shell();
        loop {
            shell.vacancy().await;
            let change = shell.next_change();
            let Some(wait) = shell.refusal() else { return };
            Runtime::within(wait, change).await;
        }
    }
}

pin_project_lite::pin_project! {
    /// Written by hand, as an `async fn` would hold `body` twice. The body is dropped first.
    struct Protected<'a, F> {
        #[pin]
        body: Option<F>,
        turn: Turn,
        call: Option<Call<&'a Breaker>>,
    }
}

impl<T, E, F: Future<Output = Result<T, E>>> Future for Protected<'_, F> {
    type Output = Result<T, CallError<E>>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        poll_held(
            this.call,
            #[cfg_attr(not(debug_assertions), inline(always))]
            |call| {
                if call.ticket.is_none() {
                    ready!(call.poll_admit(this.turn, cx)).map_err(CallError::Breaker)?;
                }
                let attempt =
                    Attempt::new(ready!(call.poll_slot(this.body, ended, Pin::new(&mut ()), cx)));
                Poll::Ready(call.settle(attempt).into_result())
            },
        )
    }
}
