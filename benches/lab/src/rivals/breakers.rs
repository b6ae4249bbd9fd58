//! The other circuit breakers on crates.io.

use std::rc::Rc;
use std::task::Waker;
use std::time::Duration;

use failsafe::FailurePolicy;
use failsafe::failure_policy::{consecutive_failures, success_rate_over_time_window};
use failsafe::futures::CircuitBreaker;
use layered::{Execute, Service, Stack};
use recloser::{AsyncRecloser, Recloser};
use seatbelt::breaker::HalfOpenMode;
use seatbelt::{RecoveryInfo, ResilienceContext};
use tick::runtime::InactiveClock;
use tower::{Layer, ServiceExt, service_fn};
use tower_resilience_circuitbreaker::{CircuitBreakerLayer, SlidingWindowType};

use super::knobs::{TIMEOUT, calls, latency, percent, streak, wait, wait_or_off, window};
use crate::contender::{Guard, Library, Reply, flight};
use crate::options::{Knob, Options, Unit};

pub const FAILSAFE: Library = Library {
    name: "failsafe",
    knobs: &[
        streak("consecutive_failures"),
        percent("failure_rate"),
        window("window"),
        calls("min_request_threshold", 10.0),
        wait("backoff"),
        wait_or_off("max_backoff"),
        TIMEOUT,
    ],
    build: failsafe,
};

fn failsafe(options: &Options) -> Guard {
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
    let breaker = failsafe::Config::new().failure_policy(policy).build();
    Box::new(move |reply| flight(breaker.call(reply)))
}

pub const RECLOSER: Library = Library {
    name: "recloser",
    knobs: &[
        percent("error_rate_closed"),
        calls("closed_len", 10.0),
        percent("error_rate_half_open"),
        calls("half_open_len", 2.0),
        wait("open_wait"),
        wait_or_off("max_open_wait"),
        TIMEOUT,
    ],
    build: recloser,
};

fn recloser(options: &Options) -> Guard {
    let max = options.time("max_open_wait");
    let recloser = Recloser::custom()
        .error_rate_closed(options.share("error_rate_closed"))
        .closed_len(options.size("closed_len"))
        .error_rate_half_open(options.share("error_rate_half_open"))
        .half_open_len(options.size("half_open_len"))
        .open_wait(options.time("open_wait"))
        .open_wait_strategy(move |failures, wait| doubled(wait, failures, max));
    let breaker = AsyncRecloser::from(recloser.build());
    Box::new(move |reply| flight(breaker.call(reply)))
}

pub const SEATBELT: Library = Library {
    name: "seatbelt",
    knobs: &[
        percent("failure_threshold"),
        calls("min_throughput", 5.0),
        window("sampling_duration"),
        wait("break_duration"),
        wait_or_off("progressive_stage"),
        TIMEOUT,
    ],
    build: seatbelt,
};

fn seatbelt(options: &Options) -> Guard {
    // The breaker reads the clock but sets no timer, so nothing has to drive it.
    let (clock, _driver) = InactiveClock::new_shared().activate(Waker::noop().clone());
    let stage = options.time_if_on("progressive_stage");
    let breaker = seatbelt::breaker::Breaker::layer("lab", &ResilienceContext::new(&clock))
        .recovery_with(|result: &Result<(), ()>, _| match result {
            Ok(()) => RecoveryInfo::never(),
            Err(()) => RecoveryInfo::retry(),
        })
        .rejected_input_error(|_, _| ())
        .failure_threshold(options.share("failure_threshold"))
        .min_throughput(options.count("min_throughput"))
        .sampling_duration(options.time("sampling_duration"))
        .break_duration(options.time("break_duration"))
        .half_open_mode(stage.map_or_else(HalfOpenMode::quick, HalfOpenMode::progressive));
    let service = Rc::new((breaker, Execute::new(|reply: Reply| reply)).into_service());
    Box::new(move |reply| {
        let service = Rc::clone(&service);
        flight(async move { service.execute(reply).await })
    })
}

pub const TOWER_RESILIENCE: Library = Library {
    name: "tower-resilience",
    knobs: &[
        // A streak replaces the failure rate, and a duration replaces the window's size.
        streak("consecutive_failures"),
        percent("failure_rate_threshold"),
        calls("sliding_window_size", 10.0),
        Knob {
            name: "sliding_window_duration",
            // It reads its whole window on each call, so a longer one would take too long to play.
            unit: Unit::Gap,
            steps: &[0.0, 3.0, 5.0, 10.0, 20.0, 50.0, 100.0, 200.0],
            first: 0.0,
        },
        calls("minimum_number_of_calls", 5.0),
        latency("slow_call_duration_threshold", 0.0),
        percent("slow_call_rate_threshold"),
        wait("wait_duration_in_open"),
        calls("permitted_calls_in_half_open", 1.0),
        TIMEOUT,
    ],
    build: tower_resilience,
};

fn tower_resilience(options: &Options) -> Guard {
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

/// `first`, doubled `times` times, but no further than `max`. A lower `max` keeps it constant.
fn doubled(first: Duration, times: u32, max: Duration) -> Duration {
    first.saturating_mul(2_u32.saturating_pow(times)).min(max).max(first)
}
