//! Changes that come from an operator. On a name's breaker they reach every key.

use std::sync::Arc;

use super::Core;
use super::clock::Reading;
use crate::circuit::{Circuit, History};
use crate::fleet::Command;
use crate::keys::overflow_mode;
use crate::{Mode, Settings};

impl Core {
    /// Applies `command` to this process alone.
    pub(crate) fn obey(&self, command: Command) {
        match command {
            Command::SetMode(mode) => self.steer(mode, |circuit, now| circuit.set_mode(mode, now)),
            Command::Reset => self.steer(Mode::Auto, |circuit, now| circuit.reset(now)),
        }
    }

    /// Applies `change`, which leaves a circuit in `mode`. The table stays locked throughout, so no
    /// new key misses it and two changes cannot interleave.
    fn steer(&self, mode: Mode, change: impl Fn(&mut Circuit, &Reading<'_>)) {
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
        let cores = || std::iter::once(self).chain(members.iter().map(Arc::as_ref));
        cores()
            .for_each(|core| core.update_quietly(|ledger, now| change(&mut ledger.circuit, now)));
        drop(table);
        cores().for_each(Self::refresh);
    }

    /// Puts `settings` in force.
    ///
    /// It runs no listener, so the registry may call it under its lock and `refresh` afterwards.
    pub(crate) fn configure(&self, settings: Settings) {
        let Some(keys) = &self.keys else { return };
        let mut table = keys.write();
        table.settings = Arc::new(settings);
        let configure = |core: &Self, settings: &Arc<Settings>| {
            core.limits.configure(settings);
            core.update_quietly(|ledger, now| ledger.circuit.configure(Arc::clone(settings), now));
        };
        configure(self, &table.settings);
        keys.for_each(|_, member| configure(member, &table.settings));
        if let Some(overflow) = &table.overflow {
            configure(overflow, &table.overflow_settings());
        }
    }

    /// Applies what time has changed, and tells listeners of anything they have not heard.
    pub(crate) fn refresh(&self) {
        self.update(|_, _| ());
    }
}
