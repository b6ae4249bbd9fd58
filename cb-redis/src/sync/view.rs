//! What a process last saw of the fleet's circuit, and what a new sight of it means for its own.

use std::time::Duration;

use cb_core::Mode;
use cb_core::fleet::{Command, Order};
use tokio::time::Instant;

use crate::store::Reply;

#[derive(Clone, Debug)]
pub(super) struct View {
    pub(super) period: String,
    steered: u64,
    mode: Option<Mode>,
    time_left: Option<Duration>,
    setbacks: u32,
    seen: Instant,
}

/// What Redis has forgotten, by a flush, a restart or a failover, and should be told again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Lost {
    Mode(Mode),
    Open { wait: Duration, setbacks: u32 },
}

impl View {
    pub(super) fn new(reply: &Reply) -> Self {
        let record = &reply.record;
        Self {
            period: record.period.clone(),
            steered: record.steered,
            mode: record.mode,
            time_left: reply.time_left(),
            setbacks: record.setbacks,
            seen: Instant::now(),
        }
    }

    /// Whether the circuit is anything but closed under its own rules.
    pub(super) fn is_eventful(&self) -> bool {
        self.time_left.is_some() || self.is_forced()
    }

    pub(super) fn is_forced(&self) -> bool {
        self.mode.is_some_and(|mode| mode != Mode::Auto)
    }

    /// The command that was given since `before`.
    pub(super) fn command(&self, before: Option<&Self>) -> Option<Command> {
        match before {
            // A process that joins must not take an old reset for a new one.
            None => self.mode.map(Command::SetMode),
            Some(before) if self.steered > before.steered => self.mode.map(|mode| {
                if mode == Mode::Auto { Command::Reset } else { Command::SetMode(mode) }
            }),
            Some(_) => None,
        }
    }

    /// What the period that began since `before` means for the local circuit.
    pub(super) fn order(&self, before: Option<&Self>) -> Option<Order> {
        if before.is_some_and(|before| before.period == self.period) {
            return None;
        }
        Some(match (self.time_left, before) {
            (Some(left), _) => Order::Open(left),
            (None, Some(before)) if !self.period.is_empty() && before.steered == self.steered => {
                Order::Close
            }
            (None, _) => Order::Release,
        })
    }

    /// What `before` knew and Redis no longer does. After `idle` the key may simply have expired,
    /// with commands that this process never saw, so a forced mode ends instead of spreading.
    pub(super) fn lost(&self, before: &Self, idle: Duration) -> Option<Lost> {
        if self.steered < before.steered
            && self.mode.unwrap_or(Mode::Auto) != before.mode.unwrap_or(Mode::Auto)
        {
            let mode = if before.seen.elapsed() < idle { before.mode } else { self.mode };
            return Some(Lost::Mode(mode.unwrap_or(Mode::Auto)));
        }
        let wait = before.time_left?.checked_sub(before.seen.elapsed())?;
        (self.period.is_empty() && self.steered <= before.steered)
            .then_some(Lost::Open { wait, setbacks: before.setbacks })
    }
}
