//! The sales service. Postgres says what is left to do, and Redis only hands out the work.

mod api;
mod queue;
mod sales;
mod worker;

use anyhow::Context;
pub use api::BREAKER;
pub use queue::Queue;
pub use sales::{Sale, Sales};
pub use worker::work;

pub struct Settings {
    pub database_url: String,
    pub redis_url: String,
    pub api_url: String,
    /// The name of the service's schema, and the prefix of its Redis keys.
    pub namespace: String,
}

impl Settings {
    pub fn from_env() -> anyhow::Result<Self> {
        let var = |name| std::env::var(name).with_context(|| format!("set {name}"));
        Ok(Self {
            database_url: var("DATABASE_URL")?,
            redis_url: var("REDIS_URL")?,
            api_url: var("INVOICES_API_URL")?,
            namespace: var("INVOICES_NAMESPACE")?,
        })
    }

    /// Until the guard is dropped, this process has one circuit with all others that did this.
    pub fn share_breaker(&self) -> Result<cb_redis::Guard, cb_redis::Error> {
        cb_redis::Config::new(&self.redis_url, &self.namespace).share(BREAKER).start()
    }
}

/// Completes on Ctrl-C, SIGTERM or a closed terminal. It listens from this call, not the first poll.
pub fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}
