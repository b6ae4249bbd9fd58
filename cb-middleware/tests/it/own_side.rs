//! An error that the caller or our own process caused is no evidence against the server.

use std::io;

use axum::body::Body;
use axum::routing::get;
use axum::{Router, extract::Request};
use cb_core::{BreakerError, CallError, Mode, Outcome, State};
use cb_middleware::BreakerLayer;
use cb_middleware::grpc::error_status;
use cb_middleware::http::{HttpError, error_response};
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use tower::{BoxError, Layer, ServiceBuilder, ServiceExt};

use crate::hyper_client::{self, client};
use crate::support::{BRIEF, Backend, Order, breaker, breaking_body, counts, obedient, serve};
use crate::ways::{Options, WAYS};

fn rejection() -> BreakerError {
    let other = breaker(1);
    other.set_mode(Mode::ForcedOpen);
    other.call(|| Ok::<_, BreakerError>(())).unwrap_err().flatten()
}

fn http2_reqwest() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().http2_prior_knowledge().build().unwrap()
}

#[tokio::test]
async fn broken_upload_over_http2_is_ignored() {
    let (server, backend) = (Backend::start().await, breaker(1));
    let url = server.url("/status/200");

    let hyper = Client::builder(TokioExecutor::new()).http2_only(true).build_http();
    let service = BreakerLayer::http(backend.clone()).build().unwrap().layer(hyper);
    service
        .oneshot(Request::post(&url).body(Body::new(breaking_body())).unwrap())
        .await
        .unwrap_err();
    for way in WAYS {
        let request = http2_reqwest().post(&url).body(reqwest::Body::wrap(breaking_body()));
        let client = way.over(&backend, Options::default(), http2_reqwest(), &[]);
        client.send(request.build().unwrap()).await.unwrap_err();
    }

    assert_eq!(counts(&backend), [0, 0, 3]);
}

#[tokio::test]
async fn servers_own_http2_reset_is_a_failure() {
    let server = Backend::start().await;
    for way in WAYS {
        let backend = breaker(1);
        let client = way.over(&backend, Options::default(), http2_reqwest(), &[]);

        let read =
            async { Ok::<_, BoxError>(client.get(&server.url("/dies")).await?.text().await?) };
        read.await.unwrap_err();

        assert_eq!(counts(&backend), [0, 1, 0], "{way:?}");
    }
}

#[tokio::test]
async fn scheme_that_the_connector_does_not_speak_is_ignored() {
    let (server, backend) = (Backend::start().await, breaker(1));
    let service = BreakerLayer::http(backend.clone()).build().unwrap().layer(client());

    for scheme in ["ftp", "https"] {
        let request = hyper_client::get(&format!("{scheme}://{}/", server.address));
        assert!(service.clone().oneshot(request).await.unwrap_err().into_inner().is_some());
    }

    assert_eq!((counts(&backend), server.hits.get()), ([0, 0, 2], 0));
}

#[tokio::test]
async fn towers_load_shedding_is_ignored() {
    let (server, backend) = (Backend::start().await, breaker(1));
    let service = ServiceBuilder::new()
        .layer(BreakerLayer::http(backend.clone()).flatten_errors().build().unwrap())
        .load_shed()
        .concurrency_limit(0)
        .service(client());

    let error = service.oneshot(hyper_client::get(&server.url("/text"))).await.unwrap_err();

    assert!(error.is::<tower::load_shed::error::Overloaded>());
    assert_eq!(counts(&backend), [0, 0, 1]);
}

#[tokio::test]
async fn layer_for_any_service_ignores_the_refusals_of_the_layers_below_it() {
    let (outer, refusing) = (breaker(1), breaker(1));
    refusing.set_mode(Mode::ForcedOpen);
    let stack = ServiceBuilder::new;
    let shedding = stack().load_shed().concurrency_limit(0).service(obedient().0);
    let rejecting = BreakerLayer::new(refusing.clone()).layer(obedient().0);
    let boxing = stack().buffer(1).layer(BreakerLayer::new(refusing)).service(obedient().0);

    BreakerLayer::new(outer.clone()).layer(shedding).oneshot(Order::Fail).await.unwrap_err();
    BreakerLayer::new(outer.clone()).layer(rejecting).oneshot(Order::Fail).await.unwrap_err();
    BreakerLayer::new(outer.clone()).layer(boxing).oneshot(Order::Fail).await.unwrap_err();

    assert_eq!(counts(&outer), [0, 0, 3]);
}

#[test]
fn another_breakers_rejection_is_ignored_however_it_is_wrapped() {
    type Stacked<E> = CallError<CallError<E>>;
    fn boxed(error: impl Into<BoxError>) -> Outcome {
        error.into().outcome()
    }

    let outcomes = [
        boxed(rejection()),
        boxed(CallError::<io::Error>::Breaker(rejection())),
        boxed(CallError::<String>::Breaker(rejection())),
        boxed(CallError::Inner(io::Error::from(rejection()))),
        boxed(CallError::Inner(BoxError::from(rejection()))),
        boxed(CallError::Inner(anyhow::Error::from(rejection()).context("charging"))),
        boxed(CallError::Inner(reqwest_middleware::Error::middleware(rejection()))),
        boxed(CallError::Inner(error_status(&rejection()))),
        boxed(Stacked::<hyper::Error>::Inner(CallError::Breaker(rejection()))),
        boxed(Stacked::Inner(CallError::Inner(io::Error::from(rejection())))),
        boxed(axum::Error::new(rejection())),
        boxed(tonic::Status::from_error(rejection().into())),
        anyhow::anyhow!(BoxError::from(rejection())).outcome(),
        io::Error::other(CallError::<io::Error>::Breaker(rejection())).outcome(),
    ];

    assert_eq!(outcomes, [Outcome::Ignore; 14]);
    assert_eq!(boxed(CallError::Inner(io::Error::other("reset"))), Outcome::Failure);
}

/// A router with a breaker of its own, and the routes of three others.
fn routes(whole: &cb_core::Breaker) -> Router {
    let layer = |breaker| BreakerLayer::http(breaker).timeout(BRIEF).error_responses();
    let refusing = breaker(1);
    refusing.set_mode(Mode::ForcedOpen);
    Router::new()
        .route("/rejected", get("never").layer(layer(refusing).build().unwrap()))
        .route("/passed-on", get(async || error_response::<Body>(&rejection())))
        .route("/hang", get(std::future::pending::<()>).layer(layer(breaker(9)).build().unwrap()))
        .layer(BreakerLayer::http(whole.clone()).error_responses().build().unwrap())
}

#[tokio::test]
async fn routes_rejection_does_not_open_the_routers_circuit_but_its_timeout_does() {
    let whole = breaker(1);
    let app = routes(&whole);
    let status = async |path| app.clone().oneshot(hyper_client::get(path)).await.unwrap().status();

    assert_eq!([status("/rejected").await, status("/passed-on").await], [503; 2]);
    assert_eq!((whole.state(), counts(&whole)), (State::Closed, [0, 0, 2]));

    assert_eq!(status("/hang").await, 504);
    assert_eq!(whole.state(), State::Open);
}

#[tokio::test]
async fn remote_breakers_rejection_is_a_failure() {
    let address = serve(routes(&breaker(9))).await;
    for way in WAYS {
        let backend = breaker(1);

        let client = way.client(&backend, Options::default());
        let response = client.get(&format!("http://{address}/rejected")).await.unwrap();

        assert_eq!((response.status().as_u16(), backend.state()), (503, State::Open), "{way:?}");
    }
}
