//! An overload outside simulation: real HTTP on loopback, through the middleware and without it.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::StatusCode;
use axum::routing::get;
use cb_core::Breaker;
use cb_middleware::{BreakerMiddleware, breaker_error};
use reqwest_middleware::{ClientBuilder, ClientWithMiddleware};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};

/// A server takes 200 requests a second.
const WORKERS: usize = 10;
const WORK: Duration = Duration::from_millis(50);
const TIMEOUT: Duration = Duration::from_millis(500);
/// Requests a second, and for how long. The first stretch is not counted.
const TRAFFIC: [(f64, Duration); 3] = [
    (100.0, Duration::from_secs(3)),
    (400.0, Duration::from_secs(20)),
    (100.0, Duration::from_secs(10)),
];

type Fallible<T> = Result<T, Box<dyn Error>>;

/// What a server does with a request while all its workers are busy.
#[derive(Clone, Copy, Debug)]
enum Server {
    /// Keeps it, and works on it even if its client has left.
    Queues,
    /// Answers 503.
    Sheds,
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Served,
    Wasted,
    Rejected,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Fallible<()> {
    println!("server  client      served  wasted  rejected");
    for server in [Server::Queues, Server::Sheds] {
        let middleware = BreakerMiddleware::builder(Breaker::builder("lab").build()?).build()?;
        let client = || reqwest::Client::builder().no_proxy().timeout(TIMEOUT).build();
        let (bare, protected) = tokio::join!(
            load(ClientBuilder::new(client()?).build(), server.start().await?),
            load(ClientBuilder::new(client()?).with(middleware).build(), server.start().await?),
        );
        for (client, fates) in [("no breaker", bare), ("cb", protected)] {
            let [served, wasted, rejected] = [Fate::Served, Fate::Wasted, Fate::Rejected]
                .map(|fate| fates.iter().filter(|&&it| it == fate).count());
            println!(
                "{:<7} {client:<10} {served:>7} {wasted:>7} {rejected:>9}",
                format!("{server:?}")
            );
        }
    }
    Ok(())
}

impl Server {
    /// Returns its URL.
    async fn start(self) -> Fallible<String> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}/", listener.local_addr()?);
        let workers = Arc::new(Semaphore::new(WORKERS));
        // In a task of its own, as axum drops a handler whose client has left.
        let handler = async move || tokio::spawn(self.serve(workers)).await.expect("it ends");
        tokio::spawn(axum::serve(listener, Router::new().route("/", get(handler))).into_future());
        Ok(url)
    }

    async fn serve(self, workers: Arc<Semaphore>) -> StatusCode {
        let worker = match self {
            Self::Queues => workers.acquire().await.ok(),
            Self::Sheds => workers.try_acquire().ok(),
        };
        let Some(_busy) = worker else { return StatusCode::SERVICE_UNAVAILABLE };
        sleep(WORK).await;
        StatusCode::OK
    }
}

/// Sends requests at random times, which are the same for every client.
async fn load(client: ClientWithMiddleware, url: String) -> Vec<Fate> {
    let (mut rng, mut next) = (fastrand::Rng::with_seed(0), Instant::now());
    let mut stretches = TRAFFIC.map(|_| JoinSet::new());
    for ((rate, length), requests) in TRAFFIC.into_iter().zip(&mut stretches) {
        let end = next + length;
        while next < end {
            sleep_until(next).await;
            next += Duration::from_secs_f64(-(1.0 - rng.f64()).ln() / rate);
            let response = client.get(&url).send();
            requests.spawn(async {
                match response.await {
                    Ok(response) if response.status().is_success() => Fate::Served,
                    Err(error) if breaker_error(&error).is_some() => Fate::Rejected,
                    _ => Fate::Wasted,
                }
            });
        }
    }
    let [_, overload, aftermath] = stretches;
    [overload.join_all().await, aftermath.join_all().await].concat()
}
