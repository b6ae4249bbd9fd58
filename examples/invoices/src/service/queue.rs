//! The job queue, on apalis. Anything in it may be lost or delivered twice.

use std::time::Duration;

use anyhow::Context;
use apalis::prelude::{TaskBuilder, TaskSink};
use apalis_redis::{Config, ConnectionManager, RedisStorage};
use redis::aio::ConnectionManagerConfig;
use serde::{Deserialize, Serialize};

/// apalis can't fetch at all once about 8,000 jobs are due together. The rest wait in Postgres.
const MAX_QUEUED: u32 = 500;

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
pub struct Job {
    pub sale: i64,
    pub turn: i64,
}

pub struct Queue {
    pub redis: ConnectionManager,
    pub config: Config,
}

impl Queue {
    pub async fn open(url: &str, namespace: &str) -> anyhow::Result<Self> {
        let client = redis::Client::open(url).context("REDIS_URL is not valid")?;
        let patience = ConnectionManagerConfig::new()
            .set_number_of_retries(2)
            .set_response_timeout(Some(Duration::from_secs(5)));
        let redis = client.get_connection_manager_with_config(patience).await;
        let config = Config::default().queue(format!("{namespace}:jobs")).batch_size(4);
        Ok(Self { redis: redis.context("can't connect to Redis")?, config })
    }

    pub fn storage(&self) -> RedisStorage<Job> {
        RedisStorage::new(self.redis.clone()).with_config(self.config.clone())
    }

    pub async fn push(&self, job: Job) -> anyhow::Result<()> {
        Ok(self.storage().push(job).await?)
    }

    pub async fn push_after(&self, job: Job, delay: Duration) -> anyhow::Result<()> {
        // apalis rounds the time down to a whole second, which would bring the job back early.
        let task = TaskBuilder::new(job).run_after(delay + Duration::from_secs(1)).build();
        Ok(self.storage().push_task(task).await?)
    }

    /// How many more jobs may be queued.
    pub async fn room(&self) -> anyhow::Result<u32> {
        let mut count = redis::pipe();
        count.zcard(self.config.scheduled_jobs_set()).llen(self.config.active_jobs_list());
        let (scheduled, ready): (u32, u32) = count.query_async(&mut self.redis.clone()).await?;
        Ok(MAX_QUEUED.saturating_sub(scheduled + ready))
    }

    /// Deletes finished jobs, which apalis would keep for ever.
    pub async fn forget_finished(&self) -> anyhow::Result<()> {
        let mut redis = self.redis.clone();
        let mut take = redis::cmd("SPOP");
        take.arg(self.config.done_jobs_set()).arg(MAX_QUEUED);
        let mut delete = redis::pipe();
        for id in take.query_async::<Vec<String>>(&mut redis).await? {
            delete.hdel(self.config.job_data_hash(), &id);
            delete.del(format!("{}:{id}", self.config.job_meta_hash()));
        }
        if !delete.is_empty() {
            delete.exec_async(&mut redis).await?;
        }
        Ok(())
    }
}
