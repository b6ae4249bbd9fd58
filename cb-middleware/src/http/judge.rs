//! How the layer and the middleware read HTTP results.

use cb_core::call::Transfer;
use cb_core::{BreakerError, Outcome};
use http::header::CONTENT_LENGTH;
use http::{HeaderMap, Response, StatusCode};

use super::body::{BodyRules, BreakerBody};
use super::classify_head;
use crate::judge::{Classify, HasBodies, Judge, Progress};

/// For HTTP: results go to [`classify`](super::classify), and a success is judged when its body ends.
#[derive(Clone, Copy, Debug, Default)]
pub struct Http;

impl HasBodies for Http {}

impl BodyRules for Http {
    #[inline]
    fn ended(&self, _: Option<&HeaderMap>) -> Outcome {
        Outcome::Success
    }

    fn timed_out(&self, _: &BreakerError) -> Option<HeaderMap> {
        None
    }
}

impl<B, E> Judge<Response<B>, E> for Http {
    type Response = Response<BreakerBody<B>>;

    #[inline]
    fn classify(response: &Response<B>) -> Outcome {
        classify_head(response)
    }

    fn progress(response: &Response<B>) -> Progress {
        progress(response.status())
    }

    /// `B` need not be a `Body`, so only its size and the head can tell.
    #[inline]
    fn has_body(response: &Response<B>) -> bool {
        size_of::<B>() > 0
            && !matches!(response.status().as_u16(), 101 | 204 | 304)
            && response.headers().get(CONTENT_LENGTH).is_none_or(|length| length != "0")
    }

    #[inline]
    fn deliver(
        response: Response<B>,
        transfer: Option<Transfer>,
        _: Option<&Classify<Response<B>, E>>,
    ) -> Self::Response {
        response.map(|body| BreakerBody::new(body, transfer, Self))
    }
}

#[cfg(feature = "reqwest")]
impl<E> Judge<reqwest::Response, E> for Http {
    type Response = reqwest::Response;

    fn classify(response: &reqwest::Response) -> Outcome {
        classify_head(response)
    }

    fn progress(response: &reqwest::Response) -> Progress {
        progress(response.status())
    }

    fn has_body(response: &reqwest::Response) -> bool {
        response.content_length() != Some(0)
    }

    /// A body can be replaced only by way of `http::Response`. That keeps all but the URL, which
    /// goes back in as an extension that only a builder can make.
    fn deliver(
        response: reqwest::Response,
        transfer: Option<Transfer>,
        _: Option<&Classify<reqwest::Response, E>>,
    ) -> reqwest::Response {
        use reqwest::ResponseBuilderExt;

        if transfer.is_none() {
            return response;
        }
        let mut url = Response::builder().url(response.url().clone());
        let mut response = Response::<reqwest::Body>::from(response);
        if let Some(url) = url.extensions_mut() {
            response.extensions_mut().extend(std::mem::take(url));
        }
        response.map(|body| reqwest::Body::wrap(BreakerBody::new(body, transfer, Self))).into()
    }
}

fn progress(status: StatusCode) -> Progress {
    match status {
        StatusCode::CONFLICT => Progress::Conflict,
        // A proxy has given up on the server, which may not know.
        StatusCode::BAD_GATEWAY | StatusCode::GATEWAY_TIMEOUT => Progress::Unknown,
        _ => Progress::Over,
    }
}
