//! An outage is one story, and the circuit explains itself.

use cb_core::{Builder, State};
use cb_tests::{HALF, Heard, logged, millis, secs};

use super::sim::{AT_ONCE, Sim, fail, failing, ok};

#[test]
fn an_outage_is_one_warning_and_one_recovery_line_however_many_probes_fail() {
    let mut sim = Sim::bare().warm(50.0, millis(20));
    let log = logged(|| {
        sim.traffic(50.0, 1.0, failing(1.0, millis(20)));
        let began = sim.breaker.snapshot().unhealthy_since.unwrap();
        sim.traffic(50.0, 60.0, failing(1.0, millis(20)));
        let seen = sim.breaker.snapshot();
        assert!(seen.transitions.count(State::HalfOpen, State::Open) > 30);
        assert_eq!((seen.unhealthy_since, seen.throttled), (Some(began), false));
        sim.traffic(50.0, 10.0, |_| ok(millis(20)));
    });
    let levels: Vec<_> = log.iter().map(|line| &line[..4]).collect();
    assert_eq!(levels, ["WARN", "INFO"], "{log:?}");
}

#[test]
fn every_breaker_learns_what_is_usual() {
    let rules: [fn(Builder) -> Builder; 2] = [|bare| bare, |it| it.threshold(50).cooldown(secs(5))];
    for rules in rules {
        // The higher rate is timed only in part.
        for rate in [10.0, 50_000.0] {
            let mut sim = Sim::new(rules);
            let new = sim.breaker.snapshot();
            assert_eq!((new.usual_latency, new.usual_failure_rate), (None, None));
            sim.traffic(rate, 10_000.0 / rate, failing(0.08, millis(10)));
            sim.finish();
            let seen = sim.breaker.snapshot();
            assert!(seen.usual_latency.unwrap().abs_diff(millis(10)) < millis(1));
            assert!((4.0..13.0).contains(&seen.usual_failure_rate.unwrap()), "{seen:?}");
            assert!(seen.admitted_share >= 1.0);
        }
    }
}

#[test]
fn a_trip_gives_its_evidence_in_words_and_keeps_it_through_failed_probes() {
    type Case = (fn(Builder) -> Builder, &'static str);
    let cases: [Case; 3] = [
        (|bare| bare, "5 calls in a row failed, where hardly any usually do"),
        (|it| it.threshold(3), "3 calls in a row failed"),
        (|it| it.failure_rate(HALF), "10 of the last 20 calls failed"),
    ];
    for (rules, evidence) in cases {
        let mut sim = Sim::new(rules);
        let (sender, heard) = std::sync::mpsc::channel();
        let _listener = sim.breaker.subscribe(move |change| sender.send(change.clone()).unwrap());
        sim.in_turn(10, ok(millis(20)));
        sim.in_turn(10, fail(AT_ONCE));
        sim.traffic(10.0, 10.0, |_| fail(AT_ONCE));
        let seen = sim.breaker.snapshot();
        assert_eq!(seen.trip_evidence.as_deref(), Some(evidence));
        assert!(seen.admitted_share <= 0.0);
        let starts: Vec<_> = heard
            .try_iter()
            .filter(cb_core::Transition::starts_outage)
            .map(|change| change.evidence)
            .collect();
        assert_eq!(starts, [Some(evidence.to_owned())]);
    }
}

#[test]
fn a_tripped_breaker_says_how_long_it_has_had_no_calls() {
    let mut sim = Sim::new(|it| it.cooldown(secs(10)));
    assert_eq!(sim.breaker.snapshot().idle_for, None);
    sim.in_turn(5, fail(AT_ONCE));
    sim.wait(secs(4));
    assert_eq!(sim.breaker.snapshot().idle_for, Some(secs(4)));
    assert!(sim.call(|_| ok(secs(0))).is_none());
    assert_eq!(sim.breaker.snapshot().idle_for, Some(secs(0)));
    sim.wait(secs(60));
    assert_eq!(sim.breaker.snapshot().idle_for, Some(secs(60)));
}

#[test]
fn the_same_calls_give_the_same_decisions() {
    let [first, second] = [(); 2].map(|()| {
        let mut sim = Sim::bare().warm(100.0, millis(20));
        let heard = Heard::from(&sim.breaker);
        let refused = [1.0, 0.7, 0.45, 0.0]
            .map(|share| sim.traffic(100.0, 10.0, failing(share, millis(20))).refused);
        (refused, heard.lines())
    });
    assert!(first.1.len() > 10);
    assert_eq!(first, second);
}
