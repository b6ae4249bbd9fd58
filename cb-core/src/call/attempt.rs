//! One run of the body, and the permit that it runs under.

use std::time::Duration;

use super::ended::{Ended, Timing, Verdict};
use crate::admission::nesting::{self, Nest, Scope};
use crate::admission::{self, Admitted, Request};
use crate::breaker::{AttemptKind, CoreRef, Counter, Ending, Ticket, Withheld};
use crate::circuit::{Outcome, Time};

/// An admitted attempt. It holds the circuit's ticket and any bulkhead place until it is finished or
/// dropped.
#[derive(Debug)]
#[must_use = "an attempt that is dropped gives its permit back"]
pub struct Attempt<'a> {
    pub(super) core: CoreRef<'a>,
    /// `None` if the attempt runs only because of `shadow`, or has ended.
    ticket: Option<Ticket>,
    pub(super) stage: Stage,
    /// When the body first had to wait.
    waiting_since: Time,
    nest: Nest,
    has_place: bool,
    is_nested: bool,
    pub(super) has_queued: bool,
    pub(super) time_limit: TimeLimit,
}

/// What an attempt is doing, which decides what it means to drop it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    /// The body has not started.
    Admitted,
    /// User code is running, so a drop is a panic or an early return.
    Running,
    /// An async body is waiting for its dependency.
    Waiting,
    /// It is to be dropped for a reason of our own.
    Cancelled,
    Ended,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum TimeLimit {
    None,
    Whole,
    /// What our own queue has left of the deadline. To run out of that is no fault of the dependency's.
    Leftover,
}

impl<'a> Attempt<'a> {
    /// What an attempt asks for, if it is nested in `outer`.
    #[inline]
    pub(super) fn request(kind: AttemptKind, outer: Option<Nest>) -> Request {
        let Nest { has_slot, has_place, .. } = outer.unwrap_or_default();
        Request { kind: if has_slot { AttemptKind::Nested } else { kind }, needs_place: !has_place }
    }

    #[inline]
    pub(super) fn new(core: CoreRef<'a>, admitted: Admitted, outer: Option<Nest>) -> Self {
        if outer.is_some() {
            nesting::tell_outer(&core, |nest| nest.inner_ran = true);
        }
        let (Admitted { ticket, has_place }, shared) = (admitted, outer.unwrap_or_default());
        let nest = Nest {
            has_slot: shared.has_slot || ticket.is_some_and(Ticket::is_scarce),
            has_place: shared.has_place || has_place,
            ..Nest::default()
        };
        Self {
            core,
            ticket,
            stage: Stage::Admitted,
            waiting_since: Time::default(),
            nest,
            has_place,
            is_nested: outer.is_some(),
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
        !self.nest.inner_ran && (!is_probe || admission::is_in_shadow(&self.core))
    }

    /// Records how the attempt ended.
    #[inline]
    pub fn finish<T, E>(mut self, ended: &Ended<T, E>) {
        self.end(ended.verdict);
    }

    #[inline]
    pub(super) fn end(&mut self, verdict: Verdict) {
        match (self.ticket, verdict.outcome, verdict.timing) {
            (Some(ticket), Outcome::Success, Timing::InTime) if !self.is_nested => {
                self.core.record_success(ticket);
                self.release();
            }
            _ => self.end_with_care(verdict),
        }
    }

    fn end_with_care(&mut self, verdict: Verdict) {
        if self.stage != Stage::Ended {
            let ending = self.ending(verdict);
            self.record(ending);
        }
    }

    fn ending(&self, Verdict { outcome, timing }: Verdict) -> Ending {
        if timing != Timing::InTime {
            self.core.count(Counter::Timeouts);
        }
        match (timing, self.time_limit) {
            (Timing::CutShort, TimeLimit::Leftover) => {
                admission::note_too_short(&self.core, self.waited());
                self.dropped()
            }
            (Timing::Late, TimeLimit::Whole) if !outcome.is_failure() => {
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
        // The failure of an inner call has been counted, and the outer one only passes it on.
        let ending = match ending {
            Ending::Finished(outcome) if outcome.is_failure() && self.nest.inner_failed => {
                Ending::Finished(Outcome::Ignore)
            }
            Ending::Dropped { .. } if self.nest.inner_failed => Ending::Cancelled,
            other => other,
        };
        let has_failed = match (self.ticket, ending) {
            (Some(ticket), Ending::Finished(Outcome::Success)) => {
                self.core.record_success(ticket);
                false
            }
            (Some(ticket), _) => self.core.record(ticket, ending),
            (None, _) => {
                self.core.count(Counter::Ignored);
                true
            }
        };
        if self.is_nested && (has_failed || self.nest.inner_failed) {
            nesting::tell_outer(&self.core, |nest| nest.inner_failed = true);
        }
        self.release();
    }

    /// Ends a failed attempt without feeding the circuit.
    pub(super) fn withhold(&mut self, verdict: Verdict) -> Option<Withheld> {
        match (self.ticket, self.ending(verdict)) {
            (Some(ticket), Ending::Finished(outcome)) if !self.nest.inner_failed => {
                let withheld = self.core.withhold(ticket, outcome);
                if self.is_nested {
                    nesting::tell_outer(&self.core, |nest| nest.inner_failed = true);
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
    pub(super) fn hand_over(mut self) -> Option<(Ticket, bool)> {
        let ticket = self.ticket?;
        let kept = self.core.hand_over(ticket).map(|kept| (kept, ticket.is_probe()));
        self.release();
        kept
    }

    /// The place goes back last, so that the next in the queue finds the circuit as this left it.
    #[inline]
    fn release(&mut self) {
        (self.stage, self.ticket) = (Stage::Ended, None);
        if self.has_place {
            self.core.limits.leave_place();
        }
    }

    /// Ends an attempt that has no result.
    #[cold]
    pub(super) fn abandon(&mut self) {
        self.record(match self.stage {
            Stage::Admitted => Ending::Unused,
            Stage::Running => Ending::Finished(Outcome::Failure),
            Stage::Waiting => self.dropped(),
            Stage::Cancelled => Ending::Cancelled,
            Stage::Ended => return,
        });
    }
}

impl Drop for Attempt<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.stage != Stage::Ended {
            self.abandon();
        }
    }
}
