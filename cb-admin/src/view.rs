//! The JSON form of cb-core's values. Times are in seconds, and rates are ratios.

use cb_core::{Function, InForce, Mode, Reason, Snapshot, Source};
use serde::Serialize;

#[derive(Serialize)]
pub(crate) struct BreakerView {
    name: String,
    key: Option<String>,
    state: &'static str,
    mode: &'static str,
    sharing: &'static str,
    calls: u64,
    successes: u64,
    failures: u64,
    rejected: u64,
    ignored: u64,
    cancelled: u64,
    fallbacks: u64,
    timeouts: u64,
    slow: u64,
    retries: u64,
    unprotected: u64,
    transitions: u64,
    consecutive_failures: u64,
    failure_ratio: Option<f64>,
    next_probe_seconds: Option<f64>,
    unhealthy_seconds: Option<f64>,
    state_seconds: Option<f64>,
    last_trip: Option<&'static str>,
    in_flight: u64,
    queued: u64,
    max_concurrent: Option<u32>,
    keys: u64,
    open_keys: u64,
}

impl BreakerView {
    pub(crate) fn new(snapshot: Snapshot) -> Self {
        // A forced circuit tells callers to wait too, but no probe is coming.
        let will_probe = snapshot.state == cb_core::State::Open && snapshot.mode == Mode::Auto;
        Self {
            state: snapshot.state.as_str(),
            mode: snapshot.mode.as_str(),
            sharing: snapshot.sharing.as_str(),
            calls: snapshot.calls,
            successes: snapshot.successes,
            failures: snapshot.failures,
            rejected: snapshot.rejected,
            ignored: snapshot.ignored,
            cancelled: snapshot.cancelled,
            fallbacks: snapshot.fallbacks,
            timeouts: snapshot.timeouts,
            slow: snapshot.slow,
            retries: snapshot.retries,
            unprotected: snapshot.unprotected,
            transitions: snapshot.transitions.total(),
            consecutive_failures: snapshot.consecutive_failures,
            failure_ratio: snapshot.failure_rate.map(|percent| percent / 100.0),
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
            name: snapshot.name,
            key: snapshot.key,
        }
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
    pub(crate) fn new(in_force: &InForce) -> Self {
        let (source, place) = match &in_force.source {
            Source::Default => ("default", None),
            Source::Code(place) => ("code", Some(place.to_string())),
            Source::Override(origin) => ("override", Some(origin.to_string())),
        };
        Self { name: in_force.setting.name(), value: in_force.value.to_string(), source, place }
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
