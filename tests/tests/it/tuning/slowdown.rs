//! Calls don't pile up behind a slowdown.

use cb_core::{Reason, State};
use cb_tests::{millis, secs};

use super::sim::{Sim, ok};

#[test]
fn under_ten_times_the_usual_calls_are_in_flight_until_slow_becomes_usual() {
    for (rate, usual_in_flight) in [(20.0, 4), (100.0, 20)] {
        let mut sim = Sim::bare().warm(rate, millis(200));
        let first_minute = sim.traffic(rate, 60.0, |_| ok(secs(10)));
        assert!(first_minute.most_in_flight < 10 * usual_in_flight, "{first_minute:?}");
        let seen = sim.breaker.snapshot();
        assert_eq!(
            (seen.state, seen.throttled, seen.last_trip),
            (State::HalfOpen, true, Some(Reason::Slowdown))
        );

        sim.traffic(rate, 180.0, |_| ok(secs(10)));
        assert_eq!(sim.traffic(rate, 60.0, |_| ok(secs(10))).refused, 0);
        assert_eq!(sim.breaker.state(), State::Closed);
    }
}

#[test]
fn a_slowdown_that_is_no_queue_and_piles_up_little_refuses_few_calls() {
    let mut sim = Sim::bare().warm(200.0, millis(200));
    let counts = sim.traffic(200.0, 60.0, |call| ok(secs(1).mul_f64(0.7 + 1.5 * call.luck)));
    assert!(counts.refused_share() < 0.1, "{counts:?}");
}

#[test]
fn a_fixed_pool_of_workers_is_never_refused() {
    for workers in [1, 8, 200] {
        let mut sim = Sim::bare();
        while sim.now < secs(200) {
            let latency = if sim.now < secs(10) { millis(200) } else { secs(10) };
            while sim.in_flight() < workers {
                assert!(sim.call(|call| ok(latency.mul_f64(0.5 + call.luck))).is_some());
            }
            sim.wait(millis(20));
        }
        assert_eq!(sim.breaker.snapshot().transitions.total(), 0);
    }
}

#[test]
fn with_slow_call_slow_never_becomes_usual() {
    let mut sim = Sim::new(|it| it.slow_call(secs(2))).warm(10.0, millis(200));
    sim.traffic(10.0, 900.0, |_| ok(secs(10)));
    assert!(sim.traffic(10.0, 60.0, |_| ok(secs(10))).refused_share() > 0.9);
}

#[test]
fn a_stated_trip_rule_is_the_only_one() {
    let mut sim = Sim::new(|it| it.threshold(5)).warm(100.0, millis(200));
    assert_eq!(sim.traffic(100.0, 20.0, |_| ok(secs(10))).refused, 0);
}

#[test]
fn calls_that_never_end_do_not_hide_a_recovery() {
    let mut sim = Sim::bare().warm(100.0, millis(20));
    assert!(sim.traffic(100.0, 10.0, |_| ok(secs(1_000_000))).most_in_flight < 200);
    sim.traffic(100.0, 3.0, |_| ok(millis(20)));
    assert_eq!(sim.traffic(100.0, 10.0, |_| ok(millis(20))).refused, 0);
    assert_eq!(sim.breaker.state(), State::Closed);
}
