//! A result belongs to the period that admitted its call.

use cb_core::{Outcome, State};
use cb_tests::{HALF, Heard, secs, totals, ways};
use tokio::time::advance;

#[test]
fn a_success_from_before_the_trip_does_not_close_it() {
    ways!([threshold = 1]).check(async |way| {
        let [while_open, while_half_open] = [(); 2].map(|()| way.breaker.try_acquire().unwrap());
        way.run("SF").await;
        while_open.record(Outcome::Success);
        assert_eq!(way.breaker.state(), State::Open);
        advance(secs(30)).await;
        while_half_open.record(Outcome::Success);
        assert_eq!((way.breaker.state(), totals(&way.breaker)), (State::HalfOpen, [3, 1, 0, 0, 0]));
    });
}

#[test]
fn twenty_late_failures_give_one_transition_and_no_longer_cooldown() {
    ways!([threshold = 1, cooldown = secs(30)]).check(async |way| {
        let heard = Heard::from(&way.breaker);
        let late = [(); 20].map(|()| way.breaker.try_acquire().unwrap());
        way.run("F").await;
        advance(secs(20)).await;
        for permit in late {
            permit.record(Outcome::RetryAfter(secs(600)));
        }
        assert_eq!(heard.lines(), ["closed>open consecutive_failures"]);
        assert_eq!(
            (way.breaker.retry_after(), totals(&way.breaker)),
            (Some(secs(10)), [0, 21, 0, 0, 0])
        );
    });
}

#[test]
fn results_from_before_a_recovery_enter_no_window() {
    ways!([failure_rate = HALF, window = 4, min_calls = 1]).check(async |way| {
        let [success, failure] = [(); 2].map(|()| way.breaker.try_acquire().unwrap());
        way.run("SF").await;
        advance(secs(30)).await;
        way.run("S").await;
        success.record(Outcome::Success);
        failure.record(Outcome::Failure);
        let seen = way.breaker.snapshot();
        assert_eq!((seen.state, seen.failure_rate), (State::Closed, None));
    });
}
