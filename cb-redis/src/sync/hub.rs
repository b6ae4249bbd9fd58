//! What all the tasks share, and the one that keeps the connection up.

use std::collections::BTreeMap;
use std::sync::{Arc, Once};
use std::time::Duration;

use cb_core::Breaker;
use redis::ErrorKind;
use tokio::sync::{Notify, OnceCell, mpsc, oneshot};
use tokio::task::JoinSet;
use tokio::time::Instant;

use super::line::Line;
use super::member::Member;
use super::name::SharedName;
use super::search::OldCommands;
use super::signal::Flag;
use super::{Starting, copies, steering};
use crate::connect::{Endpoint, Hear, Heard, Passwords};
use crate::store::{Message, MessageKind, Namespace, ProcessId};

/// With jitter of as much again, so that a fleet doesn't return all at once.
const RECONNECT_AFTER: Duration = Duration::from_millis(150);

/// A Redis that keeps timing out may be overloaded, and a fleet that keeps reconnecting would keep it
/// so. The wait then doubles up to this, until a connection has lasted.
const LONGEST_RECONNECT_AFTER: Duration = Duration::from_millis(1200);
const LASTING_CONNECTION: Duration = Duration::from_secs(10);

const FORKED: &str =
    "this process was forked after sharing began, so it has no thread to sync with";

pub(crate) struct Hub {
    pub(super) me: ProcessId,
    pub(super) namespace: Namespace,
    pub(super) idle: Duration,
    pub(super) line: Line,
    pub(super) names: BTreeMap<String, Arc<SharedName>>,
    /// Whether the application gave the secret that masks credentials in keys.
    pub(super) has_own_secret: bool,
    /// The commands that release 0.1 left in records, once they have been searched for.
    pub(super) old_commands: OnceCell<OldCommands>,
    started: std::time::Instant,
    stopping: Notify,
    /// The operating system's id of the process that has the background thread.
    owner: u32,
    told_of_fork: Once,
}

impl Hub {
    pub(crate) fn new(
        namespace: Namespace,
        breakers: BTreeMap<String, Breaker>,
        idle: Duration,
        passwords: Passwords,
        has_own_secret: bool,
    ) -> Self {
        let share = |(name, breaker)| (name, Arc::new(SharedName::new(breaker)));
        Self {
            me: ProcessId::random(),
            namespace,
            idle,
            line: Line::new(passwords),
            names: breakers.into_iter().map(share).collect(),
            has_own_secret,
            old_commands: OnceCell::new(),
            started: std::time::Instant::now(),
            stopping: Notify::new(),
            owner: std::process::id(),
            told_of_fork: Once::new(),
        }
    }

    pub(super) fn uptime(&self) -> Duration {
        self.started.elapsed()
    }

    /// False in a forked child, which must touch no lock that the thread may have been holding.
    pub(crate) fn is_running(&self) -> bool {
        let is_running = std::process::id() == self.owner;
        if !is_running {
            // On a thread of its own, as the caller may hold a breaker's lock and a subscriber may want it.
            let warn =
                || tracing::warn!(target: "cb_redis", "{FORKED}: shared breakers go on locally");
            self.told_of_fork.call_once(|| drop(std::thread::Builder::new().spawn(warn)));
        }
        is_running
    }

    pub(crate) fn problem(&self) -> Option<String> {
        if self.is_running() { self.line.problem() } else { Some(FORKED.to_owned()) }
    }

    pub(crate) fn start_sharing(self: &Arc<Self>) {
        for name in self.names.values() {
            name.breaker.share(Some(Member::join(self, name, None)));
        }
    }

    pub(crate) fn stop(&self) {
        self.stopping.notify_one();
    }

    pub(crate) fn stop_sharing(&self) {
        for name in self.names.values() {
            name.breaker.share(None);
        }
    }

    /// Runs every task until [`stop`](Self::stop), and then gives them `grace` to sync once more.
    pub(crate) async fn run(
        self: Arc<Self>,
        endpoint: Endpoint,
        starting: Starting,
        grace: Duration,
    ) {
        let (trying, tried) = oneshot::channel();
        tokio::spawn(Arc::clone(&self).stay_connected(endpoint, trying));
        let _ = tried.await;
        let mut tasks = JoinSet::new();
        for (name, starting) in self.names.values().zip(std::iter::repeat(starting)) {
            tokio::spawn(copies::retry(Arc::clone(&self), Arc::clone(name)));
            tasks.spawn(steering::run(Arc::clone(&self), Arc::clone(name), starting.clone()));
            tasks.spawn(Arc::clone(name).run_workers(Arc::clone(&self), starting));
        }
        self.stopping.notified().await;
        for name in self.names.values() {
            name.flush();
        }
        let _ = tokio::time::timeout_at(Instant::now() + grace, tasks.join_all()).await;
    }

    /// Drops `trying` when the first try has ended.
    async fn stay_connected(self: Arc<Self>, mut endpoint: Endpoint, trying: oneshot::Sender<()>) {
        let (mut trying, mut wait) = (Some(trying), RECONNECT_AFTER);
        loop {
            let started = Instant::now();
            let (failed, mut failure) = mpsc::channel(1);
            let (hub, disconnected) = (Arc::clone(&self), failed.clone());
            let hear: Hear = Arc::new(move |heard| match heard {
                Heard::Published(payload) => hub.hear(payload),
                Heard::Gap => hub.sync_all(),
                Heard::Disconnected => {
                    _ = disconnected.try_send((ErrorKind::Io, "the connection was closed").into());
                }
            });
            let (error, was_open) = match endpoint.connect(&self.namespace, &hear).await {
                Ok(connection) => {
                    self.line.open(connection, failed);
                    if trying.take().is_none() {
                        self.sync_all();
                    }
                    tokio::select! {
                        Some(error) = failure.recv() => (error, true),
                        error = endpoint.watch(&self.namespace, &hear) => (error, true),
                    }
                }
                Err(error) => (error, false),
            };
            self.line.lose(&error);
            if was_open {
                // Each breaker finds that it is cut off.
                self.sync_all();
            }
            drop((failure, trying.take()));
            let keeps_timing_out = error.is_timeout() && started.elapsed() < LASTING_CONNECTION;
            wait = if keeps_timing_out {
                (2 * wait).min(LONGEST_RECONNECT_AFTER)
            } else {
                RECONNECT_AFTER
            };
            tokio::time::sleep(wait.mul_f64(1.0 + fastrand::f64())).await;
        }
    }

    fn sync_all(&self) {
        for name in self.names.values() {
            name.steering.raise(Flag::Sync);
            name.raise_all(Flag::Sync);
        }
    }

    fn hear(&self, payload: &str) {
        let Some(Message { kind, sender, topic }) = Message::parse(payload) else { return };
        let Some(name) = self.names.get(&topic.name) else { return };
        let key = topic.key.as_deref();
        match kind {
            MessageKind::Changed(Some(reading)) => {
                name.learn(key, reading.record.command());
                // A key that has opened elsewhere should be open before its first call here.
                let is_open = reading.time_left().is_some();
                if let Some(signal) = name.signal(key, is_open) {
                    signal.publish(reading);
                }
            }
            _ if sender == self.me => {}
            MessageKind::Changed(None) => name.raise(key, true, Flag::Sync),
            MessageKind::Report => name.raise(key, false, Flag::Asked),
            MessageKind::Commands => name.steering.raise(Flag::Sync),
        }
    }
}
