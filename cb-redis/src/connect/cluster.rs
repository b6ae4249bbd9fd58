//! A Redis Cluster, through the library's client, which follows `ASK` and `MOVED`.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use redis::cluster::{ClusterClient, ClusterClientBuilder};
use redis::cluster_async::ClusterConnection;
use redis::cluster_routing::{Route, RoutingInfo, SingleNodeRoutingInfo, SlotAddr};
use redis::{
    Cmd, ConnectionInfo, ErrorKind, FromRedisValue, ProtocolVersion, RedisError, RedisResult,
    ServerErrorKind, Value,
};
use tokio::time::{Instant, sleep};

use super::node::{Hear, Heard, Node, TIMEOUT, moved, within};
use crate::lock;

/// Long enough to sit out the client's search for a new map while one node is silent.
const REQUEST_TIMEOUT: Duration = Duration::from_millis(1200);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const RENEW_SPARE_AFTER: Duration = Duration::from_secs(1);
const CHECK_LISTENER_EVERY: Duration = Duration::from_secs(1);

/// Which connection a request takes.
///
/// A request for a dead shard makes the client look for a new map of the cluster, and hold up all
/// its other requests meanwhile. So a key whose last request failed is tried again on a spare.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lane {
    Main,
    Spare,
}

#[derive(Clone)]
struct Dated {
    connection: ClusterConnection<Node>,
    made: Instant,
}

pub(crate) struct Cluster {
    client: ClusterClient,
    main: Mutex<Dated>,
    spare: tokio::sync::Mutex<Option<Dated>>,
}

impl Cluster {
    pub(super) async fn query<T: FromRedisValue>(
        &self,
        command: &Cmd,
        lane: Lane,
    ) -> RedisResult<T> {
        let mut used = match lane {
            Lane::Main => lock(&self.main).clone(),
            Lane::Spare => within(CONNECT_TIMEOUT, self.spare()).await?,
        };
        let reply = within(REQUEST_TIMEOUT, send(&mut used.connection, command)).await?;
        // The spare has reached a shard that the main connection could not: its map is the better one.
        let mut main = lock(&self.main);
        if used.made > main.made {
            *main = used;
        }
        Ok(redis::from_redis_value(reply)?)
    }

    /// Made anew now and then, as the client never notices that a silent master has been replaced.
    async fn spare(&self) -> RedisResult<Dated> {
        let mut spare = self.spare.lock().await;
        match spare.take().filter(|spare| spare.made.elapsed() < RENEW_SPARE_AFTER) {
            Some(recent) => Ok(spare.insert(recent).clone()),
            None => Ok(spare.insert(connect(&self.client).await?).clone()),
        }
    }

    /// One slot of each master.
    pub(super) async fn masters(&self) -> RedisResult<Vec<u16>> {
        let mut connection = lock(&self.main).connection.clone();
        let ranges = slot_ranges(&mut connection).await?;
        let master = |(slot, nodes): SlotRange| Some((nodes.into_iter().next()?, slot));
        Ok(ranges
            .into_iter()
            .filter_map(master)
            .collect::<BTreeMap<_, _>>()
            .into_values()
            .collect())
    }

    /// Runs a command that has no key on the master of `slot`.
    pub(super) async fn query_at(&self, slot: u16, command: Cmd) -> RedisResult<Value> {
        let node = SingleNodeRoutingInfo::SpecificNode(Route::new(slot, SlotAddr::Master));
        let mut connection = lock(&self.main).connection.clone();
        let reply = connection.route_command(command, RoutingInfo::SingleNode(node));
        within(REQUEST_TIMEOUT, reply).await?.extract_error()
    }
}

/// The nodes that are known: those that were given, and then those that the cluster named.
pub(super) struct Nodes {
    given: Vec<ConnectionInfo>,
    known: Vec<ConnectionInfo>,
    /// Every node passes on what is published on any, so one is enough to listen to.
    listener: Option<Node>,
}

impl Nodes {
    pub(super) fn new(given: Vec<ConnectionInfo>) -> RedisResult<Self> {
        client(&given)?;
        Ok(Self { known: given.clone(), given, listener: None })
    }

