//! Release 0.1 kept a key's command only in that key's record. Processes look for those until the
//! name's list says that one has, so that they hold from the start and don't expire.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use redis::{ErrorKind, RedisResult};

use super::Starting;
use super::hub::Hub;
use super::name::SharedName;
use super::signal::Flag;
use crate::commands::{Stamped, Target};
use crate::lock;
use crate::store::{Record, Topic};

const READ_AT_ONCE: usize = 100;
const RETRY_AFTER: Duration = Duration::from_secs(1);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60);

/// By name. A name's own command comes first, as it may have ended its keys'.
pub(super) type OldCommands = HashMap<String, BTreeMap<Target, Stamped>>;

/// One search serves all of a process's names. It may be long, so it has a task of its own.
pub(super) async fn adopt_old_commands(
    hub: Arc<Hub>,
    name: Arc<SharedName>,
    _starting: Option<Starting>,
) {
    if lock(&name.replica).is_searched() {
        return;
    }
    let found = hub.old_commands.get_or_init(|| keep_searching(&hub)).await;
    for (key, &command) in found.get(name.breaker.name()).into_iter().flatten() {
        // That release did not mask credentials, and they must not be copied.
        let masked = key
            .as_deref()
            .filter(|key| key.contains(['@', '=']))
            .map(|key| name.breaker.keyed(key));
        match &masked {
            Some(breaker) if breaker.key().is_none() => {}
            Some(breaker) => name.learn(breaker.key(), Some(command)),
            None => name.learn(key.as_deref(), Some(command)),
        }
    }
    lock(&name.replica).mark_searched();
    name.steering.raise(Flag::Sync);
}

/// Tries until a search has worked, here or in a peer.
async fn keep_searching(hub: &Hub) -> OldCommands {
    let mut wait = RETRY_AFTER;
    while !hub.names.values().all(|name| lock(&name.replica).is_searched()) {
        match search(hub).await {
            Ok(found) => return found,
            Err(error) if wait == RETRY_AFTER => {
                let problem = hub.line.describe(&error);
                tracing::warn!(target: "cb_redis", problem, "Redis can't be searched: until it can, a key that release 0.1 forced is found only when it is called");
            }
            Err(_) => {}
        }
        tokio::time::sleep(wait).await;
        wait = (2 * wait).min(LONGEST_RETRY_AFTER);
    }
    OldCommands::new()
}

async fn search(hub: &Hub) -> RedisResult<OldCommands> {
    let mut found = OldCommands::new();
    let connection = hub.line.connection().ok_or((ErrorKind::Io, "there is no connection"))?;
    let keys = connection.scan(&hub.namespace.record_keys()).await?;
    let with_topic = |key| Some((key, hub.namespace.topic_of(key)?));
    let records = keys.iter().map(String::as_str).filter_map(with_topic);
    let shared: Vec<_> = records.filter(|(_, topic)| hub.names.contains_key(&topic.name)).collect();
    for batch in shared.chunks(READ_AT_ONCE) {
        let texts = join_all(batch.iter().map(|(key, _)| connection.get(key))).await;
        for ((_, Topic { name, key }), text) in batch.iter().zip(texts) {
            let record = text?.and_then(|text| Record::parse(&text).ok());
            if let Some(command) = record.and_then(|record| record.command()) {
                found.entry(name.clone()).or_default().insert(key.clone(), command);
            }
        }
    }
    Ok(found)
}
