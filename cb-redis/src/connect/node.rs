//! A connection to one server.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use redis::aio::{ConnectionLike, MultiplexedConnection};
use redis::cluster_async::Connect;
use redis::{
    Arg, AsyncConnectionConfig, Client, Cmd, ConnectionAddr, ConnectionInfo, ErrorKind,
    IntoConnectionInfo, Msg, Pipeline, PushInfo, PushKind, RedisError, RedisFuture, RedisResult,
    Value,
};

/// A server counts as unreachable after this long with no answer.
pub(super) const TIMEOUT: Duration = Duration::from_millis(500);

/// What arrives unasked.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Heard<'a> {
    Published(&'a str),
    /// Messages may have been lost, but the connection works.
    Gap,
    Disconnected,
}

pub(crate) type Hear = Arc<dyn Fn(Heard<'_>) + Send + Sync>;

/// The library's connection, under a type of our own so that its cluster client dials as we do.
#[derive(Clone)]
pub(crate) struct Node {
    connection: MultiplexedConnection,
    /// Whether the cluster client uses it. That sends a request again when it times out.
    is_in_cluster: bool,
}

impl Node {
    fn new(connection: MultiplexedConnection) -> Self {
        Self { connection, is_in_cluster: false }
    }

    /// A script that timed out may have run, so that becomes an error that the client doesn't retry.
    fn without_resend<'a>(
        &self,
        error: RedisError,
        mut commands: impl Iterator<Item = &'a Cmd>,
    ) -> RedisError {
        let is_script = |command: &Cmd| {
            matches!(command.args_iter().next(), Some(Arg::Simple(b"EVAL" | b"EVALSHA")))
        };
        if self.is_in_cluster && error.is_timeout() && commands.any(is_script) {
            return (ErrorKind::Client, "timed out").into();
        }
        error
    }

    pub(super) async fn dial(
        info: ConnectionInfo,
        config: AsyncConnectionConfig,
    ) -> RedisResult<Self> {
        #[cfg(feature = "tls")]
        if let ConnectionAddr::TcpTls { host, port, .. } = info.addr() {
            let dial = super::tls::dial(host, *port, info.redis_settings(), config);
            return within(2 * TIMEOUT, dial).await.map(Self::new);
        }
        Client::open(info)?
            .get_multiplexed_async_connection_with_config(&config)
            .await
            .map(Self::new)
    }

    /// Connects, and passes what is published on `channel` to `hear`.
    pub(super) async fn listen(
        info: ConnectionInfo,
        channel: &str,
        hear: Hear,
    ) -> RedisResult<Self> {
        let forward = move |push: PushInfo| {
            if push.kind == PushKind::Disconnection {
                hear(Heard::Disconnected);
            } else if let Some(message) = Msg::from_push_info(push) {
                hear(Heard::Published(&String::from_utf8_lossy(message.get_payload_bytes())));
            }
            Ok::<(), ()>(())
        };
        let config = AsyncConnectionConfig::new().set_push_sender(forward);
        let mut node = Self::dial(info, config).await?;
        node.subscribe(channel).await?;
        Ok(node)
    }

    pub(super) async fn subscribe(&mut self, channel: &str) -> RedisResult<()> {
        self.connection.subscribe(channel).await
    }
}

impl Connect for Node {
    fn connect_with_config<'a, T>(info: T, config: AsyncConnectionConfig) -> RedisFuture<'a, Self>
    where
        T: IntoConnectionInfo + Send + 'a,
    {
        Box::pin(async {
            let node = Self::dial(info.into_connection_info()?, config).await?;
            Ok(Self { is_in_cluster: true, ..node })
        })
    }
}

impl ConnectionLike for Node {
    fn req_packed_command<'a>(&'a mut self, command: &'a Cmd) -> RedisFuture<'a, Value> {
        Box::pin(async move {
            let reply = self.connection.send_packed_command(command).await;
            reply.map_err(|error| self.without_resend(error, std::iter::once(command)))
        })
    }

    fn req_packed_commands<'a>(
        &'a mut self,
        commands: &'a Pipeline,
        offset: usize,
        count: usize,
    ) -> RedisFuture<'a, Vec<Value>> {
        Box::pin(async move {
            let replies = self.connection.send_packed_commands(commands, offset, count).await;
            replies.map_err(|error| self.without_resend(error, commands.cmd_iter()))
        })
    }

    fn get_db(&self) -> i64 {
        self.connection.get_db()
    }
}

/// `template`, for the server at another host and port.
pub(super) fn moved(template: &ConnectionInfo, to: &(String, u16)) -> ConnectionInfo {
    let mut address = template.addr().clone();
    if let ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. } =
        &mut address
    {
        (*host, *port) = to.clone();
    }
    template.clone().set_addr(address)
}

pub(super) async fn within<T>(
    limit: Duration,
    step: impl Future<Output = RedisResult<T>>,
) -> RedisResult<T> {
    tokio::time::timeout(limit, step).await.map_err(|_| io::Error::from(io::ErrorKind::TimedOut))?
}
