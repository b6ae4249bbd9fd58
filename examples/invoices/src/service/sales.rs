//! The record. A sale stays due here until it is settled, whatever becomes of its job.

use std::time::Duration;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{AssertSqlSafe, ConnectOptions, PgPool};

use super::queue::Job;

/// Longer than a call with all its retries. A job that was only slow costs a repeated request.
const LOST_AFTER: Duration = Duration::from_secs(8);

const CONNECT_WITHIN: Duration = Duration::from_secs(10);

#[derive(Deserialize, Serialize)]
pub struct Sale {
    pub id: i64,
    pub cents: i64,
    #[serde(skip)]
    pub idempotency_key: String,
    #[serde(skip)]
    pub attempts: i32,
}

pub struct Sales {
    pub pool: PgPool,
}

impl Sales {
    /// Connects, and creates `schema` and its table if they are missing.
    pub async fn open(url: &str, schema: &str) -> anyhow::Result<Self> {
        let is_plain = schema.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
        ensure!(is_plain, "the namespace `{schema}` may hold only a-z, 0-9 and _");
        let options = url.parse::<PgConnectOptions>().context("DATABASE_URL is not valid")?;
        let options = options.options([("search_path", schema), ("client_min_messages", "error")]);

        // Not through the pool, which would report any refusal as a timeout.
        let connect =
            async { anyhow::Ok(tokio::time::timeout(CONNECT_WITHIN, options.connect()).await??) };
        let mut connection = connect.await.context("can't connect to PostgreSQL")?;
        // One transaction. The lock is for workers that start together.
        let create = format!(
            "SELECT pg_advisory_xact_lock(hashtext('{schema}'));
             CREATE SCHEMA IF NOT EXISTS \"{schema}\"; {}",
            include_str!("schema.sql")
        );
        sqlx::raw_sql(AssertSqlSafe(create)).execute(&mut connection).await?;
        Ok(Self { pool: PgPoolOptions::new().max_connections(4).connect_lazy_with(options) })
    }

    /// All that a checkout does: it needs neither Redis nor the API to be up.
    pub async fn record(&self, cents: i64) -> sqlx::Result<()> {
        let sql = "INSERT INTO sales (cents) VALUES ($1)";
        sqlx::query(sql).bind(cents).execute(&self.pool).await.map(drop)
    }

    /// Jobs for up to `limit` sales that are new, or whose job is lost.
    pub async fn missing_jobs(&self, limit: u32) -> sqlx::Result<Vec<Job>> {
        let sql = "
            WITH due AS (
                SELECT id FROM sales WHERE needs_job_at <= now()
                ORDER BY needs_job_at LIMIT $1 FOR UPDATE SKIP LOCKED
            )
            UPDATE sales SET needs_job_at = now() + make_interval(secs => $2)
            FROM due WHERE sales.id = due.id RETURNING sales.id, turn";
        let query = sqlx::query_as(sql).bind(i64::from(limit)).bind(LOST_AFTER.as_secs_f64());
        let rows = query.fetch_all(&self.pool).await?;
        Ok(rows.into_iter().map(|(sale, turn)| Job { sale, turn }).collect())
    }

    /// The job's sale, unless that is settled or another copy of the job came first.
    pub async fn take(&self, job: Job) -> sqlx::Result<Option<Sale>> {
        let sql = "
            UPDATE sales SET turn = turn + 1, needs_job_at = now() + make_interval(secs => $3)
            WHERE id = $1 AND turn = $2 AND needs_job_at IS NOT NULL
            RETURNING id, cents, idempotency_key::text, attempts";
        let query = sqlx::query_as(sql).bind(job.sale).bind(job.turn);
        let row = query.bind(LOST_AFTER.as_secs_f64()).fetch_optional(&self.pool).await?;
        Ok(row.map(|(id, cents, idempotency_key, attempts)| Sale {
            id,
            cents,
            idempotency_key,
            attempts,
        }))
    }

    /// Saves the sale's attempts, and notes that its next job is due after `delay`.
    pub async fn defer(&self, sale: &Sale, delay: Duration) -> sqlx::Result<()> {
        let sql = "
            UPDATE sales SET attempts = $2, needs_job_at = now() + make_interval(secs => $3)
            WHERE id = $1 AND needs_job_at IS NOT NULL";
        let query = sqlx::query(sql).bind(sale.id).bind(sale.attempts);
        query.bind((delay + LOST_AFTER).as_secs_f64()).execute(&self.pool).await.map(drop)
    }

    /// Stores the sale's invoice number, or why it will get none.
    pub async fn settle(&self, sale: &Sale, outcome: Result<i64, String>) -> sqlx::Result<()> {
        let sql = "
            UPDATE sales SET invoice = $2, failure = $3, needs_job_at = NULL
            WHERE id = $1 AND invoice IS NULL";
        let query = sqlx::query(sql).bind(sale.id).bind(outcome.as_ref().ok());
        query.bind(outcome.as_ref().err()).execute(&self.pool).await.map(drop)
    }
}
