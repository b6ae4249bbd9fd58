//! Worker processes invoice sales through a flaky API, and share one circuit through Redis.
//!
//! `service` is the part to copy. `demo` runs it through an outage and a crash.

mod demo;
mod service;

use std::process::ExitCode;

use anyhow::bail;

fn main() -> ExitCode {
    let Err(error) = run() else { return ExitCode::SUCCESS };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

#[tokio::main]
async fn run() -> anyhow::Result<()> {
    match std::env::args().skip(1).collect::<Vec<_>>().as_slice() {
        [] => demo::run().await,
        [command, name] if command == "worker" => {
            tracing_subscriber::fmt().without_time().with_target(false).init();
            service::work(name, &service::Settings::from_env()?).await
        }
        _ => bail!("usage: `invoices` for the demonstration, or `invoices worker NAME`"),
    }
}
