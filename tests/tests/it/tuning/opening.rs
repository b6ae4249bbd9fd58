//! It opens when more calls fail than succeed, in the order in which they started.

use cb_core::{Breaker, Builder, Outcome, Policy, Reason, State};
use cb_tests::{HALF, millis, play, secs, ways};

use super::sim::{AT_ONCE, Sim, fail, failing, ok};

#[test]
fn five_failures_in_a_row_open_it_however_busy_it_has_been() {
    for successes in [0, 1, 300, 100_000] {
        let breaker = Breaker::builder("busy").build().unwrap();
        for breaker in [breaker.keyed("key"), breaker] {
            play(&breaker, &"S".repeat(successes));
            play(&breaker, "FFFF");
            assert_eq!(breaker.state(), State::Closed);
            play(&breaker, "F");
            assert_eq!(breaker.snapshot().last_trip, Some(Reason::ConsecutiveFailures));
        }
    }
}

#[test]
fn a_success_among_failures_only_counts_against_them() {
    ways!([]).check(async |way| {
        assert_eq!(way.run("FFFSFFFS").await, "FFFSFFFo");
        assert_eq!(way.breaker.snapshot().last_trip, Some(Reason::MostCallsFailed));
    });
}

#[test]
fn most_calls_failing_opens_it_while_threads_run_flat_out() {
    let breaker = Breaker::builder("threads").cooldown(secs(3600)).build().unwrap();
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                (0..20_000).for_each(|_| _ = breaker.call(|| Ok::<_, ()>(())));
                (0..20_000)
                    .for_each(|call| _ = breaker.call(|| (call % 5 == 0).then_some(()).ok_or(())));
            });
        }
    });
    let seen = breaker.snapshot();
    assert_eq!((seen.state, seen.calls), (State::Open, 80_000));
}

#[test]
fn an_outage_is_found_within_a_few_calls_at_any_rate() {
    for (rate, latency) in [(0.02, secs(1)), (5.0, secs(2)), (2000.0, millis(20))] {
        let mut sim = Sim::bare().warm(rate, latency);
        let mut sent = 0;
        while sim.breaker.snapshot().last_trip.is_none() {
            sent += sim.traffic(rate, 1.0 / rate, failing(1.0, latency)).wasted();
        }
        assert!(sent <= 35, "{sent} calls were sent at {rate} a second");
    }
}

#[test]
fn an_outage_is_not_learned_as_usual() {
    let mut sim = Sim::bare().warm(100.0, millis(20));
    sim.traffic(100.0, 30.0, failing(0.8, millis(20)));
    assert!(sim.traffic(100.0, 30.0, failing(0.8, millis(20))).refused_share() > 0.75);
    assert!(sim.breaker.snapshot().usual_failure_rate.unwrap() < 10.0);
}

/// The state after 200 calls start `apart`, and those that are `doomed` fail at once.
fn after_a_burst(
    options: fn(Builder) -> Builder,
    apart_micros: u64,
    doomed: fn(u32) -> bool,
) -> State {
    let mut sim = Sim::new(|breaker| options(breaker).cooldown(secs(30)));
    for call in 0..200 {
        sim.call(|_| if doomed(call) { fail(AT_ONCE) } else { ok(millis(200)) });
        sim.wait(millis(apart_micros) / 1000);
    }
    sim.finish();
    sim.breaker.state()
}

#[test]
fn quick_failures_do_not_outvote_slow_successes() {
    let tenths: [fn(u32) -> bool; 3] =
        [|call| call % 10 == 0, |call| call < 20, |call| call >= 180];
    for doomed in tenths {
        for apart in [0, 5] {
            assert_eq!(after_a_burst(|bare| bare, apart, doomed), State::Closed);
            assert_eq!(after_a_burst(|it| it.failure_rate(HALF), apart, doomed), State::Closed);
        }
        assert_eq!(after_a_burst(|it| it.failure_rate(HALF).min_calls(10), 0, doomed), State::Open);
        assert_eq!(after_a_burst(|it| it.threshold(5), 0, doomed), State::Open);
    }
    assert_eq!(after_a_burst(|bare| bare, 0, |call| call % 4 > 0), State::Open);
    assert_eq!(after_a_burst(|it| it.failure_rate(HALF), 0, |call| call % 4 > 0), State::Open);
}

#[test]
fn in_a_hang_the_first_timeouts_are_enough() {
    let rules: [fn(Builder) -> Builder; 2] = [|bare| bare, |it| it.failure_rate(HALF)];
    for rules in rules {
        let mut sim = Sim::new(rules).warm(500.0, millis(10));
        sim.traffic(500.0, 0.7, |_| fail(millis(500)));
        assert_ne!(sim.breaker.state(), State::Closed);
    }
}

#[test]
fn timeouts_from_a_hang_that_is_long_over_open_nothing() {
    let mut sim = Sim::bare().warm(100.0, millis(10));
    sim.traffic(100.0, 0.5, |_| fail(secs(5)));
    assert_eq!(sim.traffic(100.0, 10.0, |_| ok(millis(10))).refused, 0);
}

#[test]
fn the_retries_of_calls_that_always_fail_do_not_open_it() {
    let rules: [fn(Builder) -> Builder; 2] = [|bare| bare, |it| it.failure_rate(HALF)];
    for rules in rules {
        let breaker = rules(Breaker::builder("poison")).build().unwrap();
        let policy = Policy::builder(breaker.clone()).retries(5).backoff(secs(0)).build().unwrap();
        for call in 0..100 {
            _ = policy.call(|| (call % 4 < 3).then_some(()).ok_or(Outcome::Failure));
        }
        let seen = breaker.snapshot();
        assert_eq!((seen.state, seen.failures, seen.successes), (State::Closed, 150, 75));
    }
}
