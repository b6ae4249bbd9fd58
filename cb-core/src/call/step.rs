//! A call's next step, and the ways to get past one that says to wait.

use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::attempt::Attempt;
use super::wait::Wait;
use crate::error::BreakerError;

/// What a call does next.
#[derive(Debug)]
#[must_use]
pub enum Step {
    /// Run the body: the attempt is admitted.
    Run,
    /// Wait for a backoff or in a queue, and then run or end.
    Wait(Wait),
    /// End the call.
    Reject(BreakerError),
}

impl Step {
    /// Blocks the thread until `attempt` is admitted.
    ///
    /// # Errors
    /// The rejection.
    #[inline]
    pub fn block(self, attempt: &mut Attempt<'_>) -> Result<(), BreakerError> {
        match self {
            Self::Run => Ok(()),
            Self::Wait(wait) => wait.block(attempt),
            Self::Reject(rejection) => Err(rejection),
        }
    }

    /// As [`block`](Self::block), but gives up instead of queueing.
    ///
    /// # Errors
    /// The rejection.
    #[inline]
    pub fn now(self, attempt: &mut Attempt<'_>) -> Result<(), BreakerError> {
        match self {
            Self::Wait(wait) => wait.skip(attempt),
            step => step.block(attempt),
        }
    }

    /// As [`block`](Self::block), for a task.
    #[inline]
    pub fn wait<'s, 'a>(self, attempt: &'s mut Attempt<'a>) -> Admit<'s, 'a> {
        Admit { step: Some(self), attempt }
    }

    #[inline]
    pub(super) fn poll(
        &mut self,
        attempt: &mut Attempt<'_>,
        cx: &mut Context<'_>,
    ) -> Poll<Result<(), BreakerError>> {
        if let Self::Run = self { Poll::Ready(Ok(())) } else { self.poll_unadmitted(attempt, cx) }
    }

    fn poll_unadmitted(
        &mut self,
        attempt: &mut Attempt<'_>,
        cx: &mut Context<'_>,
    ) -> Poll<Result<(), BreakerError>> {
        if let Self::Wait(wait) = self {
            *self = ready!(wait.poll(attempt, cx)).map_or_else(Self::Reject, |()| Self::Run);
        }
        Poll::Ready(std::mem::replace(self, Self::Run).block(attempt))
    }
}

/// The future of [`Step::wait`] and [`Attempt::admit`].
#[derive(Debug)]
#[must_use = "futures do nothing unless polled"]
pub struct Admit<'s, 'a> {
    pub(super) step: Option<Step>,
    pub(super) attempt: &'s mut Attempt<'a>,
}

impl Future for Admit<'_, '_> {
    type Output = Result<(), BreakerError>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { step, attempt } = self.get_mut();
        attempt.poll_admission(step, cx)
    }
}

#[cold]
pub(super) fn polled_after_end() -> ! {
    panic!("a call's future was polled after it ended")
}
