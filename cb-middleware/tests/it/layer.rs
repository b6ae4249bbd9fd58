//! One call's way through the layer.

use std::borrow::Cow;
use std::convert::Infallible;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use cb_core::testing::sandbox;
use cb_core::{Breaker, CallError, ErrorKind, Outcome, State, registry};
use cb_middleware::BreakerLayer;
use futures_util::FutureExt;
use http::{Request, Response};
use tokio::time::{Instant, advance, timeout};
use tower::{BoxError, Layer, Service, ServiceBuilder, ServiceExt, service_fn};

use crate::support::{COOLDOWN, Order, SECOND, breaker, obedient};

#[tokio::test(start_paused = true)]
async fn failures_open_the_circuit_and_a_probe_closes_it() {
    let _sandbox = sandbox();
    let (inner, calls) = obedient();
    let backend = Breaker::builder("backend").threshold(2).register().unwrap();
    let service = BreakerLayer::new(backend).layer(inner);

    for _ in 0..2 {
        let error = service.clone().oneshot(Order::Fail).await.unwrap_err();
        assert_eq!(error.into_inner().unwrap().to_string(), "broken");
    }
    let rejection = service.clone().oneshot(Order::Succeed).await.unwrap_err();
    assert_eq!((rejection.kind(), calls.get()), (Some(ErrorKind::Open), 2));

    advance(COOLDOWN).await;
    assert_eq!(service.oneshot(Order::Succeed).await.unwrap(), "done");
    assert_eq!(registry().get("backend").unwrap().state(), State::Closed);
}

#[tokio::test(start_paused = true)]
async fn timeout_is_a_failure() {
    let backend = breaker(1);
    let layer = BreakerLayer::builder(backend.clone()).timeout(SECOND).build().unwrap();
    let started = Instant::now();

    let error = layer.layer(obedient().0).oneshot(Order::Hang).await.unwrap_err();

    assert_eq!((error.kind(), started.elapsed()), (Some(ErrorKind::TimedOut), SECOND));
    assert_eq!((backend.state(), backend.snapshot().timeouts), (State::Open, 1));
}

#[test]
fn zero_timeout_is_refused_by_name() {
    let error = BreakerLayer::<(), (), ()>::builder(breaker(1))
        .timeout(Duration::ZERO)
        .build()
        .unwrap_err();
    assert!(error.to_string().contains("`timeout`"), "{error}");
}

#[tokio::test(start_paused = true)]
async fn dropped_call_is_a_failure_only_after_a_long_wait() {
    let _sandbox = sandbox();
    let service = BreakerLayer::new(breaker(1)).layer(obedient().0);

    timeout(SECOND / 10, service.clone().oneshot(Order::Hang)).await.unwrap_err();
    let snapshot = service.breaker().snapshot();
    assert_eq!((snapshot.state, snapshot.cancelled), (State::Closed, 1));

    timeout(SECOND, service.clone().oneshot(Order::Hang)).await.unwrap_err();
    assert_eq!(service.breaker().state(), State::Open);
}

#[tokio::test(start_paused = true)]
async fn probe_that_is_never_polled_frees_its_slot() {
    let _sandbox = sandbox();
    let mut service = BreakerLayer::new(breaker(1)).layer(obedient().0);
    service.clone().oneshot(Order::Fail).await.unwrap_err();
    advance(COOLDOWN).await;

    let probe = service.ready().await.unwrap().call(Order::Succeed);
    assert!(service.clone().oneshot(Order::Succeed).await.unwrap_err().is_rejection());
    drop(probe);

    service.oneshot(Order::Succeed).await.unwrap();
}

#[test]
fn panic_in_the_inner_call_is_a_failure() {
    let inner = service_fn(|()| -> std::future::Ready<io::Result<()>> { panic!("in call") });
    let mut service = BreakerLayer::new(breaker(1)).layer(inner);

    catch_unwind(AssertUnwindSafe(|| service.call(()))).unwrap_err();

    assert_eq!(service.breaker().state(), State::Open);
}

#[tokio::test]
async fn fallback_gets_the_rejected_request_and_hides_no_error() {
    let layer = BreakerLayer::builder(breaker(1)).fallback(|rejection, order: Order| {
        assert_eq!((rejection.kind(), order), (ErrorKind::Open, Order::Hang));
        Ok("cached")
    });
    let service = layer.build().unwrap().layer(obedient().0);

    service.clone().oneshot(Order::Fail).await.unwrap_err();
    assert_eq!(service.clone().oneshot(Order::Hang).await.unwrap(), "cached");
    assert_eq!(service.breaker().snapshot().fallbacks, 1);
}

