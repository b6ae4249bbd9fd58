use cb_tests::{Way, secs, ways};
use tokio::time::advance;

async fn recover(way: &Way) {
    way.run("F").await;
    advance(secs(30)).await;
    assert_eq!(way.run("S").await, "S");
}

#[test]
fn ten_calls_a_second_pass_and_the_share_of_the_rest_grows_evenly() {
    ways!([threshold = 1, ramp_up = secs(10)]).check(async |way| {
        recover(&way).await;
        for share in [10, 55, 100] {
            assert_eq!(way.run(&"S".repeat(10)).await, "S".repeat(10));
            let passed = way.run(&"S".repeat(100)).await.matches('S').count();
            assert!(passed.abs_diff(share) <= 1, "{passed} passed of {share}");
            advance(secs(5)).await;
        }
    });
}

#[test]
fn a_trip_during_ramp_up_doubles_the_wait() {
    ways!([threshold = 1, ramp_up = secs(10), max_cooldown = secs(600)]).check(async |way| {
        recover(&way).await;
        way.run("F").await;
        assert!((secs(48)..=secs(60)).contains(&way.breaker.retry_after().unwrap()));
    });
}

#[test]
fn a_reset_lets_everything_back_at_once() {
    ways!([threshold = 1, ramp_up = secs(10)]).check(async |way| {
        recover(&way).await;
        way.breaker.reset();
        assert_eq!(way.run(&"S".repeat(50)).await, "S".repeat(50));
    });
}
