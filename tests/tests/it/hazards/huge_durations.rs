use std::time::Duration;

use cb_core::State;
use cb_tests::{HALF, async_ways, secs, ways};
use tokio::time::{advance, timeout};

const MAX: Duration = Duration::MAX;
const YEAR: Duration = secs(365 * 86_400);

#[test]
fn no_breaker_setting_overflows() {
    ways!([
        failure_rate = HALF,
        window = MAX,
        min_calls = 2,
        slow_call = MAX,
        cooldown = MAX,
        max_cooldown = MAX,
        ramp_up = MAX,
        probation = MAX,
        max_concurrent = u32::MAX,
        max_wait = MAX
    ])
    .check(async |way| {
        assert_eq!(way.run("SFS").await, "SFo");
        advance(YEAR).await;
        timeout(secs(1), way.breaker.ready()).await.unwrap_err();
        assert_eq!(way.breaker.state(), State::Open);
        assert!(way.breaker.retry_after().unwrap() > YEAR);
    });
}

#[test]
fn a_cooldown_can_double_for_ever() {
    ways!([threshold = 1, max_cooldown = MAX]).check(async |way| {
        for _ in 0..22 {
            assert_eq!(way.run("F").await, "F");
            advance(way.breaker.retry_after().unwrap()).await;
        }
    });
}

#[test]
fn no_function_option_overflows() {
    for ways in [
        async_ways!([], [timeout = MAX, deadline = MAX]),
        async_ways!([], [retries = u32::MAX, backoff = MAX, max_backoff = MAX]),
    ] {
        ways.check(async |way| {
            timeout(secs(3600), way.run("FH")).await.unwrap_err();
        });
    }
    ways!([threshold = 200], [retries = u32::MAX, backoff = secs(0)])
        .check(async |way| assert_eq!(way.attempts("F").await, ('F', 200)));
}

#[test]
fn a_wait_for_a_place_can_be_endless() {
    async_ways!([max_concurrent = 1, max_wait = MAX]).check(async |way| {
        let _place = way.breaker.try_acquire().unwrap();
        timeout(secs(3600), way.run("S")).await.unwrap_err();
    });
}
