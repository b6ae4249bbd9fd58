//! Turns a [`Server`] into connections, and keeps its passwords out of every message.

use std::sync::Arc;

use redis::io::tcp::TcpSettings;
use redis::{ConnectionInfo, IntoConnectionInfo, ProtocolVersion, RedisError, RedisResult};

use super::cluster::Nodes;
use super::connection::Connection;
use super::node::{Hear, Node};
use super::sentinel::Sentinels;
use crate::server::Layout;
use crate::store::Namespace;
use crate::{Error, Server};

enum Servers {
    Single(ConnectionInfo),
    Sentinel(Box<Sentinels>),
    Cluster(Nodes),
}

pub(crate) struct Endpoint {
    servers: Servers,
    pub(crate) passwords: Passwords,
    #[cfg(feature = "tls")]
    tls: Option<Arc<rustls::ClientConfig>>,
}

#[derive(Clone)]
pub(crate) struct Passwords(Vec<String>);

impl Passwords {
    /// `error` as text. A server's message may quote the command that carried a password.
    pub(crate) fn hide_in(&self, error: &RedisError) -> String {
        self.0.iter().fold(error.to_string(), |text, password| text.replace(password, "***"))
    }
}

impl Endpoint {
    pub(crate) fn new(server: &Server) -> Result<Self, Error> {
        // The library's messages about a URL do not quote it.
        Self::parse(server).map_err(|error| Error::Server(error.to_string()))
    }

    fn parse(server: &Server) -> Result<Self, Box<dyn std::error::Error>> {
        let nodes =
            server.urls.iter().map(|url| parse_url(url)).collect::<RedisResult<Vec<_>>>()?;
        let first = nodes.first().ok_or("no URL is given")?.clone();
        let mut all = nodes.clone();
        let servers = match &server.layout {
            Layout::Single => Servers::Single(first),
            Layout::Sentinel { master } => {
                let master = parse_url(master)?;
                all.push(master.clone());
                Servers::Sentinel(Box::new(Sentinels::new(nodes, master)))
            }
            Layout::Cluster => Servers::Cluster(Nodes::new(nodes)?),
        };
        let passwords = all.iter().filter_map(|node| node.redis_settings().password());
        Ok(Self {
            servers,
            passwords: Passwords(
                passwords.filter(|word| !word.is_empty()).map(str::to_owned).collect(),
            ),
            #[cfg(feature = "tls")]
            tls: (all
                .iter()
                .any(|node| matches!(node.addr(), redis::ConnectionAddr::TcpTls { .. })))
            .then(|| super::tls::config(&server.certificates).map(Arc::new))
            .transpose()?,
        })
    }

    /// Connects, and passes what is published in `namespace` to `hear`.
    pub(crate) async fn connect(
        &mut self,
        namespace: &Namespace,
        hear: &Hear,
    ) -> RedisResult<Connection> {
        #[cfg(feature = "tls")]
        super::tls::use_on_this_thread(self.tls.clone());
        let channel = namespace.channel();
        let master = match &mut self.servers {
            Servers::Single(server) => server.clone(),
            Servers::Sentinel(sentinels) => sentinels.master().await?,
            Servers::Cluster(nodes) => {
                return Ok(Connection::Cluster(Arc::new(nodes.connect(&channel, hear).await?)));
            }
        };
        let connection =
            Connection::Single(Node::listen(master, &channel, Arc::clone(hear)).await?);
        connection.check_writable(&namespace.scratch_key()).await?;
        Ok(connection)
    }

    /// Tends the last connection, and ends when that must be replaced although no request has failed.
    pub(crate) async fn watch(&mut self, namespace: &Namespace, hear: &Hear) -> RedisError {
        match &mut self.servers {
            Servers::Single(_) => std::future::pending().await,
            Servers::Sentinel(sentinels) => sentinels.master_moved().await,
            Servers::Cluster(nodes) => nodes.keep_listening(&namespace.channel(), hear).await,
        }
    }
}

fn parse_url(url: &str) -> RedisResult<ConnectionInfo> {
    let info = url.trim().into_connection_info()?;
    // RESP3 lets one connection carry both commands and published messages.
    let settings = info.redis_settings().clone().set_protocol(ProtocolVersion::RESP3);
    Ok(info.set_redis_settings(settings).set_tcp_settings(TcpSettings::default().set_nodelay(true)))
}
