//! An attempt, and the hedge that may start beside it.

use std::pin::Pin;
use std::task::{Context, Poll};

use super::attempt::Attempt;
use super::ended::Ended;
use super::engine::Call;
use super::run::Source;
use super::time_limit::TimeLimited;
use super::watch::Watch;
use crate::circuit::Outcome;
use crate::timer::{Sleep, sleep};

type Running<'a, F> = Watch<'a, TimeLimited<F>>;

pin_project_lite::pin_project! {
    /// Up to two attempts in flight. The first success wins, and the other attempt is dropped.
    pub struct Race<'a, F> {
        #[pin]
        first: Option<Running<'a, F>>,
        hedge: Hedging<'a, F>,
    }
}

/// Boxed, so that a call with no hedge does not pay for their size.
enum Hedging<'a, F> {
    /// The first attempt has not had to wait yet.
    Undecided,
    Due(Pin<Box<Sleep>>),
    Running(Pin<Box<Running<'a, F>>>),
    Over,
}

impl<'a, F> Race<'a, F> {
    /// Starts `attempt` with the future from `body`.
    #[inline]
    pub fn start(call: &Call<'a>, attempt: Attempt<'a>, body: impl FnOnce() -> F) -> Self
    where
        F: Future,
    {
        Self { first: Some(launch(call, attempt, body)), hedge: Hedging::Undecided }
    }

    /// Ends with the attempt that speaks for the race. Any other has been recorded.
    #[inline]
    pub fn poll<T, E>(
        self: Pin<&mut Self>,
        call: &mut Call<'a>,
        source: &mut impl Source<Future = F, Value = T, Error = E>,
        cx: &mut Context<'_>,
    ) -> Poll<(Attempt<'a>, Ended<T, E>)>
    where
        F: Future<Output = Result<T, E>>,
    {
        let mut this = self.project();
        if let Some(Poll::Ready((attempt, timed))) =
            this.first.as_mut().as_pin_mut().map(|first| first.poll(cx))
        {
            let ended = Ended::timed(timed).classify(|result| source.classify(result));
            match this.hedge {
                Hedging::Running(_) if ended.outcome() != Outcome::Success => {
                    attempt.finish(&ended);
                }
                Hedging::Running(hedge) => {
                    hedge.as_mut().cancel();
                    *this.hedge = Hedging::Over;
                    return Poll::Ready((attempt, ended));
                }
                _ => return Poll::Ready((attempt, ended)),
            }
            this.first.set(None);
        }
        loop {
            *this.hedge = match this.hedge {
                Hedging::Over => return Poll::Pending,
                Hedging::Undecided => match call.hedge_delay().filter(|_| source.is_repeatable()) {
                    Some(delay) => Hedging::Due(Box::pin(sleep(delay))),
                    None => Hedging::Over,
                },
                Hedging::Due(timer) => {
                    std::task::ready!(timer.as_mut().poll(cx));
                    let slow = this.first.as_ref().get_ref().as_ref().and_then(Watch::attempt);
                    let hedge = slow.and_then(|slow| call.hedge(slow));
                    hedge.map_or(Hedging::Over, |hedge| {
                        Hedging::Running(Box::pin(launch(call, hedge, || {
                            source.start(call.may_repeat())
                        })))
                    })
                }
                Hedging::Running(hedge) => {
                    let (attempt, timed) = std::task::ready!(hedge.as_mut().poll(cx));
                    let ended = Ended::timed(timed).classify(|result| source.classify(result));
                    match this.first.as_mut().as_pin_mut() {
                        Some(_) if ended.outcome() != Outcome::Success => attempt.finish(&ended),
                        first => {
                            first.into_iter().for_each(Watch::cancel);
                            this.first.set(None);
                            return Poll::Ready((attempt, ended));
                        }
                    }
                    Hedging::Over
                }
            };
        }
    }
}

#[inline]
fn launch<'a, F: Future>(
    call: &Call<'a>,
    mut attempt: Attempt<'a>,
    body: impl FnOnce() -> F,
) -> Running<'a, F> {
    let body = attempt.run(body);
    call.watch(attempt, body)
}