    pub(super) async fn connect(&mut self, channel: &str, hear: &Hear) -> RedisResult<Cluster> {
        let mut main = within(CONNECT_TIMEOUT, connect(&client(&self.known)?)).await?;
        let named =
            slot_ranges(&mut main.connection).await?.into_iter().flat_map(|(_, nodes)| nodes);
        self.known.clone_from(&self.given);
        for node in named.map(|address| moved(&self.given[0], &address)) {
            if self.known.iter().all(|known| known.addr() != node.addr()) {
                self.known.push(node);
            }
        }
        self.listen(channel, hear).await?;
        let client = client(&self.known)?;
        Ok(Cluster { client, main: Mutex::new(main), spare: tokio::sync::Mutex::default() })
    }

    /// Moves the listener on whenever its node fails, and ends when no node answers.
    pub(super) async fn keep_listening(&mut self, channel: &str, hear: &Hear) -> RedisError {
        loop {
            sleep(CHECK_LISTENER_EVERY).await;
            if let Some(listener) = &mut self.listener
                && listener.subscribe(channel).await.is_ok()
            {
                continue;
            }
            match self.listen(channel, hear).await {
                Ok(()) => hear(Heard::Gap),
                Err(error) => return error,
            }
        }
    }

    async fn listen(&mut self, channel: &str, hear: &Hear) -> RedisResult<()> {
        let hear = Arc::clone(hear);
        let messages_only: Hear = Arc::new(move |heard| {
            if let Heard::Published(_) = heard {
                hear(heard);
            }
        });
        let mut error = RedisError::from((ErrorKind::Io, "no node is known"));
        fastrand::shuffle(&mut self.known);
        self.listener = None;
        for node in &self.known {
            match Node::listen(node.clone(), channel, Arc::clone(&messages_only)).await {
                Ok(listener) => {
                    self.listener = Some(listener);
                    return Ok(());
                }
                Err(failure) => error = failure,
            }
        }
        Err(error)
    }
}

/// A script is sent again after a redirection or a lost connection, but not after a timeout.
fn client(nodes: &[ConnectionInfo]) -> RedisResult<ClusterClient> {
    ClusterClientBuilder::new(nodes.to_vec())
        .use_protocol(ProtocolVersion::RESP3)
        .tcp_settings(nodes[0].tcp_settings().clone())
        .retries(2)
        .min_retry_wait(10)
        .max_retry_wait(50)
        .connection_timeout(TIMEOUT)
        .response_timeout(TIMEOUT)
        .overall_response_timeout(None)
        .build()
}

/// The client sends `ASKING` and its command one after the other, and gives up if other requests keep
/// coming between them. Then the two are sent together.
async fn send(connection: &mut ClusterConnection<Node>, command: &Cmd) -> RedisResult<Value> {
    let error = match command.query_async(connection).await {
        Err(error) if error.kind() == ErrorKind::Server(ServerErrorKind::Ask) => error,
        reply => return reply,
    };
    let address = error.redirect_node().and_then(|(address, _)| address.rsplit_once(':'));
    let Some((host, Ok(port))) = address.map(|(host, port)| (host.to_owned(), port.parse())) else {
        return Err(error);
    };
    let mut both = redis::pipe();
    both.cmd("ASKING").add_command(command.clone());
    let node = SingleNodeRoutingInfo::ByAddress { host, port };
    connection.route_pipeline(both, 0, 2, node).await?.pop().ok_or(error)?.extract_error()
}

async fn connect(client: &ClusterClient) -> RedisResult<Dated> {
    Ok(Dated { connection: client.get_async_generic_connection().await?, made: Instant::now() })
}

/// The first slot of a range, and the addresses of its master and then its replicas.
type SlotRange = (u16, Vec<(String, u16)>);

async fn slot_ranges(connection: &mut ClusterConnection<Node>) -> RedisResult<Vec<SlotRange>> {
    let mut command = redis::cmd("CLUSTER");
    let ranges: Vec<Vec<Value>> =
        within(REQUEST_TIMEOUT, command.arg("SLOTS").query_async(connection)).await?;
    let address = |node: &Value| {
        let [host, port, ..] = node.as_sequence()? else { return None };
        Some((String::from_redis_value_ref(host).ok()?, u16::from_redis_value_ref(port).ok()?))
    };
    let range = |range: &Vec<Value>| {
        let [first, _, nodes @ ..] = range.as_slice() else { return None };
        Some((u16::from_redis_value_ref(first).ok()?, nodes.iter().filter_map(address).collect()))
    };
    Ok(ranges.iter().filter_map(range).collect())
}
