use std::borrow::Borrow;
use std::time::Duration;

use super::{Attempt, Limits, Once, Retries, Untimed};
use crate::aside::aside;
use crate::breaker::{Clock, Counter, Report, Shell, Ticket};
use crate::circuit::Time;
use crate::{Breaker, Outcome};

/// A future dropped after waiting this long has hung. It is a little under a second, so that a
/// caller's own 1 s timeout counts although our wait began after theirs.
const HUNG_AFTER: Duration = Duration::from_millis(900);

/// What an admitted attempt is doing, which decides what it means to drop it.
///
/// It is one word: one of two constants, or else when the body first returned `Pending`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Stage(u64);

impl Stage {
    /// The body has not started.
    pub(super) const ADMITTED: Self = Self(0);
    /// User code is running, so a drop is a panic or an early return.
    pub(super) const RUNNING: Self = Self(1);

    /// The stage after a poll that began in this one and returned `Pending`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn suspended(self, clock: &Clock) -> Self {
        if self == Self::ADMITTED { Self(clock.coarse().0.max(2)) } else { self }
    }

    fn report(self, clock: &Clock) -> Report {
        match self {
            Self::ADMITTED => Report::Unused,
            Self::RUNNING => Report::Finished(Outcome::Failure),
            Self(since) if clock.coarse().since(Time(since)) >= HUNG_AFTER => Report::Hung,
            Self(_) => Report::Cancelled,
        }
    }
}

/// One call: admit, run, settle, and again for each retry.
///
/// Dropping it at any step gives back whatever it holds. `B` is a [`Breaker`] or a reference to
/// one; `L` and `R` are the time limits and the retries, which take no space when unused.
#[derive(Debug)]
pub struct Call<B: Borrow<Breaker> = Breaker, L = Untimed, R: Retries = Once> {
    pub(super) breaker: B,
    pub(super) ticket: Option<Ticket>,
    pub(super) stage: Stage,
    pub(super) limits: L,
    pub(super) retries: R,
}

impl<B: Borrow<Breaker>> Call<B> {
    /// A call with no time limit and no retry.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn new(breaker: B) -> Self {
        Self::planned(breaker, super::Plan::NONE)
    }
}

impl<B: Borrow<Breaker>, L: Limits, R: Retries> Call<B, L, R> {
    /// A call that follows as much of `plan` as `L` and `R` cover. Its deadline starts now.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn planned<P: Borrow<super::Plan>>(breaker: B, plan: P) -> Self
    where
        R: From<P>,
    {
        let limits = L::start(plan.borrow(), breaker.borrow());
        Self { breaker, ticket: None, stage: Stage::ADMITTED, limits, retries: plan.into() }
    }

    /// Records `attempt` as the call's last, and hands it back.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn settle<T, E>(
        &mut self,
        attempt: Attempt<T, E, L::Expired>,
    ) -> Attempt<T, E, L::Expired> {
        if attempt.timed_out() {
            self.count(Counter::Timeouts);
        }
        self.finish(attempt.outcome());
        attempt
    }
}

impl<B: Borrow<Breaker>, L, R: Retries> Call<B, L, R> {
    /// The breaker that this call goes through.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn breaker(&self) -> &Breaker {
        self.breaker.borrow()
    }

    /// Counts this call as answered by a fallback.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn count_fallback(&self) {
        self.shell().count(Counter::Fallbacks);
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn shell(&self) -> &Shell {
        self.breaker().shell()
    }

    /// Counts something about the attempt in hand, unless it runs under an outer call's permit.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn count(&self, counter: Counter) {
        if self.ticket.is_some_and(|ticket| !ticket.is_nested()) {
            self.shell().count(counter);
        }
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn finish(&mut self, outcome: Outcome) {
        if let Some(ticket) = self.ticket.take() {
            self.shell().finish(ticket, outcome);
        }
    }
}

impl<B: Borrow<Breaker>, L, R: Retries> Drop for Call<B, L, R> {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn drop(&mut self) {
        if let Some(ticket) = self.ticket {
            abandon(self.shell(), ticket, self.stage);
        }
        if let Some(withheld) = self.retries.take_withheld() {
            self.shell().disclose(withheld);
        }
    }
}

aside! {
    fn abandon(shell: &Shell, ticket: Ticket, stage: Stage) {
        shell.record(ticket, stage.report(shell.clock()));
    }
}
