//! Keeps one connection to Redis up, and says once when it is lost and once when it is back.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use redis::{ErrorKind, RedisError};
use tokio::sync::{Semaphore, mpsc};

use super::signal::Flag;
use super::{Hub, lock};
use crate::store::{Connection, Endpoint, Heard, Reply, Request, Unreadable};

/// With jitter of as much again, so that a fleet doesn't return all at once.
const RECONNECT_AFTER: Duration = Duration::from_millis(150);

/// More would only queue inside Redis, where the wait would look like an outage.
const MAX_IN_FLIGHT: usize = 64;

/// A connection, and where to say that it has failed.
#[derive(Clone)]
pub(super) struct Open {
    connection: Connection,
    failed: mpsc::Sender<RedisError>,
}

pub(crate) struct Line {
    open: Mutex<Option<Open>>,
    /// Set from a failure until an exchange has worked.
    problem: Mutex<Option<String>>,
    pub(super) in_flight: Semaphore,
}

impl Line {
    pub(super) fn new() -> Self {
        Self {
            open: Mutex::new(None),
            problem: Mutex::new(None),
            in_flight: Semaphore::new(MAX_IN_FLIGHT),
        }
    }

    pub(crate) fn problem(&self) -> Option<String> {
        let connecting = || (!self.is_open()).then(|| "Redis has not answered yet".to_owned());
        let problem = lock(&self.problem).clone();
        problem.or_else(connecting)
    }

    pub(super) fn is_open(&self) -> bool {
        lock(&self.open).is_some()
    }

    /// `None` if Redis can't be reached. Any error costs the connection, since a timeout or a
    /// `READONLY` may mean that the master is elsewhere now.
    pub(super) async fn merge(
        &self,
        key: &str,
        request: &Request,
    ) -> Option<Result<Reply, Unreadable>> {
        let Open { mut connection, failed } = lock(&self.open).clone()?;
        let reply =
            connection.merge(key, request).await.map_err(|error| failed.try_send(error)).ok()?;
        let is_back = !failed.is_closed() && lock(&self.problem).take().is_some();
        if is_back {
            tracing::info!(target: "cb_redis", "Redis is back: shared breakers are rejoining the fleet");
        }
        Some(reply)
    }

    fn lose(&self, problem: &str) {
        *lock(&self.open) = None;
        let is_news = lock(&self.problem).replace(problem.to_owned()).is_none();
        if is_news {
            tracing::warn!(target: "cb_redis", problem, "Redis can't be used: shared breakers go on locally");
        }
    }
}

pub(crate) async fn stay_connected(hub: Arc<Hub>, mut endpoint: Endpoint) {
    let mut has_told = false;
    loop {
        let (failed, mut failure) = mpsc::channel(1);
        let (listener, disconnected) = (Arc::downgrade(&hub), failed.clone());
        let hear = move |heard: Heard<'_>| match (heard, listener.upgrade()) {
            (Heard::Published(payload), Some(hub)) => hub.hear(payload),
            _ => _ = disconnected.try_send((ErrorKind::Io, "the connection was closed").into()),
        };
        let error = match endpoint.connect(&hub.namespace, hear).await {
            Ok(connection) => {
                *lock(&hub.line.open) = Some(Open { connection, failed });
                hub.raise_all(Flag::Sync);
                has_told = false;
                tokio::select! {
                    Some(error) = failure.recv() => error,
                    error = endpoint.master_moved() => error,
                }
            }
            Err(error) => error,
        };
        drop(failure);
        hub.line.lose(&endpoint.describe(&error));
        if !std::mem::replace(&mut has_told, true) {
            hub.raise_all(Flag::Sync);
        }
        tokio::time::sleep(RECONNECT_AFTER.mul_f64(1.0 + fastrand::f64())).await;
    }
}
