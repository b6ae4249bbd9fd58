//! Everything behind a breaker's lock: the circuit, the totals and any link to a fleet.

use std::time::Duration;

use super::clock::Reading;
use super::record::Ending;
use super::sampling::Sampling;
use super::totals::{Counter, Totals};
use crate::circuit::{
    Circuit, Mode, Now, Outcome, Period, Shortcut, SlowCalls, Ticket, Time, Timeliness,
};
use crate::fleet::{Link, News};

#[derive(Debug)]
pub(crate) struct Locked {
    pub(crate) circuit: Circuit,
    /// The mode that an operator last asked for. The circuit's may be an override's instead.
    pub(crate) commanded: Mode,
    pub(super) totals: Totals,
    pub(super) sampling: Sampling,
    /// Made when `slow_call` first needs it.
    slow_calls: Option<Box<SlowCalls>>,
    /// The mode that an operator set while there was no fleet to tell.
    pub(crate) unsent_mode: Option<Mode>,
    /// Present while the breaker is shared.
    pub(crate) link: Option<Box<Link>>,
    /// Roughly when a call last came or ended.
    pub(crate) last_call: Time,
    /// The refusals that the circuit has heard of, as a count that wraps.
    refusals: u32,
    /// Whether some thread is telling listeners of the circuit's changes.
    pub(super) announcing: bool,
}

impl Locked {
    pub(super) fn new(circuit: Circuit) -> Self {
        Self {
            circuit,
            commanded: Mode::Auto,
            totals: Totals::default(),
            sampling: Sampling::default(),
            slow_calls: None,
            unsent_mode: None,
            link: None,
            last_call: Time::default(),
            refusals: 0,
            announcing: false,
        }
    }

    /// Takes the calls that threads started, and the successes that they counted, by themselves.
    #[inline]
    pub(super) fn add_untimed(
        &mut self,
        period: Period,
        started: u64,
        successes: u64,
        now: &Reading<'_>,
    ) {
        self.totals[Counter::Successes] += successes;
        if period == self.circuit.period() {
            if let Some(link) = self.link.as_mut().filter(|_| successes > 0) {
                link.add_successes(successes);
            }
            self.circuit.add_untimed(started, successes, now);
        }
    }

    /// Takes the `total` of the circuit's refusals, which threads count by themselves.
    #[expect(clippy::cast_possible_truncation, reason = "only the difference matters")]
    pub(super) fn set_refusals(&mut self, total: u64, now: Time) {
        let new = (total as u32).wrapping_sub(std::mem::replace(&mut self.refusals, total as u32));
        if new > 0 {
            // Any call after the wait had ended would have taken the lock.
            self.last_call = match self.circuit.shortcut() {
                Shortcut::Reject { until, .. } => until.min(now),
                _ => self.last_call,
            };
            self.circuit.note_refusals(new.into(), self.last_call);
        }
    }

    /// Applies what time alone changes: cooldowns and windows end, and calls become overdue.
    #[inline]
    pub(super) fn advance(&mut self, now: &Reading<'_>) {
        self.circuit.advance(now);
        while let Some((call, calls)) =
            self.slow_calls.as_mut().and_then(|calls| calls.pop_overdue(now))
        {
            self.totals[Counter::Failures] += calls;
            self.totals[Counter::Slow] += calls;
            (0..calls).for_each(|_| self.feed(call, Outcome::Failure, now));
        }
    }

    /// How long to wait, if the circuit or its fleet would refuse a call. Takes nothing.
    pub(super) fn refusal(&mut self, now: &Reading<'_>) -> Option<Duration> {
        self.circuit.refusal(now).or_else(|| self.link.as_ref()?.refusal(&self.circuit, now))
    }

    /// Starts watching a call for `slow_call`, if that is set.
    pub(super) fn watch(&mut self, call: Ticket) -> Ticket {
        let limit = self.circuit.settings().slow_call;
        if let Some(limit) = limit {
            self.slow_calls.get_or_insert_default().watch(call, limit);
        }
        Ticket { is_watched: limit.is_some(), ..call }
    }

    #[inline]
    fn stop_watching(&mut self, call: Ticket, now: &Reading<'_>) -> Timeliness {
        let calls = self.slow_calls.as_mut().filter(|_| call.is_watched);
        calls.map_or(Timeliness::InTime, |calls| calls.end(call, now))
    }

