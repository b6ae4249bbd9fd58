//! The layer on a tonic channel, against a tonic server.

use cb_core::testing::sandbox;
use cb_core::{CallError, Outcome, State, circuit_breaker, registry};
use cb_middleware::BreakerLayer;
use cb_middleware::grpc::{GrpcBreaker, GrpcError};
use tonic::transport::{Channel, Server};
use tonic::{Code, Status};
use tonic_health::pb::health_client::HealthClient;
use tower::Layer;

use crate::grpc_server::{Obedient, asking_for, client, endpoint, hang, serve, serve_behind};
use crate::support::{BRIEF, COOLDOWN, breaker, closed_port};

#[tokio::test]
async fn six_codes_are_failures_although_the_http_status_is_200() {
    use Code::{DataLoss, DeadlineExceeded, Internal, ResourceExhausted, Unavailable, Unknown};
    let endpoint = serve(Server::builder()).await;
    let mut failing = Vec::new();

    for code in (0..=16).map(Code::from_i32) {
        let backend = breaker(1);
        let result = client(&endpoint, &backend).check(asking_for(code)).await;

        assert_eq!(result.as_ref().map_or_else(Status::code, |_| Code::Ok), code);
        let snapshot = backend.snapshot();
        assert_eq!(cb_middleware::grpc::classify(&result).is_failure(), snapshot.failures == 1);
        assert_eq!(snapshot.ignored == 1, code == Code::Cancelled);
        failing.extend((snapshot.state == State::Open).then_some(code));
    }

    let expected = [Unknown, DeadlineExceeded, ResourceExhausted, Internal, Unavailable, DataLoss];
    assert_eq!(failing, expected);
}

#[tokio::test]
async fn rejection_is_unavailable_with_a_pushback_until_the_server_recovers() {
    let sandbox = sandbox();
    let backend = breaker(1);
    let mut client = client(&serve(Server::builder()).await, &backend);
    client.check(asking_for(Code::Internal)).await.unwrap_err();

    let status = client.check(asking_for(Code::Ok)).await.unwrap_err();
    assert_eq!((status.code(), status.message()), (Code::Unavailable, "the circuit is open"));
    let pushback = status.metadata().get("grpc-retry-pushback-ms").unwrap().to_str().unwrap();
    assert!((10_000..=30_000).contains(&pushback.parse::<u32>().unwrap()), "{pushback}");

    sandbox.advance(COOLDOWN);
    client.check(asking_for(Code::Ok)).await.unwrap();
    assert_eq!(backend.state(), State::Closed);
}

#[tokio::test]
async fn refused_connection_is_a_failure_and_keeps_tonics_status() {
    let ((_socket, dead), backend) = (closed_port(), breaker(1));

    let status = client(&endpoint(dead), &backend).check(hang()).await.unwrap_err();

    assert_eq!((status.code(), backend.state()), (Code::Unavailable, State::Open));
}

#[tokio::test]
async fn layers_timeout_is_deadline_exceeded() {
    let backend = breaker(1);
    let layer = BreakerLayer::grpc(backend.clone()).timeout(BRIEF).build().unwrap();
    let channel = serve(Server::builder()).await.connect_lazy();

    let status = HealthClient::new(layer.layer(channel)).check(hang()).await.unwrap_err();

    assert_eq!((status.code(), backend.state()), (Code::DeadlineExceeded, State::Open));
}

#[tokio::test]
async fn tonics_own_timeouts_are_failures_although_it_calls_them_cancelled() {
    let in_the_client = serve(Server::builder()).await.timeout(BRIEF);
    let in_the_server = serve(Server::builder().timeout(BRIEF)).await;

    for endpoint in [in_the_client, in_the_server] {
        let backend = breaker(1);
        let status = client(&endpoint, &backend).check(hang()).await.unwrap_err();

        assert_eq!((status.code(), status.outcome()), (Code::Cancelled, Outcome::NoRetry));
        assert_eq!(backend.state(), State::Open);
    }
}

#[tokio::test]
async fn failure_in_mid_stream_is_seen_by_the_attribute_and_by_the_layer() {
    #[circuit_breaker(name = "feed", threshold = 1, classify = cb_middleware::grpc::classify)]
    async fn read_all(
        mut client: HealthClient<GrpcBreaker<Channel>>,
    ) -> Result<(), CallError<Status>> {
        let mut messages = client.watch(asking_for(Code::DataLoss)).await?.into_inner();
        while messages.message().await?.is_some() {}
        Ok(())
    }

    let _sandbox = sandbox();
    let channel = breaker(1);

    let error = read_all(client(&serve(Server::builder()).await, &channel)).await.unwrap_err();

    assert_eq!(error.into_inner().unwrap().code(), Code::DataLoss);
    assert_eq!(channel.state(), State::Open);
    assert_eq!(registry().get("feed").unwrap().state(), State::Open);
}

#[tokio::test]
async fn layer_protects_a_tonic_server_too() {
    let mut client = HealthClient::new(serve_behind(&breaker(1), Obedient).await.connect_lazy());

    for code in [Code::Internal, Code::Unavailable] {
        assert_eq!(client.check(asking_for(Code::Internal)).await.unwrap_err().code(), code);
    }
}
