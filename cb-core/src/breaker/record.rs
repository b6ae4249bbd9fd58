//! Taking a call's result, and counting.

use super::{Counter, Report, Shell, Ticket};
use crate::Outcome;
use crate::aside::aside;
use crate::circuit::Admission;

/// A failure that the totals have counted and the circuit has not heard of.
#[derive(Clone, Copy, Debug)]
pub struct Withheld(Admission, Outcome);

impl Shell {
    /// Ends the attempt that `ticket` admitted, with `outcome`.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn finish(&self, ticket: Ticket, outcome: Outcome) {
        match outcome {
            Outcome::Success if self.tally.plain_success(ticket.word()) => {}
            Outcome::Success => self.record_success_with_checks(ticket),
            Outcome::Failure => self.record_failure(ticket),
            _ => self.record(ticket, Report::Finished(outcome)),
        }
    }

    aside! {
        /// Ends the attempt that `ticket` admitted.
        pub(crate) fn record(&self, ticket: Ticket, report: Report) {
            self.take(ticket, report);
        }
    }

    aside! {
        /// The commonest of the reports that need the lock gets code of its own.
        fn record_failure(&self, ticket: Ticket) {
            self.take(ticket, Report::Finished(Outcome::Failure));
        }
    }

    aside! {
        fn record_success_with_checks(&self, ticket: Ticket) {
            let word = ticket.word();
            if !(self.gate.takes_success(word, &self.clock) && self.tally.success(word)) {
                self.record(ticket, Report::Finished(Outcome::Success));
            } else if ticket.has_place() {
                self.bulkhead.leave();
            }
        }
    }

    /// Ends a failed attempt without feeding the circuit.
    pub(crate) fn withhold(&self, ticket: Ticket, outcome: Outcome) -> Option<Withheld> {
        self.take(ticket, Report::Withheld).then_some(Withheld(ticket.admission(), outcome))
    }

    /// Feeds the circuit a failure that turned out to be its call's last.
    pub(crate) fn disclose(&self, Withheld(admission, outcome): Withheld) {
        self.update(|ledger, now| {
            ledger.feed(admission, outcome, now);
            ledger.last_call = now.roughly();
        });
    }

    /// Returns whether `report` was taken as it came.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn take(&self, ticket: Ticket, report: Report) -> bool {
        if ticket.is_nested() {
            return false;
        }
        let taken = self.update(
            #[cfg_attr(not(debug_assertions), inline(always))]
            |ledger, now| {
                let taken = ledger.record(ticket, report, now);
                let has_passed =
                    report == Report::Finished(Outcome::Success) && ticket.word().is_passing();
                // Eviction needs to know how long a key that remembers a failure has been idle.
                if self.key.is_some() && !ledger.circuit.is_spotless() {
                    ledger.last_call = now.roughly();
                } else if has_passed {
                    self.tally.enrol(ticket.word(), self.gate.word());
                }
                taken
            },
        );
        // Only now, so that the next in the queue finds the circuit as this result left it.
        if ticket.has_place() {
            self.bulkhead.leave();
        }
        if ticket.is_probe() {
            self.wake_waiters();
        }
        taken
    }

    /// Counts one of the events that the circuit need not hear of.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn count(&self, counter: Counter) {
        if !self.tally.count(counter) {
            self.count_under_lock(counter);
        }
    }

    aside! {
        fn count_under_lock(&self, counter: Counter) {
            self.update(|ledger, _| {
                ledger.totals[counter] += 1;
                if self.key.is_none() {
                    let word = self.gate.word();
                    self.tally.enrol(word, word);
                }
            });
        }
    }
}
