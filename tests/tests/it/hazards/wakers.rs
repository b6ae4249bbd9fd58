//! A waker is an executor's code, and its panic is not the caller's.

use std::panic::panic_any;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Wake, Waker};

use cb_core::{Breaker, Outcome, Overrides, Policy, registry};
use cb_tests::{Error, Heard, paused, play, poll, secs};

/// A waker that panics, with a payload that panics too when it is dropped.
fn broken_waker() -> Waker {
    struct Broken;
    struct Payload;

    impl Wake for Broken {
        fn wake(self: Arc<Self>) {
            panic_any(Payload);
        }
    }

    impl Drop for Payload {
        fn drop(&mut self) {
            panic!("in the payload");
        }
    }

    Arc::new(Broken).into()
}

async fn fail() -> Result<(), Error> {
    Err(Error::Down)
}

#[test]
fn a_trip_that_wakes_a_broken_waker_is_heard_and_frees_its_place() {
    paused(async {
        let breaker = Breaker::builder("wakers").threshold(2).max_concurrent(1).build().unwrap();
        let heard = Heard::from(&breaker);
        let policy = Policy::builder(breaker.clone()).retries(1).backoff(secs(9)).build().unwrap();
        let mut backing_off = pin!(policy.call_async(fail));
        assert!(backing_off.as_mut().poll(&mut Context::from_waker(&broken_waker())).is_pending());
        play(&breaker, "F");
        breaker.reset();
        assert_eq!((heard.lines().len(), breaker.snapshot().in_flight), (2, 0));
    });
}

#[test]
fn a_broken_waker_in_the_queue_is_given_its_place_all_the_same() {
    paused(async {
        let builder = Breaker::builder("wakers").max_concurrent(1).max_wait(secs(9));
        let breaker = builder.build().unwrap();
        let place = breaker.try_acquire().unwrap();
        let mut queued = pin!(breaker.call_async(async { Ok::<_, Error>(7) }));
        assert!(queued.as_mut().poll(&mut Context::from_waker(&broken_waker())).is_pending());
        place.record(Outcome::Success);
        assert_eq!(poll(queued), Ok(7).into());
    });
}

#[test]
fn a_broken_waker_in_the_queue_does_not_break_an_operators_change() {
    paused(async {
        let builder = Breaker::builder("wakers").max_concurrent(1).max_wait(secs(9));
        let breaker = builder.register().unwrap();
        let _place = breaker.try_acquire().unwrap();
        let mut queued = pin!(breaker.call_async(async { Ok::<_, Error>(7) }));
        assert!(queued.as_mut().poll(&mut Context::from_waker(&broken_waker())).is_pending());
        let wider = Overrides::from_vars("CB_", [("CB_WAKERS_MAX_CONCURRENT", "2")]).unwrap();
        registry().apply(wider).unwrap();
        assert_eq!(breaker.snapshot().settings.max_concurrent, Some(2));
        assert_eq!(poll(queued), Ok(7).into());
    });
}
