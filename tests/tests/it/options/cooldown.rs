use cb_core::State;
use cb_tests::{Error, Script, millis, secs, ways};
use tokio::time::advance;

#[test]
fn an_idle_breaker_reads_half_open_after_exactly_the_cooldown() {
    ways!([threshold = 1, cooldown = secs(7)]).check(async |way| {
        way.run("F").await;
        advance(millis(6_999)).await;
        assert_eq!(way.breaker.state(), State::Open);
        advance(millis(1)).await;
        assert_eq!(way.breaker.state(), State::HalfOpen);
        way.run("F").await;
        advance(secs(7)).await;
        assert_eq!(way.breaker.snapshot().state, State::HalfOpen);
    });
}

#[test]
fn a_rejection_names_the_breaker_and_the_time_left() {
    ways!([threshold = 1, cooldown = secs(30)]).check(async |way| {
        way.run("F").await;
        advance(secs(10)).await;
        let Err(Error::Breaker(error)) = way.call(&Script::new("S")).await else {
            panic!("admitted")
        };
        assert!(error.is_rejection());
        assert_eq!((error.name(), error.retry_after()), (way.breaker.name(), Some(secs(20))));
    });
}

#[test]
fn failed_probes_double_the_wait_up_to_max_cooldown_until_it_recovers() {
    ways!([threshold = 1, cooldown = secs(10), max_cooldown = secs(60)]).check(async |way| {
        way.run("F").await;
        assert_eq!(way.breaker.retry_after(), Some(secs(10)));
        for full in [20, 40, 60, 60].map(secs) {
            advance(secs(60)).await;
            assert_eq!(way.run("FS").await, "Fo");
            let wait = way.breaker.retry_after().unwrap();
            assert!((full * 4 / 5..=full).contains(&wait), "{wait:?} for {full:?}");
        }
        advance(secs(60)).await;
        way.run("SF").await;
        assert_eq!(way.breaker.retry_after(), Some(secs(10)));
    });
}
