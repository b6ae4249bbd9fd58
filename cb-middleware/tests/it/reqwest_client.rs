//! The reqwest middleware, against an axum server.

use cb_core::{ErrorKind, State};
use cb_middleware::{BreakerLayer, BreakerMiddleware, breaker_error};
use reqwest::Body;
use reqwest_middleware::{ClientBuilder, ClientWithMiddleware, Middleware, RequestBuilder};
use tower::{Layer, ServiceExt};

use crate::support::{BRIEF, Backend, COOLDOWN, SECOND, breaker, closed_port, plain_reqwest};

fn client(middleware: impl Middleware) -> ClientWithMiddleware {
    ClientBuilder::new(plain_reqwest()).with(middleware).build()
}

async fn status(request: RequestBuilder) -> u16 {
    request.send().await.unwrap().status().as_u16()
}

async fn error_kind(request: RequestBuilder) -> Option<ErrorKind> {
    breaker_error(&request.send().await.unwrap_err()).map(cb_core::BreakerError::kind)
}

#[tokio::test]
async fn each_host_and_port_has_its_own_circuit() {
    let (backend, (_socket, dead)) = (Backend::start().await, closed_port());
    let client = client(BreakerMiddleware::new(breaker(1)));

    assert!(client.get(format!("http://{dead}/")).send().await.unwrap_err().is_connect());

    assert_eq!(error_kind(client.get(format!("http://{dead}/other"))).await, Some(ErrorKind::Open));
    assert_eq!(status(client.get(backend.url("/status/200"))).await, 200);
}

#[tokio::test]
async fn unkeyed_middleware_has_one_circuit() {
    let (first, second) = (Backend::start().await, Backend::start().await);
    let client = client(BreakerMiddleware::builder(breaker(1)).unkeyed().build().unwrap());

    assert_eq!(status(client.get(first.url("/status/500"))).await, 500);

    assert_eq!(error_kind(client.get(second.url("/status/200"))).await, Some(ErrorKind::Open));
}

#[tokio::test]
async fn key_has_no_credentials() {
    let (backend, hosts) = (Backend::start().await, breaker(1));
    let client = client(BreakerMiddleware::new(hosts.clone()));
    // `Request::new` leaves them in the URL, where the request builder would move them to a header.
    let url = format!("http://ann:secret@{}/status/200?token=secret", backend.address);

    client.execute(reqwest::Request::new(http::Method::GET, url.parse().unwrap())).await.unwrap();

    let keyed: Vec<_> = hosts.keyed_breakers().collect();
    let keys: Vec<_> = keyed.iter().map(|keyed| keyed.key().unwrap()).collect();
    assert_eq!(keys, [backend.address.to_string()]);
}

#[tokio::test]
async fn hang_opens_the_circuit_under_our_timeout_or_reqwests() {
    let backend = Backend::start().await;
    let ours = client(BreakerMiddleware::builder(breaker(1)).timeout(BRIEF).build().unwrap());
    let theirs = client(BreakerMiddleware::new(breaker(1)));

    assert_eq!(error_kind(ours.get(backend.url("/hang"))).await, Some(ErrorKind::TimedOut));
    assert!(theirs.get(backend.url("/hang")).timeout(BRIEF).send().await.unwrap_err().is_timeout());

    for client in [ours, theirs] {
        assert_eq!(error_kind(client.get(backend.url("/hang"))).await, Some(ErrorKind::Open));
    }
}

#[tokio::test]
async fn retry_after_reaches_later_callers_unless_it_is_malformed() {
    let backend = Backend::start().await;
    for (value, longest) in [("600", 600 * SECOND), ("soon", COOLDOWN), ("99999", 3600 * SECOND)] {
        let client = client(BreakerMiddleware::new(breaker(1)));
        assert_eq!(status(client.get(backend.url(&format!("/busy/{value}")))).await, 503);

        let error = client.get(backend.url("/status/200")).send().await.unwrap_err();

        let wait = breaker_error(&error).unwrap().retry_after().unwrap();
        assert!(wait.abs_diff(longest) < 20 * SECOND, "{value}: {wait:?}");
    }
}

