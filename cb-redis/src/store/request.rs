//! What a process sends to the record's script. Times are milliseconds: durations, or readings of
//! Redis's clock that it gave out itself, and never those of the process's own.
//!
//! An absent field is left out, as Lua's JSON decoder makes `null` a true value.

use std::time::Duration;

use cb_core::fleet::{EndedProbe, Memory};
use cb_core::{Outcome, Settings, Window};
use serde::Serialize;

use super::history::Fold;
use super::record::memory_text;
use crate::commands::Stamped;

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
    /// How long the key outlives its last use and its time left open.
    pub(crate) keep: u64,
    /// This process's trip settings, for others to compare with theirs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) settings: Option<String>,
    /// Whether to start afresh from a record that could not be read.
    pub(crate) discard: bool,

    /// For a keyed breaker, when its name was last given a command. That ends the key's older force.
    pub(crate) floor: u64,
    /// When its name was last forced or reset. An older record starts afresh.
    pub(crate) swept: u64,
    /// The latest command to this very breaker.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) command: Option<StoredCommand>,

    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) report: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) success_age: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) fold: Option<Fold>,
    /// Whether to ask the peers for fresh reports.
    pub(crate) ask: bool,
    /// The calls in flight, if this asks or answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) running: Option<u64>,

    /// The calls that were made or rejected since the last request.
    pub(crate) offered: u64,
    pub(crate) probes: Vec<ProbeResult>,
    /// The leases to keep. This process's others are given up.
    pub(crate) leases: Vec<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) want: Option<Want>,

    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) change: Option<Change>,
}

#[derive(Debug, Serialize)]
pub(crate) struct StoredCommand {
    at: u64,
    mode: &'static str,
    reset: bool,
}

impl From<Stamped> for StoredCommand {
    fn from(stamped: Stamped) -> Self {
        Self { at: stamped.at, mode: stamped.mode().as_str(), reset: stamped.is_reset() }
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct ProbeResult {
    lease: u64,
    passed: bool,
    failed: bool,
    took: u64,
    hint: u64,
}

impl From<&EndedProbe> for ProbeResult {
    fn from(&EndedProbe { lease, outcome, took }: &EndedProbe) -> Self {
        Self {
            lease,
            passed: outcome == Outcome::Success,
            failed: outcome.is_failure(),
            took: millis(took),
            hint: outcome.hint().map_or(0, millis),
        }
    }
}

/// A request for a lease, if the record is in `period` and fewer than `limit` are held.
#[derive(Debug, Serialize)]
pub(crate) struct Want {
    pub(crate) lease: u64,
    pub(crate) period: String,
    pub(crate) limit: usize,
}

/// A new period, if the record is still in the period `from`.
#[derive(Debug, Serialize)]
pub(crate) struct Change {
    from: String,
    to: String,
    /// How long it is open. Absent, it closes.
    #[serde(skip_serializing_if = "Option::is_none")]
    wait: Option<u64>,
    setbacks: u32,
    memory: String,
    /// When the period first began, if this puts back one that Redis lost.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) restores: Option<u64>,
}

impl Change {
    pub(crate) fn new(from: &str, to: String, wait: Option<Duration>, memory: Memory) -> Self {
        let (from, wait, setbacks) = (from.to_owned(), wait.map(millis), memory.setbacks);
        Self { from, to, wait, setbacks, memory: memory_text(memory), restores: None }
    }
}

/// The settings that the fleet's circuit depends on. Other releases compare this text.
pub(crate) fn settings_text(settings: &Settings) -> String {
    let Settings { threshold, failure_rate, min_calls, probes, success_threshold, .. } = settings;
    let window = match settings.window {
        Window::Calls(calls) => calls.to_string(),
        Window::Time(span) => format!("{}ms", millis(span)),
    };
    let threshold =
        if settings.auto_opening { "auto".to_owned() } else { threshold.unwrap_or(0).to_string() };
    let opening = format!(
        "threshold={threshold} failure_rate={} window={window} min_calls={min_calls}",
        failure_rate.unwrap_or(0.0),
    );
    if settings.auto_recovery {
        return opening + " cooldown=auto";
    }
    let first_probes =
        settings.first_probes.map_or_else(String::new, |calls| format!(" first_probes={calls}"));
    format!(
        "{opening} cooldown={}ms max_cooldown={}ms probes={probes} success_threshold={success_threshold} \
         ramp_up={}ms probation={}ms{first_probes}",
        millis(settings.cooldown),
        settings.max_cooldown.map_or(0, millis),
        settings.ramp_up.map_or(0, millis),
        settings.probation.map_or(0, millis),
    )
}
