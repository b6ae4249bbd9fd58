//! Which options there are, and what to say about one that isn't.

use syn::{Error, Ident};

/// What an option takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// One of cb-core's `Setting`s, by its variant's name.
    Setting(&'static str, Unit),
    Name,
    Key,
    Fallback,
    /// A path, or a closure whose one parameter is best called this.
    Rule(&'static str),
    /// One of two strings; the first is the default.
    Choice([&'static str; 2]),
    Path,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Count,
    Time,
    Percent,
    CountOrTime,
}

/// Each option, with the names that other libraries have for it.
pub const OPTIONS: &[(&str, Kind, &[&str])] = &[
    ("name", Kind::Name, &["id", "command_key"]),
    (
        "threshold",
        Kind::Setting("Threshold", Unit::Count),
        &[
            "failure_threshold",
            "fail_max",
            "max_failures",
            "consecutive_failures",
            "failures",
            "error_threshold",
        ],
    ),
    (
        "failure_rate",
        Kind::Setting("FailureRate", Unit::Percent),
        &[
            "failure_rate_threshold",
            "failure_ratio",
            "error_rate",
            "error_threshold_percentage",
            "rate",
        ],
    ),
    (
        "window",
        Kind::Setting("Window", Unit::CountOrTime),
        &["sliding_window", "sliding_window_size", "window_size", "sampling_duration", "interval"],
    ),
    (
        "min_calls",
        Kind::Setting("MinCalls", Unit::Count),
        &[
            "minimum_number_of_calls",
            "minimum_throughput",
            "min_throughput",
            "request_volume_threshold",
        ],
    ),
    (
        "slow_call",
        Kind::Setting("SlowCall", Unit::Time),
        &["slow_call_duration_threshold", "slow_call_duration"],
    ),
    (
        "cooldown",
        Kind::Setting("Cooldown", Unit::Time),
        &[
            "recovery_timeout",
            "reset_timeout",
            "sleep_window",
            "break_duration",
            "wait_duration_in_open_state",
            "open_wait",
        ],
    ),
    (
        "max_cooldown",
        Kind::Setting("MaxCooldown", Unit::Time),
        &["max_wait_duration_in_open_state"],
    ),
    (
        "probes",
        Kind::Setting("Probes", Unit::Count),
        &["max_requests", "half_open_max_calls", "permitted_number_of_calls_in_half_open_state"],
    ),
    ("first_probes", Kind::Setting("FirstProbes", Unit::Count), &[]),
    ("success_threshold", Kind::Setting("SuccessThreshold", Unit::Count), &["successes"]),
    ("ramp_up", Kind::Setting("RampUp", Unit::Time), &["slow_start"]),
    ("probation", Kind::Setting("Probation", Unit::Time), &[]),
    (
        "max_concurrent",
        Kind::Setting("MaxConcurrent", Unit::Count),
        &["bulkhead", "max_concurrent_calls", "concurrency_limit"],
    ),
    ("max_wait", Kind::Setting("MaxWait", Unit::Time), &["max_wait_duration"]),
    ("max_keys", Kind::Setting("MaxKeys", Unit::Count), &[]),
    ("timeout", Kind::Setting("Timeout", Unit::Time), &["timeout_duration", "call_timeout"]),
    ("deadline", Kind::Setting("Deadline", Unit::Time), &["total_timeout"]),
    (
        "retries",
        Kind::Setting("Retries", Unit::Count),
        &["max_retries", "max_attempts", "max_retry_attempts"],
    ),
    ("backoff", Kind::Setting("Backoff", Unit::Time), &["delay", "base_delay", "wait_duration"]),
    ("max_backoff", Kind::Setting("MaxBackoff", Unit::Time), &["max_delay"]),
    ("retry_if", Kind::Rule("failure"), &["retry_on", "should_retry"]),
    ("retry_counts", Kind::Choice(["attempts", "calls"]), &[]),
    ("key", Kind::Key, &["partition", "breaker_id"]),
    ("fallback", Kind::Fallback, &["fallback_method", "fallback_function", "fallback_fn"]),
    ("fallback_on", Kind::Choice(["rejection", "failure"]), &[]),
    (
        "is_failure",
        Kind::Rule("error"),
        &["should_handle", "expected_exception", "record_exceptions", "failure_predicate"],
    ),
    ("classify", Kind::Rule("result"), &["classifier", "failure_classifier"]),
    ("crate", Kind::Path, &[]),
];

pub fn kind_of(name: &Ident) -> syn::Result<Kind> {
    let known = OPTIONS.iter().find(|(option, ..)| name == option);
    known.map(|&(_, kind, _)| kind).ok_or_else(|| unknown(name))
}

fn unknown(name: &Ident) -> Error {
    // `failureThreshold` and `FailureThreshold` are `failure_threshold` in other languages.
    let plain = |name: &str| name.replace('_', "").to_lowercase();
    let given = plain(&name.to_string());
    let nearest = OPTIONS
        .iter()
        .flat_map(|(option, _, others)| {
            others.iter().chain([option]).map(move |spelling| (option, spelling))
        })
        .map(|(option, spelling)| (strsim::damerau_levenshtein(&given, &plain(spelling)), option))
        .min_by_key(|&(distance, _)| distance)
        .filter(|&(distance, _)| distance <= given.len().div_ceil(3));
    let fix = if let Some((_, option)) = nearest {
        let is_one_more = *option == "retries" && given.ends_with("maxattempts");
        let caveat = if is_one_more { " It does not count the first attempt" } else { "" };
        format!("did you mean `{option}`?{caveat}")
    } else {
        let all: Vec<_> = OPTIONS.iter().map(|&(option, ..)| option).collect();
        format!("the options are {}", all.join(", "))
    };
    Error::new(name.span(), format!("unknown option `{name}`: {fix}"))
}
