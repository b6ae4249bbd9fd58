//! The routes that read.

use std::sync::Arc;

use axum::Json;
use axum::extract::{self, Query};
use axum::http::header;
use axum::response::IntoResponse;
use cb_core::{Breaker, Metrics};
use serde::{Deserialize, Serialize};

use crate::admin::Context;
use crate::concern::Assessed;
use crate::outages::Outage;
use crate::problem::Problem;
use crate::traffic;
use crate::transitions::TransitionView;
use crate::view::{BreakerView, Counts, FunctionView, KeyOverridesView, RefusalView, SettingView};

type Shared = extract::State<Arc<Context>>;

pub(crate) async fn metrics(context: Shared) -> Result<impl IntoResponse, Problem> {
    let text = context.0.run(|context| Ok(context.metrics.prometheus())).await?;
    Ok(([(header::CONTENT_TYPE, Metrics::CONTENT_TYPE)], text))
}

/// Every parameter of a query, for those that may be repeated.
type Parameters = Query<Vec<(String, String)>>;

fn repeated(Query(parameters): Parameters, wanted: &str) -> Vec<String> {
    parameters.into_iter().filter(|(name, _)| name == wanted).map(|(_, value)| value).collect()
}

/// Any part of a name or a key, in any case.
#[derive(Default, Deserialize)]
#[serde(from = "String")]
struct Filter(String);

impl From<String> for Filter {
    fn from(text: String) -> Self {
        Self(text.trim().to_lowercase())
    }
}

impl Filter {
    fn matches(&self, breaker: &Breaker) -> bool {
        breaker.key().unwrap_or(breaker.name()).to_lowercase().contains(&self.0)
    }

    fn keys_of(&self, name: &Breaker) -> impl Iterator<Item = Breaker> {
        name.keyed_breakers().filter(|key| self.matches(key))
    }
}

#[derive(Deserialize)]
pub(crate) struct ListQuery {
    #[serde(default)]
    filter: Filter,
    limit: Option<usize>,
    #[serde(default)]
    traffic: bool,
}

#[derive(Serialize)]
pub(crate) struct List {
    can_control: bool,
    overrides_refused: Option<RefusalView>,
    counts: Counts,
    matched: usize,
    traffic_step_seconds: u64,
    breakers: Vec<Row>,
}

#[derive(Serialize)]
struct Row {
    #[serde(flatten)]
    breaker: BreakerView,
    /// The keys that the filter finds, if it does not find the name.
    matched_keys: usize,
    #[serde(flatten)]
    chart: Option<Chart>,
}

#[derive(Serialize)]
struct Chart {
    /// Successes, failures and rejections.
    traffic: Vec<[u64; 3]>,
    shadow_traffic: Vec<u64>,
}

impl Chart {
    fn new(steps: &[traffic::Recent]) -> Self {
        Self {
            traffic: steps.iter().map(|it| [it.successes, it.failures, it.rejected]).collect(),
            shadow_traffic: steps.iter().map(|step| step.would_reject).collect(),
        }
    }
}

pub(crate) async fn breakers(
    context: Shared,
    Query(query): Query<ListQuery>,
    parameters: Parameters,
) -> Result<Json<List>, Problem> {
    let only = repeated(parameters, "name");
    let work = move |context: &Context| {
        let breakers = match &only[..] {
            [] => context.registry.breakers(),
            names => names.iter().filter_map(|name| context.registry.get(name)).collect(),
        };
        let (mut counts, mut found) = (Counts::default(), Vec::new());
        for breaker in breakers {
            let assessed = context.assess(&breaker);
            counts.add(&assessed.snapshot);
            let by_name = query.filter.matches(&breaker);
            let matched_keys = if by_name { 0 } else { query.filter.keys_of(&breaker).count() };
            if by_name || matched_keys > 0 || !only.is_empty() {
                found.push((assessed, breaker, matched_keys));
            }
        }
        found.sort_by_cached_key(|(assessed, ..)| assessed.rank());
        let row = |(assessed, breaker, matched_keys): (_, Breaker, _)| Row {
            chart: query.traffic.then(|| Chart::new(&context.traffic.steps(breaker.name()))),
            breaker: context.view(&breaker, assessed),
            matched_keys,
        };
        Ok(Json(List {
            can_control: context.token.is_some(),
            overrides_refused: context.registry.refused_overrides().map(RefusalView::new),
            counts,
            matched: found.len(),
            traffic_step_seconds: traffic::STEP.as_secs(),
            breakers: found.into_iter().take(query.limit.unwrap_or(usize::MAX)).map(row).collect(),
        }))
    };
    context.0.run(work).await
}

#[derive(Deserialize)]
pub(crate) struct DetailQuery {
    name: String,
    /// For the keys.
    #[serde(default)]
    filter: Filter,
    limit: Option<usize>,
}

#[derive(Serialize)]
pub(crate) struct Detail {
    breaker: BreakerView,
    settings: Vec<SettingView>,
    functions: Vec<FunctionView>,
    key_overrides: Vec<KeyOverridesView>,
    matched_keys: usize,
    keys: Vec<BreakerView>,
}

pub(crate) async fn breaker(
    context: Shared,
    Query(query): Query<DetailQuery>,
    parameters: Parameters,
) -> Result<Json<Detail>, Problem> {
    let only = repeated(parameters, "key");
    let work = move |context: &Context| {
        let breaker = context.find(&query.name, None)?;
        let description = context
            .registry
            .describe(&query.name)
            .ok_or_else(|| Problem::unknown("breaker", &query.name))?;
        let assess = |key| context.assess(&key);
        let mut keys: Vec<_> = match &only[..] {
            [] => query.filter.keys_of(&breaker).map(assess).collect(),
            keys => keys.iter().filter_map(|key| breaker.get_keyed(key)).map(assess).collect(),
        };
        keys.sort_by_cached_key(Assessed::rank);
        let matched_keys = keys.len();
        keys.truncate(query.limit.unwrap_or(usize::MAX));
        Ok(Json(Detail {
            breaker: context.view(&breaker, context.assess(&breaker)),
            settings: SettingView::list(description.mode, &description.settings),
            functions: description.functions.into_iter().map(FunctionView::new).collect(),
            key_overrides: description.keys.into_iter().map(KeyOverridesView::new).collect(),
            matched_keys,
            keys: keys.into_iter().map(|key| context.view(&breaker, key)).collect(),
        }))
    };
    context.0.run(work).await
}

#[derive(Deserialize)]
pub(crate) struct HistoryQuery {
    name: Option<String>,
    limit: Option<usize>,
}

pub(crate) async fn transitions(
    context: Shared,
    Query(query): Query<HistoryQuery>,
) -> Json<Vec<TransitionView>> {
    Json(context.transitions.latest(query.name.as_deref(), query.limit.unwrap_or(usize::MAX)))
}

pub(crate) async fn outages(
    context: Shared,
    Query(query): Query<HistoryQuery>,
) -> Result<Json<Vec<Outage>>, Problem> {
    let work = move |context: &Context| {
        Ok(Json(context.outages.latest(query.name.as_deref(), query.limit.unwrap_or(usize::MAX))))
    };
    context.0.run(work).await
}
