//! Letting a call in: past the gate or the circuit, and into the bulkhead.

use std::time::Duration;

use super::gate::Word;
use super::nesting::{self, Scope};
use super::{Counter, Denial, Entrant, Refusal, Shell, Ticket};
use crate::{ErrorKind, State};

/// The least that a call turned away by a full bulkhead is told to wait.
const SATURATED_HINT: Duration = Duration::from_millis(100);

impl Shell {
    /// Admits a call at once, or not at all.
    #[inline]
    pub(crate) fn admit(&self, entrant: Entrant) -> Result<Ticket, Denial> {
        let word = self.gate.word();
        if word.is_clear() {
            Ok(Ticket::passed(word))
        } else {
            self.admit_with_checks(word, entrant)
        }
    }

    #[inline(never)]
    fn admit_with_checks(&self, word: Word, entrant: Entrant) -> Result<Ticket, Denial> {
        if nesting::is_inside(self.address())
            && (entrant == Entrant::First || self.state() == State::Closed)
        {
            return Ok(Ticket::NESTED);
        }
        if let Some(retry_after) = self.gate.refusal(word, &self.clock) {
            return Err(Denial::Refused(self.refuse(ErrorKind::Open, retry_after)));
        }
        let place = word.has_bulkhead();
        if place && !self.bulkhead.try_enter() {
            return Err(self.deny_place());
        }
        self.pass_circuit(word, entrant, place).map_err(Denial::Refused)
    }

    /// The place is taken first, so that the circuit is asked only once, just before the body runs.
    #[inline]
    fn pass_circuit(&self, word: Word, entrant: Entrant, place: bool) -> Result<Ticket, Refusal> {
        if word.is_passing() {
            return Ok(Ticket { place, ..Ticket::passed(word) });
        }
        self.ask_circuit(entrant, place)
    }

    #[inline(never)]
    fn ask_circuit(&self, entrant: Entrant, place: bool) -> Result<Ticket, Refusal> {
        let answer = self.update(|ledger, now| {
            let circuit = &mut ledger.circuit;
            if entrant == Entrant::Retry && circuit.state() != State::Closed {
                return Err(circuit.refusal(now).unwrap_or(circuit.settings().cooldown));
            }
            let admission = circuit.admit(now)?;
            Ok(Ticket { place, ..ledger.ticket(admission, now) })
        });
        answer.map_err(|retry_after| {
            if place {
                self.bulkhead.leave();
            }
            self.refuse(ErrorKind::Open, retry_after)
        })
    }

    #[cold]
    fn deny_place(&self) -> Denial {
        match self.obstacle() {
            (None, max_wait) if !max_wait.is_zero() => Denial::Full(max_wait),
            obstacle => Denial::Refused(self.refuse_for(obstacle)),
        }
    }

    /// Queues for a place, then asks the circuit. Dropping the future leaves the queue.
    pub(crate) async fn admit_in_turn(&self, entrant: Entrant) -> Result<Ticket, Refusal> {
        self.bulkhead.enqueue().await;
        self.pass_circuit(self.gate.word(), entrant, true)
    }

    /// Rejects a call that got no place. A circuit that would refuse it too is the better reason.
    pub(crate) fn refuse_place(&self) -> Refusal {
        self.refuse_for(self.obstacle())
    }

    fn refuse_for(&self, (circuit_refusal, max_wait): (Option<Duration>, Duration)) -> Refusal {
        match circuit_refusal {
            Some(retry_after) => self.refuse(ErrorKind::Open, retry_after),
            None => self.refuse(ErrorKind::Saturated, max_wait.max(SATURATED_HINT)),
        }
    }

    /// The circuit's refusal, if it has one, and `max_wait`.
    fn obstacle(&self) -> (Option<Duration>, Duration) {
        self.update(|ledger, now| (ledger.circuit.refusal(now), ledger.circuit.settings().max_wait))
    }

    #[inline]
    fn refuse(&self, kind: ErrorKind, retry_after: Duration) -> Refusal {
        self.count(Counter::Rejected);
        Refusal { kind, retry_after }
    }

    /// How long the circuit would tell a call to wait. Takes and counts nothing.
    pub(crate) fn refusal(&self) -> Option<Duration> {
        if self.gate.word().is_passing() { None } else { self.obstacle().0 }
    }

    /// Waits until the bulkhead has a free place, and leaves it free.
    #[cfg(feature = "tokio")]
    pub(crate) async fn vacancy(&self) {
        if self.gate.word().has_bulkhead() && !nesting::is_inside(self.address()) {
            self.bulkhead.enqueue().await;
            self.bulkhead.leave();
        }
    }

    /// The scope in which `ticket`'s body runs, if calls nested in it must share its permit.
    #[inline]
    pub(crate) fn scope(&self, ticket: &Ticket) -> Option<Scope> {
        (ticket.place || ticket.is_probe()).then(|| Scope::enter(self.address()))
    }

    #[inline]
    fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}
