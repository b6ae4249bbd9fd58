//! One process's copy of a name's commands, and what its breakers must do when that changes.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use cb_core::fleet::Command;
use cb_core::{Breaker, Mode};

use super::{Commands, Stamped, Target};
use crate::store::millis;

/// A command that is sent within this time goes after all that Redis holds. One that was held up
/// for longer keeps the time at which it was given, so that it can't undo what was decided since.
const PROMPT: Duration = Duration::from_millis(50);

#[derive(Debug)]
struct Unstamped {
    command: Command,
    given: Duration,
    /// The earliest stamp that replaces what this process knew then. What it learns later may be newer.
    earliest: u64,
}

/// Its `Duration`s are times since this process began to share.
#[derive(Debug, Default)]
pub(crate) struct Replica {
    commands: Commands,
    /// Obeyed here already, and waiting for a stamp. The name's is older than the keys'.
    unstamped: BTreeMap<Target, Unstamped>,
    /// When this process began to share, on Redis's clock. An older reset is not meant for it.
    joined: Option<u64>,
}

impl Replica {
    pub(crate) fn commands(&self) -> &Commands {
        &self.commands
    }

    /// Whether any process has taken in the commands that release 0.1 left in records.
    pub(crate) fn is_searched(&self) -> bool {
        self.commands.searched
    }

    pub(crate) fn mark_searched(&mut self) {
        self.commands.searched = true;
    }

    /// Whether a command that was given here covers `key`, and has not been stamped yet.
    pub(crate) fn is_waiting(&self, key: Option<&str>) -> bool {
        self.unstamped(key).is_some()
    }

    fn unstamped(&self, key: Option<&str>) -> Option<Command> {
        let own = self.unstamped.get(&key.map(str::to_owned));
        own.or(self.unstamped.get(&None)).map(|waiting| waiting.command)
    }

    /// Notes a command that this process has just obeyed.
    pub(crate) fn give(&mut self, target: Target, command: Command, now: Duration) {
        if target.is_none() {
            self.unstamped.clear();
        }
        let earliest = self.commands.next_time(target.as_deref());
        self.unstamped.insert(target, Unstamped { command, given: now, earliest });
    }

    /// The modes of `targets` and of the commands that are waiting. A caller's command and one from
    /// the fleet may have reached a breaker in the wrong order, and this puts it right.
    pub(crate) fn restate(&self, targets: Vec<Target>) -> Changes {
        self.changes(targets.into_iter().chain(self.unstamped.keys().cloned()).collect(), &[])
    }

    /// Takes in what Redis held at its time `now`, in answer to a request that was made at `sent`.
    pub(crate) fn merge(&mut self, stored: &Commands, now: u64, sent: Duration) -> Changes {
        self.joined.get_or_insert(now.saturating_sub(millis(sent)));
        let own: Vec<_> = self.unstamped.keys().cloned().collect();
        let (prompt, held_up): (Vec<_>, Vec<_>) = std::mem::take(&mut self.unstamped)
            .into_iter()
            .partition(|(_, waiting)| sent.saturating_sub(waiting.given) < PROMPT);
        let mut after = stored.forgotten();
        for (target, Unstamped { command, given, earliest }) in held_up {
            let at = now.saturating_sub(millis(sent.saturating_sub(given)));
            let at = at.max(earliest).max(after.saturating_add(1));
            self.commands.insert(target.as_deref(), Stamped::new(at, command));
            if target.is_none() {
                after = at;
            }
        }
        let mut news = self.commands.merge(stored);
        for (target, Unstamped { command, .. }) in prompt {
            self.commands.give(target.as_deref(), command, now);
            news.retain(|other| target.is_some() && *other != target);
        }
        self.changes(own.into_iter().chain(news.iter().cloned()).collect(), &news)
    }

    /// Takes in a command that was found in a breaker's record. `None` if it is no news.
    pub(crate) fn learn(&mut self, key: Option<&str>, stamped: Stamped) -> Option<Changes> {
        self.commands.learn(key, stamped).then(|| {
            let news = [key.map(str::to_owned)];
            self.changes(news.iter().cloned().collect(), &news)
        })
    }

    /// What Redis should hold. The commands in `confirming` count here only once it does.
    pub(crate) fn propose(&self, confirming: &[(Target, Command)], now: u64) -> Commands {
        let mut proposal = self.commands.clone();
        for (target, command) in confirming {
            proposal.give(target.as_deref(), *command, now);
        }
        proposal.forget_old_releases();
        proposal
    }

    /// A mode may be set any number of times, but a reset is done only for what is in `news`.
    fn changes(&self, mut targets: BTreeSet<Target>, news: &[Target]) -> Changes {
        let news: BTreeSet<_> = news.iter().map(Option::as_deref).collect();
        let is_due = |own: Stamped| self.joined.is_some_and(|joined| own.at >= joined);
        let is_new = news.contains(&None) && self.commands.own(None).is_some_and(is_due);
        let command = |key: Option<&str>| {
            let resets = self.commands.own(key).is_some_and(|own| own.is_reset() && is_due(own));
            if resets && news.contains(&key) && !self.is_waiting(key) {
                Command::Reset
            } else {
                Command::SetMode(self.mode(key))
            }
        };
        let name = targets.remove(&None).then(|| command(None));
        if name.is_some() {
            let exceptions = self.commands.keys().chain(self.unstamped.keys().flatten());
            targets.extend(exceptions.cloned().map(Some));
        }
        let with_command = |key: String| {
            let command = command(Some(&key));
            (key, command)
        };
        let keys = targets.into_iter().flatten().map(with_command).collect();
        Changes { name, is_new, keys, name_mode: self.mode(None) }
    }

    fn mode(&self, key: Option<&str>) -> Mode {
        let stamped = || self.commands.latest(key).map_or(Mode::Auto, Stamped::mode);
        self.unstamped(key).map_or_else(stamped, Command::mode)
    }
}

/// What a name's breakers must obey.
#[derive(Debug)]
#[must_use]
pub(crate) struct Changes {
    /// For the name's own breaker, and every key that is not in `keys`.
    name: Option<Command>,
    /// Whether that is news, and was given since this process began to share.
    is_new: bool,
    keys: BTreeMap<String, Command>,
    name_mode: Mode,
}

impl Changes {
    pub(crate) fn covers_all(&self) -> bool {
        self.name.is_some()
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &String> {
        self.keys.keys()
    }

    /// Makes each key that must differ from its name, so that even its first call obeys. Returns
    /// those for which `max_keys` left no room.
    pub(crate) fn apply(&self, name: &Breaker) -> Vec<String> {
        let (differing, rest): (Vec<_>, Vec<_>) =
            self.keys.iter().partition(|(_, command)| command.mode() != self.name_mode);
        // Held to the end, as a key that is in its name's old mode could be evicted.
        let _held: Vec<_> = differing.iter().map(|(key, _)| name.keyed(key)).collect();
        let obey = |&(key, &command): &(&String, &Command)| {
            name.get_keyed(key).map(|breaker| breaker.obey(command, |_| false)).is_some()
        };
        let unplaced = differing.iter().filter(|entry| !obey(entry)).map(|(key, _)| (*key).clone());
        let unplaced = unplaced.collect();
        if let Some(command) = self.name {
            let alone = if self.is_new { Vec::new() } else { name.keys_forced_alone() };
            let alone: BTreeSet<_> = alone.into_iter().collect();
            name.obey(command, |key| self.keys.contains_key(key) || alone.contains(key));
        }
        // Only now, since a key that was made a moment ago started in its name's old mode.
        for entry in &rest {
            obey(entry);
        }
        unplaced
    }
}
