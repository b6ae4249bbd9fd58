//! Calls made on a [`Breaker`] itself: one attempt, and every error a failure.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::attempt::Attempt;
use super::ended::Ended;
use super::engine::Call;
use super::step::{Admit, polled_after_end};
use super::watch::Watch;
use crate::breaker::Breaker;
use crate::error::CallError;

impl Breaker {
    /// Runs `body` if the breaker admits it. For other rules, use a [`Policy`](crate::Policy).
    ///
    /// # Errors
    /// The rejection, or `body`'s own error.
    #[inline]
    pub fn call<T, E>(&self, body: impl FnOnce() -> Result<T, E>) -> Result<T, CallError<E>> {
        let mut attempt = Call::only_step(self).block().map_err(CallError::Breaker)?;
        let result = attempt.run(body);
        finish(attempt, result)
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
            if !nesting::outer(&core).is_some_and(|outer| outer.has_place) {
                core.limits.vacancy().await;
            }
            let change = core.next_change();
            let Some(wait) = core.refusal().max(core.limits.rate_wait(&core.clock)) else { return };
            Timer::Task.within(wait, change).await;
        }
    }
}

#[inline]
fn finish<T, E>(attempt: Attempt<'_>, result: Result<T, E>) -> Result<T, CallError<E>> {
    attempt.finish(&Ended::new(result.as_ref()));
    result.map_err(CallError::Inner)
}

pin_project_lite::pin_project! {
    /// One attempt at a future that is already made. An `async fn` would hold that future twice.
    pub(super) struct Once<'a, F, End> {
        #[pin]
        state: State<'a, F>,
        end: End,
    }
}

pin_project_lite::pin_project! {
    #[project = Projected]
    enum State<'a, F> {
        Admitting { breaker: &'a Breaker, admit: Option<Admit<'a>>, body: Option<F> },
        Running { #[pin] watch: Watch<'a, F> },
        Ended,
    }
}

impl<'a, F, End> Once<'a, F, End> {
    #[inline]
    pub(super) fn new(breaker: &'a Breaker, body: F, end: End) -> Self {
        Self { state: State::Admitting { breaker, admit: None, body: Some(body) }, end }
    }
}

impl<'a, F: Future, End, T, E> Future for Once<'a, F, End>
where
    End: Fn(Attempt<'a>, F::Output) -> Result<T, CallError<E>>,
{
    type Output = Result<T, CallError<E>>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        super::run::poll_to_end(
            this.state,
            || State::Ended,
            |mut state| loop {
                match state.as_mut().project() {
                    Projected::Admitting { breaker, admit, body } => {
                        let admit =
                            admit.get_or_insert_with(|| Call::only_step(breaker).into_future());
                        let attempt =
                            ready!(Pin::new(admit).poll(cx)).map_err(CallError::Breaker)?;
                        let watch = attempt.watch(body.take().unwrap_or_else(polled_after_end));
                        state.set(State::Running { watch });
                    }
                    Projected::Running { watch } => {
                        return watch.poll(cx).map(|(attempt, output)| (this.end)(attempt, output));
                    }
                    Projected::Ended => polled_after_end(),
                }
            },
        )
    }
}
