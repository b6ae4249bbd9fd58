//! Letting a call in: past the gate or the circuit, and into the bulkhead.

use std::time::Duration;

use super::ledger::Ledger;
use super::nesting::{self, Scope};
use super::{Answer, Counter, Denial, Entrant, Shell, Ticket};
use crate::{BreakerError, State};

/// The least that a call turned away by a full bulkhead is told to wait.
const SATURATED_HINT: Duration = Duration::from_millis(100);

/// How long a would-be probe waits for its fleet's lease.
const LEASE_WAIT: Duration = Duration::from_millis(50);

impl Shell {
    /// Admits a call that needs nothing but a look at the gate.
    #[inline]
    pub(crate) fn pass(&self) -> Option<Ticket> {
        let word = self.gate.word();
        if word.is_clear() {
            return Some(Ticket::passed(word));
        }
        std::hint::cold_path();
        None
    }

    /// Admits or rejects a first attempt that will not wait.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn admit_now(&self) -> Result<Ticket, BreakerError> {
        if let Some(ticket) = self.pass() {
            return Ok(ticket);
        }
        let answer = self.give_up(self.admit(Entrant::First));
        answer.ticket().ok_or_else(|| self.rejection(answer))
    }

    /// Answers any call at once.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) fn admit(&self, entrant: Entrant) -> Answer {
        if let Some(nanos_left) = self.gate.refusal(&self.clock)
            && nesting::is_outside_all()
        {
            self.count(Counter::Rejected);
            return Answer::denied_for(Denial::Open, nanos_left);
        }
        self.admit_unless_open(entrant)
    }

    #[inline(never)]
    fn admit_unless_open(&self, entrant: Entrant) -> Answer {
        let word = self.gate.word();
        // The common case calls nothing, and so has no registers to save.
        if nesting::is_outside_all()
            && word.is_passing()
            && (!word.has_bulkhead() || self.bulkhead.try_enter())
        {
            return Answer::passed(word);
        }
        self.admit_with_checks(entrant)
    }

    #[inline(never)]
    fn admit_with_checks(&self, entrant: Entrant) -> Answer {
        let word = self.gate.word();
        if nesting::is_inside(self.address())
            && (entrant == Entrant::First || self.state() == State::Closed)
        {
            return Answer::NESTED;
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
            let refuse = |retry_after| (Denial::Open, retry_after);
            if let Some(retry_after) = ledger.refusal(now) {
                return Err(refuse(retry_after));
            }
            let Ledger { circuit, link, .. } = ledger;
            if entrant == Entrant::Retry && circuit.state() != State::Closed {
                return Err(refuse(circuit.settings().cooldown));
            }
            if link.as_mut().is_some_and(|link| link.ask(circuit)) {
                return Err((Denial::Lease, LEASE_WAIT));
            }
            let (admission, is_ramping) =
                (circuit.admit(now).map_err(refuse)?, circuit.is_ramping());
            if let Some(link) = link {
                link.spend_lease(admission);
            }
            let answer = Answer::checked(admission, ledger.watch(admission.period, now));
            Ok(answer.with_place(has_place).rationed(is_ramping))
        });
        admitted.unwrap_or_else(|(denial, time)| {
            if has_place {
                self.bulkhead.leave();
            }
            if denial == Denial::Lease {
                Answer::denied(denial, time)
            } else {
                self.refuse(denial, time)
            }
        })
    }

    /// Queues for a place, then asks the circuit. Dropping the future leaves the queue.
    pub(crate) async fn admit_in_turn(&self, entrant: Entrant) -> Answer {
        self.bulkhead.enqueue().await;
        self.ask_circuit(entrant, true)
    }

    /// Waits for the fleet to answer a request for a lease.
    pub(crate) async fn lease_answered(&self) {
        self.until(|shell| {
            shell.update(|ledger, _| ledger.link.as_ref().is_none_or(|link| !link.is_asking()))
        })
        .await;
    }

    /// Waits for `condition`, which may come true when the state changes or a probe ends.
    pub(crate) async fn until(&self, condition: impl Fn(&Self) -> bool) {
        loop {
            let change = self.changed.listen();
            if condition(self) {
                return;
            }
            change.await;
        }
    }

    /// Turns an answer that says to wait into a rejection. Any other passes through.
    #[inline]
    pub(crate) fn give_up(&self, answer: Answer) -> Answer {
        if answer.is(Denial::Full) {
            self.deny_place(false)
        } else if answer.is(Denial::Lease) {
            self.refuse(Denial::Open, LEASE_WAIT)
        } else {
            answer
        }
    }

    /// A circuit that would refuse the call too is the better reason, and is not worth queueing for.
    #[inline(never)]
    fn deny_place(&self, may_queue: bool) -> Answer {
        match self.update(|ledger, now| (ledger.refusal(now), ledger.circuit.settings().max_wait)) {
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
        if self.gate.word().is_passing() { None } else { self.update(Ledger::refusal) }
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
        if !ticket.is_exclusive() {
            return None;
        }
        std::hint::cold_path();
        Some(Scope::enter(self.address()))
    }

    #[inline]
    fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}
