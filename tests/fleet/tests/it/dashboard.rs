//! cb-admin in one process of a fleet.

use axum::body::{Body, to_bytes};
use axum::http::Request;
use cb_core::Breaker;
use cb_fleet::{Redis, eventually};
use tower::ServiceExt;

use crate::{all_have, fleet};

#[tokio::test]
#[ignore = "needs redis-server"]
async fn a_mode_forced_on_the_dashboard_reaches_the_fleet() {
    let redis = Redis::start("");
    let members = fleet(2, &redis.setup());
    Breaker::builder("dependency").register().unwrap();
    let guard = cb_redis::Config::new(redis.url(), "test").share("dependency").start().unwrap();
    eventually(|| guard.problem().is_none());

    let request = Request::post("/api/control")
        .header("authorization", "Bearer token")
        .header("content-type", "application/json")
        .body(Body::from(r#"{"name": "dependency", "action": "force_open"}"#));
    let router = cb_admin::Admin::new().token("token").router().unwrap();
    let response = router.oneshot(request.unwrap()).await.unwrap();
    let body = to_bytes(response.into_body(), 10_000).await.unwrap();
    let shown: serde_json::Value = serde_json::from_slice(&body).unwrap();
    assert_eq!([&shown["mode"], &shown["sharing"]], ["forced_open", "in_sync"]);
    eventually(|| all_have(&members, "forced_open"));
}
