//! Taking an attempt's ending, and counting.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::core::Core;
use super::locked::Locked;
use super::totals::Counter;
use crate::circuit::{Now, Outcome, Ticket, nanos};

/// How an admitted attempt ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Finished(Outcome),
    /// A failure for the totals. The circuit hears of it later, if no retry follows.
    Withheld,
    /// Its caller gave up on it, after it had been waiting for its dependency for so long.
    Dropped {
        waited: Duration,
        has_timeout: bool,
    },
    /// Given up for a reason that says nothing about the dependency, as a hedge's loser is.
    Cancelled,
    /// Dropped before it started.
    Unused,
}

/// A failure that the totals have counted and the circuit has not heard of.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Withheld(Ticket, Outcome);

impl Core {
    /// Ends the attempt that `ticket` admitted with a success.
    #[inline]
    pub(crate) fn record_success(&self, ticket: &Ticket) {
        if ticket.weight > 0 || !self.counters.unchecked_success(ticket.period) {
            self.record_success_with_checks(ticket);
        }
    }

    fn record_success_with_checks(&self, ticket: &Ticket) {
        let is_counted = ticket.weight == 0
            && self.status.takes_success(ticket.period, &self.clock)
            && self.counters.success(ticket.period);
        if !is_counted {
            self.record(*ticket, Ending::Finished(Outcome::Success));
        }
    }

    /// Ends the attempt that `ticket` admitted. Returns whether it was counted as a failure.
    pub(crate) fn record(&self, ticket: Ticket, ending: Ending) -> bool {
        self.take(ticket, ending) != Some(false)
    }

    /// Ends a failed attempt without feeding the circuit.
    pub(crate) fn withhold(&self, ticket: Ticket, outcome: Outcome) -> Option<Withheld> {
        self.take(ticket, Ending::Withheld).map(|_| Withheld(ticket.in_hindsight(), outcome))
    }

    /// Feeds the circuit a failure that turned out to be its call's last.
    pub(crate) fn disclose(&self, Withheld(ticket, outcome): Withheld) {
        self.update(|locked, now| {
            locked.last_call = now.get();
            locked.feed(ticket, outcome, now);
        });
    }

    /// The attempt has answered with a stream, and is no longer in flight: its probe slot is free, and
    /// its time is taken. The new ticket is for the stream's ending, which may come hours later.
    /// There is none if the attempt has been counted as slow.
    pub(crate) fn hand_over(&self, ticket: Ticket) -> Option<Ticket> {
        if ticket.weight == 0 {
            return Some(ticket);
        }
        let kept = self.update(|locked, now| {
            self.time(ticket, now);
            let kept = locked.hand_over(ticket, now);
            self.publish_latency(locked);
            kept
        });
        if ticket.is_scarce() {
            self.wake_waiters();
        }
        kept
    }

    /// Whether the attempt is a failure, or `None` if `slow_call` has overruled its ending.
    fn take(&self, ticket: Ticket, ending: Ending) -> Option<bool> {
        let taken = self.update(|locked, now| {
            let taken = locked.record(ticket, ending, now);
            if ticket.weight > 0 {
                locked.last_call = now.get();
                self.publish_latency(locked);
                if !matches!(ending, Ending::Cancelled | Ending::Unused) {
                    self.time(ticket, now);
                }
            }
            if ending == Ending::Finished(Outcome::Success) {
                self.prepare_thread(locked);
            }
            taken
        });
        if ticket.is_scarce() {
            self.wake_waiters();
        }
        taken
    }

    fn time(&self, ticket: Ticket, now: &impl Now) {
        if let Some(time) = ticket.age(now) {
            self.family.latencies.add(time, ticket.weight);
        }
    }

    fn publish_latency(&self, locked: &Locked) {
        self.high_latency.store(locked.circuit.high_latency().map_or(0, nanos), Relaxed);
    }

    /// Lets this thread count without the lock from now on.
    fn prepare_thread(&self, locked: &Locked) {
        self.counters.prepare(locked.circuit.period(), self.status.passing_for_good(), None);
    }

    /// Counts one of the events that the circuit need not hear of.
    #[inline]
    pub(crate) fn count(&self, counter: Counter) {
        if !self.counters.count(counter) {
            self.count_under_lock(counter);
        }
    }

    #[cold]
    fn count_under_lock(&self, counter: Counter) {
        self.update(|locked, _| {
            locked.totals[counter] += 1;
            if self.key.is_none() {
                self.prepare_thread(locked);
            }
        });
    }

    /// Calls that have run, each counted once however many attempts it made.
    pub(crate) fn calls_made(&self) -> u64 {
        let totals = self.update(|locked, _| self.sums(locked).totals);
        let repeats = totals[Counter::Retries] + totals[Counter::Hedges];
        (totals.calls() - totals.rejected()).saturating_sub(repeats)
    }
}
