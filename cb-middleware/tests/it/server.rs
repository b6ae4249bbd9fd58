//! The layer inside an axum server, around its handlers and around a gateway's client.

use std::net::SocketAddr;

use axum::extract::Request;
use axum::response::IntoResponse;
use axum::{Router, body::Body, routing};
use cb_core::{Breaker, BreakerError, State};
use cb_middleware::BreakerLayer;
use http::StatusCode;
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tower::{Layer, ServiceExt};

use crate::hyper_client::{client, get};
use crate::support::{BRIEF, Backend, SECOND, breaker, eventually, serve};

async fn gateway(backend: &Backend, breaker: Breaker) -> SocketAddr {
    let upstream = BreakerLayer::http(breaker).build().unwrap().layer(client());
    let origin = backend.url("");
    let forward = async move |mut request: Request| {
        *request.uri_mut() = format!("{origin}{}", request.uri()).parse().unwrap();
        upstream.oneshot(request).await.map_err(|_| StatusCode::BAD_GATEWAY).into_response()
    };
    serve(Router::new().fallback(forward)).await
}

/// Sends `request`, and hangs up once the backend has seen its head.
async fn disconnect_after(request: &str, gateway: SocketAddr, backend: &Backend) {
    let mut caller = TcpStream::connect(gateway).await.unwrap();
    caller.write_all(request.as_bytes()).await.unwrap();
    eventually("the request to arrive", || backend.hits.get() == 1).await;
}

#[tokio::test]
async fn hung_handler_gives_504_and_then_503_with_retry_after() {
    let slow = Breaker::builder("slow").threshold(1).cooldown(600 * SECOND).build().unwrap();
    let layer = BreakerLayer::http(slow).timeout(BRIEF).error_responses().build().unwrap();
    let app = Router::new().route("/", routing::get(std::future::pending::<()>)).layer(layer);
    let url = format!("http://{}/", serve(app).await);

    let timed_out = client().request(get(&url)).await.unwrap();
    let rejected = client().request(get(&url)).await.unwrap();

    assert_eq!((timed_out.status().as_u16(), rejected.status().as_u16()), (504, 503));
    assert!(!timed_out.headers().contains_key("retry-after"));
    let wait = cb_middleware::http::retry_after(rejected.headers()).unwrap();
    assert!((570..=600).contains(&wait.as_secs()), "{wait:?}");
}

#[tokio::test(start_paused = true)]
async fn retry_after_is_rounded_up_and_the_error_stays_reachable() {
    let _sandbox = cb_core::testing::sandbox();
    let backend = Breaker::builder("b").threshold(1).cooldown(SECOND * 3 / 2).build().unwrap();
    let layer = BreakerLayer::http(backend).error_responses().build().unwrap();
    let app = Router::new().route("/", routing::get(StatusCode::BAD_GATEWAY)).layer(layer);

    app.clone().oneshot(Request::new(Body::empty())).await.unwrap();
    let response = app.oneshot(Request::new(Body::empty())).await.unwrap();

    assert_eq!(response.headers()["retry-after"], "2");
    assert_eq!(response.extensions().get::<BreakerError>().unwrap().name(), "b");
}

#[tokio::test]
async fn caller_who_disconnects_frees_the_place_and_is_no_failure() {
    let backend = Backend::start().await;
    // With `slow_call`, a machine that stalls for a second cannot make the wait count as a hang.
    let builder = Breaker::builder("backend").threshold(1).max_concurrent(1);
    let breaker = builder.slow_call(600 * SECOND).build().unwrap();
    let gateway = gateway(&backend, breaker.clone()).await;

    disconnect_after("GET /hang HTTP/1.1\r\nhost: gateway\r\n\r\n", gateway, &backend).await;

    eventually("the call to be cancelled", || breaker.snapshot().cancelled == 1).await;
    let next = client().request(get(&format!("http://{gateway}/status/200"))).await.unwrap();
    assert_eq!(next.status(), 200);
}

#[tokio::test]
async fn caller_who_breaks_off_an_upload_is_not_the_backends_failure() {
    let backend = Backend::start().await;
    let breaker = Breaker::builder("b").threshold(1).slow_call(600 * SECOND).build().unwrap();
    let gateway = gateway(&backend, breaker.clone()).await;

    let part = "POST /status/200 HTTP/1.1\r\nhost: gateway\r\ncontent-length: 100\r\n\r\npart";
    disconnect_after(part, gateway, &backend).await;

    eventually("the call to end", || breaker.snapshot().calls == 1).await;
    assert_eq!((breaker.state(), breaker.snapshot().failures), (State::Closed, 0));
}

#[tokio::test]
async fn request_body_that_fails_is_ignored() {
    let backend = Backend::start().await;
    let service = BreakerLayer::http(breaker(1)).build().unwrap().layer(client());
    let chunks = futures_util::stream::iter([Ok("part"), Err("the disk is gone")]);
    let request = Request::post(backend.url("/hang")).body(Body::from_stream(chunks)).unwrap();

    service.clone().oneshot(request).await.unwrap_err();

    assert_eq!(service.breaker().snapshot().ignored, 1);
}
