use failsafe::failure_policy::{consecutive_failures, success_rate_over_time_window};
use failsafe::futures::CircuitBreaker;
use failsafe::{Config, FailurePolicy};

use super::{Guard, Library, doubled, flight};
use crate::options::{
    CALLS, LATENCIES, Options, STREAKS, WAITS, WAITS_OR_OFF, count, millis, percent,
};

pub const FAILSAFE: Library = Library {
    name: "failsafe",
    knobs: &[
        count("consecutive_failures", STREAKS, 0),
        percent("failure_rate", 20),
        // It drops any fraction of a second from its window.
        millis("window", &[1000, 2000, 3000, 4000, 5000, 10_000, 30_000], 2000),
        count("min_request_threshold", CALLS, 12),
        millis("backoff", WAITS, 6000),
        millis("max_backoff", WAITS_OR_OFF, 0),
        millis("timeout", LATENCIES, 700),
    ],
    build,
};

fn build(options: &Options) -> Guard {
    // Its own `backoff::exponential` starts at a whole second, but any iterator will do.
    let (first, max) = (options.time("backoff"), options.time("max_backoff"));
    let backoff = (0..).map(move |times| doubled(first, times, max));
    let rate = success_rate_over_time_window(
        (1.0 - options.share("failure_rate")).into(),
        options.count("min_request_threshold"),
        options.time("window"),
        backoff.clone(),
    );
    let streak = options.count_if_on("consecutive_failures").unwrap_or(u32::MAX);
    let policy = rate.or_else(consecutive_failures(streak, backoff));
    let breaker = Config::new().failure_policy(policy).build();
    Box::new(move |reply| flight(breaker.call(reply)))
}
