//! Turns a [`Server`] into connections, and keeps its passwords out of every message.

use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::cluster::ClusterClient;
use redis::io::tcp::TcpSettings;
use redis::{
    AsyncConnectionConfig, Client, ConnectionAddr, ConnectionInfo, ErrorKind, IntoConnectionInfo,
    ProtocolVersion, RedisError, RedisResult,
};

use super::Namespace;
use super::connection::{Connection, Heard, TIMEOUT, forward, within};
use crate::server::Layout;
use crate::{Error, Server};

const CHECK_MASTER_EVERY: Duration = Duration::from_millis(500);

enum Target {
    Single(Client),
    /// The template's host is the master's name.
    Sentinel {
        sentinels: Vec<Client>,
        template: ConnectionInfo,
        asking: Option<MultiplexedConnection>,
        master: (String, u16),
    },
    Cluster(Vec<ConnectionInfo>),
}

pub(crate) struct Endpoint {
    target: Target,
    server: Server,
    passwords: Vec<String>,
}

impl Endpoint {
    pub(crate) fn new(server: &Server) -> Result<Self, Error> {
        let mut passwords = Vec::new();
        // The library's messages about a URL or a certificate quote neither.
        let target = Target::new(server, &mut passwords)
            .map_err(|error| Error::Server(error.to_string()))?;
        Ok(Self { target, server: server.clone(), passwords })
    }

    /// `error` as text. A server's message may quote the command that carried a password.
    pub(crate) fn describe(&self, error: &RedisError) -> String {
        self.passwords
            .iter()
            .fold(error.to_string(), |text, password| text.replace(password, "***"))
    }

