//! Asking the circuit whether an attempt may start. Nothing here counts a rejection.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::clock::Reading;
use super::core::Core;
use super::locked::Locked;
use crate::circuit::{Mode, Now, Role, Shortcut, State, Ticket};

/// How an attempt stands to its call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum AttemptKind {
    First,
    /// A retry or a hedge, which passes only while the circuit takes retries.
    Retry,
    /// It runs inside an attempt with a [scarce](Ticket::is_scarce) ticket, and shares its probe slot.
    /// Only an open circuit refuses it.
    Nested,
}

/// Why the circuit gave no ticket.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum CircuitRefusal {
    /// The caller should come back after so long.
    Open(Duration),
    /// A probe needs the fleet's lease, which has been asked for.
    AwaitingLease,
}

impl Core {
    /// Admits a first attempt, if the circuit need not see it.
    #[inline]
    pub(crate) fn pass(&self) -> Option<Ticket> {
        let (period, number) = self.counters.start(self.status.passing()?)?;
        Some(Ticket::untimed(period, number, false))
    }

    /// How long the circuit stays open, if that is known without the lock.
    #[inline]
    pub(crate) fn time_left_open(&self) -> Option<Duration> {
        self.status.refusal(&self.clock)
    }

    #[inline]
    pub(crate) fn admit(&self, kind: AttemptKind) -> Result<Ticket, CircuitRefusal> {
        if let Some(period) = self.status.passing() {
            if let Some((period, number)) = self.counters.start(period) {
                return Ok(Ticket::untimed(period, number, kind == AttemptKind::Retry));
            }
        } else if let Some(left) = self.status.refusal(&self.clock) {
            return Err(CircuitRefusal::Open(left));
        }
        self.ask_circuit(kind)
    }

    #[cold]
    fn ask_circuit(&self, kind: AttemptKind) -> Result<Ticket, CircuitRefusal> {
        self.update(|locked, now| {
            locked.last_call = now.get();
            let call = if kind == AttemptKind::Nested && locked.circuit.state() != State::Open {
                locked.circuit.start(Role::Rationed, 1, now.get())
            } else {
                locked.admit(kind, now)?
            };
            if call.weight > 1 {
                let reserved = (call.number.plus(1), call.weight - 1);
                self.counters.prepare(call.period, self.status.passing_for_good(), Some(reserved));
            }
            Ok(locked.watch(Ticket { is_retry: kind == AttemptKind::Retry, ..call }))
        })
    }

    /// How long the circuit would tell a call to wait. Takes nothing.
    #[inline]
    pub(crate) fn refusal(&self) -> Option<Duration> {
        if self.status.passing().is_some() {
            return None;
        }
        self.status.refusal(&self.clock).or_else(|| {
            self.update(|locked, now| {
                let refusal = locked.refusal(now)?;
                locked.last_call = locked.last_call.max(now.get());
                Some(refusal)
            })
        })
    }

    pub(crate) fn state(&self) -> State {
        match self.status.passing() {
            Some(_) => State::Closed,
            None => self.update(|locked, _| locked.circuit.state()),
        }
    }

    pub(crate) fn mode(&self) -> Mode {
        self.update(|locked, _| locked.circuit.mode())
    }

    /// Whether a failed call may be retried now.
    pub(crate) fn takes_retries(&self) -> bool {
        self.status.passing().is_some()
            || self.update(|locked, _| {
                locked.circuit.state() == State::Closed || locked.circuit.is_throttled()
            })
    }

    /// About the 95th percentile of the time that a successful attempt takes, once that is known.
    pub(crate) fn high_latency(&self) -> Option<Duration> {
        let nanos = self.high_latency.load(Relaxed);
        (nanos > 0).then(|| Duration::from_nanos(nanos))
    }

    /// Waits for the fleet to answer a request for a lease.
    pub(crate) async fn lease_answered(&self) {
        self.until(|core| {
            core.update(|locked, _| locked.link.as_ref().is_none_or(|link| !link.is_asking()))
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

impl Locked {
    fn admit(&mut self, kind: AttemptKind, now: &Reading<'_>) -> Result<Ticket, CircuitRefusal> {
        if self.circuit.is_probing() {
            if let Some(retry_after) = self.refusal(now) {
                return Err(CircuitRefusal::Open(retry_after));
            }
            if kind == AttemptKind::Retry {
                return Err(CircuitRefusal::Open(self.circuit.settings().cooldown));
            }
            if self.link.as_mut().is_some_and(|link| link.ask(&self.circuit)) {
                return Err(CircuitRefusal::AwaitingLease);
            }
        }
        let weight = match self.shortcut() {
            Shortcut::Pass { .. } => self.sampling.next(now.get()),
            Shortcut::Reject { .. } | Shortcut::None => 1,
        };
        let call = self.circuit.admit(weight, now.get()).map_err(CircuitRefusal::Open)?;
        if let Some(link) = &mut self.link {
            link.spend_lease(call, now);
        }
        Ok(call)
    }
}
