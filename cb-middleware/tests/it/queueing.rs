//! The bulkhead's queue, which a call joins after `poll_ready` and `call` have returned.

use std::time::Duration;

use cb_core::testing::sandbox;
use cb_core::{Breaker, ErrorKind};
use cb_middleware::BreakerLayer;
use tokio::time::{Instant, sleep};
use tower::limit::{ConcurrencyLimit, RateLimit, rate::Rate};
use tower::{Layer, Service, ServiceExt};

use crate::support::{Order, SECOND, obedient};

fn one_at_a_time(max_wait: Duration) -> Breaker {
    Breaker::builder("backend").max_concurrent(1).max_wait(max_wait).build().unwrap()
}

#[tokio::test(start_paused = true)]
async fn queued_call_reaches_the_service_only_once_it_has_a_place() {
    let _sandbox = sandbox();
    let (inner, calls) = obedient();
    // `ConcurrencyLimit` panics if it is called on a clone that was not made ready.
    let inner = ConcurrencyLimit::new(inner, 2);
    let mut service = BreakerLayer::new(one_at_a_time(5 * SECOND)).layer(inner);

    let first = tokio::spawn(service.ready().await.unwrap().call(Order::Take(2 * SECOND)));
    let second = tokio::spawn(service.ready().await.unwrap().call(Order::Succeed));
    sleep(SECOND).await;
    assert_eq!((calls.get(), service.breaker().snapshot().queued), (1, 1));

    first.await.unwrap().unwrap();
    second.await.unwrap().unwrap();
    assert_eq!((calls.get(), service.breaker().snapshot().in_flight), (2, 0));
}

#[tokio::test(start_paused = true)]
async fn call_that_waits_in_vain_goes_to_the_fallback_with_its_request() {
    let layer = BreakerLayer::builder(one_at_a_time(SECOND)).fallback(|rejection, order: Order| {
        assert_eq!((rejection.kind(), order), (ErrorKind::Saturated, Order::Fail));
        Ok("later")
    });
    let mut service = layer.build().unwrap().layer(obedient().0);
    let _holder = service.ready().await.unwrap().call(Order::Hang);
    let started = Instant::now();

    assert_eq!(service.oneshot(Order::Fail).await.unwrap(), "later");
    assert_eq!(started.elapsed(), SECOND);
}

#[tokio::test(start_paused = true)]
async fn deadline_cuts_the_wait_short() {
    let layer = BreakerLayer::builder(one_at_a_time(9 * SECOND)).deadline(SECOND).build().unwrap();
    let mut service = layer.layer(obedient().0);
    let _holder = service.ready().await.unwrap().call(Order::Hang);
    let started = Instant::now();

    let error = service.oneshot(Order::Succeed).await.unwrap_err();

    assert_eq!((error.kind(), started.elapsed()), (Some(ErrorKind::Saturated), SECOND));
}

#[tokio::test(start_paused = true)]
async fn service_that_is_not_clone_is_protected_without_a_queue() {
    let layer = BreakerLayer::builder(one_at_a_time(SECOND)).never_queue().build().unwrap();
    let mut service = layer.layer(RateLimit::new(obedient().0, Rate::new(10, SECOND)));
    let holder = service.ready().await.unwrap().call(Order::Hang);
    let started = Instant::now();

    let error = service.ready().await.unwrap().call(Order::Succeed).await.unwrap_err();
    assert_eq!((error.kind(), started.elapsed()), (Some(ErrorKind::Saturated), Duration::ZERO));

    drop(holder);
    service.ready().await.unwrap().call(Order::Succeed).await.unwrap();
    let snapshot = service.breaker().snapshot();
    assert_eq!((snapshot.calls, snapshot.rejected), (2, 1));
}
