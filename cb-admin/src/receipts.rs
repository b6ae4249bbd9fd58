//! What became of the latest commands, for a sender whose answer was lost on the way.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use axum::Json;
use axum::extract::{Query, State};
use serde::{Deserialize, Serialize};

use crate::admin::Context;
use crate::lock;
use crate::problem::Problem;
use crate::view::BreakerView;

const KEPT: usize = 100;

/// The answer that a command got. It is empty for one that has not been carried out.
#[derive(Clone, Default, Serialize)]
pub(crate) struct Receipt {
    status: Option<u16>,
    breaker: Option<BreakerView>,
    error: Option<String>,
}

/// Newest first, each with its command's id.
#[derive(Default)]
pub(crate) struct Receipts(Mutex<VecDeque<(String, Receipt)>>);

impl Receipts {
    pub(crate) fn keep(&self, id: String, result: &Result<BreakerView, Problem>) {
        let problem = result.as_ref().err();
        let receipt = Receipt {
            status: Some(problem.map_or(200, |problem| problem.status.as_u16())),
            breaker: result.as_ref().ok().cloned(),
            error: problem.map(|problem| problem.message.clone()),
        };
        let mut kept = lock(&self.0);
        kept.truncate(KEPT - 1);
        kept.push_front((id, receipt));
    }
}

#[derive(Deserialize)]
pub(crate) struct CommandQuery {
    id: String,
}

pub(crate) async fn command(
    State(context): State<Arc<Context>>,
    Query(query): Query<CommandQuery>,
) -> Json<Receipt> {
    let kept = lock(&context.receipts.0);
    let found = kept.iter().find(|(id, _)| *id == query.id);
    Json(found.map(|(_, receipt)| receipt.clone()).unwrap_or_default())
}
