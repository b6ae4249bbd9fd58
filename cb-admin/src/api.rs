//! The routes that read.

use std::cmp::Reverse;
use std::sync::Arc;

use axum::Json;
use axum::extract::{self, Query};
use axum::http::header;
use axum::response::IntoResponse;
use cb_core::{Breaker, Metrics, Mode, Snapshot, State};
use serde::{Deserialize, Serialize};

use crate::admin::Context;
use crate::problem::Problem;
use crate::traffic::{self, Step};
use crate::transitions::TransitionView;
use crate::view::{BreakerView, FunctionView, SettingView};

type Shared = extract::State<Arc<Context>>;

pub(crate) async fn metrics(context: Shared) -> Result<impl IntoResponse, Problem> {
    let text = context.0.run(|context| Ok(context.metrics.prometheus())).await?;
    Ok(([(header::CONTENT_TYPE, Metrics::CONTENT_TYPE)], text))
}

#[derive(Deserialize)]
pub(crate) struct ListQuery {
    #[serde(default)]
    filter: String,
    limit: Option<usize>,
    #[serde(default)]
    traffic: bool,
}

#[derive(Serialize)]
pub(crate) struct List {
    can_control: bool,
    counts: Counts,
    matched: usize,
    traffic_step_seconds: u64,
    breakers: Vec<Row>,
}

/// Of all names, whatever the filter.
#[derive(Serialize)]
struct Counts {
    total: usize,
    open: usize,
    half_open: usize,
    closed: usize,
    forced: usize,
    open_keys: u64,
}

impl Counts {
    fn of(snapshots: &[Snapshot]) -> Self {
        let in_state = |state| snapshots.iter().filter(|snapshot| snapshot.state == state).count();
        Self {
            total: snapshots.len(),
            open: in_state(State::Open),
            half_open: in_state(State::HalfOpen),
            closed: in_state(State::Closed),
            forced: snapshots.iter().filter(|snapshot| snapshot.mode != Mode::Auto).count(),
            open_keys: snapshots.iter().map(|snapshot| snapshot.open_keys).sum(),
        }
    }
}

#[derive(Serialize)]
struct Row {
    #[serde(flatten)]
    breaker: BreakerView,
    critical: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    traffic: Option<Vec<Step>>,
}

pub(crate) async fn breakers(
    context: Shared,
    Query(query): Query<ListQuery>,
) -> Result<Json<List>, Problem> {
    let work = move |context: &Context| {
        let snapshots: Vec<_> = context.registry.breakers().iter().map(Breaker::snapshot).collect();
        let counts = Counts::of(&snapshots);
        let (matched, shown) = select(snapshots, &query.filter, query.limit);
        let row = |snapshot: Snapshot| Row {
            critical: context.critical.contains(&snapshot.name),
            traffic: query.traffic.then(|| context.traffic.of(&snapshot.name)),
            breaker: BreakerView::new(snapshot),
        };
        Ok(Json(List {
            can_control: context.token.is_some(),
            counts,
            matched,
            traffic_step_seconds: traffic::STEP.as_secs(),
            breakers: shown.map(row).collect(),
        }))
    };
    context.0.run(work).await
}

#[derive(Deserialize)]
pub(crate) struct DetailQuery {
    name: String,
    /// For the keys.
    #[serde(default)]
    filter: String,
    limit: Option<usize>,
}

#[derive(Serialize)]
pub(crate) struct Detail {
    breaker: BreakerView,
    settings: Vec<SettingView>,
    functions: Vec<FunctionView>,
    matched_keys: usize,
    keys: Vec<BreakerView>,
}

pub(crate) async fn breaker(
    context: Shared,
    Query(query): Query<DetailQuery>,
) -> Result<Json<Detail>, Problem> {
    let work = move |context: &Context| {
        let breaker = context.find(&query.name, None)?;
        let description = context
            .registry
            .describe(&query.name)
            .ok_or_else(|| Problem::unknown("breaker", &query.name))?;
        let keys = breaker.keyed_breakers().map(|keyed| keyed.snapshot()).collect();
        let (matched_keys, keys) = select(keys, &query.filter, query.limit);
        Ok(Json(Detail {
            breaker: BreakerView::new(breaker.snapshot()),
            settings: description.settings.iter().map(SettingView::new).collect(),
            functions: description.functions.into_iter().map(FunctionView::new).collect(),
            matched_keys,
            keys: keys.map(BreakerView::new).collect(),
        }))
    };
    context.0.run(work).await
}

#[derive(Deserialize)]
pub(crate) struct TransitionsQuery {
    name: Option<String>,
    limit: Option<usize>,
}

pub(crate) async fn transitions(
    context: Shared,
    Query(query): Query<TransitionsQuery>,
) -> Json<Vec<TransitionView>> {
    Json(context.transitions.latest(query.name.as_deref(), query.limit.unwrap_or(usize::MAX)))
}

/// How many of `snapshots` have `filter` in their key or else their name, and the first `limit` of
/// those, the most worrying first.
fn select(
    mut snapshots: Vec<Snapshot>,
    filter: &str,
    limit: Option<usize>,
) -> (usize, impl Iterator<Item = Snapshot> + use<>) {
    let filter = filter.trim().to_lowercase();
    snapshots.retain(|snapshot| {
        snapshot.key.as_ref().unwrap_or(&snapshot.name).to_lowercase().contains(&filter)
    });
    // Open and half-open rank together, so that a row does not jump at each probe.
    snapshots.sort_by_key(|snapshot| {
        Reverse((
            snapshot.state != State::Closed,
            snapshot.open_keys > 0,
            snapshot.mode != Mode::Auto,
        ))
    });
    (snapshots.len(), snapshots.into_iter().take(limit.unwrap_or(usize::MAX)))
}
