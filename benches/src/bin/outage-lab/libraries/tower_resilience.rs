use tower::{Layer, ServiceExt, service_fn};
use tower_resilience_circuitbreaker::{CircuitBreakerLayer, SlidingWindowType};

use super::{Guard, Library, Reply, flight};
use crate::options::{
    CALLS, LATENCIES, Options, STREAKS, WAITS, WAITS_OR_OFF, count, millis, percent,
};

pub const TOWER_RESILIENCE: Library = Library {
    name: "tower-resilience",
    knobs: &[
        // A streak replaces the failure rate, and a duration replaces the window's size.
        count("consecutive_failures", STREAKS, 5),
        percent("failure_rate_threshold", 20),
        count("sliding_window_size", CALLS, 10),
        millis("sliding_window_duration", WAITS_OR_OFF, 0),
        count("minimum_number_of_calls", CALLS, 400),
        millis("slow_call_duration_threshold", LATENCIES, 400),
        percent("slow_call_rate_threshold", 90),
        millis("wait_duration_in_open", WAITS, 7000),
        count("permitted_calls_in_half_open", CALLS, 100),
        millis("timeout", LATENCIES, 1000),
    ],
    build,
};

fn build(options: &Options) -> Guard {
    let mut builder = CircuitBreakerLayer::builder()
        .failure_rate_threshold(options.share("failure_rate_threshold").into())
        .sliding_window_size(options.size("sliding_window_size"))
        .minimum_number_of_calls(options.size("minimum_number_of_calls"))
        .slow_call_rate_threshold(options.share("slow_call_rate_threshold").into())
        .wait_duration_in_open(options.time("wait_duration_in_open"))
        .permitted_calls_in_half_open(options.size("permitted_calls_in_half_open"));
    if let Some(streak) = options.count_if_on("consecutive_failures") {
        builder = builder.consecutive_failures(streak as usize);
    }
    if let Some(span) = options.time_if_on("sliding_window_duration") {
        builder =
            builder.sliding_window_type(SlidingWindowType::TimeBased).sliding_window_duration(span);
    }
    if let Some(limit) = options.time_if_on("slow_call_duration_threshold") {
        builder = builder.slow_call_duration_threshold(limit);
    }
    let service = builder.build().expect("valid settings").layer(service_fn(|reply: Reply| reply));
    Box::new(move |reply| flight(service.clone().oneshot(reply)))
}
