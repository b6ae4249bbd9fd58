use cb_core::{Outcome, State};
use cb_tests::{secs, ways};
use tokio::time::advance;

#[test]
fn only_so_many_probes_are_in_flight() {
    ways!([threshold = 1, probes = 2, success_threshold = 9]).check(async |way| {
        way.run("F").await;
        advance(secs(30)).await;
        let first = way.breaker.try_acquire().unwrap();
        assert_eq!(way.run("SS").await, "SS");
        let _second = way.breaker.try_acquire().unwrap();
        assert_eq!(way.run("S").await, "o");
        assert!(way.breaker.try_acquire().unwrap_err().retry_after().unwrap() > secs(0));
        first.record(Outcome::Success);
        assert_eq!(way.run("S").await, "S");
    });
}

#[test]
fn any_probe_failure_reopens_and_the_successes_start_again() {
    ways!([threshold = 2, success_threshold = 3]).check(async |way| {
        way.run("FF").await;
        advance(secs(30)).await;
        assert_eq!(way.run("SSFS").await, "SSFo");
        advance(secs(30)).await;
        way.run("SS").await;
        assert_eq!(way.breaker.state(), State::HalfOpen);
        way.run("SF").await;
        assert_eq!(way.breaker.state(), State::Closed);
    });
}
