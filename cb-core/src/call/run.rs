//! Carries out every step of an async call, for any source of attempts.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::ended::Ended;
use super::engine::{Call, Settled};
use super::race::Race;
use super::step::{Step, polled_after_end};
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

pin_project_lite::pin_project! {
    /// An async call, with its waits, its attempts and their hedges.
    pub struct Run<'a, F, T, E> {
        #[pin]
        race: Race<'a, F>,
        call: Call<'a>,
        progress: Progress,
        // What the caller gets if a retry is rejected. The body has run, so it can't be the rejection.
        last_failure: Option<Ended<T, E>>,
    }

    impl<F, T, E> PinnedDrop for Run<'_, F, T, E> {
        #[inline]
        fn drop(this: Pin<&mut Self>) {
            let this = this.project();
            this.race.clear(this.call);
        }
    }
}

enum Progress {
    BetweenAttempts,
    Admitting(Step),
    Racing,
    Ended,
}

impl Progress {
    #[inline]
    fn poll_admission(
        &mut self,
        call: &mut Call<'_>,
        cx: &mut Context<'_>,
    ) -> Poll<Result<(), BreakerError>> {
        if let Self::BetweenAttempts = self {
            match call.next_step() {
                Step::Run => return Poll::Ready(Ok(())),
                step => *self = Self::Admitting(step),
            }
        }
        let Self::Admitting(step) = self else { polled_after_end() };
        step.poll(&mut call.attempt, cx)
    }
}

impl<'a, F: Future<Output = Result<T, E>>, T, E> Run<'a, F, T, E> {
    /// A call that takes its first step when it is polled.
    #[inline]
    #[must_use]
    pub fn new(call: Call<'a>) -> Self {
        Self { race: Race::empty(), call, progress: Progress::BetweenAttempts, last_failure: None }
    }

    /// A call whose first step has been taken.
    #[inline]
    #[must_use]
    pub fn after(call: Call<'a>, step: Step) -> Self {
        Self { race: Race::empty(), call, progress: Progress::Admitting(step), last_failure: None }
    }

    /// A call whose first attempt has been admitted, and starts now with `body`.
    #[inline]
    pub fn started(mut call: Call<'a>, body: impl FnOnce() -> F) -> Self {
        Self {
            race: Race::start(&mut call, body),
            call,
            progress: Progress::Racing,
            last_failure: None,
        }
    }

    /// The call, to finish or hand over its last attempt.
    #[inline]
    #[must_use]
    pub fn call(self: Pin<&mut Self>) -> &mut Call<'a> {
        self.project().call
    }

    /// Takes the call as far as it can go. It ends with its last attempt's result, which is still to
    /// be recorded, or with the rejection if it made no attempt.
    ///
    /// # Panics
    /// If it has ended, or if an earlier poll panicked.
    #[inline]
    pub fn poll(
        self: Pin<&mut Self>,
        source: &mut impl Source<Future = F, Value = T, Error = E>,
        cx: &mut Context<'_>,
    ) -> Poll<Result<Ended<T, E>, BreakerError>> {
        let end = |run: Pin<&mut Self>| {
            let run = run.project();
            *run.progress = Progress::Ended;
            run.race.clear(run.call);
            run.call.attempt.abandon();
        };
        unless_it_panics(self, end, |run| run.advance(source, cx))
    }

    #[inline]
    fn advance(
        self: Pin<&mut Self>,
        source: &mut impl Source<Future = F, Value = T, Error = E>,
        cx: &mut Context<'_>,
    ) -> Poll<Result<Ended<T, E>, BreakerError>> {
        let mut this = self.project();
        let (call, progress) = (this.call, this.progress);
        loop {
            if !matches!(progress, Progress::Racing) {
                if let Err(rejection) = ready!(progress.poll_admission(call, cx)) {
                    call.give_up();
                    *progress = Progress::Ended;
                    return Poll::Ready(this.last_failure.take().ok_or(rejection));
                }
                *progress = Progress::Racing;
                if this.last_failure.is_some() {
                    *this.last_failure = None;
                }
                let may_repeat = call.may_repeat();
                this.race.set(Race::start(call, || source.start(may_repeat)));
            }
            let ended = ready!(this.race.as_mut().poll(call, source, cx));
            this.race.as_mut().clear(call);
            let retry_if =
                |cause: CallError<&E>| source.is_repeatable() && source.retry_if(cause, &ended);
            if call.settle(&ended, retry_if) == Settled::Last {
                *progress = Progress::Ended;
                return Poll::Ready(Ok(ended));
            }
            *progress = Progress::BetweenAttempts;
            *this.last_failure = Some(ended);
        }
    }
}

/// Runs `poll`, or `end` if that panics. As in an `async fn`, the attempt then ends at once, even if
/// its future is kept.
#[inline]
pub(super) fn unless_it_panics<S, T>(
    future: Pin<&mut S>,
    end: impl Fn(Pin<&mut S>),
    poll: impl FnOnce(Pin<&mut S>) -> T,
) -> T {
    struct Guard<'a, S, F: Fn(Pin<&mut S>)>(Pin<&'a mut S>, F);

    impl<S, F: Fn(Pin<&mut S>)> Drop for Guard<'_, S, F> {
        fn drop(&mut self) {
            (self.1)(self.0.as_mut());
        }
    }

    let mut guard = Guard(future, end);
    let polled = poll(guard.0.as_mut());
    std::mem::forget(guard);
    polled
}
