use cb_core::fleet::{Confirm, Fleet, News, Report};
use cb_core::{Breaker, Builder, Window};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::*;

const NOW: u64 = 100_000;

struct Nobody;

impl Fleet for Nobody {
    fn notify(&self, _: News) {}

    fn keyed(&self, _: &str) -> std::sync::Arc<dyn Fleet> {
        std::sync::Arc::new(Self)
    }

    fn steer(&self, _: Command, _: Option<Confirm>) {}

    fn is_running(&self) -> bool {
        true
    }
}

fn report(builder: Builder) -> Report {
    let breaker = builder.build().unwrap();
    breaker.share(Some(std::sync::Arc::new(Nobody)));
    breaker.take_report().unwrap()
}

fn any_record() -> impl Strategy<Value = Value> {
    let number =
        || prop_oneof![Just(0), Just(NOW), Just(u64::MAX), Just(u32::MAX.into()), 0..2 * NOW];
    let numbers = move || (number(), number(), number());
    let entry = (numbers(), "[ab*]").prop_map(
        |((at, calls, failures), by)| json!({ "at": at, "calls": calls, "failures": failures, "by": by }),
    );
    let report = (number(), any::<bool>(), numbers())
        .prop_map(|(came, alone, group)| format!("{came} {}", json!([1, 1, alone, [group]])));
    let group = numbers().prop_map(|(at, calls, failures)| json!([at, calls, failures, 1, false]));
    let memory =
        (numbers(), numbers()).prop_map(|((began, offered, rate), (slowest, calls, failures))| {
            let (outage_began, slowest_failure) = (Some(began), Some(slowest));
            let memory = Memory {
                outage_began,
                offered,
                calls_a_minute: rate,
                slowest_failure,
                ..Memory::default()
            };
            memory_text(Memory { usual_calls: calls, usual_failures: failures, ..memory })
        });
    let field = |names: &'static str, value: BoxedStrategy<Value>| (names, value);
    let list = |item: BoxedStrategy<Value>, most| {
        prop::collection::vec(item, 0..most).prop_map(Value::from)
    };
    let fields = prop_oneof![
        field(
            "since|opens_until|setbacks|steered|hint_until|passed|running|offered|failed_after",
            number().prop_map(Value::from).boxed()
        ),
        field("successes|streak|window", list(entry.boxed(), 4).boxed()),
        field("reports", list(report.prop_map(Value::from).boxed(), 17).boxed()),
        field(
            "history",
            list(group.boxed(), 60).prop_map(|groups| groups.to_string().into()).boxed()
        ),
        field("memory", memory.prop_map(Value::from).boxed()),
        field("leases|began", number().prop_map(|time| json!({ "a:1": time })).boxed()),
        field(
            "failed|mode|history",
            prop_oneof![Just(json!(true)), Just(json!("forced_open")), Just(json!(-1.5))].boxed()
        ),
    ];
    prop::collection::vec(fields, 0..6)
        .prop_map(|fields| Value::Object(fields.into_iter().collect()))
}

proptest! {
    #![proptest_config(Config { cases: 1500, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_record_is_judged_or_refused_and_never_opens_for_less_than_the_least_wait(record in any_record(), kind in 0..3) {
        let Ok(record) = Record::parse(record.to_string().as_bytes()) else { return Ok(()) };
        let stated = |window| Breaker::builder("any").threshold(5).failure_rate(50.0).window(window).max_cooldown(Duration::MAX);
        let (builder, least) = match kind {
            0 => (stated(Window::Time(Duration::MAX)), 30_000),
            1 => (stated(Window::Calls(10)), 30_000),
            _ => (Breaker::builder("any"), 100),
        };
        let (report, circuit) = (report(builder), record.circuit(ProcessId(10), NOW));
        let wait = report.judge(&circuit).and_then(|verdict| verdict.wait);
        prop_assert!(wait.is_none_or(|wait| wait >= Duration::from_millis(least)));
        prop_assert!(!report.may_probe(&circuit) || circuit.opens_until.is_some_and(|until| until <= NOW));
        prop_assert!(record.fold(NOW).is_none() || json!(record.fold(NOW)).to_string().len() < 5000);
    }

    #[test]
    fn any_bytes_that_are_no_json_are_corrupt(bytes in prop::collection::vec(any::<u8>(), 0..40)) {
        prop_assume!(serde_json::from_slice::<Value>(&bytes).is_err());
        prop_assert_eq!(Record::parse(&bytes).unwrap_err(), Unreadable::Corrupt);
    }
}
