//! What is read from a request: its host, and whether it may be sent twice.

use std::fmt::Write;

use arrayvec::ArrayString;
use cb_core::Breaker;
use http::{HeaderMap, Method};

use crate::rules::{Key, Rekey, Replay};

/// The longest DNS name, a colon and a port.
const HOST_AND_PORT_BYTES: usize = 253 + 1 + 5;

/// One breaker for each `host:port`, in lower case and with the scheme's port if none is given.
///
/// No user name, password, path or query is part of the key. A request with no host goes through
/// the name's own breaker.
#[derive(Clone, Copy, Debug)]
pub struct PerHost;

impl Rekey for PerHost {}

impl<B> Key<http::Request<B>> for PerHost {
    fn select(&self, breaker: &Breaker, request: &http::Request<B>) -> Breaker {
        let uri = request.uri();
        let port = uri.port_u16().or_else(|| match uri.scheme_str()? {
            "http" | "ws" => Some(80),
            "https" | "wss" => Some(443),
            _ => None,
        });
        for_host(breaker, uri.host(), port)
    }
}

#[cfg(feature = "reqwest")]
impl Key<reqwest::Request> for PerHost {
    fn select(&self, breaker: &Breaker, request: &reqwest::Request) -> Breaker {
        for_host(breaker, request.url().host_str(), request.url().port_or_known_default())
    }
}

fn for_host(breaker: &Breaker, host: Option<&str>, port: Option<u16>) -> Breaker {
    let Some(host) = host else { return breaker.clone() };
    let mut key = ArrayString::<HOST_AND_PORT_BYTES>::new();
    let written =
        key.write_str(host).and_then(|()| port.map_or(Ok(()), |port| write!(key, ":{port}")));
    if written.is_err() {
        // No such name can be resolved, so its port makes no difference.
        return breaker.keyed(host);
    }
    key.make_ascii_lowercase();
    breaker.keyed(&key)
}

impl<B: Clone> Replay for http::Request<B> {
    fn replay(&self) -> Option<Self> {
        is_idempotent(self.method(), self.headers()).then(|| self.clone())
    }
}

#[cfg(feature = "reqwest")]
impl Replay for reqwest::Request {
    fn replay(&self) -> Option<Self> {
        is_idempotent(self.method(), self.headers()).then(|| self.try_clone())?
    }
}

fn is_idempotent(method: &Method, headers: &HeaderMap) -> bool {
    method.is_idempotent() || headers.get("idempotency-key").is_some_and(|key| !key.is_empty())
}
