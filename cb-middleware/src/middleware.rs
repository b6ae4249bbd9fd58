//! The reqwest middleware.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex, PoisonError};

use cb_core::call::{Run, Source};
use cb_core::{Breaker, BreakerError, CallError, ConfigError, Outcome};
use http::Extensions;
use reqwest::{Request, Response};
use reqwest_middleware::{Error, Middleware, Next};

use crate::builder::{Builder, Protection};
use crate::http::{classify, per_host};
use crate::rules::Rules;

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
pub struct BreakerMiddleware(Protection<Request, Response, Error>);

impl BreakerMiddleware {
    /// A middleware with no options.
    #[must_use]
    pub fn new(breaker: Breaker) -> Self {
        Self(Protection::new(breaker, Some(Arc::new(per_host))))
    }

    /// Starts a middleware with options.
    pub fn builder(breaker: Breaker) -> Builder<Reqwest, Request, Response, Error> {
        Builder::new(Reqwest, breaker, None).per_host()
    }
}

/// Marks a [`Builder`] of a [`BreakerMiddleware`].
#[derive(Clone, Copy, Debug)]
pub struct Reqwest;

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
        let (mut call, rules) = (self.0.call(&request), &self.0.rules);
        let extensions = Mutex::new(extensions);
        let mut requests = Requests { rules, unsent: Some(request), extensions: &extensions, next };
        let mut run = pin!(Run::new());
        let last = poll_fn(|cx| run.as_mut().poll(&mut call, &mut requests, cx)).await.finish();
        rules.answer(&call, last, &mut requests.unsent).map_err(|error| match error {
            CallError::Breaker(error) => Error::middleware(error),
            CallError::Inner(error) => error,
        })
    }
}

/// What the attempts of one call need.
struct Requests<'a, 'e> {
    rules: &'a Rules<Request, Response, Error>,
    unsent: Option<Request>,
    /// Two attempts can be in flight, so each works on a copy, and puts that here when it ends.
    extensions: &'a Mutex<&'e mut Extensions>,
    next: Next<'a>,
}

impl<'a> Source for Requests<'a, '_> {
    type Value = Response;
    type Error = Error;
    type Future = Pin<Box<dyn Future<Output = Result<Response, Error>> + Send + 'a>>;

    fn start(&mut self, may_repeat: bool) -> Self::Future {
        let request = self.rules.take_request(&mut self.unsent, may_repeat);
        let (shared, next) = (self.extensions, self.next.clone());
        let lock = || shared.lock().unwrap_or_else(PoisonError::into_inner);
        let mut extensions = lock().clone();
        Box::pin(async move {
            let result = next.run(request, &mut extensions).await;
            **lock() = extensions;
            result
        })
    }

    fn classify(&self, result: &Result<Response, Error>) -> Outcome {
        self.rules.classify.as_ref().map_or_else(|| classify(result), |classify| classify(result))
    }

    fn is_repeatable(&self) -> bool {
        self.unsent.is_some()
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
