//! The edges at which a retry is, or is not, made.

use cb_core::{Breaker, CallError, Outcome, Policy, PolicyBuilder};
use cb_tests::{Answer, Error, Script, millis};

fn policy(threshold: u32) -> PolicyBuilder<Error> {
    let breaker = Breaker::builder("last_retry").threshold(threshold).build().unwrap();
    Policy::builder(breaker).retries(3).backoff(millis(1)).max_backoff(millis(2))
}

#[test]
fn an_error_that_opens_the_circuit_asks_for_no_retry() {
    let (policy, script) = (policy(1).build().unwrap(), Script::new("F"));
    assert_eq!(policy.call(|| script.answer()), Err(CallError::Inner(Error::Down)));
    assert_eq!((script.calls(), policy.breaker().snapshot().rejected), (1, 0));
}

#[test]
fn a_hint_of_exactly_max_backoff_is_still_retried() {
    for (hint, calls) in [(2, 4), (3, 1)] {
        let hinted = policy(9).classify(move |_: &Answer| Outcome::RetryAfter(millis(hint)));
        let script = Script::new("F");
        assert!(hinted.build().unwrap().call(|| script.answer()).is_err());
        assert_eq!(script.calls(), calls);
    }
}

#[test]
fn a_keyed_policy_keeps_its_retry_if() {
    let policy =
        policy(9).retry_if(|failure| failure == CallError::Inner(&Error::Down)).build().unwrap();
    let script = Script::new("FDS");
    assert_eq!(policy.keyed("eu").call(|| script.answer()), Err(CallError::Inner(Error::Declined)));
}