    /// Connects to the master, and passes what is published in `namespace` to `hear`.
    pub(crate) async fn connect(
        &mut self,
        namespace: &Namespace,
        hear: impl Fn(Heard<'_>) + Send + Sync + 'static,
    ) -> RedisResult<Connection> {
        let mut connection = self.subscribe(&namespace.channel(), hear).await?;
        connection.check_writable(&namespace.scratch_key()).await?;
        Ok(connection)
    }

    async fn subscribe(
        &mut self,
        channel: &str,
        hear: impl Fn(Heard<'_>) + Send + Sync + 'static,
    ) -> RedisResult<Connection> {
        let client = match &mut self.target {
            Target::Single(client) => client.clone(),
            Target::Sentinel { sentinels, template, asking, master } => {
                *master = find_master(sentinels, template, asking).await?;
                client(&self.server, template.clone().set_addr(moved(template.addr(), master)))?
            }
            Target::Cluster(nodes) => {
                let cluster = cluster(&self.server, nodes).push_sender(forward(hear)).build()?;
                let mut connection = within(4 * TIMEOUT, cluster.get_async_connection()).await?;
                within(TIMEOUT, connection.subscribe(channel)).await?;
                return Ok(Connection::Cluster(connection));
            }
        };
        let config = AsyncConnectionConfig::new().set_push_sender(forward(hear));
        let mut connection = client.get_multiplexed_async_connection_with_config(&config).await?;
        connection.subscribe(channel).await?;
        Ok(Connection::Single(connection))
    }

    /// Ends when the Sentinels name another master. The old one may take writes for seconds more.
    pub(crate) async fn master_moved(&mut self) -> RedisError {
        let Target::Sentinel { sentinels, template, asking, master } = &mut self.target else {
            return std::future::pending().await;
        };
        loop {
            tokio::time::sleep(CHECK_MASTER_EVERY).await;
            if find_master(sentinels, template, asking)
                .await
                .is_ok_and(|current| current != *master)
            {
                return (ErrorKind::Io, "the master has changed").into();
            }
        }
    }
}

impl Target {
    fn new(server: &Server, passwords: &mut Vec<String>) -> RedisResult<Self> {
        let mut parse = |url: &String| {
            let info = url.trim().into_connection_info()?;
            passwords.extend(
                info.redis_settings().password().filter(|word| !word.is_empty()).map(str::to_owned),
            );
            // RESP3 lets one connection carry both commands and published messages.
            let settings = info.redis_settings().clone().set_protocol(ProtocolVersion::RESP3);
            RedisResult::Ok(info.set_redis_settings(settings).set_tcp_settings(no_delay()))
        };
        let nodes = server.urls.iter().map(&mut parse).collect::<RedisResult<Vec<_>>>()?;
        let mut clients = nodes
            .iter()
            .map(|node| client(server, node.clone()))
            .collect::<RedisResult<Vec<_>>>()?;
        if clients.is_empty() {
            return Err((ErrorKind::InvalidClientConfig, "no URL is given").into());
        }
        Ok(match &server.layout {
            Layout::Single => Self::Single(clients.remove(0)),
            Layout::Sentinel { master } => {
                let template = parse(master)?;
                client(server, template.clone())?;
                Self::Sentinel {
                    sentinels: clients,
                    template,
                    asking: None,
                    master: Default::default(),
                }
            }
            Layout::Cluster => cluster(server, &nodes).build().map(|_| Self::Cluster(nodes))?,
        })
    }
}

fn no_delay() -> TcpSettings {
    TcpSettings::default().set_nodelay(true)
}

#[cfg_attr(not(feature = "tls"), expect(unused_variables))]
fn client(server: &Server, info: ConnectionInfo) -> RedisResult<Client> {
    #[cfg(feature = "tls")]
    if matches!(info.addr(), ConnectionAddr::TcpTls { .. }) {
        // rustls panics if it has two providers compiled in and the program has chosen none.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        return Client::build_with_tls(info, server.certificates.clone());
    }
    Client::open(info)
}

/// With no retries: the library would send a report again after an error, and so count it twice.
/// A redirection is then an error too, and reconnecting reads the new slots.
#[cfg_attr(not(feature = "tls"), expect(unused_variables))]
fn cluster(server: &Server, nodes: &[ConnectionInfo]) -> redis::cluster::ClusterClientBuilder {
    let builder = ClusterClient::builder(nodes.to_vec())
        .use_protocol(ProtocolVersion::RESP3)
        .tcp_settings(no_delay())
        .retries(0)
        .connection_timeout(TIMEOUT)
        .response_timeout(TIMEOUT);
    #[cfg(feature = "tls")]
    if nodes.iter().any(|node| matches!(node.addr(), ConnectionAddr::TcpTls { .. })) {
        return builder.certs(server.certificates.clone());
    }
    builder
}

fn moved(template: &ConnectionAddr, (new_host, new_port): &(String, u16)) -> ConnectionAddr {
    let mut address = template.clone();
    if let ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. } =
        &mut address
    {
        host.clone_from(new_host);
        *port = *new_port;
    }
    address
}

/// Asks the first Sentinel. One that can't say goes to the back, and the next try asks another.
async fn find_master(
    sentinels: &mut [Client],
    template: &ConnectionInfo,
    asking: &mut Option<MultiplexedConnection>,
) -> RedisResult<(String, u16)> {
    let (ConnectionAddr::Tcp(name, _) | ConnectionAddr::TcpTls { host: name, .. }) =
        template.addr()
    else {
        return Err((ErrorKind::InvalidClientConfig, "the master's URL has no name").into());
    };
    let ask = async {
        let mut connection = match asking.take() {
            Some(connection) => connection,
            None => sentinels[0].get_multiplexed_async_connection().await?,
        };
        let mut command = redis::cmd("SENTINEL");
        let master: Option<_> =
            command.arg("GET-MASTER-ADDR-BY-NAME").arg(name).query_async(&mut connection).await?;
        let unknown = || {
            (
                ErrorKind::InvalidClientConfig,
                "the Sentinel knows no master of this name",
                name.clone(),
            )
        };
        master.map(|master| (master, connection)).ok_or_else(|| RedisError::from(unknown()))
    };
    let (master, connection) = ask.await.inspect_err(|_| sentinels.rotate_left(1))?;
    *asking = Some(connection);
    Ok(master)
}
