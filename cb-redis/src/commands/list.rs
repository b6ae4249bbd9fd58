//! The commands that still count for one name.

use std::collections::BTreeMap;

use cb_core::Mode;
use cb_core::fleet::Command;
use serde::{Deserialize, Serialize};

use super::Target;

/// A key's return to `Auto` is kept only to outrank the force that a cut-off process may remember.
const MAX_RELEASES: usize = 1000;

/// A command and its place in the order. The order of the fields, and of the actions, settles ties.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Stamped {
    /// Milliseconds on Redis's clock.
    pub(crate) at: u64,
    action: Action,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    Auto,
    Reset,
    ForcedClosed,
    ForcedOpen,
}

impl Stamped {
    pub(crate) fn new(at: u64, command: Command) -> Self {
        let action = match command {
            Command::Reset => Action::Reset,
            Command::SetMode(Mode::Auto) => Action::Auto,
            Command::SetMode(Mode::ForcedClosed) => Action::ForcedClosed,
            Command::SetMode(Mode::ForcedOpen) => Action::ForcedOpen,
        };
        Self { at, action }
    }

    pub(crate) fn is_reset(self) -> bool {
        self.action == Action::Reset
    }

    /// The mode that it leaves a breaker in.
    pub(crate) fn mode(self) -> Mode {
        match self.action {
            Action::Auto | Action::Reset => Mode::Auto,
            Action::ForcedClosed => Mode::ForcedClosed,
            Action::ForcedOpen => Mode::ForcedOpen,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Commands {
    name: Option<Stamped>,
    /// Those that are later than the name's.
    keys: BTreeMap<String, Stamped>,
    /// Releases up to this time have been dropped, so a key's command that is no later, and is not
    /// listed, has ended.
    forgotten: u64,
    /// When the name was last forced or reset, which ends its keys' periods. `Auto` alone does not.
    #[serde(default)]
    swept: u64,
    /// What masks the credentials in the name's keys, and when it was made. It is kept with the
    /// commands, as those to such keys mean nothing without it. The oldest stands.
    secret: Option<(u64, String)>,
    /// Whether the commands that release 0.1 left in records have been taken in.
    #[serde(default)]
    pub(super) searched: bool,
}

impl Commands {
    /// The latest command to `key` itself, or with `None` to the name.
    pub(crate) fn own(&self, key: Option<&str>) -> Option<Stamped> {
        key.map_or(self.name, |key| self.keys.get(key).copied())
    }

    /// The command that `key` obeys.
    pub(crate) fn latest(&self, key: Option<&str>) -> Option<Stamped> {
        self.own(key).or(self.name)
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &String> {
        self.keys.keys()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.name.is_none() && self.keys.is_empty()
    }

    pub(crate) fn secret(&self) -> Option<&str> {
        self.secret.as_ref().map(|(_, secret)| secret.as_str())
    }

    /// Gives the list a secret at the time `now`, unless it has one.
    pub(crate) fn with_secret(mut self, now: u64, make: impl FnOnce() -> String) -> Self {
        self.secret.get_or_insert_with(|| (now, make()));
        self
    }

    pub(crate) fn swept(&self) -> u64 {
        self.swept
    }

    pub(super) fn forgotten(&self) -> u64 {
        self.forgotten
    }

    /// Adds a new command at the time `at`, or later if it must be to replace those listed.
    pub(super) fn give(&mut self, key: Option<&str>, command: Command, at: u64) {
        self.insert(key, Stamped::new(at.max(self.next_time(key)), command));
    }

    /// The earliest time at which a command to `key` replaces those listed.
    pub(super) fn next_time(&self, key: Option<&str>) -> u64 {
        let replaced = match key {
            Some(_) => self.latest(key),
            None => self.keys.values().copied().chain(self.name).max(),
        };
        replaced.map_or(0, |replaced| replaced.at).max(self.forgotten).saturating_add(1)
    }

    /// Adds a command that was given elsewhere. Returns whether it is news.
    pub(super) fn learn(&mut self, key: Option<&str>, stamped: Stamped) -> bool {
        !self.has_forgotten(key, stamped) && self.insert(key, stamped)
    }

    fn has_forgotten(&self, key: Option<&str>, stamped: Stamped) -> bool {
        key.is_some_and(|key| stamped.at <= self.forgotten && !self.keys.contains_key(key))
    }

    /// Adds a command unless a later one covers it, and returns whether it did.
    pub(super) fn insert(&mut self, key: Option<&str>, stamped: Stamped) -> bool {
        if self.own(key) >= Some(stamped) {
            return false;
        }
        if let Some(key) = key {
            if self.name.is_some_and(|name| name.at >= stamped.at) {
                return false;
            }
            self.keys.insert(key.to_owned(), stamped);
        } else {
            self.name = Some(stamped);
            if stamped.action != Action::Auto {
                self.swept = self.swept.max(stamped.at);
            }
            self.keys.retain(|_, own| own.at > stamped.at);
        }
        true
    }

    /// Takes in what `other` knows, and returns the targets whose command that changes.
    pub(super) fn merge(&mut self, other: &Self) -> Vec<Target> {
        let mut changed = Vec::new();
        if other.forgotten > self.forgotten {
            let ended = |key: &String, own: &mut Stamped| other.has_forgotten(Some(key), *own);
            let keys = self.keys.iter_mut().filter_map(|(key, own)| ended(key, own).then_some(key));
            changed.extend(keys.cloned().map(Some));
            self.keys.retain(|key, own| !ended(key, own));
        }
        let is_behind = other.forgotten < self.forgotten;
        let name = other.name.map(|stamped| (None, stamped));
        let keys = other.keys.iter().map(|(key, stamped)| (Some(key.as_str()), *stamped));
        for (key, stamped) in name.into_iter().chain(keys) {
            if !(is_behind && self.has_forgotten(key, stamped)) && self.insert(key, stamped) {
                changed.push(key.map(str::to_owned));
            }
        }
        self.forgotten = self.forgotten.max(other.forgotten);
        self.swept = self.swept.max(other.swept);
        self.searched |= other.searched;
        self.secret = self.secret.take().into_iter().chain(other.secret.clone()).min();
        changed
    }

    /// Keeps the list small however many keys are reset.
    pub(super) fn forget_old_releases(&mut self) {
        if self.name.is_some_and(|name| name.mode() != Mode::Auto) {
            return;
        }
        let releases = self.keys.values().filter(|own| own.mode() == Mode::Auto);
        let mut times: Vec<_> = releases.map(|own| own.at).collect();
        times.sort_unstable();
        if let Some(&cut) = times.iter().rev().nth(MAX_RELEASES) {
            self.keys.retain(|_, own| own.at > cut || own.mode() != Mode::Auto);
            self.forgotten = self.forgotten.max(cut);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FORCE: Command = Command::SetMode(Mode::ForcedOpen);

    #[test]
    fn a_command_replaces_those_before_it_even_if_the_clock_went_back() {
        let mut commands = Commands::default();
        commands.give(Some("eu"), FORCE, 500);
        commands.give(None, Command::Reset, 100);
        assert_eq!(commands.latest(Some("eu")), Some(Stamped::new(501, Command::Reset)));
        commands.give(Some("eu"), FORCE, 100);
        assert_eq!(commands.latest(Some("eu")), Some(Stamped::new(502, FORCE)));
    }

    #[test]
    fn a_forgotten_release_still_ends_the_force_that_an_old_copy_holds() {
        let mut current = Commands::default();
        current.give(Some("released"), FORCE, 1);
        current.give(Some("forced"), FORCE, 1);
        let old = current.clone();
        current.give(Some("released"), Command::Reset, 2);
        for at in 3..3000 {
            current.give(Some(&at.to_string()), Command::Reset, at);
        }
        current.forget_old_releases();
        assert_eq!(current.keys().count(), MAX_RELEASES + 1);
        assert!(!current.learn(Some("released"), Stamped::new(1, FORCE)));

        for (mut own, other) in [(old.clone(), &current), (current.clone(), &old)] {
            own.merge(other);
            assert_eq!(own, current);
            assert_eq!(own.latest(Some("released")), None);
            assert_eq!(own.latest(Some("forced")), Some(Stamped::new(1, FORCE)));
        }
    }
}
