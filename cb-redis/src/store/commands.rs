//! How a name's commands are stored.

use serde::{Deserialize, Serialize};

use super::{Script, Unreadable};
use crate::commands::Commands;

pub(crate) static COMMANDS_SCRIPT: Script = Script::new(include_str!("commands.lua"));

const VERSION: u64 = 1;

/// A list with no command expires, and the processes that are running put it back. Any other is kept
/// for good.
const EMPTY_LIST_MILLIS: &str = "86400000";

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    v: u64,
    #[serde(flatten)]
    commands: T,
}

/// The script's status, Redis's time, the version, and the text if that is not the known one.
pub(crate) type RawCommands = (String, u64, String, Vec<u8>);

/// What Redis held when it was last asked.
#[derive(Debug, Default)]
pub(crate) struct StoredCommands {
    /// A hash of the text, or empty if there is no such key.
    version: String,
    /// `None` if there is no such key, or it is corrupt.
    pub(crate) commands: Option<Commands>,
}

impl StoredCommands {
    /// The script's arguments, but for the channel and the message.
    pub(crate) fn request(&self, replacement: Option<&Commands>) -> [String; 3] {
        let json = |commands| serde_json::json!(Versioned { v: VERSION, commands }).to_string();
        let is_empty = replacement.is_some_and(Commands::is_empty);
        let lifetime = if is_empty { EMPTY_LIST_MILLIS } else { "" };
        [self.version.clone(), replacement.map(json).unwrap_or_default(), lifetime.to_owned()]
    }

    /// Takes the answer to a request that offered `replacement`. Returns whether that was written.
    /// What is corrupt counts as absent from then on, and so will be replaced.
    pub(crate) fn update(
        &mut self,
        (status, _, version, text): RawCommands,
        replacement: Option<Commands>,
    ) -> Result<bool, Unreadable> {
        let commands = match status.as_str() {
            "same" => return Ok(false),
            "written" => Ok(replacement),
            "changed" if version.is_empty() => Ok(None),
            "changed" => parse(&text).map(Some),
            _ => Err(Unreadable::WrongType),
        };
        if matches!(commands, Ok(_) | Err(Unreadable::Corrupt)) {
            *self = Self { version, commands: None };
        }
        self.commands = commands?;
        Ok(status == "written")
    }
}

fn parse(text: &[u8]) -> Result<Commands, Unreadable> {
    let version = serde_json::from_slice::<Versioned<()>>(text).map(|stored| stored.v);
    if version.is_ok_and(|version| version > VERSION) {
        return Err(Unreadable::Newer);
    }
    let stored: Versioned<_> = serde_json::from_slice(text).map_err(|_| Unreadable::Corrupt)?;
    Ok(stored.commands)
}
