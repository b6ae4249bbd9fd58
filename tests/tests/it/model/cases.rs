//! Random settings and sequences of events.

use std::time::Duration;

use cb_core::{Breaker, Builder, Mode, Outcome, Window};
use cb_tests::{millis, secs};
use proptest::option;
use proptest::prelude::*;
use proptest::sample::{Index, select};

pub const NAME: &str = "model";

#[derive(Clone, Debug)]
pub enum Step {
    /// So many calls, each over before the next, with nothing read in between.
    Calls(Outcome, usize),
    Start,
    Finish(Index, Outcome),
    Wait(u64),
    Look,
    SetMode(Mode),
    Reset,
}

pub fn steps(most: usize) -> impl Strategy<Value = Vec<Step>> {
    let outcome = || {
        prop_oneof![
            5 => Just(Outcome::Success),
            4 => Just(Outcome::Failure),
            1 => Just(Outcome::Ignore),
            1 => select(vec![secs(0), secs(3), secs(40), Duration::MAX]).prop_map(Outcome::RetryAfter),
        ]
    };
    let step = prop_oneof![
        20 => (outcome(), 1..4_usize).prop_map(|(outcome, calls)| Step::Calls(outcome, calls)),
        4 => (4..150_usize).prop_map(|calls| Step::Calls(Outcome::Success, calls)),
        10 => Just(Step::Start),
        8 => (any::<Index>(), outcome()).prop_map(|(which, outcome)| Step::Finish(which, outcome)),
        14 => select(vec![1, 1, 1, 1, 2, 2, 3, 5, 9, 10, 12, 30, 3600]).prop_map(Step::Wait),
        5 => Just(Step::Look),
        1 => select(vec![Mode::Auto, Mode::Auto, Mode::ForcedOpen, Mode::ForcedClosed]).prop_map(Step::SetMode),
        1 => Just(Step::Reset),
    ];
    proptest::collection::vec(step, 0..most)
}

/// Mostly one of `usual`, and now and then the longest there is.
fn duration(usual: &[Duration]) -> impl Strategy<Value = Duration> + use<> {
    prop_oneof![12 => select(usual.to_vec()), 1 => Just(Duration::MAX)]
}

fn rate_rule() -> impl Strategy<Value = (f64, Window, u32)> {
    // A tenth of each span divides a second, so a bucket never outlives one of its calls.
    let window = prop_oneof![
        select(vec![1, 2, 5, 10, 63, 64, 65, 130]).prop_map(Window::Calls),
        duration(&[1, 2, 5, 10].map(secs)).prop_map(Window::Time),
    ];
    (select(vec![1.0, 10.0, 25.0, 50.0, 66.6, 100.0]), window, 1..12_u32).prop_map(
        |(rate, window, min_calls)| match window {
            Window::Calls(size) => (rate, window, min_calls.min(size)),
            Window::Time(_) => (rate, window, min_calls),
        },
    )
}

prop_compose! {
    pub fn settings()(
        threshold in option::of(1..6_u32),
        rate_rule in option::weighted(0.7, rate_rule()),
        // No whole second lies between a limit and 1.25 times it.
        slow_call in option::weighted(0.3, duration(&[500, 1500, 3100].map(millis))),
        cooldown in duration(&[1, 2, 5, 12].map(secs)),
        max_cooldown in option::of(duration(&[12, 30].map(secs))),
        probes in 1..5_u32,
        first_probes in option::of(1..3_u32),
        success_threshold in 1..4_u32,
        ramp_up in option::of(duration(&[2, 7].map(secs))),
        probation in option::of(duration(&[1, 4, 20].map(secs))),
    ) -> Builder {
        let mut builder = Breaker::builder(NAME).cooldown(cooldown).probes(probes).success_threshold(success_threshold);
        if let Some((rate, window, min_calls)) = rate_rule {
            builder = builder.failure_rate(rate).window(window).min_calls(min_calls);
        }
        let threshold = threshold.or(rate_rule.is_none().then_some(5));
        builder = threshold.into_iter().fold(builder, Builder::threshold);
        builder = first_probes.map(|first| first.min(probes)).into_iter().fold(builder, Builder::first_probes);
        builder = slow_call.into_iter().fold(builder, Builder::slow_call);
        builder = ramp_up.into_iter().fold(builder, Builder::ramp_up);
        builder = ramp_up.and(probation).into_iter().fold(builder, Builder::probation);
        max_cooldown.map(|max| max.max(cooldown)).into_iter().fold(builder, Builder::max_cooldown)
    }
}
