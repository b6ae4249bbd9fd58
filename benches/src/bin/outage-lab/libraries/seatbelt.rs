use std::rc::Rc;
use std::task::Waker;

use layered::{Execute, Service, Stack};
use seatbelt::breaker::{Breaker, HalfOpenMode};
use seatbelt::{RecoveryInfo, ResilienceContext};
use tick::runtime::InactiveClock;

use super::{Guard, Library, Reply, flight};
use crate::options::{CALLS, LATENCIES, Options, WAITS, count, millis, percent};

pub const SEATBELT: Library = Library {
    name: "seatbelt",
    knobs: &[
        percent("failure_threshold", 30),
        count("min_throughput", CALLS, 30),
        // It raises a shorter sampling duration or stage to one second.
        millis("sampling_duration", &[1000, 1500, 2000, 3000, 5000, 10_000, 30_000], 1500),
        millis("break_duration", WAITS, 10_000),
        millis("progressive_stage", &[0, 1000, 1250, 1500, 2000, 3000, 5000], 0),
        millis("timeout", LATENCIES, 700),
    ],
    build,
};

fn build(options: &Options) -> Guard {
    // The breaker reads the clock but sets no timer, so nothing has to drive it.
    let (clock, _driver) = InactiveClock::new_shared().activate(Waker::noop().clone());
    let stage = options.time_if_on("progressive_stage");
    let breaker = Breaker::layer("lab", &ResilienceContext::new(&clock))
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
