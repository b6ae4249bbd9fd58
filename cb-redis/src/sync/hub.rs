//! What the breakers' tasks share, and the breakers' side of them.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use cb_core::fleet::{Command, Fleet, News};
use cb_core::{Breaker, FleetError};
use tokio::runtime::Handle;
use tokio::sync::Semaphore;

use super::line::Line;
use super::signal::{Flag, Signal, Steering};
use super::{lock, token, worker};
use crate::store::{Message, Namespace, Topic};

/// A flood of keys can outrun the thread. Past this many, new keys stay local.
const MAX_TASKS: u32 = 50_000;

/// A shared name.
pub(super) struct Root {
    pub(super) breaker: Breaker,
    /// When an operator last steered it, on Redis's clock.
    pub(super) steered: AtomicU64,
    /// The last few other settings that peers were seen to have.
    warned_of: Mutex<VecDeque<String>>,
}

impl Root {
    /// Warns once of each other set of settings, for the name and all its keys.
    pub(super) fn compare_settings(&self, own: &str, peer: &str) {
        let mut warned_of = lock(&self.warned_of);
        if peer.is_empty() || peer == own || warned_of.iter().any(|known| known == peer) {
            return;
        }
        warned_of.truncate(7);
        warned_of.push_front(peer.to_owned());
        drop(warned_of);
        let name = self.breaker.name();
        tracing::warn!(target: "cb_redis", name, own, peer, "another process has different settings: each judges by its own");
    }
}

pub(crate) struct Hub {
    /// This process's name in the fleet.
    pub(super) me: String,
    pub(super) namespace: Namespace,
    pub(super) idle: Duration,
    pub(crate) line: Line,
    roots: BTreeMap<String, Arc<Root>>,
    signals: Mutex<HashMap<Topic, Arc<Signal>>>,
    tasks: Arc<Semaphore>,
    runtime: Handle,
}

impl Hub {
    /// Shares `breakers`. The last clone of `syncing` is dropped when each has tried its first sync.
    pub(crate) fn start(
        runtime: Handle,
        namespace: Namespace,
        breakers: BTreeMap<String, Breaker>,
        idle: Duration,
        syncing: mpsc::Sender<()>,
    ) -> Arc<Self> {
        let root = |(name, breaker)| {
            (
                name,
                Arc::new(Root { breaker, steered: AtomicU64::new(0), warned_of: Mutex::default() }),
            )
        };
        let hub = Arc::new(Self {
            me: token(),
            namespace,
            idle,
            line: Line::new(),
            roots: breakers.into_iter().map(root).collect(),
            signals: Mutex::default(),
            tasks: Arc::new(Semaphore::new(MAX_TASKS as usize)),
            runtime,
        });
        for (root, syncing) in hub.roots.values().zip(std::iter::repeat(syncing)) {
            root.breaker.share(hub.link(root, None, Some(syncing)));
        }
        hub
    }

    /// Starts the task of one breaker.
    fn link(
        self: &Arc<Self>,
        root: &Arc<Root>,
        key: Option<&str>,
        syncing: Option<mpsc::Sender<()>>,
    ) -> Option<Arc<dyn Fleet>> {
        let place = Arc::clone(&self.tasks).try_acquire_owned().ok()?;
        let topic = Topic { name: root.breaker.name().to_owned(), key: key.map(str::to_owned) };
        let link = Link { hub: Arc::clone(self), root: Arc::clone(root), signal: Arc::default() };
        let (hub, root, signal) = (Arc::clone(self), Arc::clone(root), Arc::clone(&link.signal));
        lock(&self.signals).insert(topic.clone(), Arc::clone(&signal));
        self.runtime.spawn(async move {
            worker::run(&hub, &root, &topic, &signal, syncing).await;
            // An evicted key may be back already, with a task of its own.
            let mut signals = lock(&hub.signals);
            if signals.get(&topic).is_some_and(|current| Arc::ptr_eq(current, &signal)) {
                signals.remove(&topic);
            }
            drop(place);
        });
        Some(Arc::new(link))
    }

    /// Acts on a peer's message.
    pub(super) fn hear(&self, payload: &str) {
        let Some(Message { asks, topic, .. }) =
            Message::parse(payload).filter(|message| message.sender != self.me)
        else {
            return;
        };
        let signal = lock(&self.signals).get(&topic).cloned();
        match (signal, self.roots.get(&topic.name), &topic.key) {
            (Some(signal), ..) => signal.raise(if asks { Flag::Asked } else { Flag::Sync }),
            // A key that has opened elsewhere should be open before its first call here.
            (None, Some(root), Some(key)) if !asks => drop(root.breaker.keyed(key)),
            _ => {}
        }
    }

    pub(super) fn raise_all(&self, flag: Flag) {
        for signal in lock(&self.signals).values() {
            signal.raise(flag);
        }
    }

    /// Has every task sync once more, and waits for them all to end.
    pub(crate) async fn flush(&self) {
        self.raise_all(Flag::Flush);
        let _ = self.tasks.acquire_many(MAX_TASKS).await;
    }

    pub(crate) fn stop_sharing(&self) {
        for root in self.roots.values() {
            root.breaker.share(None);
        }
    }
}

/// What a breaker holds of its task.
struct Link {
    hub: Arc<Hub>,
    root: Arc<Root>,
    signal: Arc<Signal>,
}

impl Fleet for Link {
    fn notify(&self, news: News) {
        self.signal.raise(match news {
            News::Success => Flag::Success,
            News::Failure => Flag::Failure,
            News::Circuit => Flag::Sync,
        });
    }

    fn keyed(&self, key: &str) -> Option<Arc<dyn Fleet>> {
        self.hub.link(&self.root, Some(key), None)
    }

    fn steer(&self, command: Command, confirm: Option<mpsc::Sender<Result<(), FleetError>>>) {
        lock(&self.signal.steering).push_back(Steering { command, confirm });
        self.signal.raise(Flag::Sync);
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.signal.raise(Flag::Unlinked);
    }
}
