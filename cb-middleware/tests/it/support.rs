use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::task::{Context, Poll, Waker};
use std::time::Duration;
use std::{future, io};

use axum::body::{Body, Bytes};
use axum::extract::{Path, Request};
use axum::http::StatusCode;
use axum::response::Redirect;
use axum::routing::any;
use axum::{Router, middleware};
use cb_core::Breaker;
use futures_util::{StreamExt, stream};
use http_body::Frame;
use http_body_util::StreamBody;
use tokio::net::{TcpListener, TcpSocket};
use tower::Service;
use tower::util::BoxCloneService;

pub const SECOND: Duration = Duration::from_secs(1);
pub const COOLDOWN: Duration = Duration::from_secs(30);
/// A timeout in real time, for calls that never end. A loaded machine cannot change their result.
pub const BRIEF: Duration = Duration::from_millis(30);

pub const MILLI: Duration = Duration::from_millis(1);
pub const AT_ONCE: Duration = Duration::ZERO;
pub const NEVER: Duration = Duration::from_secs(1_000_000);

/// The successes, the failures and the ignored.
pub fn counts(breaker: &Breaker) -> [u64; 3] {
    let snapshot = breaker.snapshot();
    [snapshot.successes, snapshot.failures, snapshot.ignored]
}

/// A body that sends a part, and breaks once that has had its chance to leave.
pub fn breaking_body() -> impl http_body::Body<Data = Bytes, Error = io::Error> + Send + Sync {
    let fault = async {
        tokio::time::sleep(5 * MILLI).await;
        Err(io::Error::other("the disk is gone"))
    };
    StreamBody::new(stream::iter([Ok(Frame::data("part".into()))]).chain(stream::once(fault)))
}

/// A body that sends `parts`, `gap` apart, and then nothing for ever.
pub fn stalling_body(
    parts: usize,
    gap: Duration,
) -> impl http_body::Body<Data = Bytes, Error = io::Error> + Send + Sync {
    let part = move |_| async move {
        tokio::time::sleep(gap).await;
        Ok(Frame::data("part".into()))
    };
    StreamBody::new(stream::iter(0..parts).then(part).chain(stream::pending()))
}

/// A breaker that opens on `threshold` failures in a row, so that tests can count calls.
pub fn breaker(threshold: u32) -> Breaker {
    Breaker::builder("backend").threshold(threshold).cooldown(COOLDOWN).build().unwrap()
}

/// What [`obedient`] is to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Succeed,
    Fail,
    Hang,
    Take(Duration),
}

/// A service that does as it is told, and counts in `call` itself, as one that sends at once would.
pub fn obedient() -> (BoxCloneService<Order, &'static str, io::Error>, Count) {
    let calls = Count::default();
    let counter = calls.clone();
    let service = tower::service_fn(move |order| {
        counter.add();
        async move {
            match order {
                Order::Succeed => {}
                Order::Fail => return Err(io::Error::other("broken")),
                Order::Hang => future::pending().await,
                Order::Take(time) => tokio::time::sleep(time).await,
            }
            Ok("done")
        }
    });
    (BoxCloneService::new(service), calls)
}

#[derive(Clone, Default)]
pub struct Count(Arc<AtomicUsize>);

impl Count {
    pub fn add(&self) {
        self.0.fetch_add(1, Relaxed);
    }

    pub fn get(&self) -> usize {
        self.0.load(Relaxed)
    }
}

pub fn is_ready(service: &mut impl Service<Order>) -> bool {
    matches!(service.poll_ready(&mut Context::from_waker(Waker::noop())), Poll::Ready(Ok(())))
}

pub async fn eventually(what: &str, condition: impl Fn() -> bool) {
    let wait = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    };
    assert!(tokio::time::timeout(30 * SECOND, wait).await.is_ok(), "gave up waiting for {what}");
}

pub async fn listen() -> (TcpListener, SocketAddr) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    (listener, address)
}

pub async fn serve(app: Router) -> SocketAddr {
    let (listener, address) = listen().await;
    tokio::spawn(axum::serve(listener, app).into_future());
    address
}

/// A port that refuses connections. The socket keeps other tests from taking it.
pub fn closed_port() -> (TcpSocket, SocketAddr) {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap();
    (socket, address)
}

pub fn plain_reqwest() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().build().unwrap()
}

/// An axum server whose paths say how it answers.
pub struct Backend {
    pub address: SocketAddr,
    pub hits: Count,
}

impl Backend {
    pub async fn start() -> Self {
        let hits = Count::default();
        let (counter, seen) = (hits.clone(), hits.clone());
        let status =
            |Path(code): Path<u16>, _: Bytes| async move { StatusCode::from_u16(code).unwrap() };
        let busy = |Path(wait): Path<String>| async move {
            (StatusCode::SERVICE_UNAVAILABLE, [("retry-after", wait)])
        };
        let third_time = move |body: Bytes| {
            let status = if seen.get() < 3 { StatusCode::BAD_GATEWAY } else { StatusCode::OK };
            async move { (status, body) }
        };
        let app = Router::new()
            .route("/status/{code}", any(status))
            .route("/busy/{wait}", any(busy))
            .route("/third-time", any(third_time))
            .route("/hang", any(future::pending::<()>))
            .route("/text", any("some text"))
            .route("/moved", any(Redirect::temporary("/text")))
            .route("/dies", any(async || Body::new(breaking_body())))
            .route("/stalls", any(async || Body::new(stalling_body(1, AT_ONCE))))
            .route("/loop", any(Redirect::temporary("/loop")))
            .layer(middleware::map_request(move |request: Request| {
                counter.add();
                async move { request }
            }));
        Self { address: serve(app).await, hits }
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }
}
