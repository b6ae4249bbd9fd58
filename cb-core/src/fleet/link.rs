//! A shared breaker's side of its fleet: what it has yet to report, and its leases.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use super::history::History;
use super::report::{EndedProbe, Report};
use super::unreported::{Unreported, millis};
use super::verdict::OwnView;
use super::{Fleet, News, Order, Sharing};
use crate::circuit::{Circuit, Mode, Now, Outcome, State, Ticket, Time};
use crate::contain::contain;

/// What a call is told to wait while another's request for a lease is open.
const ANSWER_HINT: Duration = Duration::from_millis(100);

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

#[expect(clippy::struct_excessive_bools, reason = "they are independent")]
pub(crate) struct Link {
    pub(super) fleet: Arc<dyn Fleet>,
    in_sync: bool,
    /// Whether the fleet's circuit is open or half-open.
    governed: bool,
    unreported: Unreported,
    /// When the fleet last looked, which is the earliest that a success which was not timed can be.
    last_look: Time,
    /// Whether the fleet has been told of a success since it last looked, and of a failure since
    /// the last report.
    told_of_success: bool,
    told_of_failure: bool,
    /// Whether the next success must come through the lock, to be timed.
    pub(crate) times_next_success: bool,
    /// When the last failure asked to be left alone until, if no success has come since.
    hint_until: Time,
    /// The breaker's total of calls at the last report.
    reported_total: Option<u64>,
    next_lease: NextLease,
    /// Doubles each time a lease goes unused, so that calls that are far apart do meet one.
    patience: Duration,
    /// The probes in flight, with their leases and when they began.
    leased: Vec<(Ticket, u64, Time)>,
    ended_probes: Vec<EndedProbe>,
}

impl Link {
    pub(super) fn new(fleet: Arc<dyn Fleet>, now: &impl Now) -> Self {
        Self {
            fleet,
            in_sync: false,
            governed: false,
            unreported: Unreported::default(),
            last_look: now.get(),
            told_of_success: false,
            told_of_failure: false,
            times_next_success: true,
            hint_until: Time::default(),
            reported_total: None,
            next_lease: NextLease::Unasked,
            patience: FIRST_PATIENCE,
            leased: Vec::new(),
            ended_probes: Vec::new(),
        }
    }

    pub(crate) fn notify(&self, news: News) {
        contain(|| self.fleet.notify(news));
    }

    fn is_in_sync(&self) -> bool {
        self.in_sync && self.fleet.is_running()
    }

    pub(crate) fn sharing(&self) -> Sharing {
        if self.is_in_sync() { Sharing::InSync } else { Sharing::CutOff }
    }

    /// Notes successes of the current period, which came at some time since the lock was last held.
    pub(crate) fn add_successes(&mut self, successes: u64) {
        if !std::mem::replace(&mut self.told_of_success, true) {
            self.notify(News::Success);
        }
        self.unreported.add_successes(successes, self.last_look);
        self.hint_until = Time::default();
    }

    /// Notes an outcome of the current period.
    pub(crate) fn record(
        &mut self,
        call: Ticket,
        outcome: Outcome,
        circuit: &Circuit,
        now: &impl Now,
    ) {
        // An overdue call comes with no word of which probe it was.
        let is_own = |(leased, ..): &(Ticket, u64, Time)| {
            leased.period == call.period && (!call.is_probe() || leased.number == call.number)
        };
        // A probe with no lease is that of a process which opened alone. To a circuit that opens by
        // its own judgement, a retry's call has failed already.
        let is_old_news = call.is_probe() || (call.is_retry && circuit.settings().auto_opening);
        if let Some(index) = self.leased.iter().position(is_own) {
            let (_, lease, began) = self.leased.swap_remove(index);
            self.ended_probes.push(EndedProbe { lease, outcome, took: now.get().since(began) });
            self.notify(News::ProbeEnded);
        } else if outcome == Outcome::Success {
            self.unreported.advance(now.get());
            self.last_look = now.get();
            self.add_successes(1);
            self.times_next_success = false;
        } else if outcome.is_failure() && !is_old_news {
            if !std::mem::replace(&mut self.told_of_failure, true) {
                self.notify(News::Failure);
            }
            self.unreported.add_failure(now.get());
            self.hint_until = now.get() + outcome.hint().unwrap_or_default();
            self.times_next_success = true;
        }
    }

    /// The circuit has been closed by a command, so what came before is void.
    pub(crate) fn start_afresh(&mut self) {
        self.unreported = Unreported::default();
        self.governed = false;
    }

    /// One in shadow must not hold up the probes of those that enforce.
    fn needs_lease(&self, circuit: &Circuit) -> bool {
        self.governed && circuit.is_probing() && !circuit.settings().shadow && self.is_in_sync()
    }

