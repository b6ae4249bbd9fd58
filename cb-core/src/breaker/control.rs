//! Changes that come from an operator. On a name's breaker they reach every key.

use std::sync::Arc;

use super::Shell;
use super::clock::Reading;
use super::fleet::Command;
use super::keys::overflow_mode;
use crate::circuit::{Circuit, History};
use crate::settings::Stated;
use crate::{Mode, Settings};

impl Shell {
    /// Applies `command` to this process alone.
    pub(super) fn obey(&self, command: Command) {
        match command {
            Command::SetMode(mode) => self.steer(mode, |circuit, now| circuit.set_mode(mode, now)),
            Command::Reset => self.steer(Mode::Auto, |circuit, now| circuit.reset(now)),
        }
    }

    /// Applies `change`, which leaves a circuit in `mode`. The table stays locked throughout, so no
    /// new key misses it and two changes cannot interleave.
    fn steer(&self, mode: Mode, change: impl Fn(&mut Circuit, &Reading<'_>)) {
        // The overflow breaker stands in for many keys, so a handle to one of them may not steer it.
        if self.keys.is_none() && self.key.is_none() {
            return;
        }
        let mut table = self.keys.as_ref().map(|keys| keys.write());
        let mut members = Vec::new();
        if let (Some(keys), Some(table)) = (&self.keys, &mut table) {
            table.mode = mode;
            keys.for_each(|_, member| members.push(Arc::clone(member)));
            if let Some(overflow) = &table.overflow {
                overflow.update_quietly(|ledger, now| {
                    ledger.circuit.set_mode(overflow_mode(mode), now);
                    ledger.circuit.history = History::default();
                });
            }
        }
        let shells = || std::iter::once(self).chain(members.iter().map(Arc::as_ref));
        shells()
            .for_each(|shell| shell.update_quietly(|ledger, now| change(&mut ledger.circuit, now)));
        drop(table);
        shells().for_each(Self::refresh);
    }

    /// Puts `settings` in force, and `overrides` on the plans of this name's functions.
    ///
    /// It runs no listener, so the registry may call it under its lock and `refresh` afterwards.
    pub(crate) fn configure(&self, settings: Settings, overrides: &Stated) {
        let Some(keys) = &self.keys else { return };
        let mut table = keys.write();
        self.family.set_overrides(overrides);
        table.settings = Arc::new(settings);
        let configure = |shell: &Self| {
            shell.bulkhead.resize(table.settings.max_concurrent);
            shell.update_quietly(|ledger, now| {
                ledger.circuit.configure(Arc::clone(&table.settings), now);
            });
        };
        configure(self);
        keys.for_each(|_, member| configure(member));
    }

    /// Applies what time has changed, and tells listeners of anything they have not heard.
    pub(crate) fn refresh(&self) {
        self.update(|_, _| ());
    }
}
