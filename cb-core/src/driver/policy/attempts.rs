//! The future of an async call through a policy.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::{Classify, Ending, Policy, Retried, RetryIf};
use crate::Breaker;
use crate::driver::{Call, Limits, Turn};

pin_project_lite::pin_project! {
    /// Written by hand, as an `async fn` would copy each attempt's future into place.
    pub(super) struct Attempts<'p, C, Q, L: Limits, T, E, M, F, End> {
        // Before `call`, so that the body is gone by the time its place is free.
        #[pin]
        running: Option<F>,
        #[pin]
        alarm: L::Alarm,
        turn: Option<Turn>,
        call: Option<Call<&'p Breaker, L, Retried<'p, T, E, L>>>,
        policy: &'p Policy<C, Q, L>,
        body: M,
        // It makes the output, so that this future need not be wrapped in another.
        end: End,
    }
}

impl<'p, C, Q, L: Limits, T, E, M, F, End> Attempts<'p, C, Q, L, T, E, M, F, End> {
    #[inline(always)]
    pub(super) fn new(policy: &'p Policy<C, Q, L>, body: M, end: End) -> Self {
        Self {
            running: None,
            alarm: L::Alarm::default(),
            turn: None,
            call: None,
            policy,
            body,
            end,
        }
    }
}

impl<C, Q, L, T, E, M, F, End, O> Future for Attempts<'_, C, Q, L, T, E, M, F, End>
where
    C: Classify<T, E>,
    Q: RetryIf<E>,
    L: Limits,
    M: FnMut() -> F,
    F: Future<Output = Result<T, E>>,
    End: Fn(Ending<T, E, L>) -> O,
{
    type Output = O;

    #[inline(always)]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<O> {
        let mut this = self.project();
        let policy = *this.policy;
        // Not before now, since the deadline starts with it.
        let call = this.call.get_or_insert_with(|| Call::planned(&policy.breaker, &policy.plan));
        loop {
            if this.running.is_none() {
                if let Err(rejection) = ready!(call.poll_admit(this.turn, cx)) {
                    return Poll::Ready((this.end)(call.last_failure().ok_or(rejection)));
                }
                this.running.set(Some(call.prepare(&mut *this.body)));
            }
            let Some(running) = this.running.as_mut().as_pin_mut() else { continue };
            let ended = ready!(call.poll_body(running, this.alarm.as_mut(), cx));
            let ended = ended.map_err(|expired| {
                this.running.set(None);
                expired
            });
            let retry_if = |failure: crate::CallError<&E>| policy.retry_if.retry_if(failure);
            if let Some(last) = call.settle_or_retry(policy.attempt(ended), retry_if) {
                return Poll::Ready((this.end)(Ok(last)));
            }
            this.running.set(None);
            this.alarm.set(L::Alarm::default());
        }
    }
}
