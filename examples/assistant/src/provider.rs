//! A model provider that knows one answer, enforces a quota, and can be made to stall.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::{get, post};
use futures_util::{StreamExt, stream};
use tokio::net::TcpListener;

pub const QUESTION: &str = "What is a circuit breaker?";
const ANSWER: &str = " It stops calling a failing service until that has recovered.";

/// Completions a second, and the most at once.
pub const QUOTA: u32 = 5;

#[derive(Default)]
pub struct Provider {
    pub stalls: AtomicBool,
    pub over_quota: AtomicU32,
    /// When the requests so far will have been paid for.
    paid_at: Mutex<Option<Instant>>,
}

impl Provider {
    pub async fn serve(self: &Arc<Self>, model: &'static str) -> std::io::Result<SocketAddr> {
        let app = Router::new().route("/model", get(model)).route("/complete", post(complete));
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let address = listener.local_addr()?;
        tokio::spawn(axum::serve(listener, app.with_state(Arc::clone(self))).into_future());
        Ok(address)
    }

    fn is_within_quota(&self) -> bool {
        let (now, second) = (Instant::now(), Duration::from_secs(1));
        let mut paid_at = self.paid_at.lock().expect("nothing panics under the lock");
        let due = paid_at.map_or(now, |time| time.max(now)) + second / QUOTA;
        *paid_at.insert(due) <= now + second
    }
}

async fn complete(State(provider): State<Arc<Provider>>, text: String) -> Result<Body, StatusCode> {
    if !provider.is_within_quota() {
        provider.over_quota.fetch_add(1, Relaxed);
        return Err(StatusCode::TOO_MANY_REQUESTS);
    }
    let rest = text.strip_prefix(QUESTION).and_then(|said| ANSWER.strip_prefix(said));
    let words = rest.ok_or(StatusCode::BAD_REQUEST)?.split_inclusive(' ').enumerate();
    let stalls = provider.stalls.load(Relaxed);
    Ok(Body::from_stream(stream::iter(words).then(move |(number, word)| async move {
        if stalls && number == 5 {
            std::future::pending::<()>().await;
        }
        tokio::time::sleep(Duration::from_millis(30)).await;
        Ok::<_, Infallible>(word)
    })))
}