    /// How long to wait, if a probe needs a lease and the last request for one is open or was refused.
    pub(crate) fn refusal(&self, circuit: &Circuit, now: &impl Now) -> Option<Duration> {
        let wait = match self.next_lease {
            NextLease::Asked => ANSWER_HINT,
            NextLease::Refused { until } if !now.reached(until) => until.since(now.get()),
            _ => return None,
        };
        self.needs_lease(circuit).then_some(wait)
    }

    /// Asks for a lease, if a probe needs one and has none. Returns whether it asked.
    pub(crate) fn ask(&mut self, circuit: &Circuit) -> bool {
        let asks =
            self.needs_lease(circuit) && !matches!(self.next_lease, NextLease::Granted { .. });
        if asks {
            self.next_lease = NextLease::Asked;
            self.notify(News::WantsLease);
        }
        asks
    }

    pub(crate) fn is_asking(&self) -> bool {
        self.next_lease == NextLease::Asked
    }

    /// Gives the waiting lease to `call`, if that is a probe.
    pub(crate) fn spend_lease(&mut self, call: Ticket, now: &impl Now) {
        if let (true, NextLease::Granted { number, .. }) = (call.is_probe(), self.next_lease) {
            self.leased.push((call, number, now.get()));
            self.next_lease = NextLease::Unasked;
            self.patience = FIRST_PATIENCE;
        }
    }

    /// Has the next success timed, and returns whether there is anything to report.
    pub(super) fn sample(&mut self, running: u64, now: &impl Now) -> bool {
        (self.times_next_success, self.told_of_success, self.last_look) = (true, false, now.get());
        !self.unreported.is_empty() || !self.ended_probes.is_empty() || running > 0
    }

    /// `total` is the breaker's count of calls so far, rejected ones included.
    pub(super) fn take_report(
        &mut self,
        circuit: &Circuit,
        total: u64,
        running: u64,
        now: &impl Now,
    ) -> Report {
        self.sample(0, now);
        self.told_of_failure = false;
        let (calls, last_success) = self.unreported.take(now.get());
        let offered = total - self.reported_total.replace(total).unwrap_or(total);
        let report = Report {
            now: millis(now.get()),
            calls,
            last_success,
            running,
            offered,
            has_tripped: circuit.mode() == Mode::Auto
                && circuit.state() != State::Closed
                && !circuit.is_throttled(),
            probes: std::mem::take(&mut self.ended_probes),
            wants_lease: self.is_asking(),
            leases: self.leases(circuit, now),
            own: OwnView::of(circuit, self.hint_until.since(now.get())),
        };
        if !circuit.settings().shadow {
            return report;
        }
        Report { calls: History::default(), last_success: None, running: 0, offered: 0, ..report }
    }

    fn leases(&mut self, circuit: &Circuit, now: &impl Now) -> Vec<u64> {
        // A probe's good sign may let traffic return here before the probe has ended.
        let has_let_in = |call: Ticket| circuit.is_throttled() && call.period == circuit.period();
        self.leased.retain(|&(call, ..)| circuit.holds_slot(call, now) || has_let_in(call));
        let mut leases: Vec<_> = self.leased.iter().map(|&(_, number, _)| number).collect();
        match self.next_lease {
            NextLease::Granted { until, .. } if now.reached(until) => {
                self.next_lease = NextLease::Unasked;
                self.patience = (self.patience * 2).min(MAX_PATIENCE);
            }
            NextLease::Granted { number, .. } => leases.push(number),
            _ => {}
        }
        leases
    }

    pub(super) fn follow(&mut self, order: Order, circuit: &mut Circuit, now: &impl Now) {
        let mut next_lease = NextLease::Unasked;
        match order {
            Order::Open(left) => {
                self.governed = true;
                self.unreported = Unreported::default();
                circuit.open_with_fleet(left, now);
            }
            Order::Close => {
                self.patience = FIRST_PATIENCE;
                if std::mem::take(&mut self.governed) {
                    circuit.close_with_fleet(now);
                }
            }
            Order::Release => self.governed = false,
            Order::InSync(in_sync) if in_sync == self.in_sync => return,
            Order::InSync(in_sync) => self.in_sync = in_sync,
            Order::Lease(number) => {
                next_lease = NextLease::Granted { number, until: now.get() + self.patience };
            }
            Order::NoLease(_) if !self.is_asking() => return,
            Order::NoLease(wait) => next_lease = NextLease::Refused { until: now.get() + wait },
        }
        self.next_lease = next_lease;
    }
}

impl fmt::Debug for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Link").field("in_sync", &self.in_sync).finish_non_exhaustive()
    }
}
