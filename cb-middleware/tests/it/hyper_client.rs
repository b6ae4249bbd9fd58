//! The layer on hyper's client, against an axum server.

use axum::body::Body;
use cb_core::{CallError, ErrorKind, State, testing::sandbox};
use cb_middleware::BreakerLayer;
use http::Request;
use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use hyper_util::client::legacy::{Client, connect::HttpConnector};
use hyper_util::rt::TokioExecutor;
use tower::{Layer, ServiceExt};

use crate::support::{BRIEF, Backend, COOLDOWN, SECOND, breaker, closed_port};

pub fn client() -> Client<HttpConnector, Body> {
    Client::builder(TokioExecutor::new()).build_http()
}

pub fn get(url: &str) -> Request<Body> {
    Request::get(url).body(Body::empty()).unwrap()
}

#[tokio::test]
async fn refused_connections_open_only_that_hosts_circuit() {
    let (backend, (_socket, dead)) = (Backend::start().await, closed_port());
    let service = BreakerLayer::http(breaker(2)).per_host().build().unwrap().layer(client());
    let send = |url: String| service.clone().oneshot(get(&url));

    for _ in 0..2 {
        let error = send(format!("http://{dead}/")).await.unwrap_err();
        assert!(matches!(error, CallError::Inner(error) if error.is_connect()));
    }

    assert!(send(format!("http://{dead}/")).await.unwrap_err().is_rejection());
    assert_eq!(send(backend.url("/status/200")).await.unwrap().status(), 200);
}

#[tokio::test]
async fn hung_server_times_out_and_opens_the_circuit() {
    let backend = Backend::start().await;
    let service = BreakerLayer::http(breaker(1)).timeout(BRIEF).build().unwrap().layer(client());

    for kind in [ErrorKind::TimedOut, ErrorKind::Open] {
        let error = service.clone().oneshot(get(&backend.url("/hang"))).await.unwrap_err();
        assert_eq!(error.kind(), Some(kind));
    }
}

#[tokio::test]
async fn retry_after_keeps_the_circuit_open_past_its_cooldown() {
    let sandbox = sandbox();
    let backend = Backend::start().await;
    let service = BreakerLayer::http(breaker(1)).build().unwrap().layer(client());

    let response = service.clone().oneshot(get(&backend.url("/busy/600"))).await.unwrap();
    assert_eq!(response.status(), 503);

    sandbox.advance(2 * COOLDOWN);
    assert_eq!(service.breaker().state(), State::Open);
    sandbox.advance(540 * SECOND);
    assert_eq!(service.breaker().state(), State::HalfOpen);
}

#[tokio::test]
async fn flood_of_404s_opens_nothing() {
    let backend = Backend::start().await;
    let service = BreakerLayer::http(breaker(1)).build().unwrap().layer(client());

    for _ in 0..200 {
        let response = service.clone().oneshot(get(&backend.url("/missing"))).await.unwrap();
        assert_eq!(response.status(), 404);
    }

    assert_eq!(service.breaker().snapshot().successes, 200);
}

#[tokio::test]
async fn request_that_hyper_cannot_send_is_ignored() {
    let service = BreakerLayer::http(breaker(1)).build().unwrap().layer(client());

    service.clone().oneshot(get("/no-host")).await.unwrap_err();

    assert_eq!(service.breaker().snapshot().ignored, 1);
}

#[tokio::test]
async fn retry_sends_the_whole_body_again() {
    let backend = Backend::start().await;
    let layer = BreakerLayer::http(breaker(9)).retries(5).backoff(BRIEF / 10).build().unwrap();
    let service = layer.layer(Client::builder(TokioExecutor::new()).build_http());
    let request = Request::put(backend.url("/third-time")).body(Full::new(Bytes::from("order")));

    let response = service.oneshot(request.unwrap()).await.unwrap();

    assert_eq!((response.status().as_u16(), backend.hits.get()), (200, 3));
    assert_eq!(response.collect().await.unwrap().to_bytes(), "order");
}
