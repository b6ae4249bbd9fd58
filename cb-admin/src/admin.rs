use std::sync::Arc;

use axum::Router;
use axum::http::{HeaderValue, header};
use axum::middleware::map_response;
use axum::response::Response;
use axum::routing::{get, post};
use cb_core::{Breaker, Metrics, Registry, registry};

use crate::concern::Assessed;
use crate::control::Token;
use crate::outages::Outages;
use crate::problem::Problem;
use crate::receipts::Receipts;
use crate::traffic::Traffic;
use crate::transitions::Transitions;
use crate::view::BreakerView;
use crate::{api, control, health, page, receipts};

/// Builds the router. By default it is read-only, and no breaker is critical.
#[derive(Debug)]
#[must_use]
pub struct Admin {
    registry: Registry,
    metrics: Metrics,
    token: Option<Token>,
    critical: Vec<String>,
}

/// Why the router could not be built.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// The token is empty, or cannot be sent in a header.
    #[error("the admin token must be printable ASCII, with no spaces, and not empty")]
    Token,
    /// A critical breaker is not in the registry.
    #[error("there is no breaker `{0}` to be critical: check the name, or register it first")]
    UnknownBreaker(String),
    /// The thread that samples traffic could not be started.
    #[error("cannot start the thread that samples traffic")]
    Thread(#[source] std::io::Error),
}

impl Admin {
    /// Starts a router for [`registry()`].
    pub fn new() -> Self {
        let registry = registry();
        Self { metrics: registry.metrics(), registry, token: None, critical: Vec::new() }
    }

    /// Turns on force open, force closed, auto and reset, for requests that carry
    /// `Authorization: Bearer <token>`. Each use and each refusal is logged through `tracing`.
    ///
    /// Use a long random token: guesses are not rate limited. White space around it is dropped, as
    /// HTTP drops it.
    pub fn token(mut self, token: impl AsRef<str>) -> Self {
        self.token = Some(Token::new(token.as_ref()));
        self
    }

    /// Makes `/health` answer 503 while this breaker is in an outage, or all of its keys are.
    pub fn critical(mut self, name: impl Into<String>) -> Self {
        self.critical.push(name.into());
        self
    }

    /// Adds [series for each key](Metrics::per_key) to `/metrics`.
    pub fn per_key_metrics(mut self) -> Self {
        self.metrics = self.metrics.per_key();
        self
    }

    /// Makes the router. From now until it is dropped, it keeps recent outages, and one thread
    /// samples traffic for the dashboard's charts.
    ///
    /// # Errors
    /// The token is unusable, a critical breaker is unknown, or no thread can be started.
    pub fn router(self) -> Result<Router, SetupError> {
        let Self { registry, metrics, token, critical } = self;
        if token.as_ref().is_some_and(|token| !token.is_usable()) {
            return Err(SetupError::Token);
        }
        if let Some(unknown) = critical.iter().find(|name| registry.get(name).is_none()) {
            return Err(SetupError::UnknownBreaker(unknown.clone()));
        }
        let mut router = Router::new()
            .route("/", get(page::page))
            .route("/metrics", get(api::metrics))
            .route("/health", get(health::health))
            .route("/api/breakers", get(api::breakers))
            .route("/api/breaker", get(api::breaker))
            .route("/api/outages", get(api::outages))
            .route("/api/command", get(receipts::command))
            .route("/api/transitions", get(api::transitions));
        if token.is_some() {
            router = router.route("/api/control", post(control::control));
        }
        let context = Context {
            transitions: Transitions::follow(&registry),
            outages: Outages::follow(registry.clone()),
            traffic: Traffic::sample(registry.clone()).map_err(SetupError::Thread)?,
            receipts: Receipts::default(),
            registry,
            metrics,
            token,
            critical,
        };
        Ok(router.layer(map_response(live_and_typed)).with_state(Arc::new(context)))
    }
}

impl Default for Admin {
    fn default() -> Self {
        Self::new()
    }
}

/// No cache may keep an answer, and no browser may take a name in one for markup.
async fn live_and_typed(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

/// What the handlers share.
pub(crate) struct Context {
    pub(crate) registry: Registry,
    pub(crate) metrics: Metrics,
    pub(crate) token: Option<Token>,
    pub(crate) critical: Vec<String>,
    pub(crate) transitions: Transitions,
    pub(crate) outages: Outages,
    pub(crate) traffic: Traffic,
    pub(crate) receipts: Receipts,
}

impl Context {
    /// Runs `work` off the executor, where reading thousands of breakers delays no call.
    pub(crate) async fn run<T: Send + 'static>(
        self: Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        tokio::task::spawn_blocking(move || work(&self)).await?
    }

    pub(crate) fn assess(&self, breaker: &Breaker) -> Assessed {
        let snapshot = breaker.snapshot();
        let recent = snapshot.key.is_none().then(|| self.traffic.recent(&snapshot));
        Assessed::new(snapshot, recent)
    }

    /// Shows `assessed`, which is `breaker` or one of its keys.
    pub(crate) fn view(&self, breaker: &Breaker, assessed: Assessed) -> BreakerView {
        let worst_key = assessed.concerns.iter().any(|it| it.is_about_keys()).then(|| {
            let keys = breaker.keyed_breakers().map(|key| self.assess(&key));
            keys.min_by_key(Assessed::rank)?.snapshot.key
        });
        let is_critical = self.critical.contains(&assessed.snapshot.name);
        let is_name = assessed.snapshot.key.is_none();
        BreakerView::new(assessed, is_critical && is_name, worst_key.flatten())
    }

    /// Looks a breaker up. It never makes a key.
    pub(crate) fn find(&self, name: &str, key: Option<&str>) -> Result<Breaker, Problem> {
        let breaker = self.registry.get(name).ok_or_else(|| Problem::unknown("breaker", name))?;
        match key {
            Some(key) => breaker.get_keyed(key).ok_or_else(|| Problem::unknown("key", key)),
            None => Ok(breaker),
        }
    }
}
