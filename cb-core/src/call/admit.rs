//! Getting an attempt admitted, and what it then holds.

use std::task::{Context, Poll};
use std::time::Duration;

use super::attempt::{Attempt, Stage};
use super::step::{Admit, Step};
use super::wait::Wait;
use crate::admission::nesting::{self, Nest};
use crate::admission::{self, Admitted, Refusal, Request};
use crate::breaker::{AttemptKind, Ticket};
use crate::error::BreakerError;

impl<'a> Attempt<'a> {
    /// Admits the only attempt of a call with no plan, or says what comes first.
    #[inline]
    pub fn first_step(&mut self) -> Step {
        if self.pass() { Step::Run } else { self.ask(Duration::MAX) }
    }

    /// Takes the [`first_step`](Self::first_step), and [waits](Step::wait) if that says to.
    #[inline]
    pub fn admit(&mut self) -> Admit<'_, 'a> {
        Admit { step: None, attempt: self }
    }

    /// `step` is `None` until the first has been taken.
    #[inline]
    pub(super) fn poll_admission(
        &mut self,
        step: &mut Option<Step>,
        cx: &mut Context<'_>,
    ) -> Poll<Result<(), BreakerError>> {
        match step {
            None if self.pass() => Poll::Ready(Ok(())),
            None => step.insert(self.ask(Duration::MAX)).poll(self, cx),
            Some(step) => step.poll(self, cx),
        }
    }

    /// What an attempt asks for, if it is nested in `outer`.
    pub(super) fn request(kind: AttemptKind, outer: Option<Nest>) -> Request {
        let outer = outer.unwrap_or_default();
        let kind = if outer.contains(Nest::HAS_SLOT) { AttemptKind::Nested } else { kind };
        Request { kind, needs_place: !outer.contains(Nest::HAS_PLACE) }
    }

    /// Admits a first attempt, if its breaker is healthy and has nothing else to check.
    #[inline]
    pub(super) fn pass(&mut self) -> bool {
        let core = &*self.core;
        if !core.limits.are_set()
            && nesting::outer(core).is_none()
            && let Some(ticket) = core.pass()
        {
            (self.ticket, self.stage) = (Some(ticket), Stage::Admitted);
            return true;
        }
        false
    }

    /// Takes what admission has given it.
    pub(super) fn enter(&mut self, Admitted { ticket, has_place }: Admitted, outer: Option<Nest>) {
        if outer.is_some() {
            nesting::tell_outer(&self.core, Nest::INNER_RAN);
        }
        self.nest.set(Nest::HAS_SLOT, ticket.is_some_and(Ticket::is_scarce));
        self.nest.set(Nest::HAS_PLACE, has_place);
        self.nest |= outer.unwrap_or_default() & (Nest::HAS_SLOT | Nest::HAS_PLACE);
        (self.ticket, self.stage) = (ticket, Stage::Admitted);
        (self.has_place, self.is_nested) = (has_place, outer.is_some());
    }

    /// Admits a first attempt, rejects it, or has it queue for the time `remaining` to its deadline.
    pub(super) fn ask(&mut self, remaining: Duration) -> Step {
        let outer = nesting::outer(&self.core);
        if outer.is_none()
            && let Some(rejection) = admission::reject_if_open(&self.core)
        {
            return Step::Reject(rejection);
        }
        match admission::decide(&self.core, Self::request(AttemptKind::First, outer)) {
            Ok(admitted) => {
                self.enter(admitted, outer);
                Step::Run
            }
            Err(refusal) if admission::may_queue(&self.core, refusal) => {
                Step::Wait(Wait::queue(self.core.to_owned(), refusal, remaining))
            }
            Err(refusal) => self.enforce(refusal, outer).map_or_else(Step::Reject, |()| Step::Run),
        }
    }

    /// Rejects an attempt whose refusal is final. Under `shadow` it is admitted all the same.
    #[inline]
    pub(super) fn enforce(
        &mut self,
        refusal: Refusal,
        outer: Option<Nest>,
    ) -> Result<(), BreakerError> {
        if let Some(admitted) = admission::overrule(&self.core) {
            self.enter(admitted, outer);
            return Ok(());
        }
        if outer.is_some() {
            nesting::tell_outer(&self.core, Nest::INNER_FAILED);
        }
        Err(admission::reject(&self.core, refusal))
    }

    /// Rejects an admitted attempt after all, because something else on our side has no room for it.
    #[must_use]
    pub fn refuse(&mut self) -> BreakerError {
        self.abandon();
        admission::reject(&self.core, Refusal::Bulkhead)
    }
}
