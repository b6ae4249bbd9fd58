use cb_core::{Breaker, Builder};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::*;
use crate::store::{RawReply, Unreadable};
use crate::sync::view::View;

const NOW: u64 = 100_000;

fn raw(record: impl Into<Vec<u8>>) -> RawReply {
    ("ok".to_owned(), NOW, record.into(), Vec::new(), false)
}

fn reply(record: &Value) -> Reply {
    Reply::parse(raw(record.to_string())).unwrap()
}

fn settings(configure: impl FnOnce(Builder) -> Builder) -> Settings {
    configure(Breaker::builder("verdict")).build().unwrap().snapshot().settings
}

fn failures(by: &str, count: u64) -> Value {
    json!({ "at": NOW, "calls": count, "failures": count, "by": by })
}

#[test]
fn one_process_opens_the_fleet_only_if_no_peer_has_just_succeeded() {
    let opens = |streak: Value, by: &str, age: u64| {
        let record = json!({ "streak": streak, "successes": [{ "at": NOW - age, "by": by }] });
        on_evidence(&reply(&record), &Settings::default()).is_some()
    };
    assert!(!opens(json!([failures("a", 5)]), "b", 4999));
    assert!(opens(json!([failures("a", 5)]), "b", 5000));
    assert!(opens(json!([failures("a", 5)]), "a", 1));
    assert!(opens(json!([failures("a", 4), failures("c", 1)]), "b", 1));
    assert!(!opens(json!([failures("a", 3), failures("c", 1)]), "b", 1));
}

#[test]
fn a_stray_failure_elsewhere_does_not_make_one_process_speak_for_the_fleet() {
    let opens = |elsewhere: u64, streak: Value| {
        let healthy = json!({ "at": NOW, "calls": 40 - elsewhere, "failures": 0 });
        let window = [failures("a", 60), failures("b", elsewhere), healthy];
        let record =
            json!({ "window": window, "streak": streak, "successes": [{ "at": NOW, "by": "c" }] });
        on_evidence(&reply(&record), &settings(|builder| builder.failure_rate(50.0))).is_some()
    };
    assert!(!opens(9, json!([failures("a", 3)])));
    assert!(opens(10, json!([])));
    assert!(opens(1, json!([failures("b", 1)])));
}

#[test]
fn a_count_window_takes_only_its_share_of_the_oldest_entry() {
    let opens = |recent_failures| {
        let record = json!({ "window": [{ "at": 1, "calls": 1_000_000, "failures": 0 }, failures("*", recent_failures)] });
        on_evidence(&reply(&record), &settings(|builder| builder.failure_rate(50.0))).is_some()
    };
    assert_eq!((opens(49), opens(50)), (false, true));
}

#[test]
fn a_time_window_forgets_what_is_older_than_its_span() {
    let opens = |age| {
        let record =
            json!({ "window": [{ "at": NOW - age, "calls": 10, "failures": 10, "by": "*" }] });
        let settings =
            settings(|builder| builder.failure_rate(50.0).window(Duration::from_secs(10)));
        on_evidence(&reply(&record), &settings).is_some()
    };
    assert_eq!((opens(9999), opens(10_000)), (true, false));
}

#[test]
fn a_failed_probe_doubles_the_wait_and_a_longer_hint_wins() {
    let settings = settings(|builder| {
        builder.cooldown(Duration::from_secs(10)).max_cooldown(Duration::from_secs(3600))
    });
    let wait = |hint: u64| match on_probes(
        &reply(&json!({ "failed": true, "setbacks": 1, "hint_until": NOW + hint })),
        &settings,
        false,
    ) {
        Some(Verdict::Open { wait, setbacks: 2 }) => wait.as_secs(),
        other => panic!("{other:?}"),
    };
    assert!((32..=40).contains(&wait(0)));
    assert_eq!(wait(90_000), 90);
}

#[test]
fn a_trip_during_ramp_up_is_a_setback() {
    let settings = settings(|builder| builder.ramp_up(Duration::from_secs(10)));
    let setbacks = |age| {
        let record = json!({ "period": "p", "since": NOW - age, "setbacks": 3, "streak": [failures("*", 5)] });
        let Some(Verdict::Open { setbacks, .. }) = on_evidence(&reply(&record), &settings) else {
            panic!()
        };
        setbacks
    };
    assert_eq!((setbacks(9999), setbacks(10_000)), (4, 0));
}

#[test]
fn a_trip_on_probation_is_a_setback_and_a_first_recovery_has_no_ramp() {
    let settings = settings(|builder| {
        builder.ramp_up(Duration::from_secs(10)).probation(Duration::from_secs(4))
    });
    let setbacks = |before: u32, age| {
        let record = json!({ "period": "p", "since": NOW - age, "setbacks": before, "streak": [failures("*", 5)] });
        let Some(Verdict::Open { setbacks, .. }) = on_evidence(&reply(&record), &settings) else {
            panic!()
        };
        setbacks
    };
    assert_eq!((setbacks(0, 3999), setbacks(0, 4000)), (1, 0));
    assert_eq!((setbacks(1, 9999), setbacks(1, 10_000)), (2, 0));
}

fn any_record() -> impl Strategy<Value = Value> {
    let number =
        || prop_oneof![Just(0), Just(NOW), Just(u64::MAX), Just(u32::MAX.into()), 0..2 * NOW];
    let entry = move || {
        (number(), number(), number(), "[ab*]")
            .prop_map(|(at, calls, failures, by)| json!({ "at": at, "calls": calls, "failures": failures, "by": by }))
    };
    let value = prop_oneof![
        4 => number().prop_map(Value::from),
        4 => prop::collection::vec(entry(), 0..4).prop_map(Value::from),
        1 => prop_oneof![Just(json!(true)), Just(json!("forced_open")), Just(json!(-1.5)), Just(json!(null))],
    ];
    let field = "period|since|opens_until|setbacks|mode|steered|successes|streak|window|hint_until|passed|failed";
    prop::collection::btree_map(field, value, 0..4).prop_map(|fields| json!(fields))
}

proptest! {
    #![proptest_config(Config { cases: 4000, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_record_is_judged_or_refused_and_never_opens_for_less_than_the_cooldown(record in any_record(), timed: bool) {
        let parsed = Reply::parse(raw(record.to_string()));
        prop_assert!(matches!(parsed, Ok(_) | Err(Unreadable::Corrupt)));
        let Ok(reply) = parsed else { return Ok(()) };
        let window = if timed { Window::Time(Duration::MAX) } else { Window::Calls(10) };
        let settings = settings(|builder| builder.threshold(5).failure_rate(50.0).window(window).max_cooldown(Duration::MAX));
        for verdict in [on_evidence(&reply, &settings), on_probes(&reply, &settings, false)] {
            if let Some(Verdict::Open { wait, .. }) = verdict {
                prop_assert!(wait >= settings.cooldown);
            }
        }
        let view = View::new(&reply);
        prop_assert_eq!(view.order(Some(&view)), None);
    }

    #[test]
    fn any_bytes_that_are_no_json_are_corrupt(bytes in prop::collection::vec(any::<u8>(), 0..40)) {
        prop_assume!(serde_json::from_slice::<Value>(&bytes).is_err());
        prop_assert_eq!(Reply::parse(raw(bytes)).unwrap_err(), Unreadable::Corrupt);
    }
}
