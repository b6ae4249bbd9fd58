//! What lies between the page and the service, and goes wrong on request.

use axum::Router;
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode};
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use cb_admin::Admin;
use tokio::sync::watch;

use crate::Server;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Network {
    Fine,
    /// A proxy answers in the service's place.
    Down,
    /// Every request waits for the network to change.
    Hung,
    /// Commands do.
    HoldingCommands,
    /// Commands never arrive.
    LosingCommands,
    /// Commands are carried out, and their answers never arrive.
    LosingAnswers,
}

pub async fn behind_a_network(admin: Admin) -> (Server, watch::Sender<Network>) {
    let (network, state) = watch::channel(Network::Fine);
    let app: Router = admin.router().unwrap().layer(from_fn_with_state(state, carry));
    (Server::of(app, "").await, network)
}

async fn carry(
    State(mut network): State<watch::Receiver<Network>>,
    request: Request,
    next: Next,
) -> Response {
    let is_command = request.method() == Method::POST;
    let holds = |now| now == Network::Hung || (is_command && now == Network::HoldingCommands);
    let now = network.wait_for(|&now| !holds(now)).await.map_or(Network::Down, |now| *now);
    match (now, is_command) {
        (Network::Down, _) | (Network::LosingCommands, true) => {}
        (Network::LosingAnswers, true) => drop(next.run(request).await),
        _ => return next.run(request).await,
    }
    StatusCode::BAD_GATEWAY.into_response()
}
