//! A dropped call is a failure if it had waited far longer than is usual, whatever the trip rule.

use cb_core::{Builder, State};
use cb_tests::{HALF, millis, secs, totals};

use super::sim::{Sim, dropped, fail, ok};

const RULES: [fn(Builder) -> Builder; 3] =
    [|bare| bare, |it| it.threshold(5).cooldown(secs(30)), |it| it.failure_rate(HALF)];

fn failures_and_cancelled(sim: &Sim) -> [u64; 2] {
    let [_, failures, _, cancelled, _] = totals(&sim.breaker);
    [failures, cancelled]
}

#[test]
fn the_usual_time_decides_but_a_short_wait_is_never_a_hang() {
    let cases =
        [(5000, 1500, [0, 1]), (5000, 30_000, [1, 0]), (10, 800, [0, 1]), (10, 1000, [1, 0])];
    for rules in RULES {
        for (usual, waited, expected) in cases {
            let mut sim = Sim::new(rules);
            sim.in_turn(10, ok(millis(usual)));
            sim.in_turn(1, dropped(millis(waited)));
            assert_eq!(
                failures_and_cancelled(&sim),
                expected,
                "{waited} ms, where {usual} is usual"
            );
        }
    }
}

#[test]
fn until_the_usual_time_is_known_a_timeout_is_left_to_decide() {
    let mut patient = Sim::with_policy(|bare| bare, |policy| policy.timeout(secs(60)));
    patient.in_turn(5, dropped(millis(1500)));
    assert_eq!(
        (patient.breaker.state(), failures_and_cancelled(&patient)),
        (State::Closed, [0, 5])
    );
    drop(patient);

    let mut sim = Sim::bare();
    sim.in_turn(5, dropped(millis(1500)));
    assert_eq!((sim.breaker.state(), failures_and_cancelled(&sim)), (State::Open, [5, 0]));
}

#[test]
fn twenty_drops_with_no_answer_among_them_open_it() {
    for rules in RULES {
        for answers in [0, 5] {
            let mut sim = Sim::new(rules);
            sim.in_turn(answers, ok(millis(20)));
            sim.in_turn(19, dropped(millis(300)));
            assert_eq!(sim.breaker.state(), State::Closed);
            sim.in_turn(1, dropped(millis(300)));
            assert_eq!(sim.breaker.state(), State::Open);

            sim.wait(sim.breaker.retry_after().unwrap());
            assert_eq!(sim.in_turn(1, dropped(millis(300))), 1);
            assert_eq!(sim.breaker.state(), State::Open, "a dropped probe is one more of them");
        }
    }
}

#[test]
fn an_answer_among_drops_or_a_long_usual_time_excuses_them() {
    let mut sim = Sim::bare();
    for _ in 0..5 {
        sim.in_turn(1, ok(millis(20)));
        sim.in_turn(19, dropped(millis(300)));
    }
    assert_eq!(failures_and_cancelled(&sim), [0, 95]);
    drop(sim);

    let mut slow = Sim::bare();
    slow.in_turn(5, ok(secs(5)));
    slow.in_turn(30, dropped(millis(300)));
    assert_eq!(failures_and_cancelled(&slow), [0, 30]);
}

#[test]
fn fifty_siblings_that_are_dropped_together_are_no_failures() {
    for rules in RULES {
        let mut sim = Sim::new(rules);
        for _ in 0..3 {
            sim.in_turn(5, ok(millis(200)));
            sim.call(|_| fail(millis(100)));
            (0..50).for_each(|_| _ = sim.call(|_| dropped(millis(100))));
            sim.wait(secs(2));
        }
        assert_eq!((sim.breaker.state(), failures_and_cancelled(&sim)), (State::Closed, [3, 150]));
    }
}

#[test]
fn a_stated_slow_call_decides_alone() {
    let mut sim = Sim::new(|it| it.slow_call(secs(5)));
    sim.in_turn(10, ok(millis(10)));
    sim.in_turn(30, dropped(secs(4)));
    assert_eq!(failures_and_cancelled(&sim), [0, 30]);
    sim.in_turn(5, dropped(secs(6)));
    assert_eq!(sim.breaker.snapshot().last_trip, Some(cb_core::Reason::ConsecutiveFailures));
}
