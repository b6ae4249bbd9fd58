//! The JSON form of cb-core's values. Times are in seconds, and rates are ratios.

use std::time::{Instant, SystemTime};

use cb_core::{
    Function, InForce, KeyCounts, KeyOverrides, Mode, ModeOverride, Reason, RefusedOverrides,
    Snapshot, Source, State,
};
use serde::Serialize;

use crate::concern::{Assessed, Concern};
use crate::traffic::Recent;

/// `at` in RFC 3339, to set beside logs.
pub(crate) fn timestamp(at: Instant) -> String {
    humantime::format_rfc3339_millis(SystemTime::now() - at.elapsed()).to_string()
}

#[derive(Clone, Serialize)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent fields of the JSON")]
pub(crate) struct BreakerView {
    name: String,
    key: Option<String>,
    state: &'static str,
    mode: &'static str,
    mode_overridden: bool,
    shadow: bool,
    critical: bool,
    sharing: &'static str,
    concerns: Vec<Concern>,
    recent: Option<Recent>,
    calls: u64,
    successes: u64,
    failures: u64,
    rejected: u64,
    rejected_by: RejectedBy,
    would_reject: u64,
    ignored: u64,
    cancelled: u64,
    fallbacks: u64,
    timeouts: u64,
    slow: u64,
    retries: u64,
    retries_denied: u64,
    hedges: u64,
    unprotected: u64,
    transitions: u64,
    consecutive_failures: u64,
    failure_ratio: Option<f64>,
    usual_failure_ratio: Option<f64>,
    usual_latency_seconds: Option<f64>,
    admitted_ratio: f64,
    throttled: bool,
    next_probe_seconds: Option<f64>,
    idle_seconds: Option<f64>,
    tripped_at: Option<String>,
    unhealthy_seconds: Option<f64>,
    state_seconds: Option<f64>,
    last_trip: Option<&'static str>,
    trip_evidence: Option<String>,
    in_flight: u64,
    queued: u64,
    max_concurrent: Option<u32>,
    keys: u64,
    open_keys: u64,
    #[serde(with = "KeyCountsView")]
    key_counts: KeyCounts,
    worst_key: Option<String>,
}

#[derive(Clone, Serialize)]
struct RejectedBy {
    circuit: u64,
    bulkhead: u64,
    rate_limit: u64,
}

#[derive(Serialize)]
#[serde(remote = "KeyCounts")]
struct KeyCountsView {
    outage: u64,
    throttled: u64,
    idle: u64,
    shadow: u64,
    failing: u64,
    forced_open: u64,
    forced_closed: u64,
}

impl BreakerView {
    pub(crate) fn new(assessed: Assessed, critical: bool, worst_key: Option<String>) -> Self {
        let Assessed { snapshot, recent, concerns } = assessed;
        // A forced circuit tells callers to wait too, but no probe is coming.
        let will_probe = snapshot.state == State::Open && snapshot.mode == Mode::Auto;
        Self {
            state: snapshot.state.as_str(),
            mode: snapshot.mode.as_str(),
            mode_overridden: snapshot.mode_overridden,
            shadow: snapshot.settings.shadow,
            critical,
            sharing: snapshot.sharing.as_str(),
            concerns,
            recent,
            calls: snapshot.calls,
            successes: snapshot.successes,
            failures: snapshot.failures,
            rejected: snapshot.rejected,
            rejected_by: RejectedBy {
                circuit: snapshot.rejected - snapshot.saturated - snapshot.rate_limited,
                bulkhead: snapshot.saturated,
                rate_limit: snapshot.rate_limited,
            },
            would_reject: snapshot.would_reject,
            ignored: snapshot.ignored,
            cancelled: snapshot.cancelled,
            fallbacks: snapshot.fallbacks,
            timeouts: snapshot.timeouts,
            slow: snapshot.slow,
            retries: snapshot.retries,
            retries_denied: snapshot.retries_denied,
            hedges: snapshot.hedges,
            unprotected: snapshot.unprotected,
            transitions: snapshot.transitions.total(),
            consecutive_failures: snapshot.consecutive_failures,
            failure_ratio: snapshot.failure_rate.map(|percent| percent / 100.0),
            usual_failure_ratio: snapshot.usual_failure_rate.map(|percent| percent / 100.0),
            usual_latency_seconds: snapshot.usual_latency.map(|time| time.as_secs_f64()),
            admitted_ratio: snapshot.admitted_share,
            throttled: snapshot.throttled,
            idle_seconds: snapshot.idle_for.map(|time| time.as_secs_f64()),
            tripped_at: snapshot.unhealthy_since.map(timestamp),
            next_probe_seconds: snapshot
                .retry_after
                .filter(|_| will_probe)
                .map(|wait| wait.as_secs_f64()),
            unhealthy_seconds: snapshot.unhealthy_for().map(|time| time.as_secs_f64()),
            state_seconds: snapshot
                .last_state_change
                .map(|at| (snapshot.taken_at - at).as_secs_f64()),
            last_trip: snapshot.last_trip.map(Reason::as_str),
            in_flight: snapshot.in_flight,
            queued: snapshot.queued,
            max_concurrent: snapshot.settings.max_concurrent,
            keys: snapshot.keys,
            open_keys: snapshot.open_keys,
            key_counts: snapshot.key_counts,
            worst_key,
            trip_evidence: snapshot.trip_evidence,
            name: snapshot.name,
            key: snapshot.key,
        }
    }
}

