//! The layer and the middleware behind one face, so that a test can run through both.

use std::sync::Arc;
use std::time::Duration;

use cb_core::{Breaker, CallError, ErrorKind};
use cb_middleware::rules::Replay;
use cb_middleware::{BreakerLayer, BreakerMiddleware, Builder, breaker_error};
use futures_util::future::BoxFuture;
use http::{Extensions, Method};
use reqwest::{Body, Request, Response};
use reqwest_middleware::{ClientBuilder, ClientWithMiddleware, Error, Middleware, Next};
use tower::util::BoxCloneSyncService;
use tower::{Layer, ServiceExt, service_fn};

use crate::support::{Count, plain_reqwest};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    Layer,
    Middleware,
}

pub const WAYS: [Way; 2] = [Way::Layer, Way::Middleware];

/// Options as a program would read them from its configuration.
#[derive(Clone, Copy, Default)]
pub struct Options {
    pub timeout: Option<Duration>,
    pub deadline: Option<Duration>,
    pub idle_timeout: Option<Duration>,
    pub retries: Option<u32>,
    pub hedge: Option<Duration>,
    /// The header whose value is the key.
    pub key: Option<&'static str>,
}

impl Options {
    /// It compiles only while no option changes the builder's type.
    fn apply<W, T, E>(self, mut builder: Builder<W, Request, T, E>) -> Builder<W, Request, T, E>
    where
        Request: Replay,
    {
        if let Some(timeout) = self.timeout {
            builder = builder.timeout(timeout);
        }
        if let Some(deadline) = self.deadline {
            builder = builder.deadline(deadline);
        }
        if let Some(retries) = self.retries {
            builder = builder.retries(retries);
        }
        if let Some(delay) = self.hedge {
            builder = builder.hedge(delay);
        }
        if let Some(header) = self.key {
            builder =
                builder.key(move |request| request.headers()[header].to_str().unwrap().into());
        }
        builder
    }
}

#[derive(Clone)]
pub struct Client(BoxCloneSyncService<Request, Response, Error>);

impl Way {
    /// A client that sends over the network.
    pub fn client(self, breaker: &Breaker, options: Options) -> Client {
        self.over(breaker, options, plain_reqwest(), &[])
    }

    /// A client whose requests go to `server`, so that a test can pause the clock.
    pub fn mocked(self, breaker: &Breaker, options: Options, server: &Mock) -> Client {
        self.over(breaker, options, plain_reqwest(), &[Arc::new(server.clone())])
    }

    pub fn over(
        self,
        breaker: &Breaker,
        options: Options,
        network: reqwest::Client,
        below: &[Arc<dyn Middleware>],
    ) -> Client {
        let stack = |top: Option<BreakerMiddleware>| {
            let top = top.map(|top| Arc::new(top) as Arc<dyn Middleware>);
            let all = top.into_iter().chain(below.iter().cloned());
            all.fold(ClientBuilder::new(network), ClientBuilder::with_arc).build()
        };
        let service = |client: ClientWithMiddleware| {
            service_fn(move |request| {
                let client = client.clone();
                async move { client.execute(request).await }
            })
        };
        Client(match self {
            Self::Layer => {
                let mut builder = options.apply(BreakerLayer::http(breaker.clone()));
                if let Some(limit) = options.idle_timeout {
                    builder = builder.idle_timeout(limit);
                }
                let inner = service(stack(None)).map_response(http::Response::<Body>::from);
                let layered = builder.build().unwrap().layer(inner);
                let layered = layered.map_response(|response| response.map(Body::wrap).into());
                BoxCloneSyncService::new(layered.map_err(|error| match error {
                    CallError::Inner(error) => error,
                    CallError::Breaker(error) => Error::middleware(error),
                }))
            }
            Self::Middleware => {
                let mut builder =
                    options.apply(BreakerMiddleware::builder(breaker.clone()).unkeyed());
                if let Some(limit) = options.idle_timeout {
                    builder = builder.idle_timeout(limit);
                }
                BoxCloneSyncService::new(service(stack(Some(builder.build().unwrap()))))
            }
        })
    }
}

/// The status, or the kind of the breaker's error.
pub type Answer = Result<u16, ErrorKind>;

impl Client {
    pub fn send(&self, request: Request) -> BoxFuture<'static, Result<Response, Error>> {
        Box::pin(self.0.clone().oneshot(request))
    }

    pub fn get(&self, url: &str) -> BoxFuture<'static, Result<Response, Error>> {
        self.send(Request::new(Method::GET, url.parse().unwrap()))
    }

    pub fn answer(&self, request: Request) -> BoxFuture<'static, Answer> {
        let sent = self.send(request);
        Box::pin(async {
            let status = sent.await.map(|response| response.status().as_u16());
            status.map_err(|error| breaker_error(&error).expect("the breaker's error").kind())
        })
    }

    /// Sends a `GET` to a [`Mock`].
    pub fn ask(&self) -> BoxFuture<'static, Answer> {
        self.answer(request(Method::GET, &[]))
    }
}

/// A request for a [`Mock`]. It never reaches a socket.
pub fn request(method: Method, headers: &[(&'static str, &str)]) -> Request {
    let mut request = Request::new(method, "http://mock.invalid/".parse().unwrap());
    for (name, value) in headers {
        request.headers_mut().insert(*name, value.parse().unwrap());
    }
    request
}

/// A server that answers in place of the network.
#[derive(Clone)]
pub struct Mock {
    answer: Arc<dyn Fn(usize) -> BoxFuture<'static, http::Response<Body>> + Send + Sync>,
    pub hits: Count,
}

impl Mock {
    /// `answer` is told how many requests came before this one.
    pub fn new<F>(answer: impl Fn(usize) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = http::Response<Body>> + Send + 'static,
    {
        Self { answer: Arc::new(move |number| Box::pin(answer(number))), hits: Count::default() }
    }

    /// Gives each request in turn a status after a time. The last pair holds for the rest.
    pub fn scripted(script: &[(u16, Duration)]) -> Self {
        let script = script.to_vec();
        Self::new(move |number| {
            let (code, time) = script[number.min(script.len() - 1)];
            async move {
                if !time.is_zero() {
                    tokio::time::sleep(time).await;
                }
                status(code)
            }
        })
    }
}

pub fn status(code: u16) -> http::Response<Body> {
    http::Response::builder().status(code).body(Body::default()).unwrap()
}

#[async_trait::async_trait]
impl Middleware for Mock {
    async fn handle(&self, _: Request, _: &mut Extensions, _: Next<'_>) -> Result<Response, Error> {
        let number = self.hits.get();
        self.hits.add();
        Ok((self.answer)(number).await.into())
    }
}
