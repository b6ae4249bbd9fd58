//! What comes after a gRPC response's head.

use axum::Router;
use axum::body::Body;
use cb_core::testing::sandbox;
use cb_core::{Outcome, State};
use cb_middleware::BreakerLayer;
use futures_util::stream;
use http::{HeaderMap, Response};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Bytes;
use tonic::transport::Server;
use tonic::{Code, Status};
use tonic_health::pb::health_client::HealthClient;
use tower::{Layer, ServiceExt};

use crate::grpc_server::{
    Obedient, asking_for, client, endpoint, hang, serve, serve_behind, watch, with_pushback,
};
use crate::support::{self, BRIEF, COOLDOWN, SECOND, breaker, counts, eventually};

/// A server that sends its head first, as most do, and then only `trailers`.
async fn head_first(trailers: &[(&'static str, &'static str)]) -> tonic::transport::Endpoint {
    let trailers: HeaderMap = trailers
        .iter()
        .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
        .collect();
    let answer = async move || {
        let frame =
            (!trailers.is_empty()).then(|| Ok::<_, Status>(Frame::<Bytes>::trailers(trailers)));
        ([("content-type", "application/grpc")], Body::new(StreamBody::new(stream::iter(frame))))
    };
    endpoint(support::serve(Router::new().fallback(answer)).await)
}

#[tokio::test]
async fn status_in_trailers_counts_on_the_client_and_on_the_server() {
    for (code, expected) in [
        (Code::Ok, [1, 0, 0]),
        (Code::NotFound, [1, 0, 0]),
        (Code::Unavailable, [0, 1, 0]),
        (Code::DataLoss, [0, 1, 0]),
        (Code::Cancelled, [0, 0, 1]),
    ] {
        let (ours, theirs) = (breaker(9), breaker(9));
        let mut client = client(&serve_behind(&theirs, Obedient).await, &ours);

        let ended = tokio::spawn(async move { watch(&mut client, asking_for(code)).await });

        assert_eq!(ended.await.unwrap().map_or_else(|status| status.code(), |()| Code::Ok), code);
        assert_eq!([counts(&ours), counts(&theirs)], [expected; 2], "{code:?}");
    }
}

#[tokio::test]
async fn unary_call_fails_by_its_trailers_or_by_having_none() {
    for (trailers, code) in
        [(&[("grpc-status", "14")][..], Code::Unavailable), (&[], Code::Unknown)]
    {
        let backend = breaker(1);

        let status = client(&head_first(trailers).await, &backend).check(hang()).await.unwrap_err();

        assert_eq!((status.code(), backend.state()), (code, State::Open));
    }
}

#[tokio::test]
async fn pushback_in_trailers_keeps_the_circuit_open() {
    let _sandbox = sandbox();
    let backend = breaker(1);
    let mut client = client(&serve(Server::builder()).await, &backend);

    watch(&mut client, with_pushback(Code::Unavailable, "600000")).await.unwrap_err();

    assert!(backend.retry_after().unwrap() > 500 * SECOND);
}

#[tokio::test]
async fn classify_is_asked_about_trailers_too() {
    let backend = breaker(1);
    let layer = BreakerLayer::grpc(backend.clone()).classify(|result: &Result<Response<_>, _>| {
        let code = result.as_ref().ok().and_then(|response| response.headers().get("grpc-status"));
        if code.is_some_and(|code| code == "5") { Outcome::Failure } else { Outcome::Success }
    });
    let channel = serve(Server::builder()).await.connect_lazy();
    let mut client = HealthClient::new(layer.build().unwrap().layer(channel));

    for (code, state) in [(Code::Internal, State::Closed), (Code::NotFound, State::Open)] {
        watch(&mut client, asking_for(code)).await.unwrap_err();
        assert_eq!(backend.state(), state);
    }
}

#[tokio::test]
async fn stalled_stream_ends_with_deadline_exceeded() {
    let backend = breaker(1);
    let layer = BreakerLayer::grpc(backend.clone()).idle_timeout(BRIEF).build().unwrap();
    let channel = serve(Server::builder()).await.connect_lazy();

    let status = watch(&mut HealthClient::new(layer.layer(channel)), hang()).await.unwrap_err();

    assert_eq!((status.code(), backend.state()), (Code::DeadlineExceeded, State::Open));
}

#[tokio::test]
async fn watcher_who_leaves_is_a_success_and_the_first_message_decides_a_probe() {
    let sandbox = sandbox();
    let backend = breaker(1);
    let mut client = client(&serve(Server::builder()).await, &backend);
    client.check(asking_for(Code::Internal)).await.unwrap_err();
    sandbox.advance(COOLDOWN);

    let mut probe = client.watch(hang()).await.unwrap().into_inner();
    probe.message().await.unwrap();
    assert_eq!(backend.state(), State::Closed);
    client.watch(hang()).await.unwrap().into_inner().message().await.unwrap();

    eventually("both to count", || counts(&backend) == [2, 1, 0]).await;
}

#[tokio::test]
async fn response_that_is_not_grpc_needs_no_trailers() {
    for content_type in ["text/plain", "application/grpc-web+proto"] {
        let backend = breaker(1);
        let app = Router::new().fallback(async move || ([("content-type", content_type)], "text"));
        let service = BreakerLayer::grpc(backend.clone()).build().unwrap().layer(app);

        let response = service.oneshot(http::Request::new(Body::empty())).await.unwrap();

        assert_eq!(response.collect().await.unwrap().to_bytes(), "text");
        assert_eq!(counts(&backend), [1, 0, 0], "{content_type}");
    }
}

#[tokio::test]
async fn malformed_details_do_not_panic_the_layer() {
    let backend = breaker(1);
    let channel = head_first(&[("grpc-status", "13"), ("grpc-status-details-bin", "?")]).await;
    let service =
        BreakerLayer::grpc(backend.clone()).build().unwrap().layer(channel.connect_lazy());

    let response = service.oneshot(http::Request::post("/").body(<_>::default()).unwrap()).await;
    response.unwrap().collect().await.unwrap();

    assert_eq!(backend.state(), State::Open);
}
