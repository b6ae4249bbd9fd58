//! What a process last saw of the fleet's circuit, and what a new sight of it means for its own.

use std::time::Duration;

use cb_core::fleet::{Order, SharedCircuit};
use tokio::time::Instant;

use crate::store::{Change, ProcessId, Reading, Record, millis};

/// Allows for the time that replies spend on the way, in telling an expired key from a lost one.
const SLACK: Duration = Duration::from_secs(1);

#[derive(Debug)]
pub(super) struct View {
    /// Without its calls, which would make an idle key large.
    reading: Reading,
    seen: Instant,
}

impl View {
    pub(super) fn new(reading: &Reading) -> Self {
        let mut reading = reading.clone();
        drop(std::mem::take(&mut reading.record.calls));
        Self { reading, seen: Instant::now() }
    }

    pub(super) fn record(&self) -> &Record {
        &self.reading.record
    }

    pub(super) fn is_open(&self) -> bool {
        self.record().opens_until.is_some()
    }

    /// The circuit now, if nothing has changed it.
    pub(super) fn circuit(&self, me: ProcessId) -> SharedCircuit {
        self.record().circuit(me, self.reading.now.saturating_add(millis(self.seen.elapsed())))
    }

    /// What a period that this process has not yet followed means for its circuit.
    pub(super) fn order(&self, before: Option<&Self>) -> Order {
        let has_closed = before.is_some_and(|before| before.record().since < self.record().since);
        let closed = if has_closed { Order::Close } else { Order::Release };
        self.reading.time_left().map_or(closed, Order::Open)
    }

    /// The change that puts back the period that this view knows and `stored` no longer does, after
    /// a flush, a restart or a failover. A period is left lost if it began before the last command,
    /// or if its key may have expired after `idle`.
    pub(super) fn repair(
        &self,
        stored: &Record,
        last_command: u64,
        idle: Duration,
    ) -> Option<Change> {
        let (known, elapsed) = (self.record(), self.seen.elapsed());
        let is_lost = stored.since < known.since
            && known.since >= last_command
            && known.opens_until.or(stored.opens_until).is_some();
        let time_left = self.reading.time_left().map(|left| left.saturating_sub(elapsed));
        let is_still_open = time_left.is_some_and(|left| !left.is_zero());
        let may_have_expired = elapsed + SLACK >= idle;
        (is_lost && (is_still_open || !may_have_expired)).then(|| {
            let mut change =
                Change::new(&stored.period, known.period.clone(), time_left, known.memory());
            change.restores = Some(known.since);
            change
        })
    }
}
