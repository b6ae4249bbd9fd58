//! An operator's commands, on their way to and from a fleet.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

use super::Fleet;
use crate::breaker::{Breaker, Core};
use crate::circuit::Mode;

/// The longest that a confirmed change waits for its fleet.
pub const CONFIRM_WITHIN: Duration = Duration::from_secs(3);

/// What an operator asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    /// [`Breaker::set_mode`].
    SetMode(Mode),
    /// [`Breaker::reset`].
    Reset,
}

impl Command {
    /// The mode that it leaves a breaker in.
    #[must_use]
    pub const fn mode(self) -> Mode {
        match self {
            Self::SetMode(mode) => mode,
            Self::Reset => Mode::Auto,
        }
    }
}

/// Where to say whether a command has been stored.
pub type Confirm = Sender<Result<(), FleetError>>;

/// An operator's change that may have had no effect: its fleet did not confirm it, or its key has no
/// breaker.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the change was not confirmed: {0}")]
pub struct FleetError(pub String);

impl Breaker {
    /// As [`set_mode`](Self::set_mode), but a shared breaker changes only once its fleet has stored
    /// the mode. That blocks the thread for a round trip, and at most 3 s.
    ///
    /// # Errors
    /// The breaker is shared, and its fleet can't be reached; or it is for a key that `max_keys`
    /// leaves no room for.
    pub fn set_mode_confirmed(&self, mode: Mode) -> Result<(), FleetError> {
        self.for_command()?.command_confirmed(Command::SetMode(mode))
    }

    /// As [`reset`](Self::reset), confirmed like [`set_mode_confirmed`](Self::set_mode_confirmed).
    ///
    /// # Errors
    /// The breaker is shared, and its fleet can't be reached; or it is for a key that `max_keys`
    /// leaves no room for.
    pub fn reset_confirmed(&self) -> Result<(), FleetError> {
        self.for_command()?.command_confirmed(Command::Reset)
    }

    /// Applies a command that came by the fleet, and does not send it back there. On a name's breaker
    /// it reaches every key but those that `skips`, which must call no breaker.
    pub fn obey(&self, command: Command, skips: impl Fn(&str) -> bool) {
        self.core().obey(command, skips);
    }
}

impl Core {
    /// Applies `command` here at once, and passes it to any fleet.
    pub(crate) fn command(&self, command: Command) {
        self.obey(command, |_| false);
        let fleet = self.update(|locked, _| {
            locked.unsent_mode = locked.link.is_none().then_some(command.mode());
            locked.link.as_ref().map(|link| Arc::clone(&link.fleet))
        });
        if let Some(fleet) = fleet {
            fleet.steer(command, None);
        }
    }

    fn command_confirmed(&self, command: Command) -> Result<(), FleetError> {
        let Some(fleet) = self.fleet() else {
            if self.family.is_shared.load(Relaxed) {
                let problem = "this handle was made before the fleet's secret for credentials in \
                               keys was known: look the key up again once the fleet is reached";
                return Err(FleetError(problem.to_owned()));
            }
            self.command(command);
            return Ok(());
        };
        let (confirm, confirmation) = mpsc::channel();
        fleet.steer(command, Some(confirm));
        confirmation
            .recv_timeout(CONFIRM_WITHIN)
            .unwrap_or_else(|_| Err(FleetError("the fleet gave no answer".to_owned())))
    }

    /// Tells the fleet of a mode that was set before there was one, unless it is the `inherited` one.
    /// Returns the mode that this breaker was left in.
    pub(super) fn send_unsent_mode(&self, inherited: Mode) -> Mode {
        let Some(fleet) = self.fleet() else { return inherited };
        let mode = self.update_quietly(|locked, _| locked.unsent_mode.take()).unwrap_or(inherited);
        if mode != inherited {
            fleet.steer(Command::SetMode(mode), None);
        }
        mode
    }

    /// The forced mode that was set here, if no fleet has been told of it.
    pub(crate) fn unsent_force(&self) -> Option<Mode> {
        self.update_quietly(|locked, _| locked.unsent_mode).filter(|&mode| mode != Mode::Auto)
    }

    fn fleet(&self) -> Option<Arc<dyn Fleet>> {
        self.update_quietly(|locked, _| locked.link.as_ref().map(|link| Arc::clone(&link.fleet)))
    }
}
