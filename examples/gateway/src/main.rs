//! An API gateway over three backends, under its own load. One backend hangs and later recovers.
//!
//! `gateway.rs` is the part to copy. The rest is the world around it.

mod backend;
mod gateway;
mod load;
mod report;

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::ensure;
use axum::Router;
use cb_core::registry;
use tokio::net::TcpListener;

use backend::Backend;

/// The backend that hangs.
const TROUBLED: &str = "search";
const BACKENDS: [&str; 3] = ["users", "orders", TROUBLED];

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let troubled = Backend::default();
    let mut routes = Vec::new();
    for name in BACKENDS {
        let backend = if name == TROUBLED { troubled.clone() } else { Backend::default() };
        routes.push((name, serve(backend.router()).await?));
    }
    let gateway = serve(gateway::router(&routes)?).await?;

    let started = Instant::now();
    let say = move |text: &str| println!("{:5.1}s  {text}", started.elapsed().as_secs_f64());
    let _subscription = registry().subscribe(move |change| {
        let backend = change.key.as_deref().unwrap_or(&change.name);
        say(&format!("{backend}: circuit {} -> {} ({})", change.from, change.to, change.reason));
    });

    let load = load::Load::new(gateway)?;
    say(&format!("gateway on {gateway}: {} requests a second to each backend", load::RATE));
    let before = load.run(&BACKENDS, Duration::from_secs(3)).await?;

    say(&format!("{TROUBLED} hangs"));
    troubled.set_hung(true);
    let during = load.run(&BACKENDS, Duration::from_secs(5)).await?;

    say(&format!("{TROUBLED} recovers"));
    troubled.set_hung(false);
    let after = load.run(&BACKENDS, Duration::from_secs(4)).await?;

    report::print(&BACKENDS, &[("before", before), ("outage", during), ("after", after)]);

    let totals = registry().get(gateway::BREAKER).map(|breaker| breaker.snapshot());
    ensure!(
        totals.is_some_and(|totals| totals.rejected > 0 && totals.open_keys == 0),
        "a circuit should have opened, and closed again"
    );
    Ok(())
}

async fn serve(app: Router) -> anyhow::Result<SocketAddr> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    tokio::spawn(axum::serve(listener, app).into_future());
    Ok(address)
}
