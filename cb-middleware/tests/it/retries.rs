//! The layer's retries: which requests get them, and how they end.

use std::convert::Infallible;
use std::time::Duration;

use cb_core::testing::sandbox;
use cb_core::{ErrorKind, Mode, RetryCounts, State};
use cb_middleware::BreakerLayer;
use cb_middleware::rules::Replay;
use http::{Request, Response};
use tokio::time::{Instant, sleep};
use tower::limit::ConcurrencyLimit;
use tower::util::BoxCloneService;
use tower::{Layer, Service, ServiceExt, service_fn};

use crate::support::{Count, Order, SECOND, breaker, obedient};

impl Replay for Order {
    fn replay(&self) -> Option<Self> {
        Some(*self)
    }
}

fn answering(
    status: u16,
    retry_after: &'static str,
) -> (BoxCloneService<Request<()>, Response<()>, Infallible>, Count) {
    let calls = Count::default();
    let counter = calls.clone();
    let service = service_fn(move |_| {
        counter.add();
        let response = Response::builder().status(status).header("retry-after", retry_after);
        std::future::ready(Ok(response.body(()).unwrap()))
    });
    (BoxCloneService::new(service), calls)
}

#[tokio::test(start_paused = true)]
async fn nothing_is_retried_unless_asked_for() {
    let (inner, calls) = answering(503, "");
    let layer = BreakerLayer::http(breaker(9)).build().unwrap();
    layer.layer(inner).oneshot(Request::new(())).await.unwrap();
    assert_eq!(calls.get(), 1);
}

#[tokio::test(start_paused = true)]
async fn only_failures_of_idempotent_requests_are_retried() {
    for (method, key, status, attempts) in [
        ("GET", None, 503, 3),
        ("HEAD", None, 429, 3),
        ("PUT", None, 500, 3),
        ("DELETE", None, 408, 3),
        ("GET", None, 404, 1),
        ("POST", None, 503, 1),
        ("PATCH", None, 503, 1),
        ("POST", Some("order-7"), 503, 3),
        ("POST", Some(""), 503, 1),
    ] {
        let (inner, calls) = answering(status, "");
        let mut request = Request::builder().method(method);
        if let Some(key) = key {
            request = request.header("Idempotency-Key", key);
        }
        let layer = BreakerLayer::http(breaker(9)).retries(2).build().unwrap();

        let response = layer.layer(inner).oneshot(request.body(()).unwrap()).await.unwrap();

        assert_eq!((response.status().as_u16(), calls.get()), (status, attempts), "{method}");
    }
}

#[tokio::test(start_paused = true)]
async fn retry_after_is_the_least_wait_and_a_long_one_ends_the_retries() {
    for (retry_after, attempts, waited) in [("3", 2, 3 * SECOND), ("6", 1, Duration::ZERO)] {
        let (inner, calls) = answering(503, retry_after);
        let layer = BreakerLayer::http(breaker(9)).retries(1).max_backoff(5 * SECOND);
        let started = Instant::now();

        layer.build().unwrap().layer(inner).oneshot(Request::new(())).await.unwrap();

        assert_eq!(calls.get(), attempts);
        assert!((waited..=waited * 3 / 2).contains(&started.elapsed()));
    }
}

#[tokio::test(start_paused = true)]
async fn each_attempt_has_its_own_timeout_and_waits_for_readiness() {
    let (inner, calls) = obedient();
    let layer = BreakerLayer::builder(breaker(9)).timeout(SECOND).retries(2).build().unwrap();
    let service = layer.layer(ConcurrencyLimit::new(inner, 1));
    let started = Instant::now();

    let error = service.oneshot(Order::Hang).await.unwrap_err();

    assert_eq!((error.kind(), calls.get()), (Some(ErrorKind::TimedOut), 3));
    assert!(started.elapsed() > 3 * SECOND);
}

#[tokio::test(start_paused = true)]
async fn retry_that_is_rejected_ends_with_the_real_error_and_no_fallback() {
    let _sandbox = sandbox();
    let backend = breaker(9);
    let layer = BreakerLayer::builder(backend.clone())
        .retries(1)
        .backoff(8 * SECOND)
        .fallback(|_, _: Order| Ok("cached"));

    let call = tokio::spawn(layer.build().unwrap().layer(obedient().0).oneshot(Order::Fail));
    sleep(SECOND).await;
    backend.set_mode(Mode::ForcedOpen);

    assert_eq!(call.await.unwrap().unwrap_err().into_inner().unwrap().to_string(), "broken");
}

#[tokio::test(start_paused = true)]
async fn retry_counts_decides_how_many_attempts_feed_the_circuit() {
    for (counts, state, attempts) in
        [(RetryCounts::Attempts, State::Open, 2), (RetryCounts::Calls, State::Closed, 4)]
    {
        let (backend, (inner, calls)) = (breaker(2), obedient());
        let layer = BreakerLayer::builder(backend.clone()).retries(3).retry_counts(counts);

        layer.build().unwrap().layer(inner).oneshot(Order::Fail).await.unwrap_err();

        assert_eq!((backend.state(), calls.get()), (state, attempts));
    }
}

#[tokio::test(start_paused = true)]
async fn retry_that_finds_the_service_never_ready_times_out() {
    let (inner, calls) = obedient();
    let layer = BreakerLayer::builder(breaker(9)).timeout(SECOND).retries(1).build().unwrap();
    let mut service = layer.layer(ConcurrencyLimit::new(inner, 1));

    let call = tokio::spawn(service.ready().await.unwrap().call(Order::Fail));
    // This takes the only permit during the backoff, and keeps it.
    service.ready().await.unwrap();

    let error = call.await.unwrap().unwrap_err();
    assert_eq!((error.kind(), calls.get()), (Some(ErrorKind::TimedOut), 1));
}
