use cb_core::{Breaker, ConfigError, Policy, Window, circuit_breaker};
use cb_tests::{Error, millis, secs, snapshot};

fn blamed<T>(result: Result<T, ConfigError>) -> &'static str {
    match result.err() {
        Some(ConfigError::Invalid { setting, .. }) => setting.name(),
        Some(ConfigError::Name { .. }) => "name",
        _ => "nothing",
    }
}

#[test]
fn the_builder_names_an_impossible_setting() {
    let plain = || Breaker::builder("limits");
    let rated = || plain().failure_rate(50.0);
    for (builder, setting) in [
        (Breaker::builder(""), "name"),
        (Breaker::builder("a\nb"), "name"),
        (Breaker::builder("a".repeat(201)), "name"),
        (Breaker::builder("a".repeat(200)), "nothing"),
        (plain().threshold(0), "threshold"),
        (plain().probes(0), "probes"),
        (plain().first_probes(1), "first_probes"),
        (plain().probes(2).first_probes(0), "first_probes"),
        (plain().probes(2).first_probes(3), "first_probes"),
        (plain().probes(2).first_probes(2), "nothing"),
        (plain().success_threshold(0), "success_threshold"),
        (plain().failure_rate(0.0), "failure_rate"),
        (plain().failure_rate(100.1), "failure_rate"),
        (plain().failure_rate(f64::NAN), "failure_rate"),
        (plain().failure_rate(100.0), "nothing"),
        (plain().window(10), "window"),
        (rated().window(1_000_001), "window"),
        (rated().window(1_000_000), "nothing"),
        (rated().window(10).min_calls(11), "min_calls"),
        (rated().window(secs(1)).min_calls(500), "nothing"),
        (plain().cooldown(secs(5)).max_cooldown(secs(4)), "max_cooldown"),
        (plain().probation(secs(1)), "probation"),
        (plain().ramp_up(secs(1)).probation(secs(0)), "probation"),
        (plain().max_concurrent(0), "max_concurrent"),
        (plain().max_wait(secs(1)), "max_wait"),
        (plain().max_keys(0), "max_keys"),
    ] {
        assert_eq!(blamed(builder.clone().build()), setting, "{builder:?}");
    }
}

#[test]
fn the_policy_builder_names_an_impossible_option() {
    let policy = || Policy::<Error>::builder(Breaker::builder("limits").build().unwrap());
    assert_eq!(blamed(policy().timeout(secs(0)).build()), "timeout");
    assert_eq!(blamed(policy().backoff(secs(1)).build()), "backoff");
    assert_eq!(
        blamed(policy().retries(1).backoff(secs(2)).max_backoff(secs(1)).build()),
        "max_backoff"
    );
}

#[test]
fn the_attribute_reads_rates_and_durations_from_strings() {
    #[circuit_breaker(
        name = "limits.strings",
        failure_rate = "12.5%",
        window = "1m 30s",
        slow_call = "1.5s",
        cooldown = "250ms"
    )]
    fn call() -> Result<(), Error> {
        Ok(())
    }

    call().unwrap();
    let settings = snapshot("limits.strings").settings;
    assert_eq!((settings.failure_rate, settings.window), (Some(12.5), Window::Time(secs(90))));
    assert_eq!((settings.slow_call, settings.cooldown), (Some(millis(1500)), millis(250)));
}
