//! The attribute beside other people's macros.

use axum::body::{Body, to_bytes};
use axum::extract::{Path, State};
use axum::http::{Request, StatusCode};
use axum::routing::post;
use axum::{Json, Router};
use cb_core::testing::sandbox;
use cb_core::{Mode, circuit_breaker};
use cb_tests::{Error, breaker, now};
use tower::ServiceExt;
use tracing::Span;

fn span_name() -> Result<&'static str, Error> {
    Span::current().metadata().map(tracing::Metadata::name).ok_or(Error::Down)
}

#[test]
fn instrument_stacks_in_both_orders() {
    struct Secret(u8);

    #[circuit_breaker(name = "stacking.traced")]
    #[tracing::instrument(skip(secret, a), fields(sum = a + secret.0))]
    async fn below(
        secret: Secret,
        _: Secret,
        (a, _): (u8, Secret),
        mut n: u8,
    ) -> Result<&'static str, Error> {
        n += secret.0 + a;
        span_name().and_then(|name| name.get(..n.into()).ok_or(Error::Down))
    }

    #[tracing::instrument(skip(secret), err)]
    #[circuit_breaker(name = "stacking.traced")]
    async fn above(secret: Secret, _: Secret) -> Result<&'static str, Error> {
        span_name().map(|name| &name[secret.0.into()..])
    }

    #[circuit_breaker(name = "stacking.traced")]
    #[tracing::instrument(ret)]
    fn sync_below(n: usize) -> Result<&'static str, Error> {
        span_name().map(|name| &name[n..])
    }

    #[tracing::instrument]
    #[circuit_breaker(name = "stacking.traced", retries = 1)]
    fn sync_above(n: usize) -> Result<&'static str, Error> {
        span_name().map(|name| &name[n..])
    }

    let _sandbox = sandbox();
    let _subscriber = tracing::subscriber::set_default(
        tracing_subscriber::fmt().with_writer(std::io::sink).finish(),
    );
    assert_eq!(now(below(Secret(1), Secret(0), (2, Secret(0)), 2)), Ok("below"));
    assert_eq!(now(above(Secret(0), Secret(0))), Ok("above"));
    assert_eq!((sync_below(0), sync_above(0)), (Ok("sync_below"), Ok("sync_above")));
    assert_eq!(breaker("stacking.traced").snapshot().successes, 4);
}

#[test]
fn two_breakers_stack() {
    #[circuit_breaker(name = "stacking.outer")]
    #[circuit_breaker(name = "stacking.inner")]
    async fn both(n: u8) -> Result<u8, Error> {
        Ok(n)
    }

    let _sandbox = sandbox();
    assert_eq!(now(both(1)), Ok(1));
    assert_eq!(
        ["stacking.outer", "stacking.inner"].map(|name| breaker(name).snapshot().successes),
        [1, 1]
    );
}

#[tokio::test]
async fn an_axum_handler_is_still_a_handler() {
    #[circuit_breaker(name = "stacking.axum", retries = 1, fallback = |_| Err(StatusCode::SERVICE_UNAVAILABLE))]
    #[tracing::instrument(skip(base))]
    async fn add(
        State(base): State<u32>,
        Path(a): Path<u32>,
        Json(b): Json<u32>,
    ) -> Result<Json<u32>, StatusCode> {
        Ok(Json(base + a + b))
    }

    let _sandbox = sandbox();
    let app = Router::new().route("/{a}", post(add)).with_state(100);
    let request = || {
        Request::post("/20")
            .header("content-type", "application/json")
            .body(Body::from("3"))
            .unwrap()
    };
    let response = app.clone().oneshot(request()).await.unwrap();
    assert_eq!(to_bytes(response.into_body(), 10).await.unwrap(), "123");
    breaker("stacking.axum").set_mode(Mode::ForcedOpen);
    assert_eq!(app.oneshot(request()).await.unwrap().status(), StatusCode::SERVICE_UNAVAILABLE);
}
