//! What is read from a request: its host, and whether it may be sent twice.

use http::HeaderMap;

use crate::rules::Replay;

/// A request that names its server.
#[diagnostic::on_unimplemented(
    message = "`per_host` needs an HTTP request, not a `{Self}`",
    note = "use `key` instead"
)]
pub trait HttpRequest {
    /// The host, and the port or else the scheme's.
    fn host_and_port(&self) -> (Option<&str>, Option<u16>);
}

impl<B> HttpRequest for http::Request<B> {
    fn host_and_port(&self) -> (Option<&str>, Option<u16>) {
        let uri = self.uri();
        let port = uri.port_u16().or_else(|| match uri.scheme_str()? {
            "http" | "ws" => Some(80),
            "https" | "wss" => Some(443),
            _ => None,
        });
        (uri.host(), port)
    }
}

#[cfg(feature = "reqwest")]
impl HttpRequest for reqwest::Request {
    fn host_and_port(&self) -> (Option<&str>, Option<u16>) {
        (self.url().host_str(), self.url().port_or_known_default())
    }
}

impl<B: Clone> Replay for http::Request<B> {
    fn replay(&self) -> Option<Self> {
        (self.method().is_idempotent() || self.has_idempotency_key()).then(|| self.clone())
    }

    fn has_idempotency_key(&self) -> bool {
        has_idempotency_key(self.headers())
    }
}

#[cfg(feature = "reqwest")]
impl Replay for reqwest::Request {
    fn replay(&self) -> Option<Self> {
        (self.method().is_idempotent() || self.has_idempotency_key()).then(|| self.try_clone())?
    }

    fn has_idempotency_key(&self) -> bool {
        has_idempotency_key(self.headers())
    }
}

fn has_idempotency_key(headers: &HeaderMap) -> bool {
    headers.get("idempotency-key").is_some_and(|key| !key.is_empty())
}
