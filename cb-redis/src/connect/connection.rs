//! A connection to whatever holds the keys. It never reconnects as a whole: its owner replaces it.

use std::sync::Arc;

use redis::{Cmd, ErrorKind, FromRedisValue, RedisResult, ServerErrorKind};

use super::cluster::{Cluster, Lane};
use super::node::{Node, TIMEOUT, within};
use crate::store::Script;

/// How many keys Redis looks at for each page of a search.
const SCAN_COUNT: u32 = 1000;

#[derive(Clone)]
pub(crate) enum Connection {
    Single(Node),
    Cluster(Arc<Cluster>),
}

impl Connection {
    pub(crate) async fn run<T: FromRedisValue>(
        &self,
        script: &Script,
        key: &str,
        arguments: &[String],
        lane: Lane,
    ) -> RedisResult<T> {
        let eval = |verb, script| {
            let mut command = redis::cmd(verb);
            command.arg(script).arg(1).arg(key).arg(arguments);
            command
        };
        // The library's `Script` would load itself on every node of a cluster, and fail if any were down.
        match self.query(&eval("EVALSHA", script.hash()), lane).await {
            Err(error) if error.kind() == ErrorKind::Server(ServerErrorKind::NoScript) => {
                self.query(&eval("EVAL", script.code), lane).await
            }
            reply => reply,
        }
    }

    pub(crate) async fn get(&self, key: &str) -> RedisResult<Option<Vec<u8>>> {
        self.query(redis::cmd("GET").arg(key), Lane::Main).await
    }

    /// Every key that matches `pattern` and holds a string.
    pub(crate) async fn scan(&self, pattern: &str) -> RedisResult<Vec<String>> {
        let masters = match self {
            Self::Single(_) => vec![0],
            Self::Cluster(cluster) => cluster.masters().await?,
        };
        let mut keys = Vec::new();
        for slot in masters {
            let mut cursor = Some(0);
            while let Some(from) = cursor {
                let mut command = redis::cmd("SCAN");
                command.arg(from).arg(("MATCH", pattern, "COUNT", SCAN_COUNT, "TYPE", "string"));
                let page = match self {
                    Self::Single(_) => self.query(&command, Lane::Main).await?,
                    Self::Cluster(cluster) => cluster.query_at(slot, command).await?,
                };
                let (next, found): (u64, Vec<Vec<u8>>) = redis::from_redis_value(page)?;
                keys.extend(found.into_iter().flat_map(String::from_utf8));
                cursor = (next != 0).then_some(next);
            }
        }
        Ok(keys)
    }

    /// A replica or a full server answers reads, and would pass for a working one.
    pub(super) async fn check_writable(&self, key: &str) -> RedisResult<()> {
        self.query(redis::cmd("SET").arg((key, "", "PX", 1)), Lane::Main).await
    }

    async fn query<T: FromRedisValue>(&self, command: &Cmd, lane: Lane) -> RedisResult<T> {
        match self {
            Self::Single(node) => within(TIMEOUT, command.query_async(&mut node.clone())).await,
            Self::Cluster(cluster) => Box::pin(cluster.query(command, lane)).await,
        }
    }
}
