//! Taking a call's result, and counting.

use super::{Counter, Report, Shell, Ticket};
use crate::Outcome;
use crate::circuit::Admission;

/// A failure that the totals have counted and the circuit has not heard of.
#[derive(Clone, Copy, Debug)]
pub struct Withheld(Admission, Outcome);

impl Shell {
    /// Ends the attempt that `ticket` admitted.
    #[inline]
    pub(crate) fn record(&self, ticket: Ticket, report: Report) {
        let tallied = matches!(report, Report::Finished(Outcome::Success))
            && self.gate.takes_success(ticket.word, &self.clock)
            && self.tally.as_ref().is_some_and(|tally| tally.success(ticket.word.period()));
        if !tallied {
            self.record_under_lock(ticket, report);
        } else if ticket.place {
            self.bulkhead.leave();
        }
    }

    /// Ends a failed attempt without feeding the circuit.
    pub(crate) fn withhold(&self, ticket: Ticket, outcome: Outcome) -> Option<Withheld> {
        self.record_under_lock(ticket, Report::Withheld)
            .then_some(Withheld(ticket.admission, outcome))
    }

    /// Feeds the circuit a failure that turned out to be its call's last.
    pub(crate) fn disclose(&self, Withheld(admission, outcome): Withheld) {
        self.update(|ledger, now| ledger.circuit.record(admission, outcome, now));
    }

    #[inline(never)]
    fn record_under_lock(&self, ticket: Ticket, report: Report) -> bool {
        if ticket.is_nested() {
            return false;
        }
        let taken = self.update(|ledger, now| {
            let taken = ledger.record(&ticket, report, now);
            match &self.tally {
                Some(tally) if report == Report::Finished(Outcome::Success) => {
                    tally.enrol(ledger.circuit.period());
                }
                None if !ledger.circuit.is_spotless() => ledger.last_call = now.roughly(),
                _ => {}
            }
            taken
        });
        // Only now, so that the next in the queue finds the circuit as this result left it.
        if ticket.place {
            self.bulkhead.leave();
        }
        if ticket.is_probe() {
            self.changed.notify(usize::MAX);
        }
        taken
    }

    /// Counts one of the events that the circuit need not hear of.
    #[inline]
    pub(crate) fn count(&self, counter: Counter) {
        if !self.tally.as_ref().is_some_and(|tally| tally.count(counter)) {
            self.count_under_lock(counter);
        }
    }

    #[inline(never)]
    fn count_under_lock(&self, counter: Counter) {
        self.update(|ledger, _| {
            ledger.totals[counter] += 1;
            if let Some(tally) = &self.tally {
                tally.enrol(ledger.circuit.period());
            }
        });
    }
}
