//! The waits before an attempt, written once for threads and tasks.

use std::fmt;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use super::timer::{Blocking, Runtime, Timer};
use crate::aside::Rare;
use crate::breaker::{Answer, Counter, Denial, Entrant, Shell};
use crate::{Breaker, State};

/// What an attempt must wait for. `remaining` is the time to the call's deadline.
#[derive(Clone, Copy, Debug)]
pub(super) enum Wait {
    Backoff { pause: Duration, remaining: Duration },
    Denied { entrant: Entrant, denial: Answer, remaining: Duration },
}

impl Wait {
    #[cold]
    pub(super) fn block(self, shell: &Shell) -> Answer {
        match pin!(self.run::<Blocking>(shell)).poll(&mut Context::from_waker(Waker::noop())) {
            Poll::Ready(answer) => answer,
            Poll::Pending => unreachable!("a blocking timer never yields"),
        }
    }

    #[cold]
    #[inline(never)]
    fn boxed(self, breaker: Breaker) -> Waiting {
        Box::pin(async move { self.run::<Runtime>(breaker.shell()).await })
    }

    async fn run<T: Timer>(self, shell: &Shell) -> Answer {
        let (entrant, mut answer, remaining) = match self {
            Self::Denied { entrant, denial, remaining } => (entrant, denial, remaining),
            Self::Backoff { pause, remaining } => {
                T::within(pause, shell.until(|shell| shell.state() != State::Closed)).await;
                (Entrant::Retry, shell.admit(Entrant::Retry), remaining.saturating_sub(pause))
            }
        };
        // Neither wait is the function's own choice, so neither may panic it on another executor.
        let cancelled = CountsCancelled(shell);
        let limit = |answer: Answer| Duration::from_nanos(answer.nanos()).min(remaining);
        if answer.is(Denial::Full) && T::is_available() {
            answer = T::within(limit(answer), shell.admit_in_turn(entrant)).await.unwrap_or(answer);
        }
        if answer.is(Denial::Lease) && T::is_available() {
            T::within(limit(answer), shell.lease_answered()).await;
            answer = shell.admit(entrant);
        }
        std::mem::forget(cancelled);
        shell.give_up(answer)
    }
}

struct CountsCancelled<'a>(&'a Shell);

impl Drop for CountsCancelled<'_> {
    fn drop(&mut self) {
        self.0.count(Counter::Cancelled);
    }
}

/// A backoff or a place in the bulkhead's queue, being waited for. The default is no wait.
///
/// It is boxed, so that only the calls that do wait pay for its size.
#[derive(Default)]
pub struct Turn(Rare<Waiting>);

type Waiting = Pin<Box<dyn Future<Output = Answer> + Send + Sync>>;

impl Turn {
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn new(breaker: Breaker, wait: Wait) -> Self {
        Self(Rare::new(wait.boxed(breaker)))
    }

    /// `None` if there is no wait. It passes on only the waker, so that the caller's context can
    /// stay in registers.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn poll(&mut self, cx: &Context<'_>) -> Option<Poll<Answer>> {
        Some(self.0.get_mut()?.as_mut().poll(&mut Context::from_waker(cx.waker())))
    }
}

impl fmt::Debug for Turn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Turn").finish_non_exhaustive()
    }
}
