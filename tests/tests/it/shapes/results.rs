use std::error::Error as StdError;
use std::fmt::Display;
use std::io;
use std::num::ParseIntError;

use cb_core::testing::sandbox;
use cb_core::{BreakerError, CallError, ErrorKind, Mode, circuit_breaker};
use cb_tests::{Error, breaker, now};

#[test]
fn a_rejection_arrives_in_every_common_error_type() {
    type Answer = Result<u8, String>;

    #[circuit_breaker(name = "results.types")]
    fn aliased() -> Answer {
        Ok(1)
    }

    #[circuit_breaker(name = "results.types")]
    fn with_io() -> io::Result<u8> {
        Ok(1)
    }

    #[circuit_breaker(name = "results.types")]
    async fn with_anyhow(text: &str) -> anyhow::Result<u8> {
        anyhow::ensure!(!text.is_empty());
        Ok(text.parse()?)
    }

    #[circuit_breaker(name = "results.types")]
    async fn boxed(text: &str) -> Result<u8, Box<dyn StdError + Send + Sync>> {
        Ok(text.parse()?)
    }

    #[circuit_breaker(name = "results.types")]
    async fn foreign(text: &str) -> Result<u8, CallError<ParseIntError>> {
        Ok(text.parse::<u8>()?)
    }

    let _sandbox = sandbox();
    assert!(matches!(now(foreign("x")), Err(CallError::Inner(_))));
    breaker("results.types").set_mode(Mode::ForcedOpen);
    assert_eq!(aliased().unwrap_err(), "breaker `results.types`: the circuit is open");
    assert!(with_io().unwrap_err().get_ref().unwrap().is::<BreakerError>());
    assert!(now(with_anyhow("1")).unwrap_err().is::<BreakerError>());
    assert!(now(boxed("1")).unwrap_err().is::<BreakerError>());
    let rejection = now(foreign("1")).unwrap_err();
    assert_eq!(
        (rejection.kind(), rejection.name()),
        (Some(ErrorKind::Open), Some("results.types"))
    );
}

#[test]
fn a_fallback_removes_the_need_for_from() {
    #[circuit_breaker(retries = 1, backoff = "0s", fallback = |_| Ok(0))]
    fn parse(text: &str) -> Result<u8, ParseIntError> {
        text.parse()
    }

    #[circuit_breaker(timeout = "1s", fallback = |_| Ok(0), fallback_on = "failure")]
    async fn parse_in_time(text: &str) -> Result<u8, ParseIntError> {
        text.parse()
    }

    let _sandbox = sandbox();
    assert!(parse("x").is_err());
    assert_eq!(now(parse_in_time("x")), Ok(0));
}

#[test]
fn early_returns_and_question_marks_are_recorded() {
    #[circuit_breaker(name = "results.early")]
    fn sync(n: u8) -> Result<u8, Error> {
        if n == 0 {
            return Ok(0);
        }
        Ok(n.checked_sub(2).ok_or(Error::Down)? + 1)
    }

    #[circuit_breaker(name = "results.early")]
    async fn not_sync(n: u8) -> Result<u8, Error> {
        if n == 0 {
            return Ok(0);
        }
        Ok(n.checked_sub(2).ok_or(Error::Down)? + 1)
    }

    let _sandbox = sandbox();
    assert_eq!([0, 1, 2].map(sync), [Ok(0), Err(Error::Down), Ok(1)]);
    assert_eq!([0, 1, 2].map(not_sync).map(now), [Ok(0), Err(Error::Down), Ok(1)]);
    let snapshot = breaker("results.early").snapshot();
    assert_eq!((snapshot.successes, snapshot.failures), (4, 2));
}

#[test]
fn results_may_borrow_from_arguments() {
    #[circuit_breaker(name = "results.borrowed", fallback = last)]
    fn first(items: &mut [u8]) -> Result<&mut u8, Error> {
        items.first_mut().ok_or(Error::Down)
    }

    #[circuit_breaker(name = "results.borrowed", fallback = last)]
    async fn first_async(items: &mut [u8]) -> Result<&mut u8, Error> {
        items.first_mut().ok_or(Error::Down)
    }

    #[circuit_breaker(retries = 1)]
    async fn word(text: &str) -> Result<&str, Error> {
        text.split(' ').next().ok_or(Error::Down)
    }

    fn last(items: &mut [u8]) -> Result<&mut u8, Error> {
        items.last_mut().ok_or(Error::Down)
    }

    let _sandbox = sandbox();
    let mut items = [0, 0];
    *first(&mut items).unwrap() += 1;
    *now(first_async(&mut items)).unwrap() += 2;
    breaker("results.borrowed").set_mode(Mode::ForcedOpen);
    *first(&mut items).unwrap() += 4;
    *now(first_async(&mut items)).unwrap() += 8;
    assert_eq!(items, [3, 12]);
    assert_eq!(now(word("a b")), Ok("a"));
}

#[test]
fn opaque_results_and_coercions_work() {
    #[circuit_breaker]
    fn digits(n: u8) -> Result<impl Iterator<Item = u8>, Error> {
        Ok(0..n)
    }

    #[circuit_breaker(retries = 1)]
    async fn shown(n: u8) -> Result<impl Display, impl StdError> {
        Ok::<_, Error>(n)
    }

    #[circuit_breaker(name = "results.coerced", fallback = |_| Ok(Box::new("none")))]
    async fn coerced(n: u8) -> Result<Box<dyn Display>, Error> {
        if n == 0 {
            return Ok(Box::new('z'));
        }
        Ok(Box::new(n))
    }

    let _sandbox = sandbox();
    assert_eq!(digits(3).unwrap().sum::<u8>(), 3);
    assert_eq!(now(shown(4)).unwrap().to_string(), "4");
    assert_eq!([0, 5].map(|n| now(coerced(n)).unwrap().to_string()), ["z", "5"]);
    breaker("results.coerced").set_mode(Mode::ForcedOpen);
    assert_eq!(now(coerced(1)).unwrap().to_string(), "none");
}

#[test]
fn the_body_keeps_its_own_names_and_inner_attributes() {
    #[circuit_breaker]
    #[forbid(unused, clippy::pedantic)]
    fn shadowing(call: u8, cause: u8, attempt: u8) -> Result<u8, Error> {
        #![doc = "An inner attribute."]
        const SITE: u8 = 1;
        Ok(call + cause + attempt + SITE)
    }

    let _sandbox = sandbox();
    assert_eq!(shadowing(1, 2, 3), Ok(7));
}

#[test]
fn a_blanket_trait_in_scope_does_not_take_over_the_drivers_steps() {
    trait Everything: Sized {
        fn run(self) -> Self {
            self
        }

        fn watch(self) -> Self {
            self
        }

        fn settle(self) -> Self {
            self
        }
    }

    impl<T> Everything for T {}

    #[circuit_breaker]
    fn sync(n: u8) -> Result<u8, Error> {
        Ok(n.run().settle())
    }

    #[circuit_breaker(retries = 1)]
    async fn not_sync(n: u8) -> Result<u8, Error> {
        Ok(n.watch())
    }

    let _sandbox = sandbox();
    assert_eq!((sync(1), now(not_sync(2))), (Ok(1), Ok(2)));
}
