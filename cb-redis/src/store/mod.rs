//! What is stored in Redis: the keys' names, their formats, and the two scripts that change them.

mod commands;
mod history;
mod names;
mod record;
mod request;

use std::sync::OnceLock;

pub(crate) use commands::{COMMANDS_SCRIPT, RawCommands, StoredCommands};
pub(crate) use history::report_text;
pub(crate) use names::{Message, MessageKind, Namespace, ProcessId, Topic, token};
pub(crate) use record::{RECORD_SCRIPT, Reading, Record, Reply};
pub(crate) use request::{Change, Request, Want, millis, settings_text};

/// A Lua script that takes one key.
pub(crate) struct Script {
    pub(crate) code: &'static str,
    hash: OnceLock<String>,
}

impl Script {
    const fn new(code: &'static str) -> Self {
        Self { code, hash: OnceLock::new() }
    }

    pub(crate) fn hash(&self) -> &str {
        self.hash.get_or_init(|| redis::Script::new(self.code).get_hash().to_owned())
    }
}

/// Why a key's value can't be used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Unreadable {
    #[error("it was written by a newer version")]
    Newer,
    #[error("it is not a string")]
    WrongType,
    #[error("it is corrupt")]
    Corrupt,
}
