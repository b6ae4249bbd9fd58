//! Letting a call in: past the gate or the circuit, and into the bulkhead.

use std::time::Duration;

use super::nesting::{self, Scope};
use super::{Answer, Counter, Denial, Entrant, Shell, Ticket};
use crate::State;

/// The least that a call turned away by a full bulkhead is told to wait.
const SATURATED_HINT: Duration = Duration::from_millis(100);

impl Shell {
    /// Admits a call that needs nothing but a look at the gate.
    #[inline]
    pub(crate) fn pass(&self) -> Option<Ticket> {
        let word = self.gate.word();
        word.is_clear().then(|| Ticket::passed(word))?
    }

    /// Answers any call at once.
    #[inline(never)]
    pub(crate) fn admit(&self, entrant: Entrant) -> Answer {
        let word = self.gate.word();
        if nesting::is_inside(self.address())
            && (entrant == Entrant::First || self.state() == State::Closed)
        {
            return Answer::NESTED;
        }
        if let Some(nanos_left) = self.gate.refusal(word, &self.clock) {
            self.count(Counter::Rejected);
            return Answer::denied_for(Denial::Open, nanos_left);
        }
        if word.has_bulkhead() && !self.bulkhead.try_enter() {
            return self.deny_place(true);
        }
        // The place comes first, so that the circuit is asked only once, just before the body runs.
        if word.is_passing() {
            Answer::passed(word)
        } else {
            self.ask_circuit(entrant, word.has_bulkhead())
        }
    }

    #[inline(never)]
    fn ask_circuit(&self, entrant: Entrant, has_place: bool) -> Answer {
        let admitted = self.update(|ledger, now| {
            let circuit = &mut ledger.circuit;
            if entrant == Entrant::Retry && circuit.state() != State::Closed {
                return Err(circuit.refusal(now).unwrap_or(circuit.settings().cooldown));
            }
            let (admission, is_ramping) = (circuit.admit(now)?, circuit.is_ramping());
            let answer = Answer::checked(admission, ledger.watch(admission.period, now));
            Ok(answer.with_place(has_place).rationed(is_ramping))
        });
        admitted.unwrap_or_else(|retry_after| {
            if has_place {
                self.bulkhead.leave();
            }
            self.refuse(Denial::Open, retry_after)
        })
    }

    /// Queues for a place, then asks the circuit. Dropping the future leaves the queue.
    pub(crate) async fn admit_in_turn(&self, entrant: Entrant) -> Answer {
        self.bulkhead.enqueue().await;
        self.ask_circuit(entrant, true)
    }

    /// Rejects a call that got no place.
    pub(crate) fn refuse_place(&self) -> Answer {
        self.deny_place(false)
    }

    /// A circuit that would refuse the call too is the better reason, and is not worth queueing for.
    #[inline(never)]
    fn deny_place(&self, may_queue: bool) -> Answer {
        match self
            .update(|ledger, now| (ledger.circuit.refusal(now), ledger.circuit.settings().max_wait))
        {
            (Some(retry_after), _) => self.refuse(Denial::Open, retry_after),
            (None, max_wait) if may_queue && !max_wait.is_zero() => {
                Answer::denied(Denial::Full, max_wait)
            }
            (None, max_wait) => self.refuse(Denial::Saturated, max_wait.max(SATURATED_HINT)),
        }
    }

    fn refuse(&self, denial: Denial, retry_after: Duration) -> Answer {
        self.count(Counter::Rejected);
        Answer::denied(denial, retry_after)
    }

    /// How long the circuit would tell a call to wait. Takes and counts nothing.
    #[inline]
    pub(crate) fn refusal(&self) -> Option<Duration> {
        if self.gate.word().is_passing() {
            None
        } else {
            self.update(|ledger, now| ledger.circuit.refusal(now))
        }
    }

    /// Waits until the bulkhead has a free place, and leaves it free.
    #[cfg(feature = "tokio")]
    pub(crate) async fn vacancy(&self) {
        if !nesting::is_inside(self.address()) {
            self.bulkhead.vacancy().await;
        }
    }

    /// The scope in which `ticket`'s body runs, if calls nested in it must share its permit.
    #[inline]
    pub(crate) fn scope(&self, ticket: Ticket) -> Option<Scope> {
        ticket.is_exclusive().then(|| Scope::enter(self.address()))
    }

    #[inline]
    fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}
