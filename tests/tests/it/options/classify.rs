use cb_core::{FallbackOn, Outcome, State};
use cb_tests::{Answer, Error, HALF, async_ways, secs, totals, ways};
use tokio::time::{Instant, advance};

fn is_down(error: &Error) -> bool {
    *error == Error::Down
}

fn ignoring_declines(answer: &Answer) -> Outcome {
    match answer {
        Ok(_) => Outcome::Success,
        Err(Error::Declined) => Outcome::Ignore,
        Err(_) => Outcome::Failure,
    }
}

fn come_back_in<const SECONDS: u64>(answer: &Answer) -> Outcome {
    if answer.is_ok() { Outcome::Success } else { Outcome::RetryAfter(secs(SECONDS)) }
}

#[test]
fn an_excluded_error_is_a_success_that_reaches_the_caller_unretried() {
    let ways = ways!(
        [threshold = 1],
        [is_failure = is_down, retries = 2, fallback_on = "failure" => FallbackOn::Failure],
        fallback = 0
    );
    ways.check(async |way| {
        assert_eq!(way.attempts("DS").await, ('D', 1));
        assert_eq!(totals(&way.breaker), [1, 0, 0, 0, 0]);
        assert_eq!(way.attempts("FS").await, ('f', 1));
    });
}

#[test]
fn an_ok_can_be_a_failure_and_still_reaches_the_caller() {
    ways!([threshold = 2], [classify = |_: &Answer| Outcome::Failure])
        .check(async |way| assert_eq!(way.run("SSS").await, "SSo"));
}

#[test]
fn ignore_breaks_no_streak_fills_no_window_and_frees_its_probe_slot() {
    ways!([threshold = 2, failure_rate = HALF, min_calls = 3], [classify = ignoring_declines])
        .check(async |way| {
            assert_eq!(way.run("FDDDFS").await, "FDDDFo");
            advance(secs(30)).await;
            assert_eq!(way.run("DD").await, "DD");
            assert_eq!(way.breaker.state(), State::HalfOpen);
            assert_eq!(totals(&way.breaker), [0, 2, 5, 0, 1]);
        });
}

#[test]
fn a_hint_is_the_least_time_open_up_to_an_hour() {
    for (ways, open_for) in [
        (ways!([threshold = 1, cooldown = secs(30)], [classify = come_back_in::<1>]), 30),
        (ways!([threshold = 1], [classify = come_back_in::<90>]), 90),
        (ways!([threshold = 1], [classify = come_back_in::<{ u64::MAX }>]), 3600),
    ] {
        ways.check(async |way| {
            way.run("F").await;
            assert_eq!(way.breaker.retry_after(), Some(secs(open_for)));
        });
    }
}

#[test]
fn a_hint_is_the_least_wait_before_a_retry() {
    async_ways!([], [classify = come_back_in::<4>, retries = 1]).check(async |way| {
        let started = Instant::now();
        assert_eq!(way.attempts("FS").await, ('S', 2));
        assert!((secs(4)..=secs(6)).contains(&started.elapsed()));
    });
}

#[test]
fn a_hint_beyond_max_backoff_or_the_deadline_ends_the_retries() {
    for ways in [
        ways!([], [classify = come_back_in::<11>, retries = 1]),
        async_ways!([], [classify = come_back_in::<4>, retries = 1, deadline = secs(3)]),
    ] {
        ways.check(async |way| assert_eq!(way.attempts("FS").await, ('F', 1)));
    }
}