/// Names by their state, and the keys that hold calls back or are forced.
#[derive(Default, Serialize)]
pub(crate) struct Counts {
    total: u64,
    open: u64,
    half_open: u64,
    closed: u64,
    /// Tripped in shadow, and in none of those three.
    shadow: u64,
    forced: u64,
    open_keys: u64,
    forced_keys: u64,
}

impl Counts {
    pub(crate) fn add(&mut self, name: &Snapshot) {
        self.total += 1;
        *match name.state {
            State::Closed => &mut self.closed,
            _ if name.settings.shadow && name.mode == Mode::Auto => &mut self.shadow,
            State::Open => &mut self.open,
            State::HalfOpen => &mut self.half_open,
        } += 1;
        self.forced += u64::from(name.mode != Mode::Auto);
        self.open_keys += name.key_counts.rejecting();
        self.forced_keys += name.key_counts.forced_open + name.key_counts.forced_closed;
    }
}

#[derive(Serialize)]
pub(crate) struct SettingView {
    name: &'static str,
    /// As it would be written in an override.
    value: String,
    source: &'static str,
    place: Option<String>,
}

impl SettingView {
    fn new(in_force: &InForce) -> Self {
        let (source, place) = match &in_force.source {
            Source::Default => ("default", None),
            Source::Code(place) => ("code", Some(place.to_string())),
            Source::Override(origin) => ("override", Some(origin.to_string())),
        };
        Self { name: in_force.setting.name(), value: in_force.value.to_string(), source, place }
    }

    /// `settings`, after the mode if an override gives one.
    pub(crate) fn list(mode: Option<ModeOverride>, settings: &[InForce]) -> Vec<Self> {
        let mode = mode.map(|ModeOverride { mode, origin, .. }| Self {
            name: "mode",
            value: mode.to_string(),
            source: "override",
            place: Some(origin.to_string()),
        });
        mode.into_iter().chain(settings.iter().map(Self::new)).collect()
    }
}

#[derive(Serialize)]
pub(crate) struct FunctionView {
    path: String,
    place: String,
    options: Vec<SettingView>,
}

impl FunctionView {
    pub(crate) fn new(function: Function) -> Self {
        let options = function.options.iter().map(SettingView::new).collect();
        Self { path: function.path, place: function.place.to_string(), options }
    }
}

#[derive(Serialize)]
pub(crate) struct KeyOverridesView {
    key: String,
    settings: Vec<SettingView>,
}

impl KeyOverridesView {
    pub(crate) fn new(overrides: KeyOverrides) -> Self {
        let settings = SettingView::list(overrides.mode, &overrides.settings);
        Self { key: overrides.key, settings }
    }
}

#[derive(Serialize)]
pub(crate) struct RefusalView {
    error: String,
    at: String,
}

impl RefusalView {
    pub(crate) fn new(refused: RefusedOverrides) -> Self {
        Self { error: refused.error, at: timestamp(refused.at) }
    }
}
