//! The rest of an attempt that answered with a stream or a response body.

use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use super::attempt::Attempt;
use super::ended::{Ended, Timing};
use super::engine::Call;
use crate::admission::nesting::{self, Nest, Scope};
use crate::breaker::{Breaker, CoreRef, Counter, Ending, Ticket};
use crate::circuit::{Outcome, Time};
use crate::error::{BreakerError, ErrorKind};
use crate::timer::{Sleep, restart, sleep, unconstrained};

/// Judges a stream as it is read. It holds no probe slot and no bulkhead place.
///
/// Tell it of each poll of the stream: [`item`](Self::item), [`pending`](Self::pending) or
/// [`end`](Self::end). The first outcome is the one that counts.
#[derive(Debug)]
pub struct Transfer {
    core: CoreRef<'static>,
    /// `None` once the outcome is recorded.
    ticket: Option<Ticket>,
    /// A probe is decided by the first item, so that a long stream doesn't hold up a recovery.
    is_probe: bool,
    idle_timeout: Option<Duration>,
    timer: Option<Pin<Box<Sleep>>>,
    /// When the consumer began to wait for the next item, if it is waiting.
    waiting_since: Option<Time>,
    /// Whether an item has come, or something else has shown that the dependency answers.
    is_flowing: bool,
    /// The longest wait that has ended in an item.
    longest_gap: Duration,
    /// Present if the attempt made an inner call, whose stream this one may be passing on.
    nest: Option<Nest>,
}

impl Call<'_> {
    /// Leaves the outcome of the call's last attempt to its stream, if it is a success. Any other
    /// outcome is recorded now, and the transfer only keeps to `idle_timeout`.
    #[must_use]
    pub fn hand_over<T, E>(&mut self, last: &Ended<T, E>) -> Transfer {
        Transfer::new(&mut self.attempt, self.plan.idle_timeout, last)
    }
}

impl Transfer {
    pub(super) fn new<T, E>(
        attempt: &mut Attempt<'_>,
        idle_timeout: Option<Duration>,
        ended: &Ended<T, E>,
    ) -> Self {
        let is_undecided = matches!(ended.get(), Some(Ok(_)))
            && (ended.outcome(), ended.verdict.timing) == (Outcome::Success, Timing::InTime);
        let kept = if is_undecided {
            attempt.hand_over()
        } else {
            attempt.finish(ended);
            None
        };
        Self {
            core: attempt.core.to_owned(),
            ticket: kept.map(|(ticket, _)| ticket),
            is_probe: kept.is_some_and(|(_, is_probe)| is_probe),
            idle_timeout,
            timer: None,
            waiting_since: None,
            is_flowing: false,
            longest_gap: Duration::ZERO,
            nest: attempt.has_run_inner().then(Nest::empty),
        }
    }

    /// For a stream that no attempt gave, such as a fallback's.
    pub(crate) fn unjudged(breaker: &Breaker) -> Self {
        Self::new(&mut Attempt::new(breaker), None, &Ended::<(), ()>::new(Ok(())))
    }

    /// Counts a drop as a success even before the first item, as a response's head has been one.
    #[must_use]
    pub fn after_head(mut self) -> Self {
        self.is_flowing = true;
        self
    }

    /// Polls or drops the stream, so that an inner stream can say that it has counted a failure.
    #[inline]
    pub(super) fn run<T>(&mut self, work: impl FnOnce() -> T) -> T {
        let _scope = self.nest.as_mut().map(|nest| Scope::enter(&self.core, nest));
        work()
    }

    /// The stream has yielded a good item.
    #[inline]
    pub fn item(&mut self) {
        self.longest_gap = self.longest_gap.max(self.waited());
        (self.waiting_since, self.is_flowing) = (None, true);
        if self.is_probe {
            self.end(Outcome::Success);
        }
    }

    /// The stream has no item yet. This is ready once it has been so for `idle_timeout`, which is a
    /// failure: yield the error, and end the stream.
    #[inline]
    pub fn pending(&mut self, cx: &mut Context<'_>) -> Poll<BreakerError> {
        if self.waiting_since.is_none() {
            self.waiting_since = Some(self.core.clock.coarse());
            match (self.idle_timeout, &mut self.timer) {
                (Some(limit), Some(timer)) => restart(timer.as_mut(), limit),
                (Some(limit), None) => self.timer = Some(Box::pin(sleep(limit))),
                (None, _) => {}
            }
        }
        let Some(timer) = &mut self.timer else { return Poll::Pending };
        ready!(pin!(unconstrained(timer.as_mut())).poll(cx));
        self.core.count(Counter::Timeouts);
        self.end(Outcome::Failure);
        Poll::Ready(BreakerError::new(&self.core, ErrorKind::TimedOut, None))
    }

    /// The stream has ended, or yielded an error.
    pub fn end(&mut self, outcome: Outcome) {
        (self.waiting_since, self.is_probe) = (None, false);
        match (self.ticket.take(), outcome) {
            (Some(ticket), Outcome::Success) => self.core.record_success(&ticket),
            (Some(ticket), _) => self.record(ticket, Ending::Finished(outcome)),
            (None, _) => {}
        }
    }

    fn record(&self, ticket: Ticket, ending: Ending) {
        let nest = self.nest.unwrap_or_default();
        if self.core.record(ticket, nest.excuse(ending)) || nest.contains(Nest::INNER_FAILED) {
            nesting::tell_outer(&self.core, Nest::INNER_FAILED);
        }
    }

    #[inline]
    fn waited(&self) -> Duration {
        self.waiting_since.map_or(Duration::ZERO, |since| self.core.clock.coarse().since(since))
    }

    /// Whether the outcome has been recorded, so that no error needs classing any more.
    #[inline]
    #[must_use]
    pub fn is_decided(&self) -> bool {
        self.ticket.is_none()
    }

    /// Turns `idle_timeout` off, for a stream whose items can't carry the error.
    pub(crate) fn without_idle_timeout(&mut self) -> bool {
        self.idle_timeout.take().is_some()
    }
}

/// With no `idle_timeout`, a stream is flowing while it has waited less than this time, or less than
/// this many of its longest gaps.
const FLOWING_WITHIN: Duration = Duration::from_millis(900);
const FLOWING_WITHIN_GAPS: u32 = 3;

impl Drop for Transfer {
    fn drop(&mut self) {
        let Some(ticket) = self.ticket else { return };
        let waited = self.waited();
        let usual = FLOWING_WITHIN.max(self.longest_gap.saturating_mul(FLOWING_WITHIN_GAPS));
        if self.is_flowing && waited < self.idle_timeout.unwrap_or(usual) {
            return self.end(Outcome::Success);
        }
        self.record(ticket, Ending::Dropped { waited, has_timeout: self.idle_timeout.is_some() });
    }
}
