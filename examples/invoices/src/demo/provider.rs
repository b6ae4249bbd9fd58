//! A stand-in for the invoice API: flaky at the best of times, and down on request.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use axum::{Json, Router};
use tokio::net::TcpListener;
use tokio::sync::oneshot;

use crate::service::Sale;

/// One request in so many issues its invoice and then answers 500.
const FLAKY_EVERY: u32 = 15;

#[derive(Clone, Default)]
pub struct Provider(Arc<Mutex<Books>>);

#[derive(Default)]
pub struct Books {
    pub is_down: bool,
    pub calls_while_down: u32,
    /// The sale of each invoice, by number.
    pub invoices: HashMap<i64, i64>,
    /// Requests whose idempotency key had an invoice already.
    pub repeats: u32,
    by_key: HashMap<String, i64>,
    calls: u32,
    trap: Option<oneshot::Sender<(String, i64)>>,
    trapped: Option<String>,
}

impl Provider {
    /// Serves on a loopback port, and returns the URL.
    pub async fn serve(&self) -> std::io::Result<String> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", listener.local_addr()?);
        let app = Router::new().route("/invoices", post(issue)).with_state(self.clone());
        tokio::spawn(axum::serve(listener, app).into_future());
        Ok(url)
    }

    pub fn books(&self) -> MutexGuard<'_, Books> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The next worker to call has its invoice issued, and never gets an answer again.
    /// Gives that worker's name and the sale.
    pub fn trap_a_worker(&self) -> oneshot::Receiver<(String, i64)> {
        let (trap, caught) = oneshot::channel();
        self.books().trap = Some(trap);
        caught
    }
}

impl Books {
    /// `None` is no answer at all.
    fn answer(&mut self, worker: &str, key: &str, sale: i64) -> Option<Result<i64, StatusCode>> {
        if self.is_down {
            self.calls_while_down += 1;
            return Some(Err(StatusCode::SERVICE_UNAVAILABLE));
        }
        self.calls += 1;
        let next = i64::from(self.calls);
        let number = *self.by_key.entry(key.to_owned()).or_insert(next);
        self.repeats += u32::from(self.invoices.insert(number, sale).is_some());

        if let Some(trap) = self.trap.take() {
            self.trapped = Some(worker.to_owned());
            let _ = trap.send((worker.to_owned(), sale));
        }
        if self.trapped.as_deref() == Some(worker) {
            None
        } else if self.calls.is_multiple_of(FLAKY_EVERY) {
            Some(Err(StatusCode::INTERNAL_SERVER_ERROR))
        } else {
            Some(Ok(number))
        }
    }
}

async fn issue(
    State(provider): State<Provider>,
    headers: HeaderMap,
    Json(sale): Json<Sale>,
) -> Result<Json<i64>, StatusCode> {
    let header = |name| {
        headers.get(name).and_then(|value| value.to_str().ok()).ok_or(StatusCode::BAD_REQUEST)
    };
    let answer =
        provider.books().answer(header("user-agent")?, header("idempotency-key")?, sale.id);
    match answer {
        Some(answer) => answer.map(Json),
        None => std::future::pending().await,
    }
}
