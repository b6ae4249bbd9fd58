//! What a process sends to the script. Times are milliseconds: durations, or readings of Redis's
//! clock that it gave out itself, and never those of the process's own.
//!
//! An absent field is left out, as Lua's JSON decoder makes `null` a true value.

use std::time::Duration;

use serde::Serialize;

/// About 30 years: sums of such times still have few enough digits for Lua to write them exactly.
const MAX_MILLIS: u64 = 1_000_000_000_000;

pub(crate) fn millis(duration: Duration) -> u64 {
    u64::try_from(duration.as_millis()).unwrap_or(u64::MAX).min(MAX_MILLIS)
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct Request {
    /// This process.
    pub(crate) me: String,
    pub(crate) channel: String,
    pub(crate) topic: String,
    /// How long the key outlives its last use.
    pub(crate) idle: u64,
    /// This process's trip settings, for others to compare with theirs.
    pub(crate) settings: String,
    /// For a keyed breaker, when its name was last steered. An older record starts afresh.
    pub(crate) floor: u64,
    /// Whether to start afresh from a record that could not be read.
    pub(crate) discard: bool,
    /// The period that the evidence is from, unless this is the first sync.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) period: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) window: Option<Extent>,
    /// Whether this process's own circuit is not closed.
    pub(crate) tripped: bool,
    pub(crate) runs: Vec<Run>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) success_age: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) streak: Option<Streak>,
    /// The last failure's hint, or 0.
    pub(crate) hint: u64,
    pub(crate) probes: Vec<ProbeResult>,
    /// The leases to keep. This process's others are given up.
    pub(crate) leases: Vec<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) want: Option<Want>,
    /// Whether to ask the peers for fresh reports.
    pub(crate) ask: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) change: Option<Change>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) steer: Option<Steer>,
}

/// How much the fleet's window holds.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Extent {
    Calls(u32),
    Span(u64),
}

/// Calls that ended at about one time.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Run {
    pub(crate) age: u64,
    pub(crate) calls: u64,
    pub(crate) failures: u64,
}

/// Failures since this process's last success.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Streak {
    pub(crate) age: u64,
    pub(crate) failures: u64,
}

#[derive(Debug, Serialize)]
pub(crate) struct ProbeResult {
    pub(crate) lease: u64,
    pub(crate) passed: bool,
    pub(crate) failed: bool,
    pub(crate) hint: u64,
}

/// A request for a lease, with the settings that limit them.
#[derive(Debug, Serialize)]
pub(crate) struct Want {
    pub(crate) lease: u64,
    /// The limit starts at this, and grows by as much for each success and each `cooldown`.
    pub(crate) first_probes: u32,
    pub(crate) cooldown: u64,
    pub(crate) probes: u32,
    pub(crate) success_threshold: u32,
}

/// A new period, if the record is still in the period `from`.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub(crate) struct Change {
    pub(crate) from: String,
    pub(crate) to: String,
    /// How long it is open. Absent, it closes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) wait: Option<u64>,
    pub(crate) setbacks: u32,
    /// When the period first began, if this puts back one that Redis lost.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) restores: Option<u64>,
}

/// An operator's command. It starts the period `to`, unless it is no reset and the mode is the same.
#[derive(Debug, Serialize)]
pub(crate) struct Steer {
    pub(crate) to: String,
    pub(crate) mode: &'static str,
    pub(crate) reset: bool,
    /// When it was first given, if this puts back one that Redis lost. A later one then stands.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) restores: Option<u64>,
}
