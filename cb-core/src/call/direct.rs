//! Calls made on a [`Breaker`] itself: one attempt, and every error a failure.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::attempt::{Attempt, Stage};
use super::ended::Verdict;
use super::run::unless_it_panics;
use super::step::{Step, polled_after_end};
use crate::breaker::Breaker;
use crate::circuit::Outcome;
use crate::error::CallError;

impl Breaker {
    /// Runs `body` if the breaker admits it. For other rules, use a [`Policy`](crate::Policy).
    ///
    /// # Errors
    /// The rejection, or `body`'s own error.
    #[inline]
    pub fn call<T, E>(&self, body: impl FnOnce() -> Result<T, E>) -> Result<T, CallError<E>> {
        let mut attempt = Attempt::new(self);
        attempt.first_step().block(&mut attempt).map_err(CallError::Breaker)?;
        let result = attempt.run(body);
        finish(&mut attempt, result)
    }

    /// Awaits `body` if the breaker admits it, on any executor.
    ///
    /// # Errors
    /// The rejection, or `body`'s own error.
    #[inline]
    pub fn call_async<T, E>(
        &self,
        body: impl IntoFuture<Output = Result<T, E>>,
    ) -> impl Future<Output = Result<T, CallError<E>>> {
        Once::new(self, body.into_future(), finish)
    }

    /// Waits until the circuit refuses calls.
    pub async fn unready(&self) {
        self.core().until(|core| crate::admission::enforced_refusal(core).is_some()).await;
    }

    /// Waits until a call could pass, for a worker that should take no job before then.
    ///
    /// It reserves nothing, so another caller may still get the probe slot or the place first.
    #[cfg(feature = "tokio")]
    pub async fn ready(&self) {
        use crate::admission::{self, nesting};
        use crate::timer::Timer;

        let core = self.for_call();
        while !admission::is_in_shadow(&core) {
            if !nesting::outer(&core).is_some_and(|outer| outer.contains(nesting::Nest::HAS_PLACE))
            {
                core.limits.vacancy().await;
            }
            let change = core.next_change();
            let Some(wait) = core.refusal().max(core.limits.rate_wait(&core.clock)) else { return };
            Timer::Task.within(wait, change).await;
        }
    }
}

#[inline]
fn finish<T, E>(attempt: &mut Attempt<'_>, result: Result<T, E>) -> Result<T, CallError<E>> {
    match result {
        Ok(value) => {
            attempt.succeed();
            Ok(value)
        }
        Err(error) => {
            attempt.end(Verdict::in_time(Outcome::Failure));
            Err(CallError::Inner(error))
        }
    }
}

pin_project_lite::pin_project! {
    /// One attempt at a future that is already made. An `async fn` would hold that future twice.
    pub(super) struct Once<'a, F, End> {
        // `None` once the call has ended.
        #[pin]
        body: Option<F>,
        attempt: Attempt<'a>,
        step: Option<Step>,
        end: End,
    }

    impl<F, End> PinnedDrop for Once<'_, F, End> {
        #[inline]
        fn drop(this: Pin<&mut Self>) {
            let this = this.project();
            this.attempt.drop_body(this.body);
        }
    }
}

impl<'a, F, End> Once<'a, F, End> {
    #[inline]
    pub(super) fn new(breaker: &'a Breaker, body: F, end: End) -> Self {
        Self { body: Some(body), attempt: Attempt::new(breaker), step: None, end }
    }
}

impl<'a, F: Future, End, T, E> Future for Once<'a, F, End>
where
    End: Fn(&mut Attempt<'a>, F::Output) -> Result<T, CallError<E>>,
{
    type Output = Result<T, CallError<E>>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        if self.body.is_none() {
            polled_after_end();
        }
        let end = |once: Pin<&mut Self>| {
            let once = once.project();
            once.attempt.drop_body(once.body);
            once.attempt.abandon();
        };
        unless_it_panics(self, end, |once| {
            let mut this = once.project();
            if this.attempt.stage == Stage::Idle
                && let Err(rejection) = ready!(this.attempt.poll_admission(this.step, cx))
            {
                this.body.set(None);
                return Poll::Ready(Err(CallError::Breaker(rejection)));
            }
            this.attempt.poll_body(this.body, cx).map(|output| (this.end)(this.attempt, output))
        })
    }
}
