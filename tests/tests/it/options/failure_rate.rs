use cb_core::{Breaker, Outcome, Reason, State};
use cb_tests::{HALF, Heard, play, secs, ways};
use tokio::time::advance;

#[test]
fn half_of_five_calls_open_it_and_three_probes_close_it() {
    ways!([failure_rate = HALF, window = 10, min_calls = 5, success_threshold = 3]).check(
        async |way| {
            assert_eq!(way.run("SSFFFS").await, "SSFFFo");
            assert_eq!(way.breaker.snapshot().last_trip, Some(Reason::FailureRate));
            advance(secs(30)).await;
            way.run("SS").await;
            assert_eq!(way.breaker.state(), State::HalfOpen);
            way.run("S").await;
            let closed = way.breaker.snapshot();
            assert_eq!((closed.state, closed.failure_rate), (State::Closed, None));
        },
    );
}

#[test]
fn reaching_min_calls_on_a_success_opens_it() {
    ways!([failure_rate = HALF, min_calls = 5])
        .check(async |way| assert_eq!(way.run("FFFSSS").await, "FFFSSo"));
}

#[test]
fn exactly_the_stated_rate_opens_it() {
    for tenths in [1_u16, 7, 70, 290, 333, 500, 570, 999, 1000] {
        let rate = format!("{}%", f64::from(tenths) / 10.0);
        let builder = Breaker::builder("exact").failure_rate(rate.as_str());
        let breaker = builder.window(1000).build().unwrap();
        play(&breaker, &("S".repeat(1000) + &"F".repeat(usize::from(tenths))));
        assert_eq!(breaker.state(), State::Open, "{tenths}");
    }
}

#[test]
fn old_successes_never_dilute_a_count_window() {
    ways!([failure_rate = HALF, window = 100]).check(async |way| {
        play(&way.breaker, &"S".repeat(100_000));
        assert_eq!(way.run(&"F".repeat(51)).await, "F".repeat(50) + "o");
    });
}

#[test]
fn a_time_window_is_empty_after_an_idle_hour() {
    ways!([failure_rate = HALF, window = secs(60), min_calls = 2]).check(async |way| {
        way.run(&"S".repeat(100)).await;
        advance(secs(3600)).await;
        assert_eq!(way.breaker.snapshot().failure_rate, None);
        assert_eq!(way.run("FFS").await, "FFo");
    });
}

#[test]
fn successes_count_in_a_time_window_from_when_they_happened() {
    ways!([failure_rate = HALF, window = secs(60), min_calls = 2]).check(async |way| {
        way.run("SSSS").await;
        advance(secs(40)).await;
        way.run("SSS").await;
        advance(secs(40)).await;
        way.run("F").await;
        assert_eq!(way.breaker.snapshot().failure_rate, Some(25.0));
    });
}

#[test]
fn the_rate_is_unknown_below_min_calls_which_a_small_window_lowers() {
    ways!([failure_rate = HALF, window = 4]).check(async |way| {
        for answer in ["S", "S", "F", "S"] {
            assert_eq!(way.breaker.snapshot().failure_rate, None);
            way.run(answer).await;
        }
        assert_eq!(way.breaker.snapshot().failure_rate, Some(25.0));
    });
}

#[test]
fn a_success_admitted_before_the_failures_trips_the_circuit_with_nobody_looking() {
    let breaker = Breaker::builder("unwatched").failure_rate(HALF).min_calls(4).build().unwrap();
    let heard = Heard::from(&breaker);
    play(&breaker, "S");
    let early = breaker.try_acquire().unwrap();
    play(&breaker, "FF");
    assert!(heard.lines().is_empty());
    early.record(Outcome::Success);
    assert_eq!(heard.lines(), [format!("closed>open {}", Reason::FailureRate)]);
}
