//! Changes that come from an operator or from overrides. On a name's breaker they reach every key.

use std::sync::Arc;

use super::Core;
use super::clock::Reading;
use super::locked::Locked;
use crate::circuit::Mode;
use crate::config::Settings;
use crate::fleet::{Command, News};
use crate::keys::KeySettings;

impl Core {
    /// Applies `command` to this process alone, but not to the keys that `skips`. The table stays
    /// locked throughout, so no new key misses it and two changes cannot interleave.
    pub(crate) fn obey(&self, command: Command, skips: impl Fn(&str) -> bool) {
        let mode = command.mode();
        let mut table = self.keys.as_ref().map(|keys| keys.write());
        let mut members = Vec::new();
        if let (Some(keys), Some(table)) = (&self.keys, &mut table) {
            table.mode = mode;
            keys.for_each(|key, member| members.extend((!skips(key)).then(|| Arc::clone(member))));
            if let Some(overflow) = &table.overflow {
                overflow.start_in(mode);
            }
        }
        let cores = || std::iter::once(self).chain(members.iter().map(Arc::as_ref));
        for core in cores() {
            core.update_quietly(|locked, now| {
                let period = locked.circuit.period();
                (locked.commanded, locked.unsent_mode) = (mode, None);
                if command == Command::Reset && locked.mode_in_force() != Mode::ForcedOpen {
                    locked.circuit.reset(now);
                }
                locked.settle_mode(now);
                if let Some(link) =
                    locked.link.as_mut().filter(|_| locked.circuit.period() != period)
                {
                    link.start_afresh();
                }
            });
        }
        drop(table);
        cores().for_each(Self::refresh);
    }

    /// Takes the operator's `mode` with no transition, as a breaker that is born forced has made none.
    pub(crate) fn start_in(&self, mode: Mode) {
        self.update_quietly(|locked, now| {
            locked.commanded = mode;
            locked.settle_mode(now);
            locked.circuit.forget_history();
        });
    }

    /// Puts `settings` in force, but for the keys that have their own.
    ///
    /// It runs no listener, so the registry may call it under its lock and `refresh` afterwards.
    pub(crate) fn configure(&self, settings: Settings, of_keys: KeySettings) {
        let Some(keys) = &self.keys else { return };
        let mut table = keys.write();
        table.settings = Arc::new(settings);
        table.own_settings = of_keys.stored_under(table.secret);
        self.take_settings(&table.settings);
        keys.for_each(|key, member| member.take_settings(table.settings_of(key)));
        if let Some(overflow) = &table.overflow {
            overflow.take_settings(&table.overflow_settings());
            overflow.start_in(table.mode);
        }
    }

    fn take_settings(&self, settings: &Arc<Settings>) {
        self.limits.configure(settings);
        self.update_quietly(|locked, now| {
            let mode = locked.circuit.mode();
            locked.circuit.configure(Arc::clone(settings), now);
            locked.settle_mode(now);
            if let Some(link) = locked.link.as_ref().filter(|_| locked.circuit.mode() != mode) {
                link.notify(News::ModeChanged);
            }
        });
    }

    /// Applies what time has changed, and tells listeners of anything they have not heard.
    pub(crate) fn refresh(&self) {
        self.update(|_, _| ());
    }
}

impl Locked {
    /// An operator's force outranks the overrides.
    fn mode_in_force(&self) -> Mode {
        if self.commanded == Mode::Auto { self.circuit.settings().mode } else { self.commanded }
    }

    fn settle_mode(&mut self, now: &Reading<'_>) {
        self.circuit.set_mode(self.mode_in_force(), now);
    }
}