#[tokio::test]
async fn flood_of_404s_a_redirect_loop_and_a_bad_scheme_open_nothing() {
    let (backend, hosts) = (Backend::start().await, breaker(1));
    let client = client(BreakerMiddleware::new(hosts.clone()));

    for _ in 0..200 {
        assert_eq!(status(client.get(backend.url("/missing"))).await, 404);
    }
    assert!(client.get(backend.url("/loop")).send().await.unwrap_err().is_redirect());
    let bad_scheme = client.get(format!("ftp://{}/", backend.address));
    assert!(bad_scheme.send().await.unwrap_err().is_builder());

    let snapshot = hosts.snapshot();
    assert_eq!((snapshot.successes, snapshot.ignored, snapshot.open_keys), (200, 2, 0));
}

#[tokio::test]
async fn only_idempotent_requests_with_a_replayable_body_are_retried() {
    type Make = fn(&ClientWithMiddleware, String) -> RequestBuilder;
    let cases: [(Make, usize); 4] = [
        (|client, url| client.put(url).body("order"), 3),
        (|client, url| client.post(url).header("idempotency-key", "7").body("order"), 3),
        (|client, url| client.post(url).body("order"), 1),
        (|client, url| client.put(url).body(Body::wrap(String::from("order"))), 1),
    ];
    for (index, (make, attempts)) in cases.into_iter().enumerate() {
        let backend = Backend::start().await;
        let middleware = BreakerMiddleware::builder(breaker(9)).retries(5).backoff(BRIEF / 10);
        let client = client(middleware.build().unwrap());

        let response = make(&client, backend.url("/third-time")).send().await.unwrap();

        assert_eq!(backend.hits.get(), attempts, "case {index}");
        assert_eq!(response.text().await.unwrap(), "order");
    }
}

#[tokio::test]
async fn retries_are_off_by_default_and_stop_when_the_circuit_opens() {
    let (backend, hosts) = (Backend::start().await, breaker(3));
    let plain = client(BreakerMiddleware::new(hosts.clone()));
    let retrying = BreakerMiddleware::builder(hosts.clone()).retries(9).backoff(BRIEF / 10);

    assert_eq!(status(plain.get(backend.url("/status/502"))).await, 502);
    assert_eq!(backend.hits.get(), 1);
    assert_eq!(
        status(client(retrying.build().unwrap()).get(backend.url("/status/502"))).await,
        502
    );

    assert_eq!(backend.hits.get(), 3);
    assert_eq!(hosts.keyed(&backend.address.to_string()).state(), State::Open);
}

#[tokio::test]
async fn fallback_answers_a_rejected_request() {
    let backend = Backend::start().await;
    let middleware =
        BreakerMiddleware::builder(breaker(1)).fallback(|_, request: reqwest::Request| {
            Ok(http::Response::new(format!("cached {}", request.url().path())).into())
        });
    let client = client(middleware.build().unwrap());

    assert_eq!(status(client.get(backend.url("/status/500"))).await, 500);
    let response = client.get(backend.url("/rates")).send().await.unwrap();

    assert_eq!(response.text().await.unwrap(), "cached /rates");
}

#[tokio::test]
async fn layer_takes_reqwests_client_as_a_service() {
    let backend = Backend::start().await;
    let layer = BreakerLayer::http(breaker(9)).per_host().retries(5).backoff(BRIEF / 10);
    let service = layer.build().unwrap().layer(plain_reqwest());
    let request = plain_reqwest().get(backend.url("/third-time")).build().unwrap();

    assert_eq!(service.clone().oneshot(request).await.unwrap().status(), 200);

    assert_eq!(service.breaker().keyed(&backend.address.to_string()).snapshot().retries, 2);
}
