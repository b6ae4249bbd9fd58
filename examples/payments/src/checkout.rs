//! The part to copy: a protected call, its fallback, and its twin for draining the queue.

use std::net::SocketAddr;

use cb_core::{BreakerError, circuit_breaker};
use reqwest::StatusCode;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc::UnboundedSender;

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Order {
    pub id: u32,
    pub cents: u32,
}

pub enum Receipt {
    Charged,
    Queued,
}

#[derive(Debug, thiserror::Error)]
pub enum PayError {
    /// The provider has said that it charged nothing.
    #[error("the provider is unavailable")]
    Unavailable,
    /// The charge may have gone through.
    #[error(transparent)]
    Http(#[from] reqwest::Error),
    #[error(transparent)]
    Breaker(#[from] BreakerError),
    #[error("the outbox is closed")]
    OutboxClosed,
}

impl PayError {
    /// Whether the order can be sent again with no risk of charging it twice.
    pub fn charged_nothing(&self) -> bool {
        match self {
            Self::Unavailable | Self::OutboxClosed => true,
            Self::Http(error) => error.is_connect(),
            Self::Breaker(error) => error.is_rejection(),
        }
    }
}

pub struct Checkout {
    http: reqwest::Client,
    url: String,
    /// A real service would keep this in its database.
    outbox: UnboundedSender<Order>,
}

impl Checkout {
    pub fn new(provider: SocketAddr, outbox: UnboundedSender<Order>) -> reqwest::Result<Self> {
        let http = reqwest::Client::builder().no_proxy().build()?;
        Ok(Self { http, url: format!("http://{provider}/charges"), outbox })
    }

    /// The fallback runs only if the body never did, so a queued order has never been sent.
    #[circuit_breaker(
        name = "payments",
        threshold = 3,
        cooldown = "1s",
        timeout = "5s",
        fallback = Self::queue_payment
    )]
    pub async fn charge(&self, order: Order) -> Result<Receipt, PayError> {
        self.post(order).await.map(|()| Receipt::Charged)
    }

    pub fn queue_payment(&self, order: Order) -> Result<Receipt, PayError> {
        self.outbox.send(order).map_err(|_| PayError::OutboxClosed)?;
        Ok(Receipt::Queued)
    }

    /// Shares the breaker but has no fallback, or a rejected order would look settled.
    #[circuit_breaker(name = "payments", timeout = "5s")]
    pub async fn charge_queued(&self, order: Order) -> Result<(), PayError> {
        self.post(order).await
    }

    async fn post(&self, order: Order) -> Result<(), PayError> {
        let response = self.http.post(&self.url).json(&order).send().await?;
        if response.status() == StatusCode::SERVICE_UNAVAILABLE {
            return Err(PayError::Unavailable);
        }
        response.error_for_status()?;
        Ok(())
    }
}
