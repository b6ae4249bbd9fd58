//! A worker process: runs jobs, and queues one for each sale that has none.

use std::sync::Arc;
use std::time::Duration;

use apalis::prelude::{BackendExt, Data, WorkerBuilder, WorkerBuilderExt};
use tracing::{error, warn};

use super::api::{Api, ApiError};
use super::queue::Job;
use super::{Queue, Sales, Settings, stop_signal};

const MAX_ATTEMPTS: i32 = 10;
const POLL_EVERY: Duration = Duration::from_millis(100);
const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(1);

struct Worker {
    api: Api,
    sales: Sales,
    queue: Queue,
}

/// Works until the process is told to stop. Jobs in hand are then dropped, as in a crash.
pub async fn work(name: &str, settings: &Settings) -> anyhow::Result<()> {
    let _shared = settings.share_breaker()?;
    let worker = Arc::new(Worker {
        api: Api::new(&settings.api_url, name)?,
        sales: Sales::open(&settings.database_url, &settings.namespace).await?,
        queue: Queue::open(&settings.redis_url, &settings.namespace).await?,
    });
    tokio::select! {
        () = stop_signal()? => Ok(()),
        () = keep("taking jobs", async || take_jobs(name, &worker).await) => Ok(()),
        () = keep("queueing jobs", async || worker.top_up_queue().await) => Ok(()),
    }
}

impl Worker {
    async fn invoice(&self, job: Job) -> anyhow::Result<()> {
        let Some(mut sale) = self.sales.take(job).await? else { return Ok(()) };
        let wait = match self.api.issue_invoice(&sale).await {
            Ok(invoice) => return Ok(self.sales.settle(&sale, Ok(invoice)).await?),
            // No request was sent, so no attempt is spent.
            Err(ApiError::Breaker(rejection)) if rejection.is_rejection() => {
                rejection.retry_after().unwrap_or_default()
            }
            Err(error)
                if matches!(error, ApiError::Refused(_)) || sale.attempts + 1 >= MAX_ATTEMPTS =>
            {
                error!(sale = sale.id, %error, "giving up");
                return Ok(self.sales.settle(&sale, Err(error.to_string())).await?);
            }
            Err(_) => {
                sale.attempts += 1;
                Duration::from_millis(250 << sale.attempts)
            }
        };
        // Without jitter, every job would come back just as the circuit has room for one probe.
        let delay = wait.mul_f64(1.0 + fastrand::f64() / 2.0);
        self.sales.defer(&sale, delay).await?;
        // apalis ignores the delay in a retry error, so this job ends well and a copy follows.
        self.queue.push_after(Job { turn: job.turn + 1, ..job }, delay).await
    }

    async fn top_up_queue(&self) -> anyhow::Result<()> {
        self.queue.forget_finished().await?;
        // A little at a time, as every worker sees the same room.
        for job in self.sales.missing_jobs(self.queue.room().await?.min(50)).await? {
            if job.turn > 0 {
                warn!(sale = job.sale, "found a sale whose job was lost");
            }
            self.queue.push(job).await?;
        }
        Ok(())
    }
}

/// Ends at the first error from Redis, such as after a restart.
async fn take_jobs(name: &str, worker: &Arc<Worker>) -> anyhow::Result<()> {
    // apalis refuses a name that it has seen in the last few minutes.
    let consumer = WorkerBuilder::new(format!("{name}-{:08x}", fastrand::u32(..)))
        .backend(worker.queue.storage().poll_with_interval(POLL_EVERY))
        .concurrency(8)
        .data(Arc::clone(worker))
        .build(run_job);
    Ok(consumer.run().await?)
}

/// Never fails, so that apalis adds no retries of its own.
async fn run_job(job: Job, worker: Data<Arc<Worker>>) {
    if let Err(error) = worker.invoice(job).await {
        warn!(sale = job.sale, "dropped a job, which will be found again: {error}");
    }
}

async fn keep(doing: &str, step: impl AsyncFn() -> anyhow::Result<()>) {
    loop {
        if let Err(error) = step().await {
            warn!("{doing} failed: {error}");
            tokio::time::sleep(PAUSE_AFTER_ERROR).await;
        }
        tokio::time::sleep(POLL_EVERY).await;
    }
}
