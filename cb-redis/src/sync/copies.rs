//! A command is copied to its breaker's record: it ends the period of the fleet's circuit there, and
//! release 0.1 reads it nowhere else.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;

use super::hub::Hub;
use super::name::SharedName;
use super::signal::Flag;
use crate::commands::Target;
use crate::lock;
use crate::store::Request;

const RETRY_AFTER: Duration = Duration::from_secs(1);

/// Tries each once, and leaves those that got no answer to [`retry`].
pub(super) async fn copy_to_records(hub: &Hub, name: &SharedName, targets: BTreeSet<Target>) {
    let copy = |target| async move {
        let (topic, mut request) = (name.topic(target), Request::default());
        name.address(hub, &topic, &mut request);
        let key = hub.namespace.record_key(&topic);
        let sent = hub.line.in_turn(Some(&name.keys_in_flight), hub.line.merge(&key, &mut request));
        if sent.await.is_some() {
            return;
        }
        if !hub.line.is_unusable(&key) {
            lock(&name.failed_copies).insert(topic.key);
            name.copy_failed.raise(Flag::Sync);
        } else if name.signal(topic.key.as_deref(), false).is_none() {
            hub.line.forget(&key);
        }
    };
    join_all(targets.into_iter().map(copy)).await;
}

/// A task of its own, so that a dead shard holds up no later command.
pub(super) async fn retry(hub: Arc<Hub>, name: Arc<SharedName>) {
    loop {
        name.copy_failed.wait(None).await;
        tokio::time::sleep(RETRY_AFTER).await;
        let targets = std::mem::take(&mut *lock(&name.failed_copies));
        copy_to_records(&hub, &name, targets).await;
    }
}
