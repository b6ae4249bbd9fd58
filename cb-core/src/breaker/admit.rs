//! Asking the circuit whether an attempt may start. Nothing here counts a rejection.

use std::time::Duration;

use super::core::Core;
use super::ledger::Ledger;
use super::ticket::{AttemptKind, CircuitRefusal, Ticket};
use crate::circuit::{Admission, Mode, State};

impl Core {
    #[inline]
    pub(crate) fn admit(&self, kind: AttemptKind) -> Result<Ticket, CircuitRefusal> {
        let word = self.gate.word();
        if word.is_passing() {
            return Ok(Ticket::passed(word));
        }
        match self.gate.refusal(&self.clock) {
            Some(left) => Err(CircuitRefusal::Open(Duration::from_nanos(left))),
            None => self.ask_circuit(kind),
        }
    }

    #[cold]
    fn ask_circuit(&self, kind: AttemptKind) -> Result<Ticket, CircuitRefusal> {
        self.update(|ledger, now| {
            if kind == AttemptKind::Nested && ledger.circuit.state() != State::Open {
                let admission = Admission { period: ledger.circuit.period(), probe: None };
                return Ok(Ticket::checked(admission, None, true));
            }
            if let Some(retry_after) = ledger.refusal(now) {
                return Err(CircuitRefusal::Open(retry_after));
            }
            let Ledger { circuit, link, .. } = ledger;
            if kind == AttemptKind::Retry && circuit.state() != State::Closed {
                return Err(CircuitRefusal::Open(circuit.settings().cooldown));
            }
            if link.as_mut().is_some_and(|link| link.ask(circuit)) {
                return Err(CircuitRefusal::AwaitingLease);
            }
            let admission = circuit.admit(now).map_err(CircuitRefusal::Open)?;
            let is_ramping = circuit.is_ramping();
            if let Some(link) = link {
                link.spend_lease(admission);
            }
            Ok(Ticket::checked(admission, ledger.watch(admission.period, now), is_ramping))
        })
    }

    /// How long the circuit would tell a call to wait. Takes nothing.
    #[inline]
    pub(crate) fn refusal(&self) -> Option<Duration> {
        if self.gate.word().is_passing() {
            return None;
        }
        let left = self.gate.refusal(&self.clock).map(Duration::from_nanos);
        left.or_else(|| self.update(Ledger::refusal))
    }

    pub(crate) fn state(&self) -> State {
        if self.gate.word().is_passing() {
            State::Closed
        } else {
            self.update(|ledger, _| ledger.circuit.state())
        }
    }

    pub(crate) fn mode(&self) -> Mode {
        self.update(|ledger, _| ledger.circuit.mode())
    }

    /// Whether a failed call may be retried now.
    pub(crate) fn takes_retries(&self) -> bool {
        self.state() == State::Closed
    }

    /// About the 95th percentile of the time that a successful attempt takes, once that is known.
    #[expect(clippy::unused_self)]
    pub(crate) fn high_latency(&self) -> Option<Duration> {
        None
    }

    /// Waits for the fleet to answer a request for a lease.
    pub(crate) async fn lease_answered(&self) {
        self.until(|core| {
            core.update(|ledger, _| ledger.link.as_ref().is_none_or(|link| !link.is_asking()))
        })
        .await;
    }

    /// Waits for `condition`, which may come true when the state changes or a probe ends.
    pub(crate) async fn until(&self, condition: impl Fn(&Self) -> bool) {
        loop {
            let change = self.next_change();
            if condition(self) {
                return;
            }
            change.await;
        }
    }

    /// Ends at the next change of state, or when a probe ends.
    pub(crate) fn next_change(&self) -> impl Future<Output = ()> + use<> {
        crate::contain::notified(self.changed.listen())
    }
}