#[tokio::test(start_paused = true)]
async fn fallback_on_failure_is_told_the_cause() {
    let layer = BreakerLayer::builder(breaker(2)).timeout(SECOND).fallback_on_failure(|cause| {
        Ok(match cause {
            CallError::Inner(_) => "failed",
            CallError::Breaker(error) if error.is_rejection() => "rejected",
            CallError::Breaker(_) => "timed out",
        })
    });
    let service = layer.build().unwrap().layer(obedient().0);

    let mut answers = Vec::new();
    for order in [Order::Succeed, Order::Fail, Order::Hang, Order::Succeed] {
        answers.push(service.clone().oneshot(order).await.unwrap());
    }

    assert_eq!(answers, ["done", "failed", "timed out", "rejected"]);
    assert_eq!(service.breaker().snapshot().fallbacks, 3);
}

#[tokio::test]
async fn error_not_classed_as_a_failure_opens_nothing_and_gets_no_fallback() {
    let layer = BreakerLayer::builder(breaker(1))
        .classify(|_| Outcome::Ignore)
        .fallback_on_failure(|_| Ok("cached"));
    let service = layer.build().unwrap().layer(obedient().0);

    service.clone().oneshot(Order::Fail).await.unwrap_err();

    let snapshot = service.breaker().snapshot();
    assert_eq!((snapshot.state, snapshot.ignored), (State::Closed, 1));
}

#[tokio::test]
async fn flattened_errors_fit_between_layers_that_box_theirs() {
    let service = ServiceBuilder::new()
        .buffer(1)
        .layer(BreakerLayer::builder(breaker(1)).flatten_errors().build().unwrap())
        .timeout(COOLDOWN)
        .service(obedient().0);

    let failure: BoxError = service.clone().oneshot(Order::Fail).await.unwrap_err();
    let rejection = service.oneshot(Order::Fail).await.unwrap_err();

    assert!(failure.is::<io::Error>());
    assert!(rejection.is::<cb_core::BreakerError>());
}

#[tokio::test]
async fn one_key_does_not_trip_another() {
    let inner = service_fn(|tenant: String| {
        std::future::ready(if tenant == "bad" { Err(()) } else { Ok(()) })
    });
    let layer = BreakerLayer::builder(breaker(1)).key(|tenant: &String| Cow::from(tenant));
    let service = layer.build().unwrap().layer(inner);

    service.clone().oneshot("bad".into()).await.unwrap_err();

    assert!(service.clone().oneshot("bad".into()).await.unwrap_err().is_rejection());
    assert_eq!(service.oneshot("good".into()).await, Ok(()));
}

#[tokio::test]
async fn host_key_is_the_lower_case_host_and_port_alone() {
    let long = "h".repeat(300);
    let inner = service_fn(|_| std::future::ready(Ok::<_, Infallible>(Response::new(()))));
    let keys_of = async |uri: &str| {
        let backend = breaker(1);
        let layer = BreakerLayer::http(backend.clone()).per_host().build().unwrap();
        layer.layer(inner).oneshot(Request::get(uri).body(()).unwrap()).await.unwrap();
        let keyed: Vec<_> = backend.keyed_breakers().collect();
        keyed.iter().map(|keyed| keyed.key().unwrap().to_owned()).collect::<Vec<_>>()
    };

    for (uri, key) in [
        ("http://API.example/a?token=secret", "api.example:80"),
        ("https://api.example", "api.example:443"),
        ("https://ann:secret@api.example:8443/", "api.example:8443"),
        ("https://ann:1234@api.example/", "api.example:443"),
        ("https://ann@home:secret@api.example/", "api.example:443"),
        ("http://ann:secret@[::1]:81/", "[::1]:81"),
        ("other://secret@api.example/", "api.example"),
    ] {
        assert_eq!(keys_of(uri).await, [key], "{uri}");
    }
    assert!(keys_of(&format!("http://ann:secret@{long}/")).await[0].starts_with("hhh"));
    assert!(keys_of("/relative").await.is_empty());
}

#[test]
fn passing_and_rejecting_allocate_nothing() {
    let inner = service_fn(|_| std::future::ready(Ok::<_, Infallible>(Response::new(()))));
    let backend = breaker(1);
    let layer = BreakerLayer::http(backend.clone()).per_host().timeout(SECOND).retries(1);
    let mut service = layer.build().unwrap().layer(inner);
    let request = Request::post("http://api.example/").body(()).unwrap();

    for (mode, passes) in [(cb_core::Mode::Auto, true), (cb_core::Mode::ForcedOpen, false)] {
        backend.set_mode(mode);
        let mut send = |request| {
            service.ready().now_or_never().unwrap().unwrap();
            assert_eq!(service.call(request).now_or_never().unwrap().is_ok(), passes);
        };
        send(request.clone());
        let requests = vec![request.clone(); 100];
        let made = allocation_counter::measure(|| requests.into_iter().for_each(send));
        assert_eq!(made.count_total, 0, "{mode}");
    }
}