    /// Gives the circuit, and any fleet, one outcome.
    #[inline]
    pub(super) fn feed(&mut self, call: Ticket, outcome: Outcome, now: &Reading<'_>) {
        let period = self.circuit.period();
        self.circuit.record(call, outcome, now);
        if let Some(link) = self.link.as_mut().filter(|_| call.period == period) {
            link.record(call, outcome, &self.circuit, now);
            if self.circuit.period() != period {
                link.notify(News::Tripped);
            }
        }
    }

    /// Returns whether the attempt is a failure, or `None` if `slow_call` overruled its ending.
    #[inline]
    pub(super) fn record(
        &mut self,
        call: Ticket,
        ending: Ending,
        now: &Reading<'_>,
    ) -> Option<bool> {
        let is_slow = match self.stop_watching(call, now) {
            Timeliness::Counted => return None,
            timeliness => timeliness == Timeliness::Slow && ending != Ending::Unused,
        };
        let mut earlier_drops = 0;
        let (counter, outcome) = match ending {
            Ending::Unused => (None, Outcome::Ignore),
            Ending::Finished(outcome) if outcome.is_failure() => (Some(Counter::Failures), outcome),
            _ if is_slow => (Some(Counter::Failures), Outcome::Failure),
            Ending::Finished(Outcome::Success) => (Some(Counter::Successes), Outcome::Success),
            Ending::Finished(_) => (Some(Counter::Ignored), Outcome::Ignore),
            Ending::Withheld => (Some(Counter::Failures), Outcome::Ignore),
            Ending::Dropped { waited, has_timeout } if !call.is_watched => {
                match self.circuit.note_drop(call, waited, has_timeout, now.get()) {
                    0 => (Some(Counter::Cancelled), Outcome::Ignore),
                    failures => {
                        earlier_drops = failures - 1;
                        (Some(Counter::Failures), Outcome::Failure)
                    }
                }
            }
            Ending::Dropped { .. } | Ending::Cancelled => {
                self.circuit.note_cancelled(call, now);
                (Some(Counter::Cancelled), Outcome::Ignore)
            }
        };
        if let Some(counter) = counter {
            self.totals[counter] += 1;
            self.totals[Counter::Slow] += u64::from(is_slow);
        }
        if matches!(ending, Ending::Finished(_) | Ending::Withheld) {
            self.circuit.note_answer();
        }
        self.feed(call, outcome, now);
        for _ in 0..earlier_drops {
            if call.period == self.circuit.period() {
                self.feed(call.in_hindsight(), Outcome::Failure, now);
            }
        }
        (!is_slow).then_some(counter == Some(Counter::Failures))
    }

    /// Ends an attempt's time in flight, but not the attempt, unless it was slow.
    pub(super) fn hand_over(&mut self, call: Ticket, now: &Reading<'_>) -> Option<Ticket> {
        match self.stop_watching(call, now) {
            Timeliness::InTime => return Some(self.circuit.hand_over(call, now.get())),
            Timeliness::Slow => {
                self.totals[Counter::Failures] += 1;
                self.totals[Counter::Slow] += 1;
                self.feed(call, Outcome::Failure, now);
            }
            Timeliness::Counted => {}
        }
        None
    }

    #[inline]
    pub(super) fn shortcut(&self) -> Shortcut {
        // With `slow_call`, each call must be watched and each admission look for overdue ones.
        let must_see_calls = self.circuit.settings().slow_call.is_some()
            || self.slow_calls.as_ref().is_some_and(|calls| !calls.is_empty())
            || self.link.as_ref().is_some_and(|link| link.times_next_success);
        match self.circuit.shortcut() {
            Shortcut::Pass { .. } if must_see_calls => Shortcut::None,
            shortcut => shortcut,
        }
    }

    /// Whether the numbers that threads hold for untimed calls should be taken back.
    #[inline]
    pub(super) fn must_time_every_call(&self, now: &Reading<'_>) -> bool {
        self.sampling.has_reserved()
            && (self.circuit.needs_exact_order() || self.sampling.is_stale(now.roughly()))
    }
}
