use cb_core::testing::sandbox;
use cb_core::{InForce, Policy, Source, circuit_breaker, registry};
use cb_tests::{Error, Script, millis, secs};
use tokio::time::{Instant, sleep};

use crate::{apply, refusal, register};

#[circuit_breaker(name = "quotes", threshold = 50, timeout = "10s")]
async fn slow_quote() -> Result<(), Error> {
    sleep(secs(60)).await;
    Ok(())
}

#[circuit_breaker(name = "quotes", retries = 1, backoff = "1s")]
async fn retried_quote(script: &Script) -> Result<usize, Error> {
    script.answer()
}

#[circuit_breaker(name = "bare")]
fn bare() -> Result<(), Error> {
    Ok(())
}

#[tokio::test(start_paused = true)]
async fn timeout_is_retuned_turned_off_and_restored() {
    let _sandbox = sandbox();
    for (option, took) in [("timeout = '2s'", 2), ("timeout = 'off'", 60), ("", 10)] {
        apply(&format!("[breakers.quotes]\n{option}")).unwrap();
        let started = Instant::now();
        assert_eq!(slow_quote().await.is_ok(), took == 60);
        assert_eq!(started.elapsed(), secs(took));
    }
}

#[tokio::test(start_paused = true)]
async fn retries_and_backoff_are_retuned() {
    let _sandbox = sandbox();
    for (retries, calls) in [("3", 4), ("0", 1), ("'off'", 1)] {
        apply(&format!("[breakers.quotes]\nretries = {retries}\nbackoff = '10ms'")).unwrap();
        let (script, started) = (Script::new("F"), Instant::now());
        retried_quote(&script).await.unwrap_err();
        assert_eq!(script.calls(), calls);
        assert!(started.elapsed() < millis(100));
    }
}

#[test]
fn option_that_no_function_has_is_refused() {
    let _sandbox = sandbox();
    bare().unwrap();
    for option in
        ["bare.timeout = '1s'", "bare.retries = 1", "bare.backoff = '1s'", "quotes.deadline = '1s'"]
    {
        let error = refusal(&format!("breakers.{option}"));
        assert!(error.contains("no function with this breaker's name has the option"), "{error}");
    }
}

#[test]
fn backoff_must_fit_each_function() {
    let _sandbox = sandbox();
    let error = refusal("breakers.quotes.max_backoff = '500ms'");
    assert!(error.contains("`max_backoff` is below `backoff`"), "{error}");
}

#[test]
fn policy_on_a_registered_breaker_is_retuned() {
    let _sandbox = sandbox();
    let policy = Policy::builder(register("bare")).retries(1).build().unwrap();
    apply("[breakers.bare]\nretries = 3\nbackoff = '0s'").unwrap();
    let script = Script::new("F");
    policy.call(|| script.answer()).unwrap_err();
    assert_eq!(script.calls(), 4);

    let error = refusal("[breakers.bare]\nbackoff = '2s'\nmax_backoff = '1s'");
    assert!(error.starts_with("line 3: "), "{error}");
}

#[test]
fn description_says_where_each_value_came_from() {
    let _sandbox = sandbox();
    apply("[breakers.quotes]\nprobes = 2\ntimeout = 'off'").unwrap();
    let description = registry().describe("quotes").unwrap();
    let lines = |settings: &[InForce]| -> Vec<_> {
        let line = |it: &InForce| match &it.source {
            Source::Code(place) => format!("{} {} at {}", it.setting.name(), it.value, place.line),
            source => format!("{} {} {source}", it.setting.name(), it.value),
        };
        settings.iter().map(line).collect()
    };

    let [slow, retried] = &description.functions[..] else { panic!("{description:?}") };
    assert_eq!(slow.path, "overrides::functions::slow_quote");
    assert_eq!(lines(&slow.options), ["timeout off override, line 3"]);
    let at = retried.place.line;
    assert_eq!(
        lines(&retried.options),
        [
            format!("retries 1 at {at}"),
            format!("backoff 1s at {at}"),
            "max_backoff 10s default".into()
        ]
    );
    let settings = lines(&description.settings);
    assert_eq!(settings[0], format!("threshold 50 at {}", slow.place.line));
    assert_eq!(
        settings[5..8],
        ["cooldown 30s default", "max_cooldown off default", "probes 2 override, line 2"]
    );
}
