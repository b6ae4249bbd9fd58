//! The shop's calls, and the simulated dependencies behind them.

use std::io::{Error, Result};
use std::ops::Range;
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};

use cb_core::circuit_breaker;
use tokio::time::sleep;

#[circuit_breaker(name = "payments", timeout = "200ms", fallback = queue_payment)]
async fn charge() -> Result<()> {
    payment_provider().await
}

#[expect(clippy::unnecessary_wraps, reason = "a fallback has its function's return type")]
fn queue_payment() -> Result<()> {
    Ok(())
}

#[circuit_breaker(name = "payments", timeout = "1s", retries = 2)]
async fn refund() -> Result<()> {
    payment_provider().await
}

#[circuit_breaker(name = "search")]
async fn search() -> Result<()> {
    answer(25, if is_during(8..40, 70) && is_over_quota() { 1.0 } else { 0.02 }).await
}

/// A new breaker, on trial: it shows what it would do, and every call runs.
#[circuit_breaker(name = "recommendations", shadow = true)]
async fn recommend() -> Result<()> {
    answer(80, if is_during(20..55, 60) { 1.0 } else { 0.01 }).await
}

#[circuit_breaker(name = "webhooks", key = host)]
async fn notify(host: &str) -> Result<()> {
    let is_down = host == "hooks.example.net" && is_during(3..50, 65);
    answer(30, if is_down { 1.0 } else { 0.0 }).await
}

#[circuit_breaker(name = "database", max_concurrent = 8, max_wait = "50ms")]
async fn query() -> Result<()> {
    answer(if is_during(50..58, 120) { 200 } else { 30 }, 0.0).await
}

#[circuit_breaker(name = "mail", retries = 2, backoff = "50ms")]
async fn send_receipt() -> Result<()> {
    answer(60, 0.08).await
}

/// Starts the customers.
pub fn open() {
    const HOSTS: [&str; 3] = ["hooks.example.com", "hooks.example.net", "hooks.example.org"];
    every(40, charge);
    every(1500, refund);
    every(25, search);
    every(100, recommend);
    every(60, || notify(HOSTS[fastrand::usize(..HOSTS.len())]));
    every(15, query);
    every(150, send_receipt);
}

/// Makes `call` about every so many milliseconds.
fn every<F: Future<Output = Result<()>> + Send + 'static>(millis: u64, call: fn() -> F) {
    tokio::spawn(async move {
        loop {
            sleep(Duration::from_millis(fastrand::u64(..2 * millis))).await;
            tokio::spawn(call());
        }
    });
}

/// Whether the time is within `seconds` of a cycle that repeats every `period` seconds.
fn is_during(seconds: Range<u64>, period: u64) -> bool {
    static OPENED: LazyLock<Instant> = LazyLock::new(Instant::now);
    seconds.contains(&(OPENED.elapsed().as_secs() % period))
}

/// Takes a call from a quota of about twelve a second, a third of what is asked.
fn is_over_quota() -> bool {
    static NEXT: LazyLock<Mutex<Instant>> = LazyLock::new(|| Mutex::new(Instant::now()));
    let (mut next, now) = (NEXT.lock().unwrap(), Instant::now());
    let is_over = *next > now + Duration::from_millis(250);
    if !is_over {
        *next = now.max(*next) + Duration::from_millis(80);
    }
    is_over
}

async fn payment_provider() -> Result<()> {
    // A blip at the start, and later a long outage in which calls hang.
    let latency = if is_during(30..62, 75) { 5000 } else { 40 };
    answer(latency, if is_during(0..1, 75) { 1.0 } else { 0.0 }).await
}

async fn answer(millis: u64, failure_chance: f64) -> Result<()> {
    sleep(Duration::from_millis(millis)).await;
    if fastrand::f64() < failure_chance { Err(Error::other("unavailable")) } else { Ok(()) }
}
