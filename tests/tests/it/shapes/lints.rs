//! Functions that are free of warnings without the attribute stay so with it.

#![deny(warnings, clippy::pedantic)]
#![deny(clippy::significant_drop_tightening, clippy::significant_drop_in_scrutinee)]

use cb_core::circuit_breaker;
use cb_core::testing::sandbox;
use cb_tests::{Error, now};

#[test]
fn a_retried_argument_still_counts_as_consumed() {
    #[circuit_breaker(retries = 1)]
    fn bytes(text: String) -> Result<Vec<u8>, Error> {
        Ok(text.into_bytes())
    }

    let _sandbox = sandbox();
    assert_eq!(bytes("a".into()), Ok(vec![b'a']));
}

#[test]
fn lint_levels_on_arguments_keep_their_effect() {
    #[circuit_breaker]
    fn once(
        #[expect(non_snake_case)] orderId: u8,
        #[cfg_attr(test, allow(unused_variables))] spare: u8,
    ) -> Result<u8, Error> {
        Ok(orderId)
    }

    #[circuit_breaker(retries = 1)]
    fn retried(
        #[allow(non_snake_case)] orderId: u8,
        #[expect(unused_variables)] spare: u8,
    ) -> Result<u8, Error> {
        Ok(orderId)
    }

    let _sandbox = sandbox();
    assert_eq!((once(1, 0), retried(2, 0)), (Ok(1), Ok(2)));
}

#[test]
fn a_local_changed_only_before_the_async_block_keeps_its_mut() {
    #[circuit_breaker(retries = 1)]
    fn next(n: u8) -> impl Future<Output = Result<u8, Error>> {
        let mut sum = n;
        sum += 1;
        async move { Ok(sum) }
    }

    let _sandbox = sandbox();
    assert_eq!(now(next(1)), Ok(2));
}

#[test]
fn a_breaker_is_not_taken_for_a_lock_guard() {
    let breaker = cb_core::Breaker::builder("lints.guard").build().unwrap();
    assert_eq!(breaker.keyed("eu").key(), Some("eu"));
    if let Some(keyed) = breaker.get_keyed("us") {
        panic!("{keyed:?} was never made");
    }
    assert!(cb_core::registry().get("lints.guard").is_none());
}
