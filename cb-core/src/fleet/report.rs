//! What a breaker tells its fleet, and what the fleet knows in return. Times are milliseconds.

use std::time::Duration;

use super::history::{History, Source};
use super::verdict::OwnView;
use crate::circuit::Outcome;

/// What has happened to a breaker since its last report, and how it stands.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Report {
    /// When it was taken, on the breaker's own clock.
    pub now: u64,
    /// The calls that ended, but for leased probes.
    pub calls: History,
    /// When the last of them succeeded, if any did.
    pub last_success: Option<u64>,
    /// The calls in flight that may yet succeed.
    pub running: u64,
    /// The calls that were made or rejected.
    pub offered: u64,
    /// Whether the local circuit is open or probing.
    pub has_tripped: bool,
    /// The leased probes that ended.
    pub probes: Vec<EndedProbe>,
    /// Whether a call is waiting to probe.
    pub wants_lease: bool,
    /// The leases still needed. Any other of this breaker's may be given away.
    pub leases: Vec<u64>,
    pub(super) own: OwnView,
}

/// How a leased probe went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EndedProbe {
    /// Its lease.
    pub lease: u64,
    /// Its outcome.
    pub outcome: Outcome,
    /// How long it took.
    pub took: Duration,
}

/// The fleet's circuit at one moment, on the fleet's clock.
#[derive(Clone, Debug, Default)]
pub struct SharedCircuit {
    /// That moment.
    pub now: u64,
    /// When it last opened or closed.
    pub since: u64,
    /// When probes may begin, unless it is closed.
    pub opens_until: Option<u64>,
    /// Every process's calls since it closed.
    pub history: History,
    /// The latest success of each of the two processes that had one last.
    pub last_successes: Vec<(u64, Source)>,
    /// The calls that the processes said they had in flight, if they have just been asked.
    pub running: u64,
    /// The answers to that question which are still to come. Each may bring a success.
    pub unheard: u64,
    /// The latest time that a failure has asked to be left alone until.
    pub hint_until: u64,
    /// When each of the probes in flight began.
    pub probes: Vec<u64>,
    /// The probes that have succeeded since it last opened.
    pub passed: u32,
    /// Whether one has failed.
    pub failed: bool,
    /// Whether the last probe to fail in this outage was this process's.
    pub own_probe_failed_last: bool,
    /// What is carried over from the periods before.
    pub memory: Memory,
}

/// What the fleet's circuit carries from one period to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Memory {
    /// Failed recoveries in a row.
    pub setbacks: u32,
    /// When the circuit left closed, if that is known.
    pub outage_began: Option<u64>,
    /// The calls that are known to have been made or rejected since.
    pub offered: u64,
    /// The fleet's traffic before that.
    pub calls_a_minute: u64,
    /// The longest that a probe has taken to fail since.
    pub slowest_failure: Option<u64>,
    /// Calls from when the dependency was working.
    pub usual_calls: u64,
    /// How many of those failed.
    pub usual_failures: u64,
}

/// The fleet's circuit should start a new period.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verdict {
    /// How long it opens for. With `None` it closes.
    pub wait: Option<Duration>,
    /// What the new period starts with.
    pub memory: Memory,
}
