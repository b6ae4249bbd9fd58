//! A key with credentials is stored under a new tag once its fleet's secret is known. Its text is
//! not kept, so a force from before then can follow it only when it is next looked up.

use std::sync::Arc;

use super::credentials::{Secret, is_local};
use super::{Keys, text};
use crate::breaker::Core;
use crate::fleet::Command;

impl Keys {
    /// Gives `shared` the force of the breaker that `written` found before there was a secret.
    pub(super) fn carry_force_over(&self, written: &str, shared: &Core) {
        let table = self.read();
        if !table.had_local_keys || table.secret == Secret::Local {
            return;
        }
        let name_mode = table.mode;
        drop(table);
        let key = text::stored(written, || Secret::Local);
        let Some(local) = self.find(&key, |member| Arc::clone(&member.core)) else { return };
        let Some(mode) = local.unsent_force().filter(|_| shared.key != local.key) else { return };
        // A command that the fleet has for this very key may be the newer one.
        if shared.update_quietly(|locked, _| locked.commanded) == name_mode {
            shared.command(Command::SetMode(mode));
        }
        // Only now, so that no other thread's call slips through meanwhile.
        local.update_quietly(|locked, _| locked.unsent_mode = None);
    }

    /// The keys whose force has yet to be carried over.
    pub(crate) fn forced_alone(&self) -> Vec<String> {
        let mut keys = Vec::new();
        self.for_each(|key, core| {
            if is_local(key) && core.unsent_force().is_some() {
                keys.push(key.to_string());
            }
        });
        keys
    }
}
