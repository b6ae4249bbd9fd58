//! A shared name: its breakers' tasks, and this process's copy of its commands.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use cb_core::Breaker;
use cb_core::fleet::{Command, Confirm};
use tokio::sync::Semaphore;
use tokio::task::JoinSet;

use super::hub::Hub;
use super::signal::{Flag, Signal};
use super::{Starting, worker};
use crate::commands::{Changes, Replica, Stamped, Target};
use crate::lock;
use crate::store::{Request, Topic, millis};

/// However many of one name's keys are busy, another name waits behind no more requests than this.
const MAX_KEYS_IN_FLIGHT: usize = 16;

/// Release 0.1 finds a forced key only in its record, so that is kept for a rollback.
const KEEP_FORCED_RECORD: Duration = Duration::from_secs(30 * 24 * 3600);

/// A command from this process.
pub(super) struct Given {
    pub(super) target: Target,
    pub(super) command: Command,
    pub(super) confirm: Option<Confirm>,
    /// The hub's uptime when it was given.
    pub(super) at: Duration,
}

#[derive(Default)]
struct Members {
    signals: HashMap<Target, Arc<Signal>>,
    /// Those with no task yet. A flood of keys that are evicted at once never gets any.
    new: HashSet<Target>,
}

pub(super) struct SharedName {
    pub(super) breaker: Breaker,
    members: Mutex<Members>,
    /// Wakes the task that starts the breakers' tasks.
    members_changed: Signal,
    pub(super) keys_in_flight: Semaphore,
    /// The last few other settings that peers were seen to have.
    warned_of: Mutex<VecDeque<String>>,

    pub(super) replica: Mutex<Replica>,
    /// The commands that have not been tried yet.
    pub(super) given: Mutex<Vec<Given>>,
    /// The keys that can't obey their commands, because `max_keys` leaves no room for them.
    pub(super) unplaced: Mutex<BTreeSet<String>>,
    /// Wakes the task that keeps the commands.
    pub(super) steering: Signal,
    /// The breakers whose records could not be told of a command, and what wakes the task that retries.
    pub(super) failed_copies: Mutex<BTreeSet<Target>>,
    pub(super) copy_failed: Signal,
}

impl SharedName {
    pub(super) fn new(breaker: Breaker) -> Self {
        Self {
            breaker,
            members: Mutex::default(),
            members_changed: Signal::default(),
            keys_in_flight: Semaphore::new(MAX_KEYS_IN_FLIGHT),
            warned_of: Mutex::default(),
            replica: Mutex::default(),
            given: Mutex::default(),
            unplaced: Mutex::default(),
            steering: Signal::default(),
            failed_copies: Mutex::default(),
            copy_failed: Signal::default(),
        }
    }

    pub(super) fn topic(&self, key: Target) -> Topic {
        Topic { name: self.breaker.name().to_owned(), key }
    }

    pub(super) fn add(&self, key: Target, signal: &Arc<Signal>) {
        let mut members = lock(&self.members);
        members.signals.insert(key.clone(), Arc::clone(signal));
        members.new.insert(key);
        self.members_changed.raise(Flag::Sync);
    }

    pub(super) fn remove(&self, key: &Target, signal: &Arc<Signal>) {
        signal.gone.notify_one();
        let mut members = lock(&self.members);
        // An evicted key may be back already, with a signal of its own.
        if members.signals.get(key).is_some_and(|current| Arc::ptr_eq(current, signal)) {
            members.signals.remove(key);
            members.new.remove(key);
        }
    }

    /// The signal of `key`'s task. With `make`, a key that this process has not met is made first.
    pub(super) fn signal(&self, key: Option<&str>, make: bool) -> Option<Arc<Signal>> {
        let find = || lock(&self.members).signals.get(&key.map(str::to_owned)).cloned();
        find().or_else(|| {
            let _made = self.breaker.keyed(key.filter(|_| make)?);
            find()
        })
    }

