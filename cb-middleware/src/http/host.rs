//! The key for a request's server.

use std::fmt::Write;

use arrayvec::ArrayString;
use cb_core::Breaker;

use super::request::HttpRequest;

/// The longest DNS name, a colon and a port.
const HOST_AND_PORT_BYTES: usize = 253 + 1 + 5;

/// The breaker for `host:port`, in lower case. A request with no host goes through the name's own.
pub(crate) fn per_host(breaker: &Breaker, request: &impl HttpRequest) -> Breaker {
    let (host, port) = request.host_and_port();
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
