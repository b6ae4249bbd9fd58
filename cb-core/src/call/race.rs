//! An attempt, and the hedge that may start beside it.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::attempt::Attempt;
use super::ended::Ended;
use super::engine::Call;
use super::run::Source;
use super::time_limit::TimeLimited;
use crate::circuit::Outcome;
use crate::timer::{Sleep, sleep};

pin_project_lite::pin_project! {
    /// The body of a call's attempt, and any hedge. The first success wins, and the other is dropped.
    pub(crate) struct Race<'a, F> {
        #[pin]
        first: Option<TimeLimited<F>>,
        hedging: Hedging<'a, F>,
    }
}

/// Boxed, so that a call with no hedge does not pay for their size.
enum Hedging<'a, F> {
    /// The first attempt has not had to wait yet.
    Undecided,
    Due(Pin<Box<Sleep>>),
    Running(Pin<Box<Hedge<'a, F>>>),
    Over,
}

pin_project_lite::pin_project! {
    struct Hedge<'a, F> {
        #[pin]
        body: Option<TimeLimited<F>>,
        attempt: Attempt<'a>,
    }

    impl<F> PinnedDrop for Hedge<'_, F> {
        fn drop(this: Pin<&mut Self>) {
            let this = this.project();
            this.attempt.drop_body(this.body);
        }
    }
}

impl<'a, F> Race<'a, F> {
    #[inline]
    pub(crate) fn empty() -> Self {
        Self { first: None, hedging: Hedging::Undecided }
    }

    /// Starts the call's attempt with the future from `body`.
    #[inline]
    pub(crate) fn start(call: &mut Call<'a>, body: impl FnOnce() -> F) -> Self {
        let body = call.attempt.make_body(body);
        let first = TimeLimited::new(call.time_limit(), &mut call.attempt, body);
        Self { first: Some(first), hedging: Hedging::Undecided }
    }

    /// Drops whatever is still running.
    #[inline]
    pub(crate) fn clear(self: Pin<&mut Self>, call: &mut Call<'a>) {
        let this = self.project();
        call.attempt.drop_body(this.first);
        if !matches!(this.hedging, Hedging::Undecided) {
            *this.hedging = Hedging::Undecided;
        }
    }

    /// Ends with the result that speaks for the race, whose attempt is then the call's. Any other
    /// attempt has been recorded.
    #[inline]
    pub(crate) fn poll<T, E>(
        mut self: Pin<&mut Self>,
        call: &mut Call<'a>,
        source: &mut impl Source<Future = F, Value = T, Error = E>,
        cx: &mut Context<'_>,
    ) -> Poll<Ended<T, E>>
    where
        F: Future<Output = Result<T, E>>,
    {
        let this = self.as_mut().project();
        if this.first.is_some()
            && let Poll::Ready(timed) = call.attempt.poll_body(this.first, cx)
        {
            let ended = Ended::timed(timed).classify(|result| source.classify(result));
            let Hedging::Running(hedge) = this.hedging else { return Poll::Ready(ended) };
            if ended.outcome() == Outcome::Success {
                let hedge = hedge.as_mut().project();
                hedge.attempt.drop_body(hedge.body);
                hedge.attempt.cancel();
                return Poll::Ready(ended);
            }
            call.lose(ended.verdict);
        }
        if call.plan.hedge.is_none() { Poll::Pending } else { self.poll_hedge(call, source, cx) }
    }

    fn poll_hedge<T, E>(
        self: Pin<&mut Self>,
        call: &mut Call<'a>,
        source: &mut impl Source<Future = F, Value = T, Error = E>,
        cx: &mut Context<'_>,
    ) -> Poll<Ended<T, E>>
    where
        F: Future<Output = Result<T, E>>,
    {
        let mut this = self.project();
        loop {
            *this.hedging = match this.hedging {
                Hedging::Over => return Poll::Pending,
                Hedging::Undecided => match call.hedge_delay().filter(|_| source.is_repeatable()) {
                    Some(delay) => Hedging::Due(Box::pin(sleep(delay))),
                    None => Hedging::Over,
                },
                Hedging::Due(timer) => {
                    ready!(timer.as_mut().poll(cx));
                    call.hedge().map_or(Hedging::Over, |mut attempt| {
                        let body = attempt.make_body(|| source.start(call.may_repeat()));
                        let body = Some(TimeLimited::new(call.time_limit(), &mut attempt, body));
                        Hedging::Running(Box::pin(Hedge { body, attempt }))
                    })
                }
                Hedging::Running(hedge) => {
                    let hedge = hedge.as_mut().project();
                    let timed = ready!(hedge.attempt.poll_body(hedge.body, cx));
                    let ended = Ended::timed(timed).classify(|result| source.classify(result));
                    if this.first.is_none() || ended.outcome() == Outcome::Success {
                        call.attempt.drop_body(this.first.as_mut());
                        call.attempt.cancel();
                        std::mem::swap(&mut call.attempt, hedge.attempt);
                        return Poll::Ready(ended);
                    }
                    std::mem::swap(&mut call.attempt, hedge.attempt);
                    call.lose(ended.verdict);
                    std::mem::swap(&mut call.attempt, hedge.attempt);
                    Hedging::Over
                }
            };
        }
    }
}
