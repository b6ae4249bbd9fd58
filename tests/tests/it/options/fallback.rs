use std::cell::Cell;

use cb_core::testing::sandbox;
use cb_core::{BreakerError, CallError, ErrorKind, FallbackOn, Outcome, circuit_breaker};
use cb_tests::{Error, Script, async_ways, breaker, now, paused, play, secs, totals, ways};

#[test]
fn by_default_only_a_rejection_falls_back() {
    ways!([threshold = 2, max_concurrent = 1], fallback = 0).check(async |way| {
        let place = way.breaker.try_acquire().unwrap();
        assert_eq!(way.attempts("S").await, ('f', 0));
        place.record(Outcome::Success);
        assert_eq!(way.run("SFFS").await, "SFFf");
        assert_eq!((totals(&way.breaker), way.breaker.snapshot().fallbacks), ([2, 2, 0, 0, 2], 2));
    });
}

#[test]
fn on_failure_it_runs_once_after_the_last_attempt() {
    ways!([], [retries = 2, backoff = secs(0), fallback_on = "failure" => FallbackOn::Failure], fallback = 0).check(
        async |way| {
            assert_eq!(way.attempts("FFS").await, ('S', 3));
            assert_eq!(way.attempts("FFF").await, ('f', 3));
            assert_eq!(way.breaker.snapshot().fallbacks, 1);
        },
    );
}

#[test]
fn on_failure_it_answers_a_timeout() {
    async_ways!([], [timeout = secs(1), fallback_on = "failure" => FallbackOn::Failure], fallback = 0)
        .check(async |way| assert_eq!(way.run("H").await, "f"));
}

#[test]
fn a_path_gets_the_arguments_uncloned_and_may_be_sync_or_async() {
    #[derive(Debug, PartialEq)]
    struct Order(u8);
    type Queued = Result<Option<Order>, Error>;

    fn queue(order: Order) -> Queued {
        if order.0 == 0 { Err(Error::Declined) } else { Ok(Some(order)) }
    }

    async fn queue_later(order: Order) -> Queued {
        std::future::ready(queue(order)).await
    }

    #[circuit_breaker(name = "fallback.path", fallback = queue)]
    async fn with_sync(_order: Order) -> Queued {
        Ok(None)
    }

    #[circuit_breaker(name = "fallback.path", fallback = queue_later)]
    async fn with_async(_order: Order) -> Queued {
        Ok(None)
    }

    let _sandbox = sandbox();
    assert_eq!(now(with_sync(Order(1))), Ok(None));
    play(&breaker("fallback.path"), "FFFFF");
    assert_eq!(now(with_sync(Order(1))), Ok(Some(Order(1))));
    assert_eq!(now(with_async(Order(2))), Ok(Some(Order(2))));
    assert_eq!(now(with_async(Order(0))), Err(Error::Declined));
}

#[test]
fn a_closure_sees_the_arguments_and_the_rejection() {
    #[circuit_breaker(threshold = 1, fallback = |cause| Ok((order, cause)))]
    fn charge(order: u8) -> Result<(u8, BreakerError), Error> {
        Err(Error::Down)
    }

    paused(async {
        assert_eq!(charge(1), Err(Error::Down));
        let (order, cause) = charge(2).unwrap();
        assert_eq!((order, cause.kind(), cause.retry_after()), (2, ErrorKind::Open, Some(secs(1))));
    });
}

#[test]
fn on_failure_a_closure_sees_each_kind_of_cause() {
    #[circuit_breaker(
        threshold = 3,
        timeout = "1s",
        classify = |_| Outcome::Failure,
        fallback_on = "failure",
        fallback = |cause| { seen.set(Some(cause)); Ok(0) },
    )]
    async fn call(script: &Script, seen: &Cell<Option<CallError<Error>>>) -> Result<usize, Error> {
        script.answer_async().await
    }

    paused(async {
        let (script, seen) = (Script::new("SHF"), Cell::new(None));
        for kind in
            [Some(ErrorKind::Unhealthy), Some(ErrorKind::TimedOut), None, Some(ErrorKind::Open)]
        {
            assert_eq!(call(&script, &seen).await, Ok(0));
            let cause = seen.take().unwrap();
            assert_eq!((cause.kind(), cause.is_rejection()), (kind, kind == Some(ErrorKind::Open)));
            assert_eq!(cause.into_inner(), kind.is_none().then_some(Error::Down));
        }
    });
}
