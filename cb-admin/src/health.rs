//! Whether a load balancer should send this instance traffic.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract;
use axum::http::StatusCode;
use cb_core::{Breaker, Condition, Mode, Snapshot, State};
use serde::Serialize;

use crate::admin::Context;
use crate::problem::Problem;

/// The least and the most time without a call after which an instance asks for traffic again.
const SHORTEST_LULL: Duration = Duration::from_secs(5);
const LONGEST_LULL: Duration = Duration::from_secs(60);

#[derive(Serialize)]
pub(crate) struct Health {
    status: &'static str,
    /// The names with a circuit that holds calls back.
    unhealthy: Vec<String>,
    /// The critical ones among them that are in an outage.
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
            if is_unhealthy(&snapshot) {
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

/// A key that nobody calls any more does not count: it would stay half-open for ever.
fn is_unhealthy(name: &Snapshot) -> bool {
    name.mode == Mode::ForcedOpen
        || (name.state != State::Closed && !name.settings.shadow)
        || name.key_counts.rejecting() > 0
}

fn is_down(breaker: &Breaker, name: &Snapshot) -> bool {
    let every_key_is_out = || {
        name.open_keys == name.keys && breaker.keyed_breakers().all(|key| is_out(&key.snapshot()))
    };
    is_out(name) || (name.keys > 0 && every_key_is_out())
}

/// An outage lasts through its probes. But an instance that a load balancer has dropped gets no
/// call to probe with, and would never come back, so a lull ends it once a probe is due. The lull
/// grows with the outage: a blip keeps the instance out briefly, and a long outage rarely flickers.
fn is_out(circuit: &Snapshot) -> bool {
    let lull = circuit.idle_for.unwrap_or_default();
    let outage = circuit.unhealthy_for().unwrap_or_default().saturating_sub(lull);
    let wants_traffic =
        circuit.state == State::HalfOpen && lull >= outage.clamp(SHORTEST_LULL, LONGEST_LULL);
    circuit.condition() == Condition::Outage && !circuit.settings.shadow && !wants_traffic
}
