//! One connection, on which the script is run. It never reconnects: its owner replaces it.

use std::io;
use std::sync::LazyLock;
use std::time::Duration;

use redis::aio::{AsyncPushSender, MultiplexedConnection};
use redis::cluster_async::ClusterConnection;
use redis::{
    Cmd, ErrorKind, FromRedisValue, Msg, PushInfo, PushKind, RedisResult, Script, ServerErrorKind,
};

use super::record::RawReply;
use super::{Reply, Request, Unreadable};

/// Redis counts as unreachable after this long with no answer.
pub(super) const TIMEOUT: Duration = Duration::from_millis(500);

const MERGE: &str = include_str!("merge.lua");

#[derive(Clone)]
pub(crate) enum Connection {
    Single(MultiplexedConnection),
    Cluster(ClusterConnection),
}

impl Connection {
    /// Runs the script at most once.
    pub(crate) async fn merge(
        &mut self,
        key: &str,
        request: &Request,
    ) -> RedisResult<Result<Reply, Unreadable>> {
        static SCRIPT: LazyLock<Script> = LazyLock::new(|| Script::new(MERGE));

        let request = serde_json::to_vec(request).map_err(io::Error::from)?;
        // `Script` would load itself on every node of a cluster, and fail if any were down.
        let reply = match self.eval("EVALSHA", SCRIPT.get_hash(), key, &request).await {
            Err(error) if error.kind() == ErrorKind::Server(ServerErrorKind::NoScript) => {
                self.eval("EVAL", MERGE, key, &request).await
            }
            reply => reply,
        };
        reply.map(Reply::parse)
    }

    async fn eval(
        &mut self,
        verb: &str,
        script: &str,
        key: &str,
        request: &[u8],
    ) -> RedisResult<RawReply> {
        let mut command = redis::cmd(verb);
        self.query(command.arg(script).arg(1).arg(key).arg(request)).await
    }

    /// A replica or a full server answers an idle breaker's syncs, and would pass for a working one.
    pub(super) async fn check_writable(&mut self, key: &str) -> RedisResult<()> {
        self.query(redis::cmd("SET").arg(key).arg("").arg("PX").arg(1)).await
    }

    async fn query<T: FromRedisValue>(&mut self, command: &Cmd) -> RedisResult<T> {
        match self {
            Self::Single(connection) => within(TIMEOUT, command.query_async(connection)).await,
            Self::Cluster(connection) => within(TIMEOUT, command.query_async(connection)).await,
        }
    }
}

/// The library's own timeouts leave out the wait for a cluster's slots.
pub(super) async fn within<T>(
    limit: Duration,
    step: impl Future<Output = RedisResult<T>>,
) -> RedisResult<T> {
    tokio::time::timeout(limit, step).await.map_err(|_| io::Error::from(io::ErrorKind::TimedOut))?
}

/// What arrives on a connection unasked.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Heard<'a> {
    Published(&'a str),
    Disconnected,
}

pub(super) fn forward(hear: impl Fn(Heard<'_>) + Send + Sync + 'static) -> impl AsyncPushSender {
    move |push: PushInfo| {
        if push.kind == PushKind::Disconnection {
            hear(Heard::Disconnected);
        } else if let Some(message) = Msg::from_push_info(push) {
            hear(Heard::Published(&String::from_utf8_lossy(message.get_payload_bytes())));
        }
        Ok::<(), ()>(())
    }
}
