//! The client for a model provider. Its protection is declared once, for every method.

use std::net::SocketAddr;

use anyhow::Result;
use bytes::Bytes;
use cb_core::circuit_breaker;
use cb_middleware::http::classify_errors;
use futures_util::{Stream, stream};

pub struct Client {
    pub provider: &'static str,
    address: SocketAddr,
    http: reqwest::Client,
}

// Each provider has its own circuit and quota. The rate is a little under theirs, as requests that
// leave on time can arrive together.
#[circuit_breaker(
    name = "providers",
    key = self.provider,
    rate_limit = "3/s",
    max_wait = "10s",
    idle_timeout = "1s",
    classify = classify_errors
)]
impl Client {
    pub fn new(provider: &'static str, address: SocketAddr) -> Result<Self> {
        Ok(Self { provider, address, http: reqwest::Client::builder().no_proxy().build()? })
    }

    /// The name of the provider's model.
    pub async fn model(&self) -> Result<String> {
        let request = self.http.get(format!("http://{}/model", self.address));
        Ok(request.send().await?.error_for_status()?.text().await?)
    }

    /// What follows `text`, as the model writes it. The call is judged when the stream ends.
    pub async fn complete(&self, text: Vec<u8>) -> Result<impl Stream<Item = Result<Bytes>>> {
        let request = self.http.post(format!("http://{}/complete", self.address)).body(text);
        let response = request.send().await?.error_for_status()?;
        Ok(stream::try_unfold(response, |mut response| async {
            Ok(response.chunk().await?.map(|words| (words, response)))
        }))
    }
}
