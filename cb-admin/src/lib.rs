//! See and steer a service's circuit breakers over HTTP: an axum router to nest under any path.
//!
//! ```no_run
//! # #[tokio::main]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let admin = cb_admin::Admin::new().router()?;
//! let app = axum::Router::new().nest_service("/breakers", admin);
//! axum::serve(tokio::net::TcpListener::bind("127.0.0.1:9000").await?, app).await?;
//! # Ok(()) }
//! ```
//!
//! | Route | Gives |
//! |---|---|
//! | `GET /` | The live dashboard |
//! | `GET /metrics` | Prometheus's text format |
//! | `GET /health` | 200, unless a [critical](Admin::critical) circuit is in an outage |
//! | `GET /api/breakers` | Snapshots, the worst first |
//! | `GET /api/breaker?name=` | One name's settings, functions and keys |
//! | `GET /api/outages` | Recent outages, each with its evidence and length |
//! | `GET /api/transitions` | Recent changes of state |
//! | `POST /api/control` | Force or reset a circuit. Exists only with a [token](Admin::token) |
//! | `GET /api/command?id=` | What became of a command whose answer was lost |
//!
//! # Who can read
//! Reading needs no token, and shows names, keys and source paths. Serve the router on a private
//! port, or behind the service's own authentication.

mod admin;
mod api;
mod concern;
mod control;
mod health;
mod outages;
mod page;
mod problem;
mod receipts;
mod traffic;
mod transitions;
mod view;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use admin::{Admin, SetupError};

/// What these locks guard is only a record, which a panic elsewhere leaves fit to read.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
