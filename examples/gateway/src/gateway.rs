//! The gateway: `/NAME/..` goes to the backend of that name, through its own breaker.

use std::net::SocketAddr;
use std::time::Duration;

use axum::Router;
use axum::error_handling::HandleErrorLayer;
use axum::extract::Request;
use axum::http::uri::{Authority, Scheme};
use axum::http::{HeaderMap, Response, StatusCode, Uri};
use cb_core::Breaker;
use cb_middleware::BreakerLayer;
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use tower::ServiceBuilder;

/// The name in the registry. Each backend is a key under it.
pub const BREAKER: &str = "backends";

pub fn router(routes: &[(&str, SocketAddr)]) -> anyhow::Result<Router> {
    let backends = Breaker::builder(BREAKER).register()?;
    let client = Client::builder(TokioExecutor::new()).build_http();

    let mut app = Router::new();
    for (name, address) in routes {
        let authority: Authority = address.to_string().parse()?;
        let breaker = BreakerLayer::http(backends.keyed(name))
            .timeout(Duration::from_secs(1))
            .error_responses()
            .build()?;
        let proxy = ServiceBuilder::new()
            .layer(HandleErrorLayer::new(async |_| StatusCode::BAD_GATEWAY))
            .layer(breaker)
            .map_request(move |request| addressed_to(&authority, request))
            .map_response(|mut response: Response<_>| {
                remove_hop_headers(response.headers_mut());
                response
            })
            .service(client.clone());
        app = app.nest_service(&format!("/{name}"), proxy);
    }
    Ok(app)
}

fn addressed_to(backend: &Authority, mut request: Request) -> Request {
    let mut uri = request.uri().clone().into_parts();
    (uri.scheme, uri.authority) = (Some(Scheme::HTTP), Some(backend.clone()));
    *request.uri_mut() = Uri::from_parts(uri).expect("a routed request has a path");
    remove_hop_headers(request.headers_mut());
    request
}

/// These describe one connection, so a proxy must not pass them on (RFC 9110, section 7.6.1).
fn remove_hop_headers(headers: &mut HeaderMap) {
    let listed: Vec<_> = headers.get_all("connection").iter().cloned().collect();
    let listed = listed.iter().filter_map(|names| names.to_str().ok()).flat_map(|n| n.split(','));
    let always = ["connection", "keep-alive", "proxy-connection", "te", "upgrade"];
    for name in listed.chain(always) {
        headers.remove(name.trim());
    }
}
