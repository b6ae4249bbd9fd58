//! Whose fault a gRPC failure is, and whether the call may be sent again.

use cb_core::testing::sandbox;
use cb_core::{Breaker, CallError, Mode, Outcome, Policy, State};
use cb_middleware::BreakerLayer;
use cb_middleware::grpc::{GrpcError, classify};
use futures_util::{StreamExt, stream};
use http_body_util::{BodyExt, Full};
use hyper::body::Bytes;
use tonic::body::Body;
use tonic::transport::{Endpoint, Server};
use tonic::{Code, Request, Response, Status};
use tonic_health::pb::health_client::HealthClient;
use tonic_health::pb::health_server::Health;
use tonic_health::pb::{HealthCheckRequest, HealthCheckResponse};
use tower::{ServiceBuilder, ServiceExt};

use crate::grpc_server::{
    Client, Obedient, Updates, asking_for, client, endpoint, serve, serve_behind, watch,
    with_pushback,
};
use crate::support::{AT_ONCE, Count, breaker, breaking_body, counts, eventually};

fn refusing() -> Breaker {
    let breaker = breaker(1);
    breaker.set_mode(Mode::ForcedOpen);
    breaker
}

/// A server that asks another, and passes its status on: in the head, or in a stream's trailers.
struct Relay(Client);

#[tonic::async_trait]
impl Health for Relay {
    type WatchStream = Updates;

    async fn check(
        &self,
        request: Request<HealthCheckRequest>,
    ) -> Result<Response<HealthCheckResponse>, Status> {
        self.0.clone().check(request.into_inner()).await
    }

    async fn watch(
        &self,
        request: Request<HealthCheckRequest>,
    ) -> Result<Response<Updates>, Status> {
        let answer = self.check(request).await.map(Response::into_inner);
        Ok(Response::new(stream::iter([answer]).boxed()))
    }
}

#[tokio::test]
async fn rejection_is_ignored_in_this_process_and_a_failure_across_the_network() {
    let (relays, callers) = (breaker(1), breaker(9));
    let mut refused = client(&serve(Server::builder()).await, &refusing());
    let status = refused.check(asking_for(Code::Ok)).await.unwrap_err();
    assert_eq!(status.outcome(), Outcome::Ignore);
    let mut caller = client(&serve_behind(&relays, Relay(refused)).await, &callers);

    let in_head = caller.check(asking_for(Code::Ok)).await.unwrap_err();
    let in_trailers = watch(&mut caller, asking_for(Code::Ok)).await.unwrap_err();

    assert!(in_head.outcome().is_failure() && in_trailers.outcome().is_failure());
    assert_eq!([counts(&relays), counts(&callers)], [[0, 0, 2], [0, 2, 0]]);
}

#[tokio::test]
async fn layer_ignores_the_refusals_of_the_layers_below_it() {
    let (outer, channel) = (breaker(1), serve(Server::builder()).await.connect_lazy());
    let over_a_breaker = ServiceBuilder::new()
        .layer(BreakerLayer::grpc(outer.clone()).build().unwrap())
        .layer(BreakerLayer::grpc(refusing()).build().unwrap())
        .service(channel.clone());
    let over_load_shedding = ServiceBuilder::new()
        .layer(BreakerLayer::grpc(outer.clone()).build().unwrap())
        .load_shed()
        .concurrency_limit(0)
        .service(channel);

    let statuses = [
        HealthClient::new(over_a_breaker).check(asking_for(Code::Ok)).await.unwrap_err(),
        HealthClient::new(over_load_shedding).check(asking_for(Code::Ok)).await.unwrap_err(),
    ];

    assert_eq!(statuses.map(|status| status.outcome()), [Outcome::Ignore; 2]);
    assert_eq!(counts(&outer), [0, 0, 2]);
}

