//! Asks Sentinels where the master is.
//!
//! The library's Sentinel client opens a new connection to the master for each question, and needs
//! the right to run `ROLE` there. That is too much for a question that is asked twice a second.

use std::time::Duration;

use redis::{
    AsyncConnectionConfig, ConnectionAddr, ConnectionInfo, ErrorKind, RedisError, RedisResult,
};

use super::node::{Node, moved};

const CHECK_MASTER_EVERY: Duration = Duration::from_millis(500);

pub(super) struct Sentinels {
    addresses: Vec<ConnectionInfo>,
    /// Its host is the master's name.
    template: ConnectionInfo,
    asking: Option<Node>,
    master: (String, u16),
}

impl Sentinels {
    pub(super) fn new(addresses: Vec<ConnectionInfo>, template: ConnectionInfo) -> Self {
        Self { addresses, template, asking: None, master: Default::default() }
    }

    pub(super) async fn master(&mut self) -> RedisResult<ConnectionInfo> {
        self.master = self.ask().await?;
        Ok(moved(&self.template, &self.master))
    }

    /// Ends when the Sentinels name another master. The old one may take writes for seconds more.
    pub(super) async fn master_moved(&mut self) -> RedisError {
        loop {
            tokio::time::sleep(CHECK_MASTER_EVERY).await;
            if self.ask().await.is_ok_and(|current| current != self.master) {
                return (ErrorKind::Io, "the master has changed").into();
            }
        }
    }

    /// Asks the first Sentinel. One that can't say goes to the back, and the next try asks another.
    async fn ask(&mut self) -> RedisResult<(String, u16)> {
        self.ask_first().await.inspect_err(|_| self.addresses.rotate_left(1))
    }

    async fn ask_first(&mut self) -> RedisResult<(String, u16)> {
        let (ConnectionAddr::Tcp(name, _) | ConnectionAddr::TcpTls { host: name, .. }) =
            self.template.addr()
        else {
            return Err((ErrorKind::InvalidClientConfig, "the master's URL has no name").into());
        };
        let mut sentinel = match self.asking.take() {
            Some(sentinel) => sentinel,
            None => Node::dial(self.addresses[0].clone(), AsyncConnectionConfig::new()).await?,
        };
        let mut command = redis::cmd("SENTINEL");
        command.arg("GET-MASTER-ADDR-BY-NAME").arg(name);
        let Some(master) = command.query_async(&mut sentinel).await? else {
            let why = "the Sentinel knows no master of this name";
            return Err((ErrorKind::InvalidClientConfig, why, name.clone()).into());
        };
        self.asking = Some(sentinel);
        Ok(master)
    }
}
