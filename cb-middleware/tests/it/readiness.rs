//! `poll_ready`, failing fast and with backpressure.

use std::io;
use std::task::{Context, Poll};

use cb_core::testing::sandbox;
use cb_core::{Mode, State};
use cb_middleware::BreakerLayer;
use tokio::time::{Instant, advance, sleep};
use tower::balance::p2c::Balance;
use tower::discover::ServiceList;
use tower::limit::ConcurrencyLimit;
use tower::load::Constant;
use tower::{Layer, Service, ServiceExt};

use crate::support::{COOLDOWN, Order, SECOND, breaker, is_ready, obedient};

#[tokio::test]
async fn closed_circuit_is_as_ready_as_the_inner_service() {
    let mut service = BreakerLayer::new(breaker(1)).layer(ConcurrencyLimit::new(obedient().0, 1));
    let holder = service.ready().await.unwrap().call(Order::Hang);

    assert!(!is_ready(&mut service));
    drop(holder);
    assert!(is_ready(&mut service));
}

#[tokio::test]
async fn open_circuit_rejects_without_waiting_for_the_inner_service() {
    let (inner, calls) = obedient();
    let mut service = BreakerLayer::new(breaker(1)).layer(ConcurrencyLimit::new(inner, 1));
    let _holder = service.ready().await.unwrap().call(Order::Hang);
    service.breaker().set_mode(Mode::ForcedOpen);
    assert!(is_ready(&mut service));

    assert!(service.call(Order::Succeed).await.unwrap_err().is_rejection());
    assert_eq!((calls.get(), service.breaker().snapshot().rejected), (1, 1));
}

#[tokio::test]
async fn readiness_counts_no_rejection_and_a_call_gets_no_stale_one() {
    let (inner, calls) = obedient();
    let mut service = BreakerLayer::new(breaker(1)).layer(ConcurrencyLimit::new(inner, 1));
    let holder = service.ready().await.unwrap().call(Order::Hang);
    service.breaker().set_mode(Mode::ForcedOpen);
    assert!((0..3).all(|_| is_ready(&mut service) && is_ready(&mut service.clone())));

    // The circuit admits the call by now, which must still wait for the inner service.
    service.breaker().reset();
    assert!(is_ready(&mut service));
    let mut call = Box::pin(service.call(Order::Succeed));
    assert!(futures_util::FutureExt::now_or_never(&mut call).is_none() && calls.get() == 1);
    drop(holder);
    call.await.unwrap();
    assert_eq!((calls.get(), service.breaker().snapshot().rejected), (2, 0));
}

#[tokio::test]
async fn readiness_error_reaches_the_caller() {
    #[derive(Clone, Debug)]
    struct Dead;

    impl Service<()> for Dead {
        type Response = ();
        type Error = io::ErrorKind;
        type Future = std::future::Pending<Result<(), io::ErrorKind>>;

        fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), io::ErrorKind>> {
            Poll::Ready(Err(io::ErrorKind::NotConnected))
        }

        fn call(&mut self, (): ()) -> Self::Future {
            unreachable!("it is never ready")
        }
    }

    let error = BreakerLayer::new(breaker(1)).layer(Dead).oneshot(()).await.unwrap_err();
    assert_eq!(error.into_inner(), Some(io::ErrorKind::NotConnected));
}

#[tokio::test(start_paused = true)]
async fn backpressure_lasts_until_the_cooldown_ends_and_while_a_probe_is_out() {
    let _sandbox = sandbox();
    let layer = BreakerLayer::builder(breaker(1)).backpressure().build().unwrap();
    let mut service = layer.layer(obedient().0);
    service.clone().oneshot(Order::Fail).await.unwrap_err();
    let opened = Instant::now();

    let probe = tokio::spawn(service.ready().await.unwrap().call(Order::Take(SECOND)));
    assert_eq!(opened.elapsed(), COOLDOWN);
    service.ready().await.unwrap();
    assert_eq!(opened.elapsed(), COOLDOWN + SECOND);

    probe.await.unwrap().unwrap();
    let snapshot = service.breaker().snapshot();
    assert_eq!((snapshot.state, snapshot.rejected), (State::Closed, 0));
}

#[tokio::test(start_paused = true)]
async fn reset_ends_backpressure_at_once() {
    let _sandbox = sandbox();
    let backend = breaker(1);
    let layer = BreakerLayer::builder(backend.clone()).backpressure().build().unwrap();
    backend.set_mode(Mode::ForcedOpen);
    let started = Instant::now();

    let waiting = tokio::spawn(layer.layer(obedient().0).oneshot(Order::Succeed));
    sleep(SECOND).await;
    backend.reset();

    waiting.await.unwrap().unwrap();
    assert_eq!(started.elapsed(), SECOND);
}

#[tokio::test(start_paused = true)]
async fn balancer_routes_around_an_open_circuit_and_back() {
    let _sandbox = sandbox();
    let (preferred, spare) = (breaker(1), breaker(1));
    let endpoints = [(&preferred, 0), (&spare, 1)].map(|(backend, load)| {
        let layer = BreakerLayer::builder(backend.clone()).backpressure().build().unwrap();
        Constant::new(layer.layer(obedient().0), load)
    });
    let mut balancer = Balance::new(ServiceList::new(endpoints));
    let mut send = async |order| balancer.ready().await.unwrap().call(order).await;

    send(Order::Fail).await.unwrap_err();
    for _ in 0..20 {
        send(Order::Succeed).await.unwrap();
    }
    assert_eq!((preferred.snapshot().calls, spare.snapshot().successes), (1, 20));

    advance(COOLDOWN + SECOND).await;
    send(Order::Succeed).await.unwrap();
    assert_eq!(preferred.state(), State::Closed);
}
