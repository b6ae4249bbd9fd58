//! Everything behind the shell's lock: the circuit, the running calls and the totals.

use std::time::Duration;

use super::clock::Reading;
use super::fleet::News;
use super::link::Link;
use super::totals::{Counter, Totals};
use super::{Report, Ticket};
use crate::Outcome;
use crate::circuit::{Admission, Circuit, Cohorts, Member, Now, Outlook, Pace, Period, Time};

#[derive(Debug)]
pub(super) struct Ledger {
    pub(super) circuit: Circuit,
    pub(super) totals: Totals,
    running: Cohorts,
    /// Present while the breaker is shared.
    pub(super) link: Option<Box<Link>>,
    /// Roughly when a call last ended, kept up only while the circuit remembers a failure.
    pub(super) last_call: Time,
    /// Whether some thread is telling listeners of the circuit's changes.
    pub(super) announcing: bool,
}

impl Ledger {
    pub(super) fn new(circuit: Circuit) -> Self {
        Self {
            circuit,
            totals: Totals::default(),
            running: Cohorts::default(),
            link: None,
            last_call: Time::default(),
            announcing: false,
        }
    }

    /// Takes successes that a thread tallied by itself.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn add_successes(&mut self, period: Period, successes: u64, now: &Reading<'_>) {
        self.totals[Counter::Successes] += successes;
        if period == self.circuit.period() {
            if let Some(link) = &mut self.link {
                link.add_successes(successes);
            }
            self.circuit.add_successes(successes, now);
        }
    }

    /// Applies what time alone changes: cooldowns and windows end, and calls become overdue.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn advance(&mut self, now: &Reading<'_>) {
        self.circuit.advance(now);
        while let Some((period, calls)) = self.running.pop_overdue(now) {
            self.totals[Counter::Failures] += calls;
            self.totals[Counter::Slow] += calls;
            for _ in 0..calls {
                self.feed(Admission { period, probe: None }, Outcome::Failure, now);
            }
        }
    }

    /// How long to wait, if the circuit or its fleet would refuse a call. Takes nothing.
    pub(super) fn refusal(&mut self, now: &Reading<'_>) -> Option<Duration> {
        self.circuit.refusal(now).or_else(|| self.link.as_ref()?.refusal(&self.circuit, now))
    }

    /// Gives the circuit, and any fleet, one outcome.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn feed(&mut self, admission: Admission, outcome: Outcome, now: &Reading<'_>) {
        let period = self.circuit.period();
        self.circuit.record(admission, outcome, now);
        if let Some(link) = self.link.as_mut().filter(|_| admission.period == period) {
            link.record(admission, outcome, now);
            if self.circuit.period() != period {
                link.notify(News::Circuit);
            }
        }
    }

    /// Starts watching a call for `slow_call`, if that is set.
    pub(super) fn watch(&mut self, period: Period, now: &Reading<'_>) -> Option<Member> {
        let limit = self.circuit.settings().slow_call?;
        Some(self.running.join(period, limit, now.get()))
    }

    /// Returns whether the report was taken as it came, and not overruled by `slow_call`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn record(&mut self, ticket: Ticket, report: Report, now: &Reading<'_>) -> bool {
        let pace = ticket.member().map_or(Pace::InTime, |member| self.running.leave(member, now));
        let (counter, evidence) = match (pace, report) {
            (Pace::Counted, _) => return false,
            (_, Report::Unused) => (None, Outcome::Ignore),
            (_, Report::Finished(outcome)) if outcome.is_failure() => {
                (Some(Counter::Failures), outcome)
            }
            (Pace::Slow, _) => (Some(Counter::Failures), Outcome::Failure),
            (_, Report::Finished(Outcome::Success)) => (Some(Counter::Successes), Outcome::Success),
            (_, Report::Finished(_)) => (Some(Counter::Ignored), Outcome::Ignore),
            (_, Report::Withheld) => (Some(Counter::Failures), Outcome::Ignore),
            (_, Report::Hung) if ticket.member().is_none() => {
                (Some(Counter::Failures), Outcome::Failure)
            }
            (_, Report::Hung | Report::Cancelled) => (Some(Counter::Cancelled), Outcome::Ignore),
        };
        if let Some(counter) = counter {
            self.totals[counter] += 1;
            self.totals[Counter::Slow] += u64::from(pace == Pace::Slow);
        }
        self.feed(ticket.admission(), evidence, now);
        pace == Pace::InTime
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn outlook(&self) -> Outlook {
        // With `slow_call`, each call must join a cohort and each admission look for overdue ones.
        let must_see_calls = self.circuit.settings().slow_call.is_some()
            || !self.running.is_empty()
            || self.link.as_ref().is_some_and(|link| link.times_next_success);
        match self.circuit.outlook() {
            Outlook::Passing { .. } if must_see_calls => Outlook::Unsettled,
            outlook => outlook,
        }
    }
}
