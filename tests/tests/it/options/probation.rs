use cb_tests::{Way, secs, ways};
use tokio::time::advance;

/// Trips the circuit and closes it again. Returns the seconds that it was open.
async fn outage(way: &Way) -> u64 {
    assert_eq!(way.run("F").await, "F");
    let wait = way.breaker.retry_after().unwrap();
    advance(wait).await;
    assert_eq!(way.run("S").await, "S");
    wait.as_secs()
}

async fn is_ramping(way: &Way) -> bool {
    way.run(&"S".repeat(50)).await != "S".repeat(50)
}

#[test]
fn only_the_recovery_from_a_relapse_ramps_up() {
    ways!([threshold = 1, ramp_up = secs(10), probation = secs(5)]).check(async |way| {
        outage(&way).await;
        assert!(!is_ramping(&way).await);
        advance(secs(4)).await;
        outage(&way).await;
        assert!(is_ramping(&way).await);
        advance(secs(10)).await;
        outage(&way).await;
        assert!(!is_ramping(&way).await);
    });
}

#[test]
fn a_relapse_doubles_the_wait_and_a_later_trip_does_not() {
    ways!([threshold = 1, ramp_up = secs(10), probation = secs(5), max_cooldown = secs(600)])
        .check(async |way| {
            assert_eq!(outage(&way).await, 30);
            advance(secs(5)).await;
            assert_eq!(outage(&way).await, 30);
            assert!((48..=60).contains(&outage(&way).await));
            // Probation is over, but the ramp is not.
            advance(secs(7)).await;
            assert!((96..=120).contains(&outage(&way).await));
            assert!(is_ramping(&way).await);
        });
}

#[test]
fn a_failed_probe_neither_makes_a_relapse_nor_forgets_one() {
    ways!([threshold = 1, ramp_up = secs(10), probation = secs(5)]).check(async |way| {
        for is_relapse in [false, true] {
            way.run("F").await;
            advance(secs(30)).await;
            outage(&way).await;
            assert_eq!(is_ramping(&way).await, is_relapse);
        }
    });
}

#[test]
fn a_reset_ends_probation() {
    ways!([threshold = 1, ramp_up = secs(10), probation = secs(5)]).check(async |way| {
        outage(&way).await;
        way.breaker.reset();
        outage(&way).await;
        assert!(!is_ramping(&way).await);
    });
}
