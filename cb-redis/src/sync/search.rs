//! Release 0.1 kept a key's command only in that key's record. The first process to share a name looks
//! for those, so that they hold from the start and don't expire.

use std::collections::{BTreeMap, HashMap};

use futures_util::future::join_all;
use redis::RedisResult;

use super::hub::Hub;
use super::name::SharedName;
use crate::commands::{Stamped, Target};
use crate::store::{Record, Topic};

const READ_AT_ONCE: usize = 100;

/// By name. A name's own command comes first, as it may have ended its keys'.
pub(super) type OldCommands = HashMap<String, BTreeMap<Target, Stamped>>;

/// One search serves all of a process's names.
pub(super) async fn adopt_old_commands(hub: &Hub, name: &SharedName) {
    let search_or_warn = || async {
        search(hub).await.unwrap_or_else(|error| {
            let problem = hub.line.describe(&error);
            tracing::warn!(target: "cb_redis", problem, "Redis can't be searched: a key that release 0.1 forced is found only when it is called");
            OldCommands::new()
        })
    };
    let found = hub.old_commands.get_or_init(search_or_warn).await;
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
}

async fn search(hub: &Hub) -> RedisResult<OldCommands> {
    let mut found = OldCommands::new();
    let Some(connection) = hub.line.connection() else { return Ok(found) };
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
