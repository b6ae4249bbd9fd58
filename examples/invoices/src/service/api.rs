//! The protected call. Nothing here knows that the circuit is shared.

use cb_core::{BreakerError, circuit_breaker};
use reqwest::StatusCode;

use super::Sale;

/// The name in the attribute below.
pub const BREAKER: &str = "invoice-api";

#[derive(Debug, thiserror::Error)]
pub enum ApiError {
    /// The API works, and will never take this sale.
    #[error("the API refused the sale: {0}")]
    Refused(StatusCode),
    #[error(transparent)]
    Http(#[from] reqwest::Error),
    #[error(transparent)]
    Breaker(#[from] BreakerError),
}

pub struct Api {
    http: reqwest::Client,
    url: String,
}

impl Api {
    pub fn new(url: &str, worker: &str) -> reqwest::Result<Self> {
        let http = reqwest::Client::builder().user_agent(worker).no_proxy().build()?;
        Ok(Self { http, url: format!("{url}/invoices") })
    }

    /// Returns the number of the sale's invoice.
    ///
    /// A request that fails or times out may still have issued one. It is safe to retry only
    /// because every request for a sale has the same idempotency key.
    #[circuit_breaker(
        name = "invoice-api",
        failure_rate = "50%",
        window = 20,
        cooldown = "2s",
        timeout = "2s",
        retries = 2,
        backoff = "50ms",
        is_failure = |error| !matches!(error, ApiError::Refused(_))
    )]
    pub async fn issue_invoice(&self, sale: &Sale) -> Result<i64, ApiError> {
        let request = self.http.post(&self.url).header("idempotency-key", &sale.idempotency_key);
        let response = request.json(sale).send().await?;
        match response.status() {
            status @ (StatusCode::BAD_REQUEST | StatusCode::UNPROCESSABLE_ENTITY) => {
                Err(ApiError::Refused(status))
            }
            _ => Ok(response.error_for_status()?.json().await?),
        }
    }
}
