//! What a process last saw of the fleet's circuit, and what a new sight of it means for its own.

use std::time::Duration;

use cb_core::Mode;
use cb_core::fleet::{Command, Order};
use tokio::time::Instant;

use super::token;
use crate::store::{Change, Reply, Request, Steer, millis};

/// Allows for the time that replies spend on the way, in telling an expired key from a lost one.
const SLACK: Duration = Duration::from_secs(1);

#[derive(Clone, Debug)]
pub(super) struct View {
    reply: Reply,
    seen: Instant,
}

impl View {
    pub(super) fn new(reply: &Reply) -> Self {
        Self { reply: reply.clone(), seen: Instant::now() }
    }

    pub(super) fn period(&self) -> &str {
        &self.reply.record.period
    }

    fn mode(&self) -> Mode {
        self.reply.record.mode.unwrap_or(Mode::Auto)
    }

    pub(super) fn is_forced(&self) -> bool {
        self.mode() != Mode::Auto
    }

    /// Whether the circuit is anything but closed under its own rules.
    pub(super) fn is_eventful(&self) -> bool {
        self.reply.time_left().is_some() || self.is_forced()
    }

    /// The command that was given since `before`.
    pub(super) fn command(&self, before: Option<&Self>) -> Option<Command> {
        let record = &self.reply.record;
        // A process that joins must not take an old reset for a new one.
        let Some(before) = before else { return record.mode.map(Command::SetMode) };
        if record.steered > before.reply.record.steered {
            return Some(if record.was_reset {
                Command::Reset
            } else {
                Command::SetMode(self.mode())
            });
        }
        // The key has expired. It may have held commands that this process never saw.
        (record.steered < before.reply.record.steered && self.mode() != before.mode())
            .then(|| Command::SetMode(self.mode()))
    }

    /// What the period that began since `before` means for the local circuit.
    pub(super) fn order(&self, before: Option<&Self>) -> Option<Order> {
        if before.is_some_and(|before| before.period() == self.period()) {
            return None;
        }
        let has_closed =
            before.is_some_and(|before| before.reply.record.since < self.reply.record.since);
        Some(
            self.reply
                .time_left()
                .map_or(if has_closed { Order::Close } else { Order::Release }, Order::Open),
        )
    }

    /// A request that puts back what this view knows and `stored` no longer does, after a flush, a
    /// restart or a failover. A key that may have expired after `idle` is left as it is.
    pub(super) fn repair(&self, stored: &Reply, idle: Duration) -> Option<Request> {
        let (known, elapsed) = (&self.reply.record, self.seen.elapsed());
        let may_have_expired = |unused_for: Duration| unused_for + elapsed + SLACK >= idle;

        let has_lost_mode = stored.record.steered < known.steered
            && stored.record.mode.unwrap_or(Mode::Auto) != self.mode();
        let steer = (has_lost_mode && !may_have_expired(Duration::ZERO)).then(|| Steer {
            to: token(),
            mode: self.mode().as_str(),
            reset: false,
            restores: Some(known.steered),
        });

        let has_lost_period = stored.record.since < known.since
            && known.opens_until.or(stored.record.opens_until).is_some();
        let half_open_for = known.opens_until.map_or(Duration::ZERO, |until| self.reply.age(until));
        let time_left = self.reply.time_left().map(|left| left.saturating_sub(elapsed));
        let is_still_open = time_left.is_some_and(|left| !left.is_zero());
        let change =
            (has_lost_period && (is_still_open || !may_have_expired(half_open_for))).then(|| {
                Change {
                    from: stored.record.period.clone(),
                    to: known.period.clone(),
                    wait: time_left.map(millis),
                    setbacks: known.setbacks,
                    restores: Some(known.since),
                }
            });
        (steer.is_some() || change.is_some()).then(|| Request {
            change,
            steer,
            ..Request::default()
        })
    }
}
