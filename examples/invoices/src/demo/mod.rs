//! Sets the stage, plays the story, and clears up however that ends.

mod process;
mod provider;
mod servers;
mod story;

use std::fmt::Display;
use std::io::Write;
use std::pin::pin;
use std::sync::LazyLock;
use std::time::Instant;

use anyhow::{Context, anyhow, bail};
use provider::Provider;
use redis::AsyncTypedCommands;
use servers::Server;
use sqlx::AssertSqlSafe;

use crate::service::{Queue, Sales, Settings, stop_signal};

pub async fn run() -> anyhow::Result<()> {
    let mut stop = pin!(stop_signal()?);
    let (redis, postgres) = tokio::select! {
        biased;
        () = &mut stop => bail!("interrupted"),
        servers = async { tokio::try_join!(biased; Server::redis(), Server::postgres()) } => servers?,
    };
    let provider = Provider::default();
    let settings = Settings {
        database_url: postgres.url.clone(),
        redis_url: redis.url.clone(),
        api_url: provider.serve().await?,
        namespace: format!("invoices_{:016x}", fastrand::u64(..)),
    };
    say("demo", format_args!("the schema and key prefix are {}", settings.namespace));

    let queue = Queue::open(&settings.redis_url, &settings.namespace).await?;
    let sales = Sales::open(&settings.database_url, &settings.namespace).await?;
    let mut outcome = tokio::select! {
        biased;
        () = stop => Err(anyhow!("interrupted")),
        outcome = story::play(&settings, &sales, &provider) => outcome,
    };
    if postgres.is_borrowed() {
        outcome = outcome.and(drop_schema(&sales, &settings.namespace).await);
    }
    if redis.is_borrowed() {
        let deleted = delete_keys(queue, &settings.namespace).await;
        outcome = outcome.and(deleted.context("can't delete the demo's keys"));
    }
    outcome
}

async fn drop_schema(sales: &Sales, schema: &str) -> anyhow::Result<()> {
    let sql = AssertSqlSafe(format!("DROP SCHEMA {schema} CASCADE"));
    sqlx::raw_sql(sql).execute(&sales.pool).await.map(drop).context("can't drop the demo's schema")
}

async fn delete_keys(Queue { mut redis, config }: Queue, prefix: &str) -> redis::RedisResult<()> {
    let mut scanner = redis.clone();
    let mut keys = scanner.scan_match::<_, String>(format!("{prefix}:*")).await?;
    while let Some(key) = keys.next_item().await {
        redis.del(key?).await?;
    }
    // apalis lists every queue on the server under this one key.
    redis.zrem("core:apalis:queues:list", config.workers_set()).await.map(drop)
}

fn say(who: &str, what: impl Display) {
    static STARTED: LazyLock<Instant> = LazyLock::new(Instant::now);
    print(format_args!("{:>4.1}s  {who:<9} {what}", STARTED.elapsed().as_secs_f32()));
}

/// `println!` panics on a closed pipe, which would skip the clearing up.
fn print(line: impl Display) {
    let _ = writeln!(std::io::stdout(), "{line}");
}
