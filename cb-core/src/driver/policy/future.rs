//! The future of an async call through a policy.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::{Attempts, Classify, Ending, Policy, PolicyCall, RetryIf};
use crate::driver::held::poll_held;
use crate::driver::{Call, Limits, Turn};

pin_project_lite::pin_project! {
    /// Written by hand, as an `async fn` would copy each attempt's future into place.
    pub(super) struct Driven<'p, C, Q, L: Limits, A: Attempts, T, E, M, F, End> {
        // Before `call`, so that the body is gone by the time its place is free.
        #[pin]
        running: Option<F>,
        #[pin]
        alarm: L::Alarm,
        turn: Turn,
        // Made at the first poll, since the deadline starts with it.
        call: Option<PolicyCall<'p, A, L, T, E>>,
        has_started: bool,
        policy: &'p Policy<C, Q, L, A>,
        body: M,
        // Makes the output, so that this future need not be wrapped in another.
        end: End,
    }
}

impl<'p, C, Q, L: Limits, A: Attempts, T, E, M, F, End> Driven<'p, C, Q, L, A, T, E, M, F, End> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn new(policy: &'p Policy<C, Q, L, A>, body: M, end: End) -> Self {
        let alarm = L::Alarm::default();
        Self {
            running: None,
            alarm,
            turn: Turn::default(),
            call: None,
            has_started: false,
            policy,
            body,
            end,
        }
    }
}

impl<C, Q, L, A, T, E, M, F, End, O> Future for Driven<'_, C, Q, L, A, T, E, M, F, End>
where
    C: Classify<T, E>,
    Q: RetryIf<E>,
    L: Limits,
    A: Attempts,
    M: FnMut() -> F,
    F: Future<Output = Result<T, E>>,
    End: Fn(Ending<T, E, L>) -> O,
{
    type Output = O;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<O> {
        let mut this = self.project();
        let policy = *this.policy;
        if !std::mem::replace(this.has_started, true) {
            *this.call = Some(Call::planned(&policy.breaker, &policy.plan));
        }
        poll_held(
            this.call,
            #[cfg_attr(not(debug_assertions), inline(always))]
            |call| loop {
                if call.ticket.is_none()
                    && let Err(rejection) = ready!(call.poll_admit(this.turn, cx))
                {
                    return Poll::Ready((this.end)(A::last_failure(call).ok_or(rejection)));
                }
                let (running, alarm) = (this.running.as_mut(), this.alarm.as_mut());
                let ended = ready!(call.poll_slot(running, &mut *this.body, alarm, cx));
                if let Some(last) = A::settle(call, policy.attempt(ended), &policy.retry_if) {
                    return Poll::Ready((this.end)(Ok(last)));
                }
                this.alarm.set(L::Alarm::default());
            },
        )
    }
}
