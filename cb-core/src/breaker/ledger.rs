//! Everything behind the core's lock: the circuit, the running calls and the totals.

use std::time::Duration;

use super::clock::Reading;
use super::ticket::{Ending, Ticket};
use super::totals::{Counter, Totals};
use crate::Outcome;
use crate::circuit::{Admission, Circuit, Cohorts, Member, Now, Outlook, Pace, Period, Time};
use crate::fleet::{Link, News};

/// A future dropped after waiting this long has hung. It is a little under a second, so that a
/// caller's own 1 s timeout counts although our wait began after theirs.
const HUNG_AFTER: Duration = Duration::from_millis(900);

#[derive(Debug)]
pub(crate) struct Ledger {
    pub(crate) circuit: Circuit,
    pub(super) totals: Totals,
    running: Cohorts,
    /// Present while the breaker is shared.
    pub(crate) link: Option<Box<Link>>,
    /// Roughly when a call last ended, kept up only while the circuit remembers a failure.
    pub(crate) last_call: Time,
    /// The mode that an operator chose. The circuit's differs while an override gives one.
    pub(crate) commanded: crate::Mode,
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
            commanded: crate::Mode::Auto,
            announcing: false,
        }
    }

    /// Takes successes that a thread tallied by itself.
    #[inline]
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
    #[inline]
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
    #[inline]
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

    /// Returns whether the attempt is a failure, or `None` if `slow_call` overruled its ending.
    pub(super) fn record(
        &mut self,
        ticket: Ticket,
        ending: Ending,
        now: &Reading<'_>,
    ) -> Option<bool> {
        let pace = ticket.member().map_or(Pace::InTime, |member| self.running.leave(member, now));
        let (counter, evidence) = match (pace, ending) {
            (Pace::Counted, _) => return None,
            (_, Ending::Unused) => (None, Outcome::Ignore),
            (_, Ending::Finished(outcome)) if outcome.is_failure() => {
                (Some(Counter::Failures), outcome)
            }
            (Pace::Slow, _) => (Some(Counter::Failures), Outcome::Failure),
            (_, Ending::Finished(Outcome::Success)) => (Some(Counter::Successes), Outcome::Success),
            (_, Ending::Finished(_)) => (Some(Counter::Ignored), Outcome::Ignore),
            (_, Ending::Withheld) => (Some(Counter::Failures), Outcome::Ignore),
            (_, Ending::Dropped { waited, .. })
                if waited >= HUNG_AFTER && ticket.member().is_none() =>
            {
                (Some(Counter::Failures), Outcome::Failure)
            }
            (_, Ending::Dropped { .. } | Ending::Cancelled) => {
                (Some(Counter::Cancelled), Outcome::Ignore)
            }
        };
        if let Some(counter) = counter {
            self.totals[counter] += 1;
            self.totals[Counter::Slow] += u64::from(pace == Pace::Slow);
        }
        self.feed(ticket.admission(), evidence, now);
        (pace == Pace::InTime).then_some(counter == Some(Counter::Failures))
    }

    /// Ends an attempt's time in flight, but not the attempt. Returns whether it was in time.
    pub(super) fn release(&mut self, ticket: Ticket, now: &Reading<'_>) -> bool {
        let pace = ticket.member().map_or(Pace::InTime, |member| self.running.leave(member, now));
        match pace {
            Pace::Counted => {}
            Pace::InTime => self.circuit.record(ticket.admission(), Outcome::Ignore, now),
            Pace::Slow => {
                self.totals[Counter::Failures] += 1;
                self.totals[Counter::Slow] += 1;
                self.feed(ticket.admission(), Outcome::Failure, now);
            }
        }
        pace == Pace::InTime
    }

    #[inline]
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
