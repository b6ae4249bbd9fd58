use std::sync::Arc;

use axum::Json;
use axum::extract;
use axum::http::StatusCode;
use cb_core::{Breaker, Snapshot, State};
use serde::Serialize;

use crate::admin::Context;
use crate::problem::Problem;

#[derive(Serialize)]
pub(crate) struct Health {
    status: &'static str,
    /// The names with a circuit that is not closed.
    unhealthy: Vec<String>,
    /// The critical ones among them that are open.
    down: Vec<String>,
}

pub(crate) async fn health(
    extract::State(context): extract::State<Arc<Context>>,
) -> Result<(StatusCode, Json<Health>), Problem> {
    let work = |context: &Context| {
        let (mut unhealthy, mut down) = (Vec::new(), Vec::new());
        for breaker in context.registry.breakers() {
            let snapshot = breaker.snapshot();
            if context.critical.contains(&snapshot.name) && is_down(&breaker, &snapshot) {
                down.push(snapshot.name.clone());
            }
            if snapshot.state != State::Closed || snapshot.open_keys > 0 {
                unhealthy.push(snapshot.name);
            }
        }
        let (code, status) = match (&down[..], &unhealthy[..]) {
            ([], []) => (StatusCode::OK, "ok"),
            ([], _) => (StatusCode::OK, "degraded"),
            _ => (StatusCode::SERVICE_UNAVAILABLE, "down"),
        };
        Ok((code, Json(Health { status, unhealthy, down })))
    };
    context.run(work).await
}

/// Half-open is not down: an instance that a load balancer has dropped gets no call to probe with,
/// and would never come back.
fn is_down(breaker: &Breaker, snapshot: &Snapshot) -> bool {
    let every_key_is_open = || {
        snapshot.keys > 0
            && snapshot.open_keys == snapshot.keys
            && breaker.keyed_breakers().all(|keyed| keyed.state() == State::Open)
    };
    snapshot.state == State::Open || every_key_is_open()
}
