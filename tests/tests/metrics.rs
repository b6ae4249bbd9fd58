//! The series, through each exporter.

#[path = "metrics/otel.rs"]
mod otel;

use std::collections::BTreeMap;
use std::fmt;

use cb_core::testing::sandbox;
use cb_core::{Breaker, Mode, Overrides, circuit_breaker, registry};
use cb_tests::{Error, Script, play, secs};
use metrics_exporter_prometheus::PrometheusBuilder;
use opentelemetry_sdk::metrics::Temporality;
use otel::Otel;
use prometheus_client::encoding::text::encode;

#[circuit_breaker(name = "mail", timeout = "2s", slow_call = "1s", retries = 2, fallback = |_| Ok(0), fallback_on = "failure")]
async fn send(script: &Script) -> Result<usize, Error> {
    script.answer_async().await
}

/// Each sample of `text`, without the common prefix.
fn samples(text: &str) -> BTreeMap<String, String> {
    let sample = |line: &str| {
        let (series, value) = line.strip_prefix("circuit_breaker_")?.rsplit_once(' ')?;
        Some((in_one_spelling(series), value.parse::<f64>().unwrap().to_string()))
    };
    text.lines().filter_map(sample).collect()
}

/// The collector's format puts a bucket's bound first, and writes `1` as `1.0`.
fn in_one_spelling(series: &str) -> String {
    let Some((name, labels)) = series.split_once(r#"{le=""#) else { return series.to_owned() };
    let (bound, others) = labels.trim_end_matches('}').split_once(r#"","#).unwrap();
    format!(r#"{name}{{{others},le="{}"}}"#, bound.trim_end_matches(".0"))
}

#[track_caller]
fn assert_has(text: &str, expected: &str) {
    let samples = samples(text);
    for (series, value) in expected.lines().filter_map(|line| line.trim().rsplit_once(' ')) {
        assert_eq!(samples.get(series).map(String::as_str), Some(value), "{series} in\n{text}");
    }
}

#[test]
fn every_series_exists_before_the_first_call() {
    let _sandbox = sandbox();
    let expected = r#"
        state{name="mail",state="closed"} 1
        state{name="mail",state="open"} 0
        state{name="mail",state="half_open"} 0
        mode{name="mail",mode="auto"} 1
        mode{name="mail",mode="forced_open"} 0
        mode{name="mail",mode="forced_closed"} 0
        calls_total{name="mail",result="success"} 0
        calls_total{name="mail",result="failure"} 0
        calls_total{name="mail",result="rejected"} 0
        calls_total{name="mail",result="ignored"} 0
        calls_total{name="mail",result="cancelled"} 0
        rejections_total{name="mail",cause="circuit"} 0
        rejections_total{name="mail",cause="bulkhead"} 0
        rejections_total{name="mail",cause="rate_limit"} 0
        would_reject_total{name="mail"} 0
        shadow{name="mail"} 0
        retries_denied_total{name="mail"} 0
        hedges_total{name="mail"} 0
        usual_latency_seconds{name="mail"} 0
        usual_failure_ratio{name="mail"} 0
        admitted_ratio{name="mail"} 1
        throttled{name="mail"} 0
        latency_seconds_sum{name="mail"} 0
        latency_seconds_count{name="mail"} 0
        state_transitions_total{name="mail",from="closed",to="open"} 0
        state_transitions_total{name="mail",from="closed",to="half_open"} 0
        state_transitions_total{name="mail",from="open",to="closed"} 0
        state_transitions_total{name="mail",from="open",to="half_open"} 0
        state_transitions_total{name="mail",from="half_open",to="closed"} 0
        state_transitions_total{name="mail",from="half_open",to="open"} 0
        fallbacks_total{name="mail"} 0
        timeouts_total{name="mail"} 0
        slow_calls_total{name="mail"} 0
        retries_total{name="mail"} 0
        failure_ratio{name="mail"} 0
        unhealthy_seconds{name="mail"} 0
        bulkhead_in_flight{name="mail"} 0
        bulkhead_queued{name="mail"} 0
        bulkhead_limit{name="mail"} 0
        shared{name="mail"} 0
        cut_off{name="mail"} 0
        keys{name="mail"} 0
        open_keys{name="mail"} 0
        unprotected_calls_total{name="mail"} 0"#;
    assert_has(&registry().prometheus(), expected);
    let (buckets, key_conditions) = (16, 7);
    let count = expected.trim().lines().count() + buckets + key_conditions;
    assert_eq!(samples(&registry().prometheus()).len(), count);
}

#[tokio::test(start_paused = true)]
async fn series_follow_calls() {
    let _sandbox = sandbox();
    send(&Script::new("H F F")).await.unwrap();
    let db = Breaker::builder("db")
        .failure_rate(90.0)
        .min_calls(4)
        .max_concurrent(3)
        .register()
        .unwrap();
    play(&db, "SSS F II");
    let _held = db.try_acquire().unwrap();
    assert_has(
        &registry().prometheus(),
        r#"calls_total{name="mail",result="failure"} 3
        retries_total{name="mail"} 2
        fallbacks_total{name="mail"} 1
        slow_calls_total{name="mail"} 1
        calls_total{name="db",result="success"} 3
        calls_total{name="db",result="ignored"} 2
        failure_ratio{name="db"} 0.25
        bulkhead_in_flight{name="db"} 1
        bulkhead_limit{name="db"} 3"#,
    );

    registry().apply(Overrides::from_toml("breakers.mail.slow_call = 'off'").unwrap()).unwrap();
    let before = cb_tests::snapshot("mail").timeouts;
    send(&Script::new("H S")).await.unwrap();
    db.set_mode(Mode::ForcedOpen);
    db.try_acquire().unwrap_err();
    assert_has(
        &registry().prometheus(),
        &format!(
            r#"timeouts_total{{name="mail"}} {}
            mode{{name="db",mode="forced_open"}} 1
            calls_total{{name="db",result="rejected"}} 1"#,
            before + 1
        ),
    );
}

#[tokio::test(start_paused = true)]
async fn unhealthy_time_runs_across_failed_probes_for_names_and_keys() {
    let sandbox = sandbox();
    let api = Breaker::builder("api").threshold(1).cooldown(secs(30)).register().unwrap();
    play(&api.keyed("eu"), "F");
    play(&api.keyed("fine"), "S");
    sandbox.advance(secs(30));
    for breaker in [api.clone(), api.keyed("eu"), api.keyed("us")] {
        play(&breaker, "F");
    }
    sandbox.advance(secs(30));
    assert_has(&registry().prometheus(), r#"state{name="api",state="half_open"} 1"#);
    play(&api, "F");
    sandbox.advance(secs(5));
    assert_has(
        &registry().metrics().per_key().prometheus(),
        r#"unhealthy_seconds{name="api"} 35
        state_transitions_total{name="api",from="half_open",to="open"} 2
        keys{name="api"} 3
        open_keys{name="api"} 2
        troubled_keys{name="api",condition="outage"} 2
        key_unhealthy_seconds{name="api",key="eu"} 65"#,
    );
    sandbox.advance(secs(180));
    assert_has(
        &registry().prometheus(),
        r#"troubled_keys{name="api",condition="outage"} 0
        troubled_keys{name="api",condition="idle"} 2"#,
    );
    api.reset();
    assert_has(
        &registry().prometheus(),
        r#"unhealthy_seconds{name="api"} 0
        open_keys{name="api"} 0"#,
    );
}

#[test]
fn keys_have_series_only_on_request_and_stay_text() {
    let _sandbox = sandbox();
    let api = Breaker::builder(r#"<script>"\"#).register().unwrap();
    play(&api.keyed("a\"} 9\nb"), "SS");
    assert!(!registry().prometheus().contains("key="));

    let text = registry().metrics().per_key().prometheus();
    assert_has(
        &text,
        r#"key_calls_total{name="<script>\"\\",key="a\"} 9\nb",result="success"} 2
        calls_total{name="<script>\"\\",result="success"} 2"#,
    );
    assert_eq!(text.matches(",key=").count(), 37);
}

#[tokio::test(start_paused = true)]
async fn every_exporter_gives_the_same_series() {
    let sandbox = sandbox();
    let metrics = registry().metrics().per_key();
    let mut own = prometheus_client::registry::Registry::default();
    own.register_collector(Box::new(metrics.clone()));
    let recorder = PrometheusBuilder::new().build_recorder();
    let otel = Otel::observing(&metrics, Temporality::Cumulative);

    let api = Breaker::builder("api").failure_rate(50.0).register().unwrap();
    for outcomes in ["SF", "SFSFSFSF"] {
        send(&Script::new("H S")).await.unwrap();
        play(&api, outcomes);
        play(&api.keyed("eu"), outcomes);
        sandbox.advance(secs(3));

        let mut collected = String::new();
        encode(&mut collected, &own).unwrap();
        metrics::with_local_recorder(&recorder, || metrics.record());
        assert_eq!(samples(&collected), samples(&metrics.prometheus()));
        assert_eq!(samples(&recorder.handle().render()), samples(&collected));
        assert_eq!(samples(&otel.collect()), samples(&collected));
    }
    assert_has(&recorder.handle().render(), r#"key_unhealthy_seconds{name="api",key="eu"} 3"#);
}

#[tokio::test(start_paused = true)]
async fn latency_shadow_and_each_cause_of_rejection_have_series() {
    let sandbox = sandbox();
    let db = Breaker::builder("db").max_concurrent(1).rate_limit(32, secs(3600));
    let db = db.register().unwrap();
    for _ in 0..30 {
        let permit = db.try_acquire().unwrap();
        sandbox.advance(secs(2));
        permit.record(cb_core::Outcome::Success);
    }
    let held = db.try_acquire().unwrap();
    db.try_acquire().unwrap_err();
    held.cancel();
    let limited = Breaker::builder("limited").rate_limit(1, secs(60)).register().unwrap();
    play(&limited, "S");
    limited.try_acquire().unwrap_err();
    play(&Breaker::builder("trial").threshold(1).shadow(true).register().unwrap(), "FFF");
    assert_has(
        &registry().prometheus(),
        r#"latency_seconds_bucket{name="db",le="1"} 0
        latency_seconds_bucket{name="db",le="2.5"} 30
        latency_seconds_bucket{name="db",le="+Inf"} 30
        latency_seconds_sum{name="db"} 60
        usual_latency_seconds{name="db"} 2
        rejections_total{name="db",cause="bulkhead"} 1
        rejections_total{name="db",cause="circuit"} 0
        rejections_total{name="limited",cause="rate_limit"} 1
        shadow{name="trial"} 1
        admitted_ratio{name="trial"} 0
        would_reject_total{name="trial"} 2"#,
    );
}

#[test]
fn key_that_is_evicted_and_made_again_counts_on() {
    const CALLS: &str = r#"key_calls_total{name="api",key="eu",result="success"}"#;
    let sandbox = sandbox();
    let api = Breaker::builder("api").max_keys(1).register().unwrap();
    let metrics = || registry().metrics().per_key();
    let recorder = PrometheusBuilder::new().build_recorder();
    let facade = || {
        metrics::with_local_recorder(&recorder, || metrics().record());
        recorder.handle().render()
    };
    let evict = || {
        sandbox.advance(secs(3600));
        play(&api.keyed("us"), "S");
        assert!(api.get_keyed("eu").is_none());
    };
    let cumulative = Otel::observing(&metrics(), Temporality::Cumulative);
    let delta = Otel::observing(&metrics(), Temporality::Delta);

    // The next breaker's total is first below the last one's, and then above it.
    for (calls, total) in [(5, 5), (2, 7), (4, 11)] {
        play(&api.keyed("eu"), &"S".repeat(calls));
        assert_has(&facade(), &format!("{CALLS} {total}"));
        assert_has(&cumulative.collect(), &format!("{CALLS} {total}"));
        assert_has(&delta.collect(), &format!("{CALLS} {calls}"));
        evict();
    }
    assert_has(&facade(), r#"key_state{name="api",key="eu",state="closed"} 0"#);
    assert!(!cumulative.collect().contains(r#"key="eu""#));
    play(&api.keyed("eu"), "S");
    assert_has(&facade(), &format!("{CALLS} 12"));
}

#[test]
fn scrape_holds_no_lock_while_it_writes() {
    /// Takes every kind of lock between two pieces of output.
    struct Meddler(Breaker, u64);

    impl fmt::Write for Meddler {
        fn write_str(&mut self, _: &str) -> fmt::Result {
            self.1 += 1;
            play(&self.0, "FS");
            play(&self.0.keyed(&self.1.to_string()), "F");
            Breaker::builder(self.1.to_string()).register().map(drop).map_err(|_| fmt::Error)
        }
    }

    let _sandbox = sandbox();
    let api = Breaker::builder("api").register().unwrap();
    (0..20).for_each(|key| play(&api.keyed(&format!("key {key}")), "S"));
    let mut own = prometheus_client::registry::Registry::default();
    own.register_collector(Box::new(registry().metrics().per_key()));

    let mut meddler = Meddler(api, 0);
    encode(&mut meddler, &own).unwrap();
    assert!(meddler.1 > 5, "the output came in {} pieces", meddler.1);
}

#[test]
fn scrapes_do_not_keep_keys_from_being_evicted() {
    let _sandbox = sandbox();
    let api = Breaker::builder("api").threshold(1).max_keys(500).register().unwrap();
    play(&api.keyed("open"), "F");
    let metrics = registry().metrics();
    std::thread::scope(|scope| {
        let scraper = scope.spawn(|| (0..100).for_each(|_| drop(metrics.prometheus())));
        for key in (0..u64::MAX).take_while(|&key| key < 1000 || !scraper.is_finished()) {
            play(&api.keyed(&key.to_string()), "S");
        }
    });
    assert_has(&metrics.prometheus(), r#"unprotected_calls_total{name="api"} 0"#);
}
