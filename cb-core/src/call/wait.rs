//! The waits before an attempt, written once for threads and tasks.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use super::attempt::Attempt;
use super::retry::{self, Backoff};
use crate::admission::{self, Refusal, nesting};
use crate::breaker::{AttemptKind, Core, CoreRef, Counter};
use crate::error::BreakerError;
use crate::timer::Timer;

/// A backoff, or a place in a queue. It is boxed, so that only the calls that wait pay for its size.
pub struct Wait(Box<Waiter>);

struct Waiter {
    core: CoreRef<'static>,
    reason: Reason,
    /// The time to the call's deadline.
    remaining: Duration,
    /// Present once a task has begun to wait.
    future: Option<Pin<Box<dyn Future<Output = Admission> + Send + Sync>>>,
}

#[derive(Clone, Copy, Debug)]
enum Reason {
    Backoff(Backoff),
    Refused(Refusal),
}

type Admission = Result<Attempt<'static>, BreakerError>;

impl Wait {
    pub(super) fn queue(core: CoreRef<'static>, refusal: Refusal, remaining: Duration) -> Self {
        Self(Box::new(Waiter { core, reason: Reason::Refused(refusal), remaining, future: None }))
    }

    pub(super) fn backoff(core: CoreRef<'static>, backoff: Backoff, remaining: Duration) -> Self {
        Self(Box::new(Waiter { core, reason: Reason::Backoff(backoff), remaining, future: None }))
    }

    pub(super) fn block(self, attempt: &mut Attempt<'_>) -> Result<(), BreakerError> {
        let Waiter { core, reason, remaining, .. } = *self.0;
        Timer::block_on(async |timer| wait(core, reason, remaining, timer).await)
            .map(|admitted| attempt.continue_as(admitted))
    }

    pub(super) fn skip(self, attempt: &mut Attempt<'_>) -> Result<(), BreakerError> {
        match self.0.reason {
            Reason::Refused(refusal) => attempt.enforce(refusal, nesting::outer(&self.0.core)),
            Reason::Backoff(_) => self.block(attempt),
        }
    }

    pub(super) fn poll(
        &mut self,
        attempt: &mut Attempt<'_>,
        cx: &mut Context<'_>,
    ) -> Poll<Result<(), BreakerError>> {
        let Waiter { core, reason, remaining, future } = &mut *self.0;
        let future =
            future.get_or_insert_with(|| Box::pin(wait(core.clone(), *reason, *remaining, &TASK)));
        future.as_mut().poll(cx).map_ok(|admitted| attempt.continue_as(admitted))
    }
}

static TASK: Timer = Timer::Task;

async fn wait(
    core: CoreRef<'static>,
    reason: Reason,
    mut remaining: Duration,
    timer: &Timer,
) -> Admission {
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
                timer.within(pause, core.until(|core| !retry::is_allowed(core))).await;
            }
            remaining = remaining.saturating_sub(pause);
            admission::decide(&core, request)
        }
    };
    let queue_for = decision.err().filter(|&refusal| admission::may_queue(&core, refusal));
    if let Some(refusal) = queue_for {
        let cancelled = CountsCancelled(&core);
        decision = admission::queue(&core, request, refusal, remaining, timer).await;
        std::mem::forget(cancelled);
    }

    let mut attempt = Attempt::through(core);
    match decision {
        Ok(admitted) => attempt.enter(admitted, outer),
        Err(refusal) => attempt.enforce(refusal, outer)?,
    }
    attempt.has_queued = queue_for.is_some();
    if let Reason::Backoff(Backoff { attempt: number, cause, .. }) = reason {
        let (name, key) = (&*attempt.core.family.name, attempt.core.key.as_deref());
        crate::log::info!(name = name, key = key, attempt = number, cause = cause, "retrying");
        attempt.core.count(Counter::Retries);
    }
    Ok(attempt)
}

struct CountsCancelled<'a>(&'a Core);

impl Drop for CountsCancelled<'_> {
    fn drop(&mut self) {
        self.0.count(Counter::Cancelled);
    }
}

impl fmt::Debug for Wait {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Wait").field(&self.0.reason).finish()
    }
}