    pub(super) fn raise(&self, key: Option<&str>, make: bool, flag: Flag) {
        if let Some(signal) = self.signal(key, make) {
            signal.raise(flag);
        }
    }

    pub(super) fn raise_all(&self, flag: Flag) {
        for signal in lock(&self.members).signals.values() {
            signal.raise(flag);
        }
    }

    pub(super) fn flush(&self) {
        self.steering.raise(Flag::Flush);
        self.members_changed.raise(Flag::Flush);
    }

    /// Gives each new breaker a task. After a flush, it ends when they all have.
    pub(super) async fn run_workers(self: Arc<Self>, hub: Arc<Hub>, starting: Starting) {
        let (mut workers, mut starting) = (JoinSet::new(), Some(starting));
        loop {
            let flags = self.members_changed.wait(None).await;
            while workers.try_join_next().is_some() {}
            let mut members = lock(&self.members);
            for key in std::mem::take(&mut members.new) {
                let (hub, name) = (Arc::clone(&hub), Arc::clone(&self));
                let signal = Arc::clone(&members.signals[&key]);
                workers.spawn(worker::run(hub, name, key, signal, starting.clone()));
            }
            starting.take();
            if flags.has(Flag::Flush) {
                break;
            }
        }
        self.raise_all(Flag::Flush);
        workers.join_all().await;
    }

    /// Queues a command. Unless it is to be confirmed, the breaker has obeyed it already.
    pub(super) fn give(
        &self,
        target: Target,
        command: Command,
        confirm: Option<Confirm>,
        now: Duration,
    ) {
        if confirm.is_none() {
            lock(&self.replica).give(target.clone(), command, now);
        }
        lock(&self.given).push(Given { target, command, confirm, at: now });
        self.steering.raise(Flag::Sync);
    }

    /// Obeys a command from `key`'s record, if it is news, and has it added to the name's list.
    pub(super) fn learn(&self, key: Option<&str>, command: Option<Stamped>) {
        let changes = command.and_then(|command| lock(&self.replica).learn(key, command));
        if let Some(changes) = changes {
            self.obey(&changes);
            self.steering.raise(Flag::Sync);
        }
    }

    /// Only the background thread calls this, so that changes are applied in the order they were made.
    pub(super) fn obey(&self, changes: &Changes) {
        let unplaced = changes.apply(&self.breaker);
        lock(&self.unplaced).extend(unplaced);
        if changes.covers_all() {
            self.raise_all(Flag::Recheck);
        } else {
            changes.keys().for_each(|key| self.raise(Some(key), false, Flag::Recheck));
        }
    }

    /// Fills in what every request about `topic` says: who asks, and which commands it knows of.
    pub(super) fn address(&self, hub: &Hub, topic: &Topic, request: &mut Request) {
        let replica = lock(&self.replica);
        let (commands, key) = (replica.commands(), topic.key.as_deref());
        let own = commands.own(key);
        let is_forced = own.is_some_and(|own| own.mode() != cb_core::Mode::Auto);
        request.me = hub.me.to_string();
        request.channel = hub.namespace.channel();
        request.topic = topic.to_string();
        request.keep += millis(if is_forced { KEEP_FORCED_RECORD.max(hub.idle) } else { hub.idle });
        request.floor = key.and(commands.own(None)).map_or(0, |name| name.at);
        request.swept = key.map_or(0, |_| commands.swept());
        request.command = own.map(Into::into);
    }

    /// Warns once of each other set of settings, for the name and all its keys.
    pub(super) fn warn_of_settings(&self, own: &str, peer: &str) {
        let mut warned_of = lock(&self.warned_of);
        if warned_of.iter().any(|known| known == peer) {
            return;
        }
        warned_of.truncate(7);
        warned_of.push_front(peer.to_owned());
        drop(warned_of);
        let name = self.breaker.name();
        tracing::warn!(target: "cb_redis", name, own, peer, "another process has different settings: each judges by its own");
    }
}
