use std::rc::Rc;

use cb_core::{Breaker, Builder, Window};

use super::{Guard, Library, flight};
use crate::options::{
    CALLS, LATENCIES, Options, STREAKS, WAITS, WAITS_OR_OFF, count, millis, percent,
};

/// The values are those that `docs/choosing-settings.md` recommends for a busy service.
pub const CB: Library = Library {
    name: "cb",
    knobs: &[
        count("threshold", STREAKS, 10),
        percent("failure_rate", 50),
        count("window", CALLS, 30),
        millis("time_window", WAITS_OR_OFF, 0),
        count("min_calls", CALLS, 20),
        millis("slow_call", LATENCIES, 0),
        millis("timeout", LATENCIES, 1000),
        millis("cooldown", WAITS, 250),
        millis("max_cooldown", WAITS_OR_OFF, 0),
        count("probes", CALLS, 70),
        count("first_probes", &[0, 1, 2, 3, 5, 10], 1),
        count("success_threshold", CALLS, 10),
        millis("ramp_up", WAITS_OR_OFF, 6000),
        millis("probation", WAITS_OR_OFF, 10_000),
        count("max_concurrent", &[0, 50, 60, 70, 80, 100, 150, 200], 70),
    ],
    build,
};

fn build(options: &Options) -> Guard {
    let (calls, min_calls) = (options.count("window"), options.count("min_calls"));
    let (window, min_calls) = match options.time_if_on("time_window") {
        Some(span) => (Window::Time(span), min_calls),
        None => (Window::Calls(calls), min_calls.min(calls)),
    };
    let (cooldown, probes) = (options.time("cooldown"), options.count("probes"));
    let mut builder = Breaker::builder("lab")
        .failure_rate(options.count("failure_rate").into())
        .window(window)
        .min_calls(min_calls)
        .cooldown(cooldown)
        .probes(probes)
        .success_threshold(options.count("success_threshold"));
    let max_cooldown = options.time_if_on("max_cooldown").filter(|&max| max > cooldown);
    builder = with(builder, Builder::max_cooldown, max_cooldown);
    let first_probes = options.count_if_on("first_probes").filter(|&first| first < probes);
    builder = with(builder, Builder::first_probes, first_probes);
    builder = with(builder, Builder::threshold, options.count_if_on("threshold"));
    builder = with(builder, Builder::slow_call, options.time_if_on("slow_call"));
    let ramp_up = options.time_if_on("ramp_up");
    builder = with(builder, Builder::ramp_up, ramp_up);
    builder = with(builder, Builder::probation, ramp_up.and(options.time_if_on("probation")));
    builder = with(builder, Builder::max_concurrent, options.count_if_on("max_concurrent"));
    let breaker = Rc::new(builder.build().expect("valid settings"));
    Box::new(move |reply| {
        let breaker = Rc::clone(&breaker);
        flight(async move { breaker.call_async(reply).await })
    })
}

fn with<T>(builder: Builder, set: fn(Builder, T) -> Builder, value: Option<T>) -> Builder {
    value.into_iter().fold(builder, set)
}
