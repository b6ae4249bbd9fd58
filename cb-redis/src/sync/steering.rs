//! The task that keeps one name's commands the same here and in Redis.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use cb_core::FleetError;
use cb_core::fleet::CONFIRM_WITHIN;
use tokio::time::Instant;

use super::Starting;
use super::copies::copy_to_records;
use super::hub::Hub;
use super::name::{Given, SharedName};
use super::search::adopt_old_commands;
use super::signal::Flag;
use crate::commands::{Commands, Target};
use crate::lock;
use crate::store::{COMMANDS_SCRIPT, Message, RawCommands, StoredCommands, Unreadable, token};

/// How long it goes on trying while peers get their commands in first.
const CONTEND_FOR: Duration = Duration::from_secs(2);
const RETRY_AFTER: Duration = Duration::from_secs(1);

pub(super) async fn run(hub: Arc<Hub>, name: Arc<SharedName>, starting: Starting) {
    let key = hub.namespace.commands_key(&name.topic(None));
    let mut task = Steering { hub, name, key, stored: None, uncopied: BTreeSet::new() };
    let (mut starting, mut next) = (Some(starting), Some(Instant::now()));
    let mut has_ever_synced = false;
    loop {
        let flags = task.name.steering.wait(next).await;
        let is_last = flags.has(Flag::Flush);
        if flags.has(Flag::Sync) || !is_last {
            let given = std::mem::take(&mut *lock(&task.name.given));
            let has_synced = Box::pin(task.serve(given)).await;
            next = (!has_synced && task.hub.line.is_open()).then(|| Instant::now() + RETRY_AFTER);
            if has_synced && !std::mem::replace(&mut has_ever_synced, true) {
                let (hub, name) = (Arc::clone(&task.hub), Arc::clone(&task.name));
                tokio::spawn(adopt_old_commands(hub, name, starting.take()));
            }
        }
        starting.take();
        if is_last {
            return;
        }
    }
}

struct Steering {
    hub: Arc<Hub>,
    name: Arc<SharedName>,
    key: String,
    /// `None` until Redis has first answered.
    stored: Option<StoredCommands>,
    /// The breakers whose records have yet to hear of a command from this process.
    uncopied: BTreeSet<Target>,
}

impl Steering {
    /// Syncs, and tells the givers how that went. Returns whether it worked.
    async fn serve(&mut self, mut given: Vec<Given>) -> bool {
        let unplaced = std::mem::take(&mut *lock(&self.name.unplaced));
        let changes = lock(&self.name.replica).restate(unplaced.into_iter().map(Some).collect());
        self.name.obey(&changes);

        self.uncopied.extend(given.iter().map(|given| given.target.clone()));
        let result = self.sync(&mut given).await;
        if result.is_ok() {
            copy_to_records(&self.hub, &self.name, std::mem::take(&mut self.uncopied)).await;
            self.check_room();
        }
        for Given { target: key, command, confirm, .. } in given {
            if let Some(confirm) = confirm {
                let _ = confirm.send(result.clone().map_err(FleetError));
            } else if let Err(error) = &result {
                let name = self.name.breaker.name();
                tracing::error!(target: "cb_redis", name, key, ?command, error, "the command holds in this process only, until Redis can be used");
            }
        }
        result.is_ok()
    }

    /// Reads and writes until Redis holds all that this process knows, and the commands to confirm too.
    /// Drops those whose callers have stopped waiting, as they would undo what was decided since.
    async fn sync(&mut self, given: &mut Vec<Given>) -> Result<(), String> {
        let started = Instant::now();
        let (mut proposal, mut is_stored) = (None, false);
        while started.elapsed() < CONTEND_FOR {
            let (has_written, now) = self.exchange(proposal).await?;
            is_stored |= has_written;
            let mut confirming = Vec::new();
            if !is_stored {
                let uptime = self.hub.uptime();
                given.retain(|given| given.confirm.is_none() || uptime < given.at + CONFIRM_WITHIN);
                let waiting = given.iter().filter(|given| given.confirm.is_some());
                confirming.extend(waiting.map(|given| (given.target.clone(), given.command)));
            }
            let wanted = lock(&self.name.replica).propose(&confirming, now);
            let wanted = wanted.with_secret(now, || token() + &token());
            if self.commands() != Some(&wanted) {
                proposal = Some(wanted);
                continue;
            }
            return Ok(());
        }
        Err("other processes kept changing this breaker's commands".to_owned())
    }

    fn commands(&self) -> Option<&Commands> {
        self.stored.as_ref()?.commands.as_ref()
    }

    /// One round trip. Returns whether `proposal` was written, and Redis's time.
    async fn exchange(&mut self, proposal: Option<Commands>) -> Result<(bool, u64), String> {
        let (hub, line, key) = (&self.hub, &self.hub.line, &self.key);
        let unknown = StoredCommands::default();
        let mut arguments =
            self.stored.as_ref().unwrap_or(&unknown).request(proposal.as_ref()).to_vec();
        let message = Message::about_commands(hub.me, &self.name.topic(None));
        arguments.extend([hub.namespace.channel(), message]);
        let request = async { (hub.uptime(), line.run(&COMMANDS_SCRIPT, key, &arguments).await) };
        let (sent, reply) = line.in_turn(None, request).await;
        let reply: RawCommands = reply?;

        let (now, stored) = (reply.1, self.stored.get_or_insert_default());
        let has_written = match stored.update(reply, proposal) {
            Ok(has_written) => has_written,
            Err(Unreadable::Corrupt) => {
                line.ignore(key, Unreadable::Corrupt);
                false
            }
            Err(why) => return Err(line.ignore(key, why)),
        };
        let none = Commands::default();
        let changes = lock(&self.name.replica).merge(self.commands().unwrap_or(&none), now, sent);
        let secret = lock(&self.name.replica).commands().secret().map(str::to_owned);
        if let Some(secret) = secret.filter(|_| !hub.has_own_secret) {
            self.name.breaker.set_key_secret(secret.as_bytes());
        }
        self.name.obey(&changes);
        Ok((has_written, now))
    }

    fn check_room(&self) {
        let unplaced = lock(&self.name.unplaced).len();
        let why =
            || format!("`max_keys` leaves no room for {unplaced} keys that are forced or released");
        self.hub.line.set_unusable(&self.key, (unplaced > 0).then(why));
    }
}
