//! The waits before an attempt, written once for threads and tasks.

use std::fmt;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use super::timer::{Blocking, Runtime, Timer};
use crate::breaker::{Counter, Denial, Entrant, Refusal, Shell, Ticket};
use crate::{Breaker, State};

#[derive(Clone, Copy, Debug)]
pub(super) enum Wait {
    /// `remaining` is the time to the call's deadline.
    Backoff {
        pause: Duration,
        remaining: Duration,
    },
    Queue {
        entrant: Entrant,
        limit: Duration,
    },
}

impl Wait {
    #[cold]
    pub(super) fn block(self, shell: &Shell) -> Result<Ticket, Refusal> {
        match pin!(self.run::<Blocking>(shell)).poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(answer) => answer,
            Poll::Pending => unreachable!("a blocking timer never yields"),
        }
    }

    async fn run<T: Timer>(self, shell: &Shell) -> Result<Ticket, Refusal> {
        let (entrant, limit) = match self {
            Self::Queue { entrant, limit } => (entrant, limit),
            Self::Backoff { pause, remaining } => {
                T::within(pause, no_longer_closed(shell)).await;
                match shell.admit(Entrant::Retry) {
                    Ok(ticket) => return Ok(ticket),
                    Err(Denial::Refused(refusal)) => return Err(refusal),
                    Err(Denial::Full(max_wait)) => {
                        (Entrant::Retry, max_wait.min(remaining.saturating_sub(pause)))
                    }
                }
            }
        };
        // `max_wait` can be set from afar, so it must not panic a call on another executor.
        if !T::is_available() {
            return Err(shell.refuse_place());
        }
        let cancelled = CountsCancelled(shell);
        let answer = T::within(limit, shell.admit_in_turn(entrant)).await;
        std::mem::forget(cancelled);
        answer.unwrap_or_else(|| Err(shell.refuse_place()))
    }
}

async fn no_longer_closed(shell: &Shell) {
    loop {
        let change = shell.next_change();
        if shell.state() != State::Closed {
            return;
        }
        change.await;
    }
}

struct CountsCancelled<'a>(&'a Shell);

impl Drop for CountsCancelled<'_> {
    fn drop(&mut self) {
        self.0.count(Counter::Cancelled);
    }
}

/// A backoff or a place in the bulkhead's queue, being waited for. It is boxed, so that only the
/// calls that do wait pay for its size.
pub struct Turn(Pin<Box<dyn Future<Output = Result<Ticket, Refusal>> + Send + Sync>>);

impl Turn {
    #[cold]
    pub(super) fn new(breaker: Breaker, wait: Wait) -> Self {
        Self(Box::pin(async move { wait.run::<Runtime>(breaker.shell()).await }))
    }

    pub(super) fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Result<Ticket, Refusal>> {
        self.0.as_mut().poll(cx)
    }
}

impl fmt::Debug for Turn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Turn").finish_non_exhaustive()
    }
}
