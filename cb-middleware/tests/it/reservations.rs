//! What the inner service reserves in `poll_ready` goes back if no request follows.

use std::fmt::Debug;

use cb_core::testing::sandbox;
use cb_core::{Breaker, ErrorKind, Mode, State};
use cb_middleware::BreakerLayer;
use futures_util::FutureExt;
use tokio::time::{Instant, advance, sleep, timeout};
use tonic::Code;
use tower::buffer::Buffer;
use tower::limit::ConcurrencyLimit;
use tower::{Layer, Service, ServiceExt};

use crate::grpc_server::{asking_for, client, serve};
use crate::support::{COOLDOWN, MILLI, Order, SECOND, breaker, is_ready, obedient};

/// Clones are rejected once and left idle. The probe must get past them.
async fn check_probe_passes<S>(inner: S)
where
    S: Service<Order, Response: Debug, Error: Debug + 'static> + Clone,
{
    for (is_keyed, is_ready_before_the_trip) in [(false, false), (false, true), (true, false)] {
        let mut builder = BreakerLayer::builder(breaker(1));
        if is_keyed {
            builder = builder.key(|_| "tenant".into());
        }
        let service = builder.build().unwrap().layer(inner.clone());
        let mut idle = vec![service.clone(); 3];
        if is_ready_before_the_trip {
            assert!(is_ready(&mut idle[0]));
            service.breaker().call(|| Err::<(), ()>(())).unwrap_err();
            assert!(idle[0].call(Order::Succeed).await.unwrap_err().is_rejection());
        } else {
            service.clone().oneshot(Order::Fail).await.unwrap_err();
        }
        for clone in &mut idle {
            let call = timeout(SECOND, clone.ready()).await.unwrap().unwrap().call(Order::Succeed);
            assert!(call.await.unwrap_err().is_rejection());
        }
        advance(COOLDOWN).await;

        timeout(SECOND, service.oneshot(Order::Succeed)).await.unwrap().unwrap();
    }
}

#[tokio::test(start_paused = true)]
async fn rejected_clones_keep_nothing_of_a_concurrency_limit_or_a_buffer() {
    let _sandbox = sandbox();
    check_probe_passes(ConcurrencyLimit::new(obedient().0, 1)).await;
    check_probe_passes(Buffer::new(obedient().0, 1)).await;
}

#[tokio::test]
async fn rejected_clients_keep_nothing_of_a_channels_buffer() {
    let sandbox = sandbox();
    let builder = Breaker::builder("backend").threshold(1).cooldown(COOLDOWN);
    // The rate limit refuses a call only after the channel has been made ready for it.
    let backend = builder.rate_limit(1, 10 * COOLDOWN).build().unwrap();
    let mut first = client(&serve(<_>::default()).await.buffer_size(1), &backend);
    let mut idle = vec![first.clone(); 6];
    first.check(asking_for(Code::Internal)).await.unwrap_err();

    for (half, refusal) in idle.chunks_mut(3).zip([ErrorKind::Open, ErrorKind::RateLimited]) {
        for clone in half {
            let call = timeout(30 * SECOND, clone.check(asking_for(Code::Ok)));
            assert_eq!(call.await.unwrap().unwrap_err().message(), refusal.to_string());
        }
        sandbox.advance(COOLDOWN);
    }
    sandbox.advance(10 * COOLDOWN);

    timeout(30 * SECOND, first.check(asking_for(Code::Ok))).await.unwrap().unwrap();
    assert_eq!(backend.state(), State::Closed);
}

#[tokio::test(start_paused = true)]
async fn retry_and_queued_call_do_not_wait_for_each_other() {
    let _sandbox = sandbox();
    let builder = Breaker::builder("backend").threshold(9).cooldown(COOLDOWN);
    let backend = builder.max_concurrent(1).max_wait(COOLDOWN).build().unwrap();
    let layer = BreakerLayer::builder(backend).retries(1).backoff(10 * MILLI).build().unwrap();
    let (inner, calls) = obedient();
    let mut service = layer.layer(ConcurrencyLimit::new(inner, 1));
    let started = Instant::now();

    let retrying = tokio::spawn(service.ready().await.unwrap().call(Order::Fail));
    // This takes the only permit during the backoff. By its call, the retry has the only place.
    service.ready().await.unwrap();
    sleep(SECOND).await;
    service.call(Order::Succeed).await.unwrap();

    assert!(retrying.await.unwrap().unwrap_err().into_inner().is_some());
    assert_eq!((calls.get(), started.elapsed()), (3, SECOND));
}

#[tokio::test(start_paused = true)]
async fn caller_waiting_for_a_hung_service_is_rejected_when_the_circuit_opens() {
    let _sandbox = sandbox();
    let backend = breaker(1);
    let mut service =
        BreakerLayer::new(backend.clone()).layer(ConcurrencyLimit::new(obedient().0, 1));
    let _hung = service.ready().await.unwrap().call(Order::Hang);
    let waiting = tokio::spawn(service.oneshot(Order::Succeed));
    sleep(SECOND).await;

    backend.call(|| Err::<(), ()>(())).unwrap_err();

    let error = timeout(MILLI, waiting).await.unwrap().unwrap().unwrap_err();
    assert_eq!(error.kind(), Some(ErrorKind::Open));
}

#[tokio::test(start_paused = true)]
async fn endpoint_under_backpressure_gives_its_reservation_back() {
    let (backend, mut inner) = (breaker(1), ConcurrencyLimit::new(obedient().0, 1));
    let layer = BreakerLayer::builder(backend.clone()).backpressure().build().unwrap();
    let mut service = layer.layer(inner.clone());
    assert!(is_ready(&mut service));

    backend.set_mode(Mode::ForcedOpen);

    assert!(!is_ready(&mut service));
    assert!(inner.ready().now_or_never().is_some());
}

#[tokio::test(start_paused = true)]
async fn service_that_is_not_clone_gets_no_stale_rejection() {
    let backend = breaker(1);
    let layer = BreakerLayer::builder(backend.clone()).never_queue().build().unwrap();
    let mut service =
        layer.layer(tower::util::BoxService::new(ConcurrencyLimit::new(obedient().0, 1)));
    backend.set_mode(Mode::ForcedOpen);
    assert!(is_ready(&mut service));

    backend.reset();

    service.call(Order::Succeed).await.unwrap();
    assert_eq!(backend.snapshot().rejected, 0);
}
