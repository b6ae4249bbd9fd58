//! A call can be awaited in a spawned task. With `BoxError` in a service's type, the compiler can
//! fail to prove that, for a bound that looks harmless.

use std::convert::Infallible;

use cb_middleware::BreakerLayer;
use http::{Request, Response};
use http_body_util::BodyExt;
use tonic::Code;
use tonic_health::pb::health_client::HealthClient;
use tower::util::BoxCloneService;
use tower::{BoxError, Layer, Service, ServiceBuilder, ServiceExt, service_fn};

use crate::grpc_server::{asking_for, serve};
use crate::support::{COOLDOWN, breaker};

fn boxed() -> BoxCloneService<Request<()>, Response<String>, BoxError> {
    let inner = service_fn(async |_| Ok::<_, Infallible>(Response::new("text".to_owned())));
    BoxCloneService::new(inner.map_err(BoxError::from))
}

#[tokio::test]
async fn layer_over_boxed_errors_works_in_a_spawned_task() {
    let plain = BreakerLayer::new(breaker(1)).layer(boxed());
    let flat = BreakerLayer::builder(breaker(1)).flatten_errors().build().unwrap();
    let mut flat = flat.layer(boxed());
    let http = BreakerLayer::http(breaker(1)).flatten_errors().build().unwrap().layer(boxed());

    tokio::spawn(async move { plain.oneshot(Request::new(())).await.unwrap() }).await.unwrap();
    tokio::spawn(async move { flat.ready().await.unwrap().call(Request::new(())).await.unwrap() })
        .await
        .unwrap();
    let text = tokio::spawn(async move {
        http.oneshot(Request::new(())).await.unwrap().collect().await.unwrap().to_bytes()
    });

    assert_eq!(text.await.unwrap(), "text");
}

#[tokio::test]
async fn tonic_client_over_boxed_errors_works_in_a_spawned_task() {
    let channel = serve(<_>::default()).await.connect_lazy();
    let channel = ServiceBuilder::new().timeout(COOLDOWN).service(channel);
    let mut client =
        HealthClient::new(BreakerLayer::grpc(breaker(1)).build().unwrap().layer(channel));

    let call = tokio::spawn(async move { client.check(asking_for(Code::NotFound)).await });

    assert_eq!(call.await.unwrap().unwrap_err().code(), Code::NotFound);
}
