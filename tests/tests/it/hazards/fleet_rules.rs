//! How a shared breaker judges what its fleet knows.

use cb_core::fleet::{Calls, Memory, Order, Report, SharedCircuit, Source};
use cb_core::testing::sandbox;
use cb_core::{Breaker, Builder};
use cb_tests::{millis, secs};

use super::fleet::share;

const NOW: u64 = 1_000_000;
const A: Source = Source::One(1);
const B: Source = Source::One(2);
const C: Source = Source::One(3);

fn report(configure: impl FnOnce(Builder) -> Builder) -> Report {
    share(configure(Breaker::builder("shared"))).0.take_report().unwrap()
}

/// A closed fleet that has just had so many calls and failures, of these processes.
fn closed(groups: &[(u64, u64, Source)], last_success: Option<(u64, Source)>) -> SharedCircuit {
    let last_successes = last_success.map(|(age, by)| (NOW - age, by)).into_iter().collect();
    let mut fleet = SharedCircuit { now: NOW, last_successes, ..SharedCircuit::default() };
    for &(count, failures, by) in groups {
        fleet.history.add(Calls::new(NOW, count, failures, by));
    }
    fleet
}

fn half_open(memory: Memory) -> SharedCircuit {
    SharedCircuit { now: NOW, opens_until: Some(NOW), memory, ..SharedCircuit::default() }
}

#[test]
fn one_process_opens_the_fleet_only_if_no_peer_has_just_succeeded() {
    for (report, enough) in [(report(|builder| builder.threshold(5)), 1), (report(|auto| auto), 2)]
    {
        let opens = |groups: &[_], success| report.judge(&closed(groups, Some(success))).is_some();
        assert!(!opens(&[(5, 5, A)], (4999, B)));
        assert!(opens(&[(5, 5, A)], (5000, B)));
        assert!(opens(&[(5, 5, A)], (1, A)));
        assert!(opens(&[(4, 4, A), (enough, enough, C)], (1, B)));
        assert!(!opens(&[(9, 9, A), (enough - 1, enough - 1, C)], (1, B)));
        assert!(!opens(&[(2, 2, A), (2, 2, C)], (1, B)));
    }
}

#[test]
fn a_stray_failure_elsewhere_does_not_make_one_process_speak_for_the_fleets_rate() {
    let report = report(|builder| builder.failure_rate(50.0));
    let opens = |groups: &[_]| report.judge(&closed(groups, Some((0, C)))).is_some();
    assert!(!opens(&[(40, 9, B), (60, 60, A)]));
    assert!(opens(&[(40, 10, B), (60, 60, A)]));
    assert!(opens(&[(60, 60, A), (39, 0, B), (1, 1, B)]));
}

#[test]
fn each_process_looks_back_as_far_as_its_own_window() {
    let fleet =
        |failures| closed(&[(1_000_000, 0, A), (failures, failures, Source::Several)], None);
    let by_count = report(|builder| builder.failure_rate(50.0).window(100));
    assert!(by_count.judge(&fleet(49)).is_none() && by_count.judge(&fleet(50)).is_some());

    let by_time = report(|builder| builder.failure_rate(50.0).window(secs(10)));
    let after = |age| SharedCircuit { now: NOW + age, ..closed(&[(10, 10, A)], None) };
    assert!(by_time.judge(&after(9999)).is_some() && by_time.judge(&after(10_000)).is_none());
}

#[test]
fn calls_that_are_still_running_have_not_failed_unless_the_rule_is_literal() {
    let fleet = SharedCircuit { running: 180, ..closed(&[(20, 20, Source::Several)], None) };
    let opens = |report: Report| report.judge(&fleet).is_some();
    assert!(!opens(report(|auto| auto)));
    assert!(!opens(report(|builder| builder.failure_rate(50.0))));
    assert!(opens(report(|builder| builder.failure_rate(50.0).min_calls(10))));
    assert!(opens(report(|builder| builder.threshold(5))));
}

#[test]
fn a_verdict_must_outweigh_the_answers_that_are_still_to_come() {
    let fleet = |failures| SharedCircuit {
        unheard: 32,
        ..closed(&[(failures, failures, Source::Several)], None)
    };
    let rate = |builder: Builder| builder.failure_rate(50.0).min_calls(10);
    for report in [report(|auto| auto), report(|builder| builder.threshold(5)), report(rate)] {
        assert!(report.judge(&fleet(30)).is_none() && report.judge(&fleet(40)).is_some());
    }
}

#[test]
fn the_fleets_usual_errors_raise_the_bar_and_are_remembered_past_an_outage() {
    let report = report(|auto| auto);
    let with_run = |failures| {
        closed(&[(1000, 300, Source::Several), (failures, failures, Source::Several)], None)
    };
    assert!(report.judge(&with_run(8)).is_none());
    let memory = report.judge(&with_run(30)).unwrap().memory;
    let recovered = SharedCircuit { memory, ..closed(&[(8, 8, Source::Several)], None) };
    assert!(report.judge(&recovered).is_none());
}

#[test]
fn probes_come_by_the_whole_fleets_traffic_and_the_outages_length() {
    let report = report(|auto| auto);
    let memory = |calls_a_minute| Memory {
        outage_began: Some(NOW - 100_000),
        calls_a_minute,
        ..Memory::default()
    };
    let wait = |rate| {
        report
            .judge(&SharedCircuit { failed: true, ..half_open(memory(rate)) })
            .unwrap()
            .wait
            .unwrap()
    };
    assert!((millis(1800)..millis(2200)).contains(&wait(50 * 60)) && wait(60) > secs(10));

    let may_follow = |age| {
        report.may_probe(&SharedCircuit { probes: vec![NOW - age], ..half_open(memory(50 * 60)) })
    };
    assert!(!may_follow(1800) && may_follow(2200), "one that hangs holds up no other");
}

#[test]
fn a_failed_probe_doubles_a_stated_wait_and_a_longer_hint_wins() {
    let report = report(|builder| builder.cooldown(secs(10)).max_cooldown(secs(3600)));
    let failed =
        SharedCircuit { failed: true, ..half_open(Memory { setbacks: 1, ..Memory::default() }) };
    let verdict =
        |hint| report.judge(&SharedCircuit { hint_until: NOW + hint, ..failed.clone() }).unwrap();
    assert!((secs(32)..=secs(40)).contains(&verdict(0).wait.unwrap()));
    assert_eq!((verdict(90_000).wait, verdict(0).memory.setbacks), (Some(secs(90)), 2));
}

#[tokio::test(start_paused = true)]
async fn a_trip_on_probation_is_a_setback() {
    let sandbox = sandbox();
    let (breaker, _) =
        share(Breaker::builder("shared").threshold(5).ramp_up(secs(10)).probation(secs(4)));
    breaker.follow(Order::Open(secs(1)));
    breaker.follow(Order::Close);
    let fleet = SharedCircuit {
        memory: Memory { setbacks: 3, ..Memory::default() },
        ..closed(&[(5, 5, A)], None)
    };
    let setbacks = || breaker.take_report().unwrap().judge(&fleet).unwrap().memory.setbacks;
    sandbox.advance(millis(3999));
    assert_eq!(setbacks(), 4);
    sandbox.advance(millis(1));
    assert_eq!(setbacks(), 0);
}
