//! Conflicting declarations. They have a binary to themselves, as every registry in it lists them.

use std::panic::catch_unwind;

use cb_core::testing::sandbox;
use cb_core::{Breaker, ConfigError, circuit_breaker, registry};
use cb_tests::{Error, logged, secs, snapshot};

const FIRST_LINE: u32 = line!() + 1;
#[circuit_breaker(name = "disputed", threshold = 2)]
fn first() -> Result<(), Error> {
    Ok(())
}

const SECOND_LINE: u32 = line!() + 1;
#[circuit_breaker(name = "disputed", threshold = 3)]
fn second() -> Result<(), Error> {
    Ok(())
}

#[test]
fn validate_names_both_places() {
    let message = registry().validate().unwrap_err().to_string();
    let places = format!("at {0}:{FIRST_LINE} and at {0}:{SECOND_LINE}", file!());
    assert!(message.contains("`disputed`") && message.contains(&places), "{message}");
}

#[test]
fn a_call_logs_the_conflict_panics_in_a_debug_build_and_leaves_the_first_in_force() {
    for call in [second, first] {
        let _sandbox = sandbox();
        let log = logged(|| assert_eq!(catch_unwind(call).is_err(), cfg!(debug_assertions)));
        assert!(matches!(&log[..], [line] if line.starts_with("ERROR")), "{log:?}");
        assert_eq!(snapshot("disputed").settings.threshold, Some(2));
    }
}

#[test]
fn a_builder_may_repeat_a_names_settings_but_not_change_them() {
    let _sandbox = sandbox();
    let agreed = || Breaker::builder("agreed").threshold(2);
    agreed().register().unwrap();
    agreed().max_keys(10_000).register().unwrap();
    assert!(
        agreed().cooldown(secs(30)).register().is_err(),
        "it would no longer recover by its own judgement"
    );
    assert!(matches!(agreed().probes(2).register(), Err(ConfigError::Conflict { .. })));
    assert_eq!(snapshot("agreed").settings.probes, 1);
}
