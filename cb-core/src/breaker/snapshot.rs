use std::ops::AddAssign;
use std::time::Duration;

use web_time::Instant;

use super::clock::instant;
use super::condition::KeyCounts;
use super::latencies::Latencies;
use super::locked::Locked;
use super::totals::Totals;
use super::{Core, Counter};
use crate::circuit::{Mode, Now, Reason, State, Transitions};
use crate::config::Settings;
use crate::fleet::Sharing;

/// A breaker at one moment.
///
/// Totals are exact and never go down. For a name with keyed breakers they cover every key, evicted
/// ones included, while the state is that of the name's own, unkeyed circuit.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Snapshot {
    /// The breaker's name.
    pub name: String,
    /// The breaker's key, if it is keyed.
    pub key: Option<String>,
    /// Whether calls pass.
    pub state: State,
    /// Who decides the state.
    pub mode: Mode,
    /// Whether `mode` is forced by the overrides, and not by an operator.
    pub mode_overridden: bool,
    /// Attempts with an outcome: `successes + failures + ignored + cancelled + rejected`.
    pub calls: u64,
    /// Attempts that showed the dependency to work.
    pub successes: u64,
    /// Attempts that failed, timed out, were slow, hung or panicked.
    pub failures: u64,
    /// Attempts classed as [`Outcome::Ignore`](crate::Outcome::Ignore).
    pub ignored: u64,
    /// Futures dropped before they had an outcome.
    pub cancelled: u64,
    /// Attempts that the circuit, the rate limit or the bulkhead refused.
    pub rejected: u64,
    /// Those of `rejected` that the rate limit refused.
    pub rate_limited: u64,
    /// Those of `rejected` that the bulkhead refused.
    pub saturated: u64,
    /// Attempts that ran only because of `shadow`. They are among the `ignored`.
    pub would_reject: u64,
    /// Calls that a fallback answered.
    pub fallbacks: u64,
    /// Attempts cut short by `timeout` or `deadline`.
    pub timeouts: u64,
    /// Attempts that outlasted `slow_call`.
    pub slow: u64,
    /// Attempts that followed a failure.
    pub retries: u64,
    /// Retries and hedges that `retry_budget` did not allow.
    pub retries_denied: u64,
    /// Attempts that were started beside a slow one.
    pub hedges: u64,
    /// How long attempts took. A key's count for its name, and its own histogram is empty.
    pub latencies: Latencies,
    /// Failures since the last success.
    pub consecutive_failures: u64,
    /// The window's share of failures, in percent. `None` below `min_calls` or with no rate rule.
    pub failure_rate: Option<f64>,
    /// The mean time of recent successes, once there has been one.
    pub usual_latency: Option<Duration>,
    /// The share of recent calls that failed outside any outage, in percent, once a few have ended.
    pub usual_failure_rate: Option<f64>,
    /// The share of calls that the circuit lets pass: 1 while it is closed, and 0 while it is open or
    /// probing. It is in between while it is throttled or ramping up.
    pub admitted_share: f64,
    /// Whether the dependency is overloaded or slow, and is being sent the part of the load that it
    /// can take. That is no outage, and may last for days. The state is half-open, but for short pauses.
    pub throttled: bool,
    /// How long a call would be told to wait, if the circuit would refuse one now.
    pub retry_after: Option<Duration>,
    /// When the state last changed, if it ever has.
    pub last_state_change: Option<Instant>,
    /// When the circuit last left closed, across failed probes. `None` while it is closed.
    pub unhealthy_since: Option<Instant>,
    /// Why the circuit last left closed, if it ever has.
    pub last_trip: Option<Reason>,
    /// What the rule saw then, in words, such as "9 of 11 calls failed, where 2.0% usually do".
    pub trip_evidence: Option<String>,
    /// Roughly how long ago a call last came or ended, rejected ones included. It is zero while one is
    /// in flight, and `None` while the circuit is closed.
    pub idle_for: Option<Duration>,
    /// How often the state has changed.
    pub transitions: Transitions,
    /// Bulkhead places in use. Calls are not tracked without `max_concurrent`.
    pub in_flight: u64,
    /// Calls queued for the rate limit or a bulkhead place.
    pub queued: u64,
    /// Keyed breakers under this name.
    pub keys: u64,
    /// Those of `keys` whose circuit is not closed.
    pub open_keys: u64,
    /// What is the matter with the keys.
    pub key_counts: KeyCounts,
    /// Calls that passed with no breaker of their own, because `max_keys` left no room.
    pub unprotected: u64,
    /// Whether the circuit is shared with other processes, and in touch with them.
    pub sharing: Sharing,
    /// The settings in force.
    pub settings: Settings,
    /// When this snapshot was taken, on the same clock as its other instants.
    pub taken_at: Instant,
    /// Tells this breaker from an evicted one that had its key.
    pub(crate) serial: u32,
}

