use std::pin::{Pin, pin};
use std::rc::Rc;
use std::sync::Arc;

use cb_core::testing::sandbox;
use cb_core::{Mode, circuit_breaker};
use cb_tests::{Error, breaker, now};

#[derive(Clone, Debug, Default, PartialEq)]
struct Counter(u8);

impl Counter {
    /// Fails until it has been bumped to 2, so a retry must see what the first attempt did.
    fn bump(&mut self) -> Result<u8, Error> {
        self.0 += 1;
        self.read()
    }

    fn read(&self) -> Result<u8, Error> {
        if self.0 < 2 { Err(Error::Down) } else { Ok(self.0) }
    }
}

macro_rules! receivers {
    ($module:ident, [$($qualifier:tt)?], $wait:path, $name:literal $(, $option:meta)*) => {
        mod $module {
            use super::*;

            #[derive(Clone)]
            struct Client(Counter);

            impl Client {
                #[circuit_breaker(name = $name, fallback = Self::cached $(, $option)*)]
                $($qualifier)? fn shared(&self) -> Result<u8, Error> { self.0.read() }

                #[circuit_breaker(name = $name, fallback = Self::cached $(, $option)*)]
                $($qualifier)? fn unique(&mut self) -> Result<u8, Error> { self.0.bump() }

                #[circuit_breaker(name = $name, fallback = |_| self.cached() $(, $option)*)]
                $($qualifier)? fn owned(mut self) -> Result<u8, Error> { self.0.bump() }

                #[circuit_breaker(name = $name, fallback = |_| self.cached() $(, $option)*)]
                $($qualifier)? fn boxed(self: Box<Self>) -> Result<u8, Error> { self.0.read() }

                #[circuit_breaker(name = $name, fallback = |_| self.cached() $(, $option)*)]
                $($qualifier)? fn counted(self: Rc<Self>) -> Result<u8, Error> { self.0.read() }

                #[circuit_breaker(name = $name, fallback = |_| self.cached() $(, $option)*)]
                $($qualifier)? fn atomic(self: Arc<Self>) -> Result<u8, Error> { self.0.read() }

                #[circuit_breaker(name = $name, fallback = |_| self.cached() $(, $option)*)]
                $($qualifier)? fn pinned(self: Pin<&mut Self>) -> Result<u8, Error> { self.get_mut().0.bump() }

                #[circuit_breaker(name = $name, fallback = |_| Self(Counter(n)).cached() $(, $option)*)]
                $($qualifier)? fn associated(n: u8) -> Result<u8, Error> { Counter(n).read() }

                fn cached(&self) -> Result<u8, Error> {
                    self.0.read().map(|n| n * 10)
                }
            }

            #[test]
            fn every_receiver_reaches_the_body_and_the_fallback() {
                let _sandbox = sandbox();
                let client = || Client(Counter(2));
                let call_all = || [
                    $wait(client().shared()),
                    $wait(client().unique()),
                    $wait(client().owned()),
                    $wait(Box::new(client()).boxed()),
                    $wait(Rc::new(client()).counted()),
                    $wait(Arc::new(client()).atomic()),
                    $wait(pin!(client()).pinned()),
                    $wait(Client::associated(2)),
                ].map(Result::unwrap);
                assert_eq!(call_all(), [2, 3, 3, 2, 2, 2, 3, 2]);
                breaker($name).set_mode(Mode::ForcedOpen);
                assert_eq!(call_all(), [20; 8]);
            }
        }
    };
}

receivers!(sync, [], std::convert::identity, "methods.sync");
receivers!(not_sync, [async], now, "methods.async");
receivers!(sync_retried, [], std::convert::identity, "methods.sync_retried", retries = 1);
receivers!(async_retried, [async], now, "methods.async_retried", retries = 1, timeout = "1s");
receivers!(after_failure, [async], now, "methods.after_failure", fallback_on = "failure");

impl Counter {
    #[circuit_breaker(retries = 1, backoff = "0s")]
    fn bump_retried(&mut self) -> Result<u8, Error> {
        struct Nested(u8);

        impl Nested {
            fn get(&self) -> u8 {
                self.0
            }
        }

        assert_eq!(Nested(self.0).get(), self.0, "{}", self::Counter::default().0);
        let moved = self;
        moved.bump()
    }

    #[circuit_breaker(retries = 1, backoff = "0s")]
    async fn bump_copy(mut self) -> Result<u8, Error> {
        self.bump()
    }
}

#[test]
fn a_retry_reborrows_mut_self_and_clones_self() {
    let _sandbox = sandbox();
    let mut counter = Counter(0);
    assert_eq!(counter.bump_retried(), Ok(2));
    assert_eq!(counter, Counter(2));
    assert_eq!(now(Counter(0).bump_copy()), Err(Error::Down));
}

impl Counter {
    #[circuit_breaker(retries = 1, backoff = "0s")]
    fn describe(&mut self) -> Result<Vec<String>, Error> {
        let count = self.bump()?;
        Ok(vec![format!("{self:?} {{self}} {count}"), "{self}".to_owned()])
    }
}

#[test]
fn a_retried_method_can_name_self_in_a_format_string() {
    let _sandbox = sandbox();
    assert_eq!(Counter(0).describe().unwrap(), ["Counter(2) {self} 2", "{self}"]);
}
