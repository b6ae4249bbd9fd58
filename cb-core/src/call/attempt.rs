//! One run of the body, and the permit that it runs under.

use std::time::Duration;

use super::ended::{Ended, Timing, Verdict};
use crate::admission;
use crate::admission::nesting::{self, Nest, Scope};
use crate::breaker::{Breaker, CoreRef, Counter, Ending, Ticket, Withheld};
use crate::circuit::{Outcome, Time};
use crate::config::RetryCounts;

/// One attempt. Once admitted, it holds the circuit's ticket and any bulkhead place until it is
/// finished or dropped.
///
/// It stays where it is made, and each step works on it there: a healthy call has nothing to copy.
#[derive(Debug)]
pub struct Attempt<'a> {
    pub(super) core: CoreRef<'a>,
    /// `None` if the attempt runs only because of `shadow`, or is idle.
    pub(super) ticket: Option<Ticket>,
    pub(super) stage: Stage,
    /// When the body first had to wait.
    waiting_since: Time,
    pub(super) nest: Nest,
    pub(super) has_place: bool,
    pub(super) is_nested: bool,
    /// Whether its call has spent time in our own queue.
    pub(super) has_queued: bool,
    pub(super) time_limit: TimeLimit,
}

/// What an attempt is doing, which decides what it means to drop it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    /// It holds nothing: it has not been admitted, or it has ended.
    Idle,
    /// The body has not started.
    Admitted,
    /// User code is running, so a drop is a panic or an early return.
    Running,
    /// An async body is waiting for its dependency.
    Waiting,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TimeLimit {
    None,
    /// To run out of it is a failure.
    Fair,
    /// Our own queue has used part of the deadline, so to run out may be no fault of the dependency's.
    Shortened,
}

impl<'a> Attempt<'a> {
    /// An attempt that is still to take its [`first_step`](Self::first_step). A call with no plan
    /// needs nothing more.
    #[inline]
    #[must_use]
    pub fn new(breaker: &'a Breaker) -> Self {
        Self::through(breaker.for_call())
    }

    #[inline]
    pub(super) fn through(core: CoreRef<'a>) -> Self {
        Self {
            core,
            ticket: None,
            stage: Stage::Idle,
            waiting_since: Time::default(),
            nest: Nest::default(),
            has_place: false,
            is_nested: false,
            has_queued: false,
            time_limit: TimeLimit::None,
        }
    }

    /// Runs a sync body, or the sync code that makes an async one.
    #[inline]
    pub fn run<T>(&mut self, body: impl FnOnce() -> T) -> T {
        self.stage = Stage::Running;
        let _scope = self.scope();
        body()
    }

