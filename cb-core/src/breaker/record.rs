//! Taking an attempt's ending, and counting.

use super::core::Core;
use super::ticket::{Ending, Ticket};
use super::totals::Counter;
use crate::circuit::{Admission, Outcome};

/// A failure that the totals have counted and the circuit has not heard of.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Withheld(Admission, Outcome);

impl Core {
    /// Ends the attempt that `ticket` admitted with a success.
    #[inline]
    pub(crate) fn record_success(&self, ticket: Ticket) {
        if !self.tally.plain_success(ticket.word) {
            self.record_success_with_checks(ticket);
        }
    }

    fn record_success_with_checks(&self, ticket: Ticket) {
        let word = ticket.word;
        if !(self.gate.takes_success(word, &self.clock) && self.tally.success(word)) {
            self.record(ticket, Ending::Finished(Outcome::Success));
        }
    }

    /// Ends the attempt that `ticket` admitted. Returns whether it was counted as a failure.
    pub(crate) fn record(&self, ticket: Ticket, ending: Ending) -> bool {
        self.take(ticket, ending) != Some(false)
    }

    /// Ends a failed attempt without feeding the circuit.
    pub(crate) fn withhold(&self, ticket: Ticket, outcome: Outcome) -> Option<Withheld> {
        self.take(ticket, Ending::Withheld).map(|_| Withheld(ticket.admission(), outcome))
    }

    /// Feeds the circuit a failure that turned out to be its call's last.
    pub(crate) fn disclose(&self, Withheld(admission, outcome): Withheld) {
        self.update(|ledger, now| {
            ledger.feed(admission, outcome, now);
            ledger.last_call = now.roughly();
        });
    }

    /// The attempt has answered with a stream, and is no longer in flight: its probe slot is free, and
    /// its time is taken. The new ticket is for the stream's ending, which may come hours later.
    /// There is none if the attempt has been counted as slow.
    pub(crate) fn hand_over(&self, ticket: Ticket) -> Option<Ticket> {
        if !ticket.is_probe() && ticket.member().is_none() {
            return Some(ticket);
        }
        let is_in_time = self.update(|ledger, now| ledger.release(ticket, now));
        self.wake_waiters();
        let admission = Admission { probe: None, ..ticket.admission() };
        is_in_time.then(|| Ticket::checked(admission, None, false))
    }

    /// Whether the attempt is a failure, or `None` if `slow_call` has overruled its ending.
    fn take(&self, ticket: Ticket, ending: Ending) -> Option<bool> {
        let taken = self.update(|ledger, now| {
            let taken = ledger.record(ticket, ending, now);
            let has_passed =
                ending == Ending::Finished(Outcome::Success) && ticket.word.is_passing();
            // Eviction needs to know how long a key that remembers a failure has been idle.
            if self.key.is_some() && !ledger.circuit.is_spotless() {
                ledger.last_call = now.roughly();
            } else if has_passed {
                self.tally.enrol(ticket.word, self.gate.word());
            }
            taken
        });
        if ticket.is_probe() {
            self.wake_waiters();
        }
        taken
    }

    /// Counts one of the events that the circuit need not hear of.
    #[inline]
    pub(crate) fn count(&self, counter: Counter) {
        if !self.tally.count(counter) {
            self.count_under_lock(counter);
        }
    }

    #[cold]
    fn count_under_lock(&self, counter: Counter) {
        self.update(|ledger, _| {
            ledger.totals[counter] += 1;
            if self.key.is_none() {
                let word = self.gate.word();
                self.tally.enrol(word, word);
            }
        });
    }

    /// Calls that have run, each counted once however many attempts it made.
    pub(crate) fn calls_made(&self) -> u64 {
        let totals = self.update(|ledger, _| self.sums(ledger).totals);
        let repeats = totals[Counter::Retries] + totals[Counter::Hedges];
        (totals.calls() - totals.rejected()).saturating_sub(repeats)
    }
}
