//! Finds the calls that outlast `slow_call`, with no timer and no entry for each call.
//!
//! Calls that start within a quarter of the limit of each other form a batch, which only counts
//! them. When its youngest call is overdue they all are, and the oldest by at most that quarter.

use std::time::Duration;

use crate::circuit::ticket::Ticket;
use crate::circuit::time::{Now, Time, nanos};

#[derive(Debug)]
struct Batch {
    oldest: Ticket,
    limit: u64,
    /// When its youngest call started.
    youngest: Time,
    running: u64,
}

impl Batch {
    /// A call that takes exactly the limit is in time.
    fn overdue_at(&self, started: Time) -> Time {
        Time(started.0.saturating_add(self.limit).saturating_add(1))
    }
}

/// How a call stood when it finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Timeliness {
    InTime,
    /// Overdue, and not yet counted.
    Slow,
    /// Counted as slow while it ran.
    Counted,
}

#[derive(Debug, Default)]
pub(crate) struct SlowCalls(Vec<Batch>);

impl SlowCalls {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Starts watching `call`, which is timed.
    pub(crate) fn watch(&mut self, call: Ticket, limit: Duration) {
        let limit = nanos(limit);
        match self.0.last_mut() {
            Some(last)
                if (last.oldest.period, last.limit) == (call.period, limit)
                    && nanos(call.started.since(last.oldest.started)) <= limit / 4 =>
            {
                last.running += 1;
                last.youngest = call.started;
            }
            _ => self.0.push(Batch { oldest: call, limit, youngest: call.started, running: 1 }),
        }
    }

    /// Stops watching `call`.
    pub(crate) fn end(&mut self, call: Ticket, now: &impl Now) -> Timeliness {
        let is_own = |batch: &Batch| {
            batch.oldest.period == call.period
                && (batch.oldest.started..=batch.youngest).contains(&call.started)
        };
        let Some(index) = self.0.iter().rposition(is_own) else {
            return Timeliness::Counted;
        };
        let batch = &mut self.0[index];
        let overdue_at = batch.overdue_at(call.started);
        batch.running -= 1;
        if batch.running == 0 {
            self.0.remove(index);
        }
        if now.reached(overdue_at) { Timeliness::Slow } else { Timeliness::InTime }
    }

    /// Removes the oldest overdue batch, and returns its size and a ticket that stands for each call.
    #[inline]
    pub(crate) fn pop_overdue(&mut self, now: &impl Now) -> Option<(Ticket, u64)> {
        let index =
            self.0.iter().position(|batch| now.reached(batch.overdue_at(batch.youngest)))?;
        let Batch { oldest, running, .. } = self.0.remove(index);
        let any = Ticket::untimed(oldest.period, oldest.number, false);
        Some((Ticket { started: oldest.started, weight: 1, ..any }, running))
    }
}