    /// Calls nested in this attempt know it for as long as the scope lasts.
    #[inline]
    pub(super) fn scope(&mut self) -> Scope<'_> {
        Scope::enter(&self.core, &mut self.nest)
    }

    /// An async body has returned `Pending`, from a poll that began in `stage`.
    #[inline]
    pub(super) fn suspend(&mut self, stage: Stage) {
        if stage != Stage::Waiting {
            self.waiting_since = self.core.clock.coarse();
        }
        self.stage = Stage::Waiting;
    }

    /// A probe is never repeated, and nor is an attempt that made an inner call: that could be a write.
    pub(super) fn is_repeatable(&self) -> bool {
        let is_probe = self.ticket.is_some_and(Ticket::is_probe);
        !self.has_run_inner() && (!is_probe || admission::is_in_shadow(&self.core))
    }

    pub(super) fn has_run_inner(&self) -> bool {
        self.nest.contains(Nest::INNER_RAN)
    }

    /// Records how the attempt ended, unless that has been done.
    #[inline]
    pub fn finish<T, E>(&mut self, ended: &Ended<T, E>) {
        self.end(ended.verdict);
    }

    #[inline]
    pub(super) fn end(&mut self, verdict: Verdict) {
        match (verdict.outcome, verdict.timing) {
            (Outcome::Success, Timing::InTime) => self.succeed(),
            _ => self.end_otherwise(verdict),
        }
    }

    /// [`finish`](Self::finish), for a body that has returned in time with a success.
    #[inline]
    pub fn succeed(&mut self) {
        match &self.ticket {
            Some(ticket) if !self.is_nested && !self.has_queued => {
                self.core.record_success(ticket);
                self.release();
            }
            _ => self.end_otherwise(Verdict::in_time(Outcome::Success)),
        }
    }

    /// Any ending but a plain success.
    fn end_otherwise(&mut self, verdict: Verdict) {
        if self.stage != Stage::Idle {
            let ending = self.ending(verdict);
            self.record(ending);
        }
    }

    fn ending(&self, Verdict { outcome, timing }: Verdict) -> Ending {
        if timing != Timing::InTime {
            self.core.count(Counter::Timeouts);
        }
        match (timing, self.time_limit) {
            (Timing::CutShort, TimeLimit::Shortened) => {
                admission::note_too_short(&self.core, self.waited());
                self.dropped()
            }
            (Timing::InTime, TimeLimit::Shortened) if outcome == Outcome::Success => {
                admission::note_enough(&self.core, self.waited());
                Ending::Finished(outcome)
            }
            (Timing::Late, TimeLimit::Fair) if !outcome.is_failure() => {
                Ending::Finished(Outcome::Failure)
            }
            _ => Ending::Finished(outcome),
        }
    }

    fn waited(&self) -> Duration {
        self.core.clock.coarse().since(self.waiting_since)
    }

    fn dropped(&self) -> Ending {
        Ending::Dropped { waited: self.waited(), has_timeout: self.time_limit != TimeLimit::None }
    }

    fn record(&mut self, ending: Ending) {
        let ending = self.nest.excuse(ending);
        let has_failed = match (self.ticket, ending) {
            (Some(ticket), Ending::Finished(Outcome::Success)) => {
                self.core.record_success(&ticket);
                false
            }
            (Some(ticket), _) => self.core.record(ticket, ending),
            // But for `shadow` it would have been rejected, and so would have failed its outer call.
            (None, _) => {
                self.core.count(Counter::Ignored);
                true
            }
        };
        if self.is_nested && (has_failed || self.nest.contains(Nest::INNER_FAILED)) {
            nesting::tell_outer(&self.core, Nest::INNER_FAILED);
        }
        self.release();
    }

    /// Ends an attempt that is not its call's last. If only calls count, the circuit is not told.
    pub(super) fn end_before_last(
        &mut self,
        verdict: Verdict,
        counts: RetryCounts,
    ) -> Option<Withheld> {
        match (self.ticket, self.nest.excuse(self.ending(verdict))) {
            (Some(ticket), Ending::Finished(outcome))
                if outcome.is_failure() && counts == RetryCounts::Calls =>
            {
                let withheld = self.core.withhold(ticket, outcome);
                if self.is_nested {
                    nesting::tell_outer(&self.core, Nest::INNER_FAILED);
                }
                self.release();
                withheld
            }
            (_, ending) => {
                self.record(ending);
                None
            }
        }
    }

    /// Gives back the place and the probe slot, and leaves the outcome for later. The flag says
    /// whether the attempt was a probe. There is no ticket if the outcome no longer matters.
    pub(super) fn hand_over(&mut self) -> Option<(Ticket, bool)> {
        let Some(ticket) = self.ticket else {
            self.end(Verdict::in_time(Outcome::Success));
            return None;
        };
        let kept = self.core.hand_over(ticket).map(|kept| (kept, ticket.is_probe()));
        self.release();
        kept
    }

    /// The place goes back last, so that the next in the queue finds the circuit as this left it.
    #[inline]
    fn release(&mut self) {
        (self.stage, self.ticket) = (Stage::Idle, None);
        if self.has_place {
            self.core.limits.leave_place();
        }
    }

    /// Becomes `next`, which has waited for its admission.
    pub(super) fn continue_as(&mut self, mut next: Self) {
        next.has_queued |= self.has_queued;
        *self = next;
    }

    /// Ends the attempt for a reason of our own, which is no evidence.
    pub(super) fn cancel(&mut self) {
        if self.stage != Stage::Idle {
            self.record(Ending::Cancelled);
        }
    }

    /// Ends an attempt that has no result.
    #[cold]
    pub(super) fn abandon(&mut self) {
        self.record(match self.stage {
            Stage::Admitted => Ending::Unused,
            Stage::Running => Ending::Finished(Outcome::Failure),
            Stage::Waiting => self.dropped(),
            Stage::Idle => return,
        });
    }
}

impl Drop for Attempt<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.stage != Stage::Idle {
            self.abandon();
        }
    }
}