#[tokio::test]
async fn request_past_our_own_encoding_limit_is_ignored() {
    let (backend, server) = (breaker(1), serve(Server::builder()).await);
    let mut limited = client(&server, &backend).max_encoding_message_size(1);

    let status = limited.check(asking_for(Code::Ok)).await.unwrap_err();

    assert_eq!((status.outcome(), counts(&backend)), (Outcome::Ignore, [0, 0, 1]));
}

async fn send_raw(server: &Endpoint, body: Body) -> Option<Status> {
    let request = http::Request::post("/grpc.health.v1.Health/Check");
    let request = request.header("content-type", "application/grpc").body(body).unwrap();
    let response = server.connect_lazy().oneshot(request).await.ok()?;
    Status::from_header_map(response.headers())
}

#[tokio::test]
async fn requests_that_the_server_cannot_read_open_nothing() {
    let backend = breaker(1);
    let server = serve_behind(&backend, Obedient).await;
    let malformed: [&[u8]; 6] = [
        b"\0\0\0\0\x02\xff\xff",
        b"",
        b"\0\0\0\0\0\0\0\0\0\0",
        b"\0\0\0\0\x09cut",
        b"\x01\0\0\0\0",
        b"\x07\0\0\0\0",
    ];

    for bytes in malformed {
        let status = send_raw(&server, Body::new(Full::new(Bytes::from(bytes)))).await.unwrap();
        assert_eq!((status.code(), backend.state()), (Code::Internal, State::Closed), "{status}");
    }
    let unfinished = breaking_body().map_frame(|frame| frame.map_data(|_| Bytes::from("\0")));
    assert!(send_raw(&server, Body::new(unfinished)).await.is_none());

    eventually("the broken upload to end", || backend.snapshot().calls == 7).await;
    assert_eq!((backend.state(), backend.snapshot().failures), (State::Closed, 0));
}

#[tokio::test]
async fn response_that_cannot_be_decoded_is_the_servers_failure() {
    let garbage = async || ([("content-type", "application/grpc")], &b"\0\0\0\0\x02\xff\xff"[..]);
    let address = crate::support::serve(axum::Router::new().fallback(garbage)).await;
    let relays = breaker(1);
    let relay = serve_behind(&relays, Relay(client(&endpoint(address), &breaker(9)))).await;

    let status = client(&endpoint(address), &breaker(9)).check(asking_for(Code::Ok)).await;
    client(&relay, &breaker(9)).check(asking_for(Code::Ok)).await.unwrap_err();

    assert!(classify(&status).is_failure());
    assert_eq!(relays.state(), State::Open);
}

#[tokio::test]
async fn only_what_grpc_calls_safe_is_retried_unless_retry_if_says_so() {
    let _sandbox = sandbox();
    let client = HealthClient::new(serve(Server::builder()).await.connect_lazy());
    let builder = || Policy::builder(breaker(99)).retries(1).backoff(AT_ONCE).classify(classify);
    let by_default: Policy<Status, Response<HealthCheckResponse>> = builder().build().unwrap();
    let always = builder().retry_if(|_: CallError<&Status>| true).build().unwrap();

    for (request, attempts) in [
        (asking_for(Code::Unavailable), 2),
        (with_pushback(Code::Unavailable, "1"), 2),
        (with_pushback(Code::ResourceExhausted, "1"), 2),
        (with_pushback(Code::Unavailable, "-1"), 1),
        (with_pushback(Code::Unavailable, "soon"), 1),
        (with_pushback(Code::Internal, "1"), 1),
        (asking_for(Code::ResourceExhausted), 1),
        (asking_for(Code::DeadlineExceeded), 1),
        (asking_for(Code::Internal), 1),
        (asking_for(Code::Unknown), 1),
        (asking_for(Code::DataLoss), 1),
    ] {
        for (policy, expected) in [(&by_default, attempts), (&always, 2)] {
            let sent = Count::default();
            let call = policy.call_async(|| async {
                sent.add();
                client.clone().check(request.clone()).await
            });
            call.await.unwrap_err();
            assert_eq!(sent.get(), expected, "{request:?}");
        }
    }
}
