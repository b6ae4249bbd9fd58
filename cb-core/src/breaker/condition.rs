//! How a circuit is faring, in the terms that health checks and alerts need.

use std::time::Duration;

use super::Snapshot;
use super::locked::Locked;
use crate::circuit::{Mode, Now, State};

/// Longer than the gaps of a service with a call a minute, and shorter than the wait for a page.
const IDLE_AFTER: Duration = Duration::from_secs(180);

/// Failures in a row that are worth a look, though they have not opened the circuit.
const FAILING_AFTER: u64 = 3;

/// How a circuit is faring. Unlike its [`State`], this does not change with each probe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Condition {
    /// The circuit is closed.
    Closed,
    /// The dependency is given the part of the load that it can take.
    Throttled,
    /// Calls are rejected, but for any probes.
    Outage,
    /// The circuit has tripped and would admit a call, but none has come for three minutes.
    Idle,
}

impl Condition {
    fn of(state: State, throttled: bool, idle_for: Option<Duration>) -> Self {
        match state {
            State::Closed => Self::Closed,
            State::HalfOpen if idle_for >= Some(IDLE_AFTER) => Self::Idle,
            _ if throttled => Self::Throttled,
            _ => Self::Outage,
        }
    }
}

impl Snapshot {
    /// How the circuit is faring.
    #[must_use]
    pub fn condition(&self) -> Condition {
        Condition::of(self.state, self.throttled, self.idle_for)
    }

    /// Whether the circuit is closed, though its last three calls or more failed.
    #[must_use]
    pub fn is_failing(&self) -> bool {
        self.state == State::Closed && self.consecutive_failures >= FAILING_AFTER
    }
}

/// What is the matter with a name's keys. One that is not closed is in exactly one of the first five.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct KeyCounts {
    /// In a [`Condition::Outage`].
    pub outage: u64,
    /// [`Condition::Throttled`].
    pub throttled: u64,
    /// [`Condition::Idle`].
    pub idle: u64,
    /// Tripped in `shadow`, and so rejecting nothing.
    pub shadow: u64,
    /// Forced open.
    pub forced_open: u64,
    /// Forced closed.
    pub forced_closed: u64,
    /// [Failing](Snapshot::is_failing), whether forced closed or not.
    pub failing: u64,
}

impl KeyCounts {
    /// The keys that hold calls back: those in an outage, throttled or forced open.
    #[must_use]
    pub fn rejecting(&self) -> u64 {
        self.outage + self.throttled + self.forced_open
    }

    pub(super) fn add(&mut self, key: &Locked, now: &impl Now) {
        let circuit = &key.circuit;
        if circuit.state() == State::Closed {
            self.forced_closed += u64::from(circuit.mode() == Mode::ForcedClosed);
            self.failing += u64::from(circuit.streak() >= FAILING_AFTER);
            return;
        }
        let now = now.get();
        let idle_for = circuit.idle_for(key.last_call, now);
        *match Condition::of(circuit.state(), circuit.is_taking_part(now), idle_for) {
            _ if circuit.mode() == Mode::ForcedOpen => &mut self.forced_open,
            Condition::Idle => &mut self.idle,
            _ if circuit.settings().shadow => &mut self.shadow,
            Condition::Throttled => &mut self.throttled,
            _ => &mut self.outage,
        } += 1;
    }
}