impl Snapshot {
    /// How long the circuit has not been closed.
    #[must_use]
    pub fn unhealthy_for(&self) -> Option<Duration> {
        self.unhealthy_since.map(|since| self.taken_at.duration_since(since))
    }
}

/// The part of a snapshot that adds up over keys.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sums {
    pub(crate) totals: Totals,
    transitions: Transitions,
}

impl AddAssign for Sums {
    fn add_assign(&mut self, other: Self) {
        self.totals += other.totals;
        self.transitions += other.transitions;
    }
}

/// What a name's keyed breakers add to its snapshot.
#[derive(Default)]
struct Keyed {
    sums: Sums,
    in_flight: u64,
    queued: u64,
    keys: u64,
    open_keys: u64,
    counts: KeyCounts,
    unprotected: u64,
}

impl Core {
    pub(crate) fn sums(&self, locked: &Locked) -> Sums {
        let mut totals = locked.totals;
        self.counters.add_to(&mut totals);
        Sums {
            totals,
            transitions: locked.circuit.history().map(|it| it.transitions).unwrap_or_default(),
        }
    }

    pub(super) fn snapshot(&self) -> Snapshot {
        let keyed = self.keyed();
        let (name, key) = (self.family.name.to_string(), self.key.as_deref().map(str::to_owned));
        let latencies =
            self.keys.as_ref().map(|_| self.family.latencies.read()).unwrap_or_default();
        let queued = keyed.queued + self.limits.queued();
        self.update(|locked, now| {
            let mut sums = self.sums(locked);
            sums += keyed.sums;
            let Sums { totals, transitions } = sums;
            let retry_after = locked.refusal(now);
            let (circuit, now) = (&locked.circuit, now.get());
            let history = circuit.history();
            let last_trip = history.and_then(|history| history.last_trip);
            Snapshot {
                name,
                key,
                state: circuit.state(),
                mode: circuit.mode(),
                mode_overridden: circuit.mode() != locked.commanded,
                calls: totals.calls(),
                successes: totals[Counter::Successes],
                failures: totals[Counter::Failures],
                ignored: totals[Counter::Ignored],
                cancelled: totals[Counter::Cancelled],
                rejected: totals.rejected(),
                rate_limited: totals[Counter::RejectedRateLimited],
                saturated: totals[Counter::RejectedSaturated],
                would_reject: totals[Counter::WouldReject],
                retries_denied: totals[Counter::RetriesDenied],
                hedges: totals[Counter::Hedges],
                fallbacks: totals[Counter::Fallbacks],
                timeouts: totals[Counter::Timeouts],
                slow: totals[Counter::Slow],
                retries: totals[Counter::Retries],
                latencies,
                consecutive_failures: circuit.streak(),
                failure_rate: circuit.failure_rate(),
                retry_after,
                last_state_change: history.map(|history| instant(history.last_change)),
                unhealthy_since: history.and_then(|history| history.unhealthy_since).map(instant),
                last_trip: last_trip.map(|(reason, _)| reason),
                trip_evidence: last_trip
                    .and_then(|(_, cause)| cause)
                    .map(|cause| cause.to_string()),
                idle_for: circuit.idle_for(locked.last_call, now),
                usual_latency: circuit.usual_latency(),
                usual_failure_rate: circuit.usual_failure_share().map(|share| share * 100.0),
                admitted_share: circuit.admitted_share(now),
                throttled: circuit.is_taking_part(now),
                transitions,
                in_flight: keyed.in_flight + self.limits.in_flight(),
                queued,
                keys: keyed.keys,
                open_keys: keyed.open_keys,
                key_counts: keyed.counts,
                unprotected: keyed.unprotected,
                sharing: locked.link.as_ref().map_or(Sharing::Local, |link| link.sharing()),
                settings: circuit.settings().clone(),
                taken_at: instant(now),
                serial: self.serial,
            }
        })
    }

    /// Sums under the read lock, which holds up no call to a known key and lets none be evicted unseen.
    fn keyed(&self) -> Keyed {
        let Some(keys) = &self.keys else { return Keyed::default() };
        let table = keys.read();
        let mut keyed = Keyed { sums: table.evicted, ..Keyed::default() };
        let mut changed = Vec::new();
        keys.for_each(|_, member| {
            keyed.keys += 1;
            member.update_quietly(|locked, now| {
                keyed.sums += member.sums(locked);
                keyed.open_keys += u64::from(locked.circuit.state() != State::Closed);
                keyed.counts.add(locked, now);
                if locked.circuit.has_unannounced() {
                    changed.push(std::sync::Arc::clone(member));
                }
            });
            keyed.in_flight += member.limits.in_flight();
            keyed.queued += member.limits.queued();
        });
        if let Some(overflow) = &table.overflow {
            let totals = overflow.update_quietly(|locked, _| locked.totals);
            keyed.sums.totals += totals;
            keyed.unprotected = totals.calls() - totals.rejected();
        }
        drop(table);
        for member in changed {
            member.refresh();
        }
        keyed
    }
}
