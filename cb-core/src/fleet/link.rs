//! A shared breaker's side of its fleet: the evidence that it has yet to report, and its leases.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::{Evidence, Fleet, News, Order, Report, Sharing};
use crate::Outcome;
use crate::circuit::{Circuit, Now, Ticket, Time};
use crate::contain::contain;

/// How long a breaker that was refused a lease rejects calls before it asks again.
const ASK_AGAIN_AFTER: Duration = Duration::from_millis(250);

/// How long a lease that came too late for its caller first waits for the next one.
const FIRST_PATIENCE: Duration = Duration::from_secs(1);
const MAX_PATIENCE: Duration = Duration::from_secs(16);

/// The lease for the next probe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum NextLease {
    Unasked,
    Asked,
    Refused { until: Time },
    Granted { number: u64, until: Time },
}

pub(crate) struct Link {
    pub(crate) fleet: Arc<dyn Fleet>,
    in_sync: bool,
    /// Whether the fleet's circuit is open or half-open.
    governed: bool,
    evidence: Evidence,
    last_success: Time,
    last_failure: Time,
    /// Whether the next success must come through the lock, to be timed.
    pub(crate) times_next_success: bool,
    next_lease: NextLease,
    /// Doubles each time a lease goes unused, so that calls that are far apart do meet one.
    patience: Duration,
    leased: Vec<(Ticket, u64)>,
}

impl Link {
    pub(crate) fn new(fleet: Arc<dyn Fleet>) -> Self {
        Self {
            fleet,
            in_sync: false,
            governed: false,
            evidence: Evidence::default(),
            last_success: Time::default(),
            last_failure: Time::default(),
            times_next_success: true,
            next_lease: NextLease::Unasked,
            patience: FIRST_PATIENCE,
            leased: Vec::new(),
        }
    }

    pub(crate) fn notify(&self, news: News) {
        contain(|| self.fleet.notify(news));
    }

    pub(crate) fn sharing(&self) -> Sharing {
        if self.in_sync { Sharing::InSync } else { Sharing::CutOff }
    }

    /// Notes successes of the current period, which came at some time since the lock was last held.
    pub(crate) fn add_successes(&mut self, successes: u64) {
        if self.evidence.successes == 0 {
            self.notify(News::Success);
        }
        self.evidence.successes += successes;
        self.evidence.streak = 0;
        self.last_success = self.last_success.max(self.last_failure);
    }

    /// Notes an outcome of the current period.
    pub(crate) fn record(&mut self, admission: Ticket, outcome: Outcome, now: &impl Now) {
        // An overdue call comes with no word of which probe it was.
        let is_own = |(leased, _): &(Ticket, u64)| {
            leased.period == admission.period
                && (!admission.is_probe() || leased.number == admission.number)
        };
        if let Some(index) = self.leased.iter().position(is_own) {
            self.evidence.probes.push((self.leased.swap_remove(index).1, outcome));
            self.notify(News::Circuit);
        } else if outcome == Outcome::Success {
            self.add_successes(1);
            self.last_success = now.get();
            self.times_next_success = false;
        } else if outcome.is_failure() {
            if self.evidence.failures == 0 {
                self.notify(News::Failure);
            }
            self.evidence.failures += 1;
            self.evidence.streak += 1;
            self.evidence.hint = outcome.hint();
            self.last_failure = now.get();
            self.times_next_success = true;
        }
    }

    fn needs_lease(&self, circuit: &Circuit) -> bool {
        self.in_sync && self.governed && circuit.is_probing()
    }

    /// How long to wait, if a probe needs a lease and the last request for one is open or was refused.
    pub(crate) fn refusal(&self, circuit: &Circuit, now: &impl Now) -> Option<Duration> {
        match self.next_lease {
            _ if !self.needs_lease(circuit) => None,
            NextLease::Asked => Some(ASK_AGAIN_AFTER),
            NextLease::Refused { until } if !now.reached(until) => Some(until.since(now.get())),
            _ => None,
        }
    }

    /// Asks for a lease, if a probe needs one and has none. Returns whether it asked.
    pub(crate) fn ask(&mut self, circuit: &Circuit) -> bool {
        let asks =
            self.needs_lease(circuit) && !matches!(self.next_lease, NextLease::Granted { .. });
        if asks {
            self.next_lease = NextLease::Asked;
            self.notify(News::Circuit);
        }
        asks
    }

    pub(crate) fn is_asking(&self) -> bool {
        self.next_lease == NextLease::Asked
    }

    /// Gives the waiting lease to `admission`, if that is a probe.
    pub(crate) fn spend_lease(&mut self, admission: Ticket) {
        if let (true, NextLease::Granted { number, .. }) = (admission.is_probe(), self.next_lease) {
            self.leased.push((admission, number));
            self.next_lease = NextLease::Unasked;
            self.patience = FIRST_PATIENCE;
        }
    }

    pub(crate) fn take_report(&mut self, circuit: &Circuit, now: &impl Now) -> Report {
        self.times_next_success = true;
        self.leased.retain(|&(admission, _)| circuit.holds_slot(admission, now));
        let mut leases: Vec<_> = self.leased.iter().map(|&(_, number)| number).collect();
        match self.next_lease {
            NextLease::Granted { until, .. } if now.reached(until) => {
                self.next_lease = NextLease::Unasked;
                self.patience = (self.patience * 2).min(MAX_PATIENCE);
            }
            NextLease::Granted { number, .. } => leases.push(number),
            _ => {}
        }
        Report {
            evidence: std::mem::take(&mut self.evidence),
            since_success: now.get().since(self.last_success),
            since_failure: now.get().since(self.last_failure),
            wants_lease: self.is_asking(),
            leases,
            state: circuit.state(),
            mode: circuit.mode(),
            settings: circuit.settings().clone(),
        }
    }

    pub(crate) fn follow(&mut self, order: Order, circuit: &mut Circuit, now: &impl Now) {
        let mut next_lease = NextLease::Unasked;
        match order {
            Order::Open(left) => {
                self.governed = true;
                circuit.open_with_fleet(left, now);
            }
            Order::Close => {
                self.governed = false;
                self.patience = FIRST_PATIENCE;
                circuit.close_with_fleet(now);
            }
            Order::Release => self.governed = false,
            Order::InSync(in_sync) if in_sync == self.in_sync => return,
            Order::InSync(in_sync) => self.in_sync = in_sync,
            Order::Lease(Some(number)) => {
                next_lease = NextLease::Granted { number, until: now.get() + self.patience }
            }
            Order::Lease(None) => {
                next_lease = NextLease::Refused { until: now.get() + ASK_AGAIN_AFTER }
            }
        }
        self.next_lease = next_lease;
    }
}

impl fmt::Debug for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Link").field("in_sync", &self.in_sync).finish_non_exhaustive()
    }
}
