//! Errors on their way up: a rejection that a body passes on, and `?` on a policy's result.

use std::error::Error as _;
use std::io;

use cb_core::testing::sandbox;
use cb_core::{Breaker, BreakerError, CallError, ErrorKind, Mode, Policy, circuit_breaker};
use cb_tests::{breaker, now};

#[circuit_breaker(name = "passed_on.inner")]
fn inner() -> Result<(), BreakerError> {
    Ok(())
}

#[test]
fn a_rejection_that_a_body_passes_on_is_no_longer_one() {
    #[circuit_breaker]
    fn bare() -> Result<(), BreakerError> {
        inner()
    }

    #[circuit_breaker(retries = 1, backoff = "0s")]
    async fn wrapped() -> Result<(), CallError<io::Error>> {
        inner().map_err(CallError::Breaker)
    }

    let _sandbox = sandbox();
    breaker("passed_on.inner").set_mode(Mode::ForcedOpen);
    assert!(inner().unwrap_err().is_rejection());
    let (bare, wrapped) = (bare().unwrap_err(), now(wrapped()).unwrap_err());
    assert!(!bare.is_rejection() && !wrapped.is_rejection());
    assert_eq!((bare.name(), wrapped.kind()), ("passed_on.inner", Some(ErrorKind::Open)));
    let outer = Breaker::builder("outer").build().unwrap();
    assert!(!outer.call(inner).unwrap_err().is_rejection());
}

#[test]
fn the_question_mark_works_on_a_body_that_returns_anyhow() {
    async fn load(policy: &Policy<anyhow::Error>) -> anyhow::Result<u8> {
        Ok(policy.call_async(async || anyhow::bail!("down")).await?)
    }

    let breaker = Breaker::builder("anyhow").threshold(1).build().unwrap();
    let policy = Policy::builder(breaker).build().unwrap();
    assert_eq!(now(load(&policy)).unwrap_err().to_string(), "down");
    let rejection = now(load(&policy)).unwrap_err();
    assert_eq!(
        format!("{rejection:#}"),
        "breaker `anyhow`: the circuit is open: refused in this process"
    );
    let rejection = now(policy.call_async(async || Ok(()))).unwrap_err();
    assert!(rejection.flatten().is::<BreakerError>());
}

#[test]
fn a_call_error_keeps_the_causes_of_a_boxed_or_io_error() {
    #[derive(Debug, thiserror::Error)]
    #[error("outer")]
    struct Outer(#[source] cb_tests::Error);

    let outer = || Outer(cb_tests::Error::Down);
    let boxed = CallError::<Box<dyn std::error::Error + Send + Sync>>::Inner(outer().into());
    for source in [boxed.source(), CallError::Inner(io::Error::other(outer())).source()] {
        assert_eq!(source.unwrap().to_string(), "down");
    }
}
