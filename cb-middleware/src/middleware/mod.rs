//! The reqwest middleware.

mod extensions;

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;

use cb_core::call::{Ended, Run, Source};
use cb_core::{Breaker, BreakerError, CallError, ConfigError, Outcome};
use extensions::Lender;
use http::Extensions;
use reqwest::{Request, Response};
use reqwest_middleware::{Error, Middleware, Next};

use crate::builder::{Builder, Protection};
use crate::causes;
use crate::http::judge::Http;
use crate::http::per_host;
use crate::judge::{Errors, HasBodies};
use crate::requests::Requests;

/// Puts breakers in front of a reqwest client: by default, one for each host and port.
///
/// A rejection or a timeout is an [`Error::Middleware`], in which [`breaker_error`] finds it.
/// A success is judged when its body ends.
///
/// ```
/// use std::time::Duration;
/// use cb_core::Breaker;
/// use cb_middleware::BreakerMiddleware;
///
/// let outgoing = Breaker::builder("outgoing").register()?;
/// let client = reqwest_middleware::ClientBuilder::new(reqwest::Client::new())
///     .with(BreakerMiddleware::builder(outgoing).timeout(Duration::from_secs(2)).build()?)
///     .build();
/// # Ok::<(), cb_core::ConfigError>(())
/// ```
#[derive(Clone, Debug)]
pub struct BreakerMiddleware(Protection<Request, Response, Error>);

impl BreakerMiddleware {
    /// A middleware with no options.
    #[must_use]
    pub fn new(breaker: Breaker) -> Self {
        Self(Protection::new(breaker, Some(Arc::new(per_host)), Errors::http()))
    }

    /// Starts a middleware with options.
    pub fn builder(breaker: Breaker) -> Builder<Reqwest, Request, Response, Error> {
        Builder::new(Reqwest, breaker, Errors::http()).per_host()
    }
}

/// Marks a [`Builder`] of a [`BreakerMiddleware`].
#[derive(Clone, Copy, Debug)]
pub struct Reqwest;

impl HasBodies for Reqwest {}

impl Builder<Reqwest, Request, Response, Error> {
    /// Sends every request through the one breaker, whatever its host.
    pub fn unkeyed(mut self) -> Self {
        self.key = None;
        self
    }

    /// Makes the middleware.
    ///
    /// # Errors
    /// A value is out of range, or does not fit another.
    pub fn build(self) -> Result<BreakerMiddleware, ConfigError> {
        self.finish().map(BreakerMiddleware)
    }
}

#[async_trait::async_trait]
impl Middleware for BreakerMiddleware {
    async fn handle(
        &self,
        request: Request,
        extensions: &mut Extensions,
        next: Next<'_>,
    ) -> Result<Response, Error> {
        let call = self.0.call(&request);
        let lender = Lender::new(extensions);
        let send = |request, is_repeatable| {
            let mut loan = lender.lend(is_repeatable && self.0.plan.hedge.is_some());
            let next = next.clone();
            async move {
                let result = next.run(request, loan.extensions()).await;
                loan.finish();
                result
            }
        };
        let mut attempts = Attempts { requests: Requests::new(&self.0.rules, request), send };
        let mut run = pin!(Run::new(call));
        let last = poll_fn(|cx| run.as_mut().poll(&mut attempts, cx)).await;
        attempts.requests.answer::<Http>(run.call(), last).map_err(|error| match error {
            CallError::Breaker(error) => Error::middleware(error),
            CallError::Inner(error) => error,
        })
    }
}

/// What the attempts of one call need.
struct Attempts<F> {
    requests: Requests<Request, Response, Error>,
    /// Takes a request, and whether another may follow it.
    send: F,
}

impl<F, Sending> Source for Attempts<F>
where
    F: Fn(Request, bool) -> Sending,
    Sending: Future<Output = Result<Response, Error>>,
{
    type Value = Response;
    type Error = Error;
    type Future = Sending;

    fn start(&mut self, may_repeat: bool) -> Sending {
        let request = self.requests.next(may_repeat);
        (self.send)(request, self.requests.has_next())
    }

    fn classify(&self, result: &Result<Response, Error>) -> Outcome {
        self.requests.classify::<Http>(result)
    }

    fn is_repeatable(&self) -> bool {
        self.requests.has_next()
    }

    fn retry_if(&self, _: CallError<&Error>, failed: &Ended<Response, Error>) -> bool {
        self.requests.retry_if(failed)
    }
}

/// The rejection or timeout with which a [`BreakerMiddleware`] ended a request, if one did.
///
/// After `idle_timeout`, reading the body gives a `reqwest::Error` that `is_timeout`. Convert it
/// with `into` to look for the breaker's error here.
#[must_use]
pub fn breaker_error(error: &Error) -> Option<&BreakerError> {
    causes::chain(error).find_map(|cause| cause.downcast_ref())
}
