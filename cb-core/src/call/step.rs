//! A call's next step, and the waiting that a step may call for, on a thread or in a task.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use super::attempt::Attempt;
use super::engine::refuse;
use super::retry::{self, Backoff};
use crate::admission::{self, Refusal, nesting};
use crate::breaker::{AttemptKind, Core, CoreRef, Counter};
use crate::error::BreakerError;
use crate::timer::Timer;

/// What a call does next. Await it or [`block`](Self::block) on it to get past any wait.
#[derive(Debug)]
#[must_use]
pub enum Step<'a> {
    /// Run the body.
    Run(Attempt<'a>),
    /// Wait for a backoff or in a queue, and then run or end.
    Wait(Wait),
    /// End the call.
    Reject(BreakerError),
}

impl<'a> Step<'a> {
    /// Blocks the thread for any wait.
    ///
    /// # Errors
    /// The rejection.
    #[inline]
    pub fn block(self) -> Result<Attempt<'a>, BreakerError> {
        match self {
            Self::Run(attempt) => Ok(attempt),
            Self::Wait(wait) => wait.block(),
            Self::Reject(rejection) => Err(rejection),
        }
    }

    /// Gives up instead of queueing.
    ///
    /// # Errors
    /// The rejection.
    #[inline]
    pub fn now(self) -> Result<Attempt<'a>, BreakerError> {
        match self {
            Self::Wait(wait) => wait.skip(),
            step => step.block(),
        }
    }
}

impl Attempt<'_> {
    /// Rejects an admitted attempt after all, because something else on our side has no room for it.
    #[must_use]
    pub fn refuse(self) -> BreakerError {
        let core = self.core.clone();
        drop(self);
        admission::reject(&core, Refusal::Bulkhead)
    }
}

/// A backoff, or a place in a queue.
#[derive(Debug)]
pub struct Wait(Box<Waiter>);

#[derive(Debug)]
struct Waiter {
    core: CoreRef<'static>,
    reason: Reason,
    /// The time to the call's deadline.
    remaining: Duration,
}

#[derive(Clone, Copy, Debug)]
enum Reason {
    Backoff(Backoff),
    Refused(Refusal),
}

type Admission = Result<Attempt<'static>, BreakerError>;

impl Wait {
    pub(super) fn queue(core: CoreRef<'static>, refusal: Refusal, remaining: Duration) -> Self {
        Self(Box::new(Waiter { core, reason: Reason::Refused(refusal), remaining }))
    }

    pub(super) fn backoff(core: CoreRef<'static>, backoff: Backoff, remaining: Duration) -> Self {
        Self(Box::new(Waiter { core, reason: Reason::Backoff(backoff), remaining }))
    }

    #[cold]
    fn block(self) -> Admission {
        Timer::block_on(async |timer| self.0.wait(timer).await)
    }

    #[cold]
    fn skip(self) -> Admission {
        match self.0.reason {
            Reason::Refused(refusal) => refuse(self.0.core, refusal),
            Reason::Backoff(_) => self.block(),
        }
    }

    #[cold]
    fn into_future(self) -> Pin<Box<dyn Future<Output = Admission> + Send + Sync>> {
        Box::pin(async move { self.0.wait(&Timer::Task).await })
    }
}

impl Waiter {
    async fn wait(self, timer: &Timer) -> Admission {
        let Self { core, reason, mut remaining } = self;
        let kind = match reason {
            Reason::Backoff(_) => AttemptKind::Retry,
            Reason::Refused(_) => AttemptKind::First,
        };
        let outer = nesting::outer(&core);
        let request = Attempt::request(kind, outer);
        let mut decision = match reason {
            Reason::Refused(refusal) => Err(refusal),
            Reason::Backoff(Backoff { pause, .. }) => {
                if !pause.is_zero() {
                    timer.within(pause, core.until(|core| !retry::is_wanted(core))).await;
                }
                remaining = remaining.saturating_sub(pause);
                admission::decide(&core, request)
            }
        };
        // A queue is not the function's own choice, so it may not panic where there is no timer.
        let queue_for = decision.err().filter(|&refusal| admission::may_queue(&core, refusal));
        let has_queued = queue_for.is_some();
        if let Some(refusal) = queue_for.filter(|_| timer.is_available()) {
            let cancelled = CountsCancelled(&core);
            decision = admission::queue(&core, request, refusal, remaining, timer).await;
            std::mem::forget(cancelled);
        }
        let mut attempt = match decision {
            Ok(admitted) => Attempt::new(core, admitted, outer),
            Err(refusal) => refuse(core, refusal)?,
        };
        attempt.has_queued = has_queued;
        if let Reason::Backoff(Backoff { attempt: number, cause, .. }) = reason {
            let Core { family, key, .. } = &*attempt.core;
            crate::log::info!(
                name = &*family.name,
                key = key.as_deref(),
                attempt = number,
                cause = cause,
                "retrying"
            );
            attempt.core.count(Counter::Retries);
        }
        Ok(attempt)
    }
}

struct CountsCancelled<'a>(&'a Core);

impl Drop for CountsCancelled<'_> {
    fn drop(&mut self) {
        self.0.count(Counter::Cancelled);
    }
}

/// A [`Step`] being awaited.
#[must_use = "futures do nothing unless polled"]
pub struct Admit<'a>(Progress<'a>);

enum Progress<'a> {
    Decided(Option<Result<Attempt<'a>, BreakerError>>),
    /// Boxed, so that only the calls that do wait pay for its size.
    Waiting(Pin<Box<dyn Future<Output = Admission> + Send + Sync>>),
}

impl<'a> IntoFuture for Step<'a> {
    type Output = Result<Attempt<'a>, BreakerError>;
    type IntoFuture = Admit<'a>;

    #[inline]
    fn into_future(self) -> Admit<'a> {
        Admit(match self {
            Self::Run(attempt) => Progress::Decided(Some(Ok(attempt))),
            Self::Wait(wait) => Progress::Waiting(wait.into_future()),
            Self::Reject(rejection) => Progress::Decided(Some(Err(rejection))),
        })
    }
}

impl<'a> Future for Admit<'a> {
    type Output = Result<Attempt<'a>, BreakerError>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        match &mut self.0 {
            Progress::Decided(admission) => {
                Poll::Ready(admission.take().unwrap_or_else(polled_after_end))
            }
            Progress::Waiting(waiting) => waiting.as_mut().poll(cx),
        }
    }
}

impl fmt::Debug for Admit<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Admit").finish_non_exhaustive()
    }
}

#[cold]
pub(super) fn polled_after_end<T>() -> T {
    panic!("a call's future was polled after it ended")
}
