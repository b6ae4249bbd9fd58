//! The reqwest middleware.

use std::marker::PhantomData;

use cb_core::driver::{Attempt, Call, Limits, Retry, Steps};
use cb_core::{Breaker, BreakerError, CallError, ConfigError};
use http::Extensions;
use reqwest::{Request, Response};
use reqwest_middleware::{Error, Middleware, Next};

use crate::Builder;
use crate::builder::Protection;
use crate::http::{Http, PerHost};
use crate::rules::{Classify, Fallback, Key, NoFallback, Replay, Unkeyed, Untimed};

/// Puts breakers in front of a reqwest client: by default, one for each host and port.
///
/// A rejection or a timeout is an [`Error::Middleware`], in which [`breaker_error`] finds it.
///
/// ```
/// use std::time::Duration;
/// use cb_core::Breaker;
/// use cb_middleware::BreakerMiddleware;
///
/// let outgoing = Breaker::builder("outgoing").failure_rate(50.0).register()?;
/// let client = reqwest_middleware::ClientBuilder::new(reqwest::Client::new())
///     .with(BreakerMiddleware::builder(outgoing).timeout(Duration::from_secs(2)).build()?)
///     .build();
/// # Ok::<(), cb_core::ConfigError>(())
/// ```
#[derive(Clone, Debug)]
pub struct BreakerMiddleware<C = Http, L = Untimed, K = PerHost, F = NoFallback> {
    protection: Protection<C, K, F>,
    /// Whether `retries` was given. Without it no request is copied.
    replays: bool,
    limits: PhantomData<fn() -> L>,
}

impl BreakerMiddleware {
    /// A middleware with no options.
    #[must_use]
    pub fn new(breaker: Breaker) -> Self {
        let protection = Protection::new(breaker, Http, PerHost);
        Self { protection, replays: false, limits: PhantomData }
    }

    /// Starts a middleware with options.
    pub fn builder(breaker: Breaker) -> Builder<Reqwest, Http, Untimed, PerHost> {
        Builder::new(breaker, Http, PerHost)
    }
}

/// Marks a [`Builder`] of a [`BreakerMiddleware`], and whether that retries.
#[derive(Clone, Copy, Debug)]
pub struct Reqwest<const RETRIES: bool = false>;

impl<const RETRIES: bool, C, L: Limits, K, F> Builder<Reqwest<RETRIES>, C, L, K, F> {
    /// Further attempts after a failure, for requests that are safe to [replay](Replay).
    /// Default: none.
    pub fn retries(self, retries: u32) -> Builder<Reqwest<true>, C, L, K, F> {
        self.with_retries(retries)
    }

    /// Sends every request through the one breaker, whatever its host.
    pub fn unkeyed(self) -> Builder<Reqwest<RETRIES>, C, L, Unkeyed, F> {
        self.with_key(Unkeyed)
    }

    /// Makes the middleware.
    ///
    /// # Errors
    /// A value is out of range, or does not fit another.
    pub fn build(self) -> Result<BreakerMiddleware<C, L, K, F>, ConfigError> {
        Ok(BreakerMiddleware { protection: self.finish()?, replays: RETRIES, limits: PhantomData })
    }
}

#[async_trait::async_trait]
impl<C, L, K, F> Middleware for BreakerMiddleware<C, L, K, F>
where
    C: Classify<Response, Error> + Send + Sync + 'static,
    L: Limits<Expired: Send, Alarm: Send> + Send + 'static,
    K: Key<Request> + Send + Sync + 'static,
    F: Fallback<Request, Response, Error> + Send + Sync + 'static,
{
    async fn handle(
        &self,
        mut request: Request,
        extensions: &mut Extensions,
        next: Next<'_>,
    ) -> Result<Response, Error> {
        let Protection { classify, fallback, .. } = &self.protection;
        let mut call: Call<_, L, Retry<Result<Response, Error>, _>> =
            self.protection.call(&request);
        let answer = loop {
            if let (_, Err(rejection)) = (&mut call).admit().await {
                break match call.last_failure() {
                    Some(last) => fallback.attempted(&call, last),
                    None => fallback.rejected(&call, rejection, request),
                };
            }
            let spare = if self.replays { request.replay() } else { None };
            let response = call.prepare(|| next.clone().run(request, extensions));
            let (_, ended) = (&mut call).watch(response).await;
            let attempt = Attempt::new(ended).classify(|result| classify.classify(result));
            let last = match spare {
                Some(spare) => {
                    request = spare;
                    let Some(last) = call.settle_or_retry(attempt, |_| true) else { continue };
                    last
                }
                None => call.settle(attempt),
            };
            break fallback.attempted(&call, last);
        };
        answer.map_err(|error| match error {
            CallError::Breaker(error) => Error::middleware(error),
            CallError::Inner(error) => error,
        })
    }
}

/// The rejection or timeout with which a [`BreakerMiddleware`] ended a request, if one did.
#[must_use]
pub fn breaker_error(error: &Error) -> Option<&BreakerError> {
    match error {
        Error::Middleware(error) => error.chain().find_map(|cause| cause.downcast_ref()),
        Error::Reqwest(_) => None,
    }
}
