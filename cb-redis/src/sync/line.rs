//! The connection to Redis, and what is wrong with it. Each problem is logged once.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Mutex;
use std::time::Duration;

use redis::{FromRedisValue, RedisError};
use tokio::sync::{Semaphore, mpsc};

use crate::connect::{Connection, Lane, Passwords};
use crate::lock;
use crate::store::{RECORD_SCRIPT, Reply, Request, Script, Unreadable};

/// More would only queue inside Redis, where the wait would look like an outage.
const MAX_IN_FLIGHT: usize = 64;

/// A request that takes longer gives up its place, so that a silent shard holds up no other.
const HOLD_PLACE_FOR: Duration = Duration::from_millis(50);

/// A connection, and where to say that it has failed.
#[derive(Clone)]
struct Open {
    connection: Connection,
    failed: mpsc::Sender<RedisError>,
}

#[derive(Default)]
struct Problems {
    /// Set from a failure of the connection until a request has worked.
    connection: Option<String>,
    /// By key in Redis: those whose shard of a cluster gives no answer.
    unreachable: HashMap<String, String>,
    /// By key in Redis: those that hold something that can't be used, or that can't be obeyed.
    unusable: HashMap<String, String>,
}

pub(super) struct Line {
    open: Mutex<Option<Open>>,
    problems: Mutex<Problems>,
    in_flight: Semaphore,
    passwords: Passwords,
}

impl Line {
    pub(super) fn new(passwords: Passwords) -> Self {
        let in_flight = Semaphore::new(MAX_IN_FLIGHT);
        Self { open: Mutex::default(), problems: Mutex::default(), in_flight, passwords }
    }

    pub(super) fn connection(&self) -> Option<Connection> {
        lock(&self.open).as_ref().map(|open| open.connection.clone())
    }

    pub(super) fn is_open(&self) -> bool {
        lock(&self.open).is_some()
    }

    pub(super) fn open(&self, connection: Connection, failed: mpsc::Sender<RedisError>) {
        *lock(&self.open) = Some(Open { connection, failed });
    }

    pub(super) fn lose(&self, error: &RedisError) {
        let problem = self.describe(error);
        *lock(&self.open) = None;
        if lock(&self.problems).connection.replace(problem.clone()).is_none() {
            tracing::warn!(target: "cb_redis", problem, "Redis can't be used: shared breakers go on locally");
        }
    }

    pub(super) fn describe(&self, error: &RedisError) -> String {
        self.passwords.hide_in(error)
    }

    pub(super) fn problem(&self) -> Option<String> {
        self.connection_problem().or_else(|| {
            let problems = lock(&self.problems);
            let (key, why) = problems.unreachable.iter().chain(&problems.unusable).min()?;
            Some(match problems.unreachable.len() + problems.unusable.len() - 1 {
                0 => format!("`{key}`: {why}"),
                others => format!("`{key}`: {why}; and {others} more keys have a problem"),
            })
        })
    }

    fn connection_problem(&self) -> Option<String> {
        let problem = lock(&self.problems).connection.clone();
        problem.or_else(|| (!self.is_open()).then(|| "Redis has not answered yet".to_owned()))
    }

    /// Notes why what `key` holds can't be used, or with `None` that it can.
    pub(super) fn set_unusable(&self, key: &str, why: Option<String>) {
        let Some(why) = why else { return drop(lock(&self.problems).unusable.remove(key)) };
        let before = lock(&self.problems).unusable.insert(key.to_owned(), why.clone());
        if before.is_none() {
            tracing::warn!(target: "cb_redis", key, "{why}");
        }
    }

    pub(super) fn is_unusable(&self, key: &str) -> bool {
        lock(&self.problems).unusable.contains_key(key)
    }

    /// Notes that `key` is unreadable, and returns that in words.
    pub(super) fn ignore(&self, key: &str, why: Unreadable) -> String {
        let why = format!("the data in this key is ignored: {why}");
        self.set_unusable(key, Some(why.clone()));
        why
    }

    /// Forgets the problems of a key that is no longer used.
    pub(super) fn forget(&self, key: &str) {
        let mut problems = lock(&self.problems);
        problems.unreachable.remove(key);
        problems.unusable.remove(key);
    }

    /// Starts `request` when there is a place for it, in `queue` too if that is given.
    pub(super) async fn in_turn<T>(
        &self,
        queue: Option<&Semaphore>,
        request: impl Future<Output = T>,
    ) -> T {
        let queued = match queue {
            Some(queue) => Some(queue.acquire().await),
            None => None,
        };
        let places = (queued, self.in_flight.acquire().await);
        let mut request = pin!(request);
        if let Ok(reply) = tokio::time::timeout(HOLD_PLACE_FOR, &mut request).await {
            return reply;
        }
        drop(places);
        request.await
    }

    /// Runs `script`, or says why it may not have run.
    ///
    /// On one server any error costs the connection, since a timeout or a `READONLY` may mean that
    /// the master is elsewhere now. On a cluster it costs only this key.
    pub(super) async fn run<T: FromRedisValue>(
        &self,
        script: &Script,
        key: &str,
        arguments: &[String],
    ) -> Result<T, String> {
        let open = lock(&self.open).clone();
        let Open { connection, failed } =
            open.ok_or_else(|| self.connection_problem().unwrap_or_default())?;
        let has_failed = lock(&self.problems).unreachable.contains_key(key);
        let lane = if has_failed { Lane::Spare } else { Lane::Main };
        let error = match connection.run(script, key, arguments, lane).await {
            Ok(reply) if failed.is_closed() => return Ok(reply),
            Ok(reply) => {
                self.note_answer(key);
                return Ok(reply);
            }
            Err(error) => error,
        };
        let problem = self.describe(&error);
        match connection {
            Connection::Single(_) => _ = failed.try_send(error),
            Connection::Cluster(_) => self.note_unreachable(key, &problem),
        }
        Err(format!("{problem}, so it may yet take effect"))
    }

    /// Runs the script on the record in `key`, which starts afresh if it is corrupt.
    pub(super) async fn merge(&self, key: &str, request: &mut Request) -> Option<Reply> {
        loop {
            let arguments = [serde_json::json!(request).to_string()];
            match Reply::parse(self.run(&RECORD_SCRIPT, key, &arguments).await.ok()?) {
                Ok(reply) => {
                    if reply.was_corrupt {
                        self.ignore(key, Unreadable::Corrupt);
                    }
                    self.set_unusable(key, None);
                    return Some(reply);
                }
                Err(Unreadable::Corrupt) if !request.discard => request.discard = true,
                Err(why) => {
                    self.ignore(key, why);
                    return None;
                }
            }
        }
    }

    fn note_answer(&self, key: &str) {
        let mut problems = lock(&self.problems);
        let was_last =
            problems.unreachable.remove(key).is_some() && problems.unreachable.is_empty();
        let is_back = problems.connection.take().is_some() || was_last;
        drop(problems);
        if is_back {
            tracing::info!(target: "cb_redis", "Redis is back: shared breakers are rejoining the fleet");
        }
    }

    fn note_unreachable(&self, key: &str, problem: &str) {
        let mut problems = lock(&self.problems);
        let is_first = problems.unreachable.is_empty();
        problems.unreachable.insert(key.to_owned(), problem.to_owned());
        drop(problems);
        if is_first {
            tracing::warn!(target: "cb_redis", key, problem, "part of the cluster can't be used: its breakers go on locally");
        }
    }
}
