//! An outage, a killed worker, the same outage with no breaker, and then an audit.

use std::process::Command;
use std::time::Duration;

use anyhow::{Context, ensure};
use cb_core::{Mode, registry};
use rustix::process::Signal;
use tokio::time::{Instant, sleep, timeout};

use super::process::Process;
use super::provider::Provider;
use super::{print, say};
use crate::service::{BREAKER, Sales, Settings};

const SALE_EVERY: Duration = Duration::from_millis(50);
const PATIENCE: Duration = Duration::from_secs(45);

struct Shop<'a> {
    settings: &'a Settings,
    sales: &'a Sales,
    provider: &'a Provider,
    workers: Vec<Process>,
}

/// What an outage cost.
struct Cost {
    calls: u32,
    attempts: i64,
}

pub async fn play(settings: &Settings, sales: &Sales, provider: &Provider) -> anyhow::Result<()> {
    let mut shop = Shop { settings, sales, provider, workers: Vec::new() };
    for name in ["worker-1", "worker-2", "worker-3"] {
        shop.start_worker(name)?;
    }
    shop.sell(30).await?;
    shop.catch_up().await?;

    print("\nThe API goes down. The workers share one circuit.");
    let with_breaker = shop.outage().await?;

    print("\nA worker dies between the API's work and its own.");
    shop.crash().await?;

    print("\nThe same outage, with the circuit forced closed in the whole fleet.");
    let _shared = settings.share_breaker()?;
    let breaker = registry().get(BREAKER).context("the breaker is not declared")?;
    tokio::task::block_in_place(|| breaker.set_mode_confirmed(Mode::ForcedClosed))?;
    let without = shop.outage().await?;

    print("\n                        with the breaker   without");
    print(format_args!("calls to the dead API   {:>16} {:>9}", with_breaker.calls, without.calls));
    print(format_args!(
        "job attempts spent      {:>16} {:>9}",
        with_breaker.attempts, without.attempts
    ));
    shop.audit().await
}

impl Shop<'_> {
    async fn outage(&mut self) -> anyhow::Result<Cost> {
        let attempts = "SELECT sum(attempts) FROM sales";
        let attempts_before = self.count(attempts).await?;
        self.provider.books().is_down = true;
        say("api", "DOWN");
        self.sell(100).await?;
        self.provider.books().is_down = false;
        let calls = std::mem::take(&mut self.provider.books().calls_while_down);
        say("api", format_args!("back up, after {calls} calls while it was down"));
        self.catch_up().await?;
        Ok(Cost { calls, attempts: self.count(attempts).await? - attempts_before })
    }

    async fn crash(&mut self) -> anyhow::Result<()> {
        let caught = self.provider.trap_a_worker();
        self.sell(1).await?;
        let (name, sale) =
            timeout(PATIENCE, caught).await.context("no worker called the API")??;
        self.workers.retain(|worker| worker.name != name);
        say(&name, format_args!("KILLED: sale {sale} has an invoice that PostgreSQL lacks"));
        self.start_worker("worker-4")?;
        self.sell(19).await?;
        self.catch_up().await
    }

    /// Compares the two sets of books.
    async fn audit(&self) -> anyhow::Result<()> {
        let query = sqlx::query_as("SELECT id, invoice FROM sales");
        let sales: Vec<(i64, Option<i64>)> = query.fetch_all(&self.sales.pool).await?;
        let books = self.provider.books();
        let agrees = |(sale, invoice): &&(i64, Option<i64>)| {
            invoice.is_some_and(|number| books.invoices.get(&number) == Some(sale))
        };
        let (matched, issued) = (sales.iter().filter(agrees).count(), books.invoices.len());
        print(format_args!("\nsales in PostgreSQL             {:>8}", sales.len()));
        print(format_args!("invoices that the API issued    {issued:>8}"));
        print(format_args!("sales that hold their invoice   {matched:>8}"));
        print(format_args!("repeats stopped by their key    {:>8}", books.repeats));
        ensure!(matched == sales.len() && issued == matched, "a sale has no invoice, or two");
        print("Every sale was invoiced exactly once.");
        Ok(())
    }

    fn start_worker(&mut self, name: &'static str) -> anyhow::Result<()> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["worker", name]).envs([
            ("DATABASE_URL", &self.settings.database_url),
            ("REDIS_URL", &self.settings.redis_url),
            ("INVOICES_API_URL", &self.settings.api_url),
            ("INVOICES_NAMESPACE", &self.settings.namespace),
        ]);
        // The workers' logs would have colours if another crate in the build turned them on.
        command.env("NO_COLOR", "1");
        let relay = move |line: String| say(name, line.trim());
        self.workers.push(Process::start(name, command, Signal::KILL, relay)?);
        say(name, "started");
        Ok(())
    }

    async fn sell(&self, count: u32) -> anyhow::Result<()> {
        for _ in 0..count {
            self.sales.record(fastrand::i64(100..10_000)).await?;
            sleep(SALE_EVERY).await;
        }
        Ok(())
    }

    /// Waits until no sale is left to invoice.
    async fn catch_up(&mut self) -> anyhow::Result<()> {
        let deadline = Instant::now() + PATIENCE;
        while let left @ 1.. = self.count("SELECT count(needs_job_at) FROM sales").await? {
            ensure!(Instant::now() < deadline, "{left} sales are still not invoiced");
            for worker in &mut self.workers {
                ensure!(!worker.has_succeeded()?, "{} has stopped", worker.name);
            }
            sleep(Duration::from_millis(100)).await;
        }
        let invoiced = self.count("SELECT count(invoice) FROM sales").await?;
        say("sales", format_args!("{invoiced} invoiced, none waiting"));
        Ok(())
    }

    async fn count(&self, sql: &'static str) -> sqlx::Result<i64> {
        sqlx::query_scalar(sql).fetch_one(&self.sales.pool).await
    }
}
