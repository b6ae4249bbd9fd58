//! Forcing and resetting circuits.

use std::fmt;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::Json;
use axum::extract::{ConnectInfo, FromRequest, Request, State};
use axum::http::{HeaderMap, header};
use cb_core::Mode;
use serde::Deserialize;
use subtle::ConstantTimeEq;

use crate::admin::Context;
use crate::problem::Problem;
use crate::view::BreakerView;

pub(crate) struct Token(String);

impl Token {
    pub(crate) fn new(text: &str) -> Self {
        Self(text.trim().to_owned())
    }

    pub(crate) fn is_usable(&self) -> bool {
        !self.0.is_empty() && self.0.bytes().all(|byte| byte.is_ascii_graphic())
    }

    /// The time that this takes says nothing of the token's bytes.
    fn is_in(&self, headers: &HeaderMap) -> bool {
        let credentials = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
        credentials.and_then(|text| text.split_once(' ')).is_some_and(|(scheme, token)| {
            scheme.eq_ignore_ascii_case("Bearer")
                && token.trim_start().as_bytes().ct_eq(self.0.as_bytes()).into()
        })
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Token(..)")
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    ForceOpen,
    ForceClosed,
    Auto,
    Reset,
}

/// Unknown fields are refused, or a misspelt `key` would steer every key.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Command {
    name: String,
    key: Option<String>,
    action: Action,
    /// The sender's own name for this command, to ask after it by.
    id: Option<String>,
}

pub(crate) async fn control(
    State(context): State<Arc<Context>>,
    request: Request,
) -> Result<Json<BreakerView>, Problem> {
    let peer = request.extensions().get::<ConnectInfo<SocketAddr>>().map(|peer| peer.to_string());
    if !context.token.as_ref().is_some_and(|token| token.is_in(request.headers())) {
        tracing::warn!(target: "cb_admin", peer, "control refused: the token is wrong or missing");
        return Err(Problem::unauthorized());
    }
    let Json(command) = Json::<Command>::from_request(request, &()).await?;
    // The log is written with the change, which goes ahead even if the client hangs up.
    let work = move |context: &Context| {
        let result = steer(context, &command);
        let Command { name, key, action, id } = command;
        let key = key.as_deref().map(cb_core::__private::without_credentials);
        if let Some(id) = id {
            context.receipts.keep(id, &result);
        }
        let error = result.as_ref().err().map(|problem| problem.message.as_str());
        tracing::warn!(target: "cb_admin", name, key = key.as_deref(), ?action, peer, error, "control used");
        result.map(Json)
    };
    context.run(work).await
}

/// Runs off the executor, so it may block.
fn steer(context: &Context, command: &Command) -> Result<BreakerView, Problem> {
    let breaker = context.find(&command.name, command.key.as_deref())?;
    match command.action {
        Action::ForceOpen => breaker.set_mode_confirmed(Mode::ForcedOpen),
        Action::ForceClosed => breaker.set_mode_confirmed(Mode::ForcedClosed),
        Action::Auto => breaker.set_mode_confirmed(Mode::Auto),
        Action::Reset => breaker.reset_confirmed(),
    }
    .map_err(Problem::unconfirmed)?;
    Ok(context.view(&breaker, context.assess(&breaker)))
}
