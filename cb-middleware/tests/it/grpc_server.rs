//! A tonic server that does as its requests say, and clients for it.

use std::net::SocketAddr;

use cb_core::Breaker;
use cb_middleware::BreakerLayer;
use cb_middleware::grpc::GrpcBreaker;
use futures_util::stream::{self, BoxStream, StreamExt};
use tonic::transport::{Channel, Endpoint, Server, server::TcpIncoming};
use tonic::{Code, Request, Response, Status};
use tonic_health::pb::health_client::HealthClient;
use tonic_health::pb::health_server::{Health, HealthServer};
use tonic_health::pb::{HealthCheckRequest, HealthCheckResponse};
use tower::Layer;

use crate::support::listen;

/// Answers with the code that the request names, and any pushback after it, or hangs if it names
/// none. A stream has one message before that.
pub struct Obedient;

async fn status_for(request: Request<HealthCheckRequest>) -> Status {
    let order = request.into_inner().service;
    let mut words = order.split(' ');
    let Some(Ok(code)) = words.next().map(str::parse) else { return std::future::pending().await };
    let mut status = Status::new(Code::from_i32(code), "as asked");
    if let Some(pushback) = words.next() {
        status.metadata_mut().insert("grpc-retry-pushback-ms", pushback.parse().unwrap());
    }
    status
}

pub type Updates = BoxStream<'static, Result<HealthCheckResponse, Status>>;

#[tonic::async_trait]
impl Health for Obedient {
    type WatchStream = Updates;

    async fn check(
        &self,
        request: Request<HealthCheckRequest>,
    ) -> Result<Response<HealthCheckResponse>, Status> {
        let status = status_for(request).await;
        if status.code() == Code::Ok { Ok(Response::new(<_>::default())) } else { Err(status) }
    }

    async fn watch(
        &self,
        request: Request<HealthCheckRequest>,
    ) -> Result<Response<Updates>, Status> {
        let last = stream::once(status_for(request)).map(Err);
        Ok(Response::new(stream::iter([Ok(<_>::default())]).chain(last).boxed()))
    }
}

pub fn asking_for(code: Code) -> HealthCheckRequest {
    HealthCheckRequest { service: (code as i32).to_string() }
}

pub fn with_pushback(code: Code, pushback: &str) -> HealthCheckRequest {
    HealthCheckRequest { service: format!("{} {pushback}", code as i32) }
}

pub fn hang() -> HealthCheckRequest {
    HealthCheckRequest::default()
}

pub fn endpoint(address: SocketAddr) -> Endpoint {
    Endpoint::from_shared(format!("http://{address}")).unwrap()
}

pub async fn incoming() -> (TcpIncoming, Endpoint) {
    let (listener, address) = listen().await;
    (TcpIncoming::from(listener).with_nodelay(Some(true)), endpoint(address))
}

pub async fn serve(mut server: Server) -> Endpoint {
    let (incoming, endpoint) = incoming().await;
    tokio::spawn(server.add_service(HealthServer::new(Obedient)).serve_with_incoming(incoming));
    endpoint
}

/// Serves `service` behind a layer with `breaker`.
pub async fn serve_behind(breaker: &Breaker, service: impl Health) -> Endpoint {
    let (incoming, endpoint) = incoming().await;
    let mut server = Server::builder().layer(BreakerLayer::grpc(breaker.clone()).build().unwrap());
    tokio::spawn(server.add_service(HealthServer::new(service)).serve_with_incoming(incoming));
    endpoint
}

pub type Client = HealthClient<GrpcBreaker<Channel>>;

pub fn client(endpoint: &Endpoint, breaker: &Breaker) -> Client {
    let layer = BreakerLayer::grpc(breaker.clone()).build().unwrap();
    HealthClient::new(layer.layer(endpoint.connect_lazy()))
}

/// Reads a stream to its end.
pub async fn watch(client: &mut Client, request: HealthCheckRequest) -> Result<(), Status> {
    let mut updates = client.watch(request).await?.into_inner();
    while updates.message().await?.is_some() {}
    Ok(())
}
