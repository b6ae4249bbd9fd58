//! Carries out every step of an async call, for any source of attempts.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::attempt::Attempt;
use super::ended::Ended;
use super::engine::Call;
use super::race::Race;
use super::step::{Admit, Step, polled_after_end};
use crate::circuit::Outcome;
use crate::error::{BreakerError, CallError};

/// Makes the bodies of a call's attempts, and says what their results mean.
pub trait Source {
    /// A body's value.
    type Value;
    /// A body's error.
    type Error;
    /// A body.
    type Future: Future<Output = Result<Self::Value, Self::Error>>;

    /// The next attempt's body. Unless `may_repeat`, no other will follow.
    fn start(&mut self, may_repeat: bool) -> Self::Future;

    /// What `result` says about the dependency.
    fn classify(&self, result: &Result<Self::Value, Self::Error>) -> Outcome;

    /// Whether there can be another attempt, after or beside those that have started.
    #[inline]
    fn is_repeatable(&self) -> bool {
        true
    }

    /// Whether the attempt that `failed` for this `cause` is worth another.
    #[inline]
    fn retry_if(
        &self,
        _cause: CallError<&Self::Error>,
        failed: &Ended<Self::Value, Self::Error>,
    ) -> bool {
        failed.is_retryable()
    }
}

/// How a call ended.
#[derive(Debug)]
#[must_use]
pub enum Ending<'a, T, E> {
    /// No attempt was made.
    Rejected(BreakerError),
    /// With its last attempt's result. If that attempt is here too, it is still to be finished, or
    /// handed over to its stream.
    Attempted(Option<Attempt<'a>>, Ended<T, E>),
}

impl<T, E> Ending<'_, T, E> {
    /// Records the last attempt.
    ///
    /// # Errors
    /// The rejection, if there was no attempt.
    #[inline]
    pub fn finish(self) -> Result<Ended<T, E>, BreakerError> {
        match self {
            Self::Rejected(rejection) => Err(rejection),
            Self::Attempted(attempt, ended) => {
                if let Some(attempt) = attempt {
                    attempt.finish(&ended);
                }
                Ok(ended)
            }
        }
    }
}

pin_project_lite::pin_project! {
    /// The progress of an async call: its waits, its attempts and their hedges.
    pub struct Run<'a, F, T, E> {
        #[pin]
        state: State<'a, F>,
        // What the caller gets if a retry is rejected. The body has run, so it can't be the rejection.
        last_failure: Option<Ended<T, E>>,
    }
}

pin_project_lite::pin_project! {
    #[project = Projected]
    enum State<'a, F> {
        Idle,
        Admitting { admit: Admit<'a> },
        Racing { #[pin] race: Race<'a, F> },
        Ended,
    }
}

impl<'a, F: Future<Output = Result<T, E>>, T, E> Run<'a, F, T, E> {
    /// A call that takes its first step when it is polled.
    #[inline]
    #[must_use]
    pub fn new() -> Self {
        Self { state: State::Idle, last_failure: None }
    }

    /// A call whose first step has been taken.
    #[inline]
    #[must_use]
    pub fn after(step: Step<'a>) -> Self {
        Self { state: State::Admitting { admit: step.into_future() }, last_failure: None }
    }

    /// A call whose first attempt has been admitted, and starts now with `body`.
    #[inline]
    pub fn started(call: &Call<'a>, attempt: Attempt<'a>, body: impl FnOnce() -> F) -> Self {
        Self { state: State::Racing { race: Race::start(call, attempt, body) }, last_failure: None }
    }

    /// Takes `call` as far as it can go.
    ///
    /// # Panics
    /// If it has ended, or if an earlier poll panicked.
    #[inline]
    pub fn poll(
        self: Pin<&mut Self>,
        call: &mut Call<'a>,
        source: &mut impl Source<Future = F, Value = T, Error = E>,
        cx: &mut Context<'_>,
    ) -> Poll<Ending<'a, T, E>> {
        let this = self.project();
        poll_to_end(
            this.state,
            || State::Ended,
            |state| advance(state, this.last_failure, call, source, cx),
        )
    }
}

impl<F: Future<Output = Result<T, E>>, T, E> Default for Run<'_, F, T, E> {
    fn default() -> Self {
        Self::new()
    }
}

#[inline]
fn advance<'a, S: Source>(
    mut state: Pin<&mut State<'a, S::Future>>,
    last_failure: &mut Option<Ended<S::Value, S::Error>>,
    call: &mut Call<'a>,
    source: &mut S,
    cx: &mut Context<'_>,
) -> Poll<Ending<'a, S::Value, S::Error>> {
    loop {
        let step = match state.as_mut().project() {
            Projected::Idle => call.next_step(),
            Projected::Admitting { admit } => {
                ready!(Pin::new(admit).poll(cx)).map_or_else(Step::Reject, Step::Run)
            }
            Projected::Racing { race } => {
                let (attempt, ended) = ready!(race.poll(call, source, cx));
                let retry_if = |cause: CallError<&S::Error>| {
                    source.is_repeatable() && source.retry_if(cause, &ended)
                };
                if let Some(last) = call.settle(attempt, &ended, retry_if) {
                    return Poll::Ready(Ending::Attempted(Some(last), ended));
                }
                *last_failure = Some(ended);
                call.next_step()
            }
            Projected::Ended => polled_after_end(),
        };
        match step {
            Step::Run(attempt) => {
                *last_failure = None;
                let race = Race::start(call, attempt, || source.start(call.may_repeat()));
                state.set(State::Racing { race });
            }
            Step::Reject(rejection) => {
                call.give_up();
                let last = last_failure.take();
                return Poll::Ready(
                    last.map_or(Ending::Rejected(rejection), |last| Ending::Attempted(None, last)),
                );
            }
            wait @ Step::Wait(_) => state.set(State::Admitting { admit: wait.into_future() }),
        }
    }
}

/// Polls `state`, and replaces it with `ended` unless it is pending. So, as in an `async fn`, a panic
/// ends the attempt at once even if the future is kept, and a future that has ended can't start again.
#[inline]
pub(super) fn poll_to_end<S, T>(
    state: Pin<&mut S>,
    ended: impl Fn() -> S,
    poll: impl FnOnce(Pin<&mut S>) -> Poll<T>,
) -> Poll<T> {
    struct EndOnDrop<'a, S, F: Fn() -> S>(Pin<&'a mut S>, F);

    impl<S, F: Fn() -> S> Drop for EndOnDrop<'_, S, F> {
        #[inline]
        fn drop(&mut self) {
            self.0.set((self.1)());
        }
    }

    let mut guard = EndOnDrop(state, ended);
    let polled = poll(guard.0.as_mut());
    if polled.is_pending() {
        std::mem::forget(guard);
    }
    polled
}
