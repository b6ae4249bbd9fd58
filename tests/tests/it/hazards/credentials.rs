//! A URL's credentials in a key never leave the process.

use cb_core::testing::sandbox;
use cb_core::{Breaker, BreakerError, State, circuit_breaker, registry};
use cb_tests::{logged, play};

const URL: &str = "https://ann:hunter2@example.com/";

#[circuit_breaker(name = "by_display", key = url, threshold = 1)]
fn fetch(url: std::fmt::Arguments<'_>) -> Result<(), String> {
    Err("down".into())
}

#[test]
fn credentials_are_in_no_log_error_snapshot_or_metric() {
    let _sandbox = sandbox();
    let hooks = Breaker::builder("hooks").threshold(1).register().unwrap();
    let mut shown = logged(|| play(&hooks.keyed(URL), "F"));
    let rejection: BreakerError = hooks.keyed(URL).try_acquire().unwrap_err();
    shown.extend([
        rejection.to_string(),
        format!("{rejection:?}"),
        format!("{:?} {:?}", hooks.keyed(URL), registry().snapshots()),
        registry().metrics().per_key().prometheus(),
    ]);
    for text in shown {
        assert!(text.contains("@example.com/"), "{text}");
        assert!(!text.contains("hunter2") && !text.contains("ann:"), "{text}");
    }
}

#[test]
fn keys_that_differ_in_their_credentials_stay_distinct_and_answer_to_both_spellings() {
    let _sandbox = sandbox();
    let hooks = Breaker::builder("hooks").threshold(1).build().unwrap();
    play(&hooks.keyed(URL), "F");
    for other in ["ann:hunter3@", "bob:hunter2@", ""] {
        play(&hooks.keyed(&format!("https://{other}example.com/")), "S");
    }
    let stored = hooks.keyed(URL).key().unwrap().to_owned();
    for spelling in [URL, &stored] {
        assert_eq!(hooks.get_keyed(spelling).unwrap().state(), State::Open);
        assert_eq!(hooks.keyed(spelling).state(), State::Open);
    }
    assert_eq!(hooks.snapshot().keys, 4);
}

#[test]
fn long_key_is_masked_before_it_is_shortened() {
    let _sandbox = sandbox();
    let breaker = registry().get("by_display").unwrap();
    let (secret, path) = ("hunter2".repeat(40), "a".repeat(300));
    for url in [
        format!("https://ann:{secret}@example.com/"),
        format!("https://example.com/?token={secret}"),
        format!("{URL}{path}"),
    ] {
        fetch(format_args!("{url}")).unwrap_err();
        let keyed = breaker.keyed(&url);
        assert_eq!(keyed.state(), State::Open);
        assert!(!keyed.key().unwrap().contains("hunter2"), "{keyed:?}");
        assert_eq!(breaker.get_keyed(keyed.key().unwrap()).unwrap().state(), State::Open);
    }
    assert_eq!(breaker.snapshot().keys, 3);
}
