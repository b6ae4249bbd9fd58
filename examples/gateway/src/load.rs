//! The gateway's callers. They arrive at a steady rate, however long earlier ones are kept waiting.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use reqwest::{Client, StatusCode};
use tokio::task::JoinSet;

/// Requests a second, to each backend.
pub const RATE: u32 = 100;

/// What one caller got.
pub struct Reply {
    pub backend: &'static str,
    pub status: StatusCode,
    pub retry_after: Option<Duration>,
    pub latency: Duration,
}

pub struct Load {
    client: Client,
    gateway: SocketAddr,
}

impl Load {
    pub fn new(gateway: SocketAddr) -> reqwest::Result<Self> {
        let client = Client::builder().no_proxy().timeout(Duration::from_secs(5)).build()?;
        Ok(Self { client, gateway })
    }

    pub async fn run(
        &self,
        backends: &[&'static str],
        length: Duration,
    ) -> reqwest::Result<Vec<Reply>> {
        let mut callers = JoinSet::new();
        let mut ticks = tokio::time::interval(Duration::from_secs(1) / RATE);
        let end = ticks.tick().await + length;
        while ticks.tick().await <= end {
            for &backend in backends {
                callers.spawn(call(self.client.clone(), self.gateway, backend));
            }
        }
        callers.join_all().await.into_iter().collect()
    }
}

async fn call(
    client: Client,
    gateway: SocketAddr,
    backend: &'static str,
) -> reqwest::Result<Reply> {
    let sent = Instant::now();
    let response = client.get(format!("http://{gateway}/{backend}/items")).send().await?;
    let status = response.status();
    let retry_after = cb_middleware::http::retry_after(response.headers());
    response.bytes().await?;
    Ok(Reply { backend, status, retry_after, latency: sent.elapsed() })
}
