//! Sharing a circuit between processes. `cb-redis` is built on this; applications don't need it.
//!
//! A shared breaker stays complete, and no call waits on the fleet but a would-be probe. A [`Fleet`]
//! is told when there is news, [takes a report](Breaker::take_report) when it suits it, and has the
//! breaker [follow](Breaker::follow) what the processes agree on.

use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::time::Duration;

mod link;

pub(crate) use link::Link;

use crate::breaker::Core;
use crate::{Breaker, Mode, Outcome, Settings, State};

/// The longest that a confirmed change waits for its fleet.
const CONFIRM_WITHIN: Duration = Duration::from_secs(3);

/// One breaker's connection to its peers. Every method must return at once and call no breaker.
pub trait Fleet: Send + Sync {
    /// The breaker has something to report. Each kind of news but [`News::Circuit`] comes at most
    /// once between reports.
    fn notify(&self, news: News);

    /// The connection for a new key under this breaker's name, if that is to be shared too.
    fn keyed(&self, key: &str) -> Option<Arc<dyn Fleet>>;

    /// Passes an operator's `command` to the peers. With `confirm`, the breaker has not followed it
    /// yet: have it do so once the command is stored, and then send the result.
    fn steer(&self, command: Command, confirm: Option<Sender<Result<(), FleetError>>>);
}

/// Why a breaker has something to report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum News {
    /// A call succeeded. Only the first success after each report is timed, so taking reports often
    /// keeps [`Report::since_success`] close to the truth.
    Success,
    /// A call failed.
    Failure,
    /// The circuit tripped, or a probe is wanted or has ended.
    Circuit,
}

/// What an operator asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    /// [`Breaker::set_mode`].
    SetMode(Mode),
    /// [`Breaker::reset`].
    Reset,
}

/// What the fleet tells a breaker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// The fleet's circuit is open for so much longer. Probes need a lease from now on.
    Open(Duration),
    /// The fleet's probes have closed its circuit.
    Close,
    /// The fleet's circuit is closed, but that says nothing about this process's own.
    Release,
    /// The answer to [`Report::wants_lease`]: the lease's number, or a refusal.
    Lease(Option<u64>),
    /// Whether the fleet can be reached. While it can't, probes need no lease.
    InSync(bool),
}

/// What a breaker has seen since its last report.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Evidence {
    /// Successes, but those of leased probes.
    pub successes: u64,
    /// Failures, but those of leased probes.
    pub failures: u64,
    /// Those of `failures` that came after the last success.
    pub streak: u64,
    /// The last failure's [`Outcome::RetryAfter`].
    pub hint: Option<Duration>,
    /// Leased probes that have ended.
    pub probes: Vec<(u64, Outcome)>,
}

/// A breaker's new evidence, and how it stands.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// Handed over once: the next report starts from nothing.
    pub evidence: Evidence,
    /// The time since the last success that was timed. See [`News::Success`].
    pub since_success: Duration,
    /// The time since the last failure.
    pub since_failure: Duration,
    /// Whether a call is waiting to probe.
    pub wants_lease: bool,
    /// The leases still needed. Any other of this breaker's may be given away.
    pub leases: Vec<u64>,
    /// The local circuit's state.
    pub state: State,
    /// The local circuit's mode.
    pub mode: Mode,
    /// The local settings.
    pub settings: Settings,
}

/// Whether a breaker's circuit is shared with other processes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Sharing {
    /// It is not.
    Local,
    /// It is, and its last exchange with the fleet worked.
    InSync,
    /// It is, but the fleet can't be reached, so the breaker is deciding alone.
    CutOff,
}

impl Sharing {
    /// `local`, `in_sync` or `cut_off`.
    #[must_use]
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Local => "local",
            Self::InSync => "in_sync",
            Self::CutOff => "cut_off",
        }
    }
}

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

    /// Shares this name's breaker and its keys through `fleet`, or with `None` stops sharing them.
    pub fn share(&self, fleet: Option<Arc<dyn Fleet>>) {
        let root = self.core();
        let Some(keys) = &root.keys else { return };
        let mut table = keys.write();
        root.link(fleet.clone());
        keys.for_each(|key, member| {
            member.link(fleet.as_ref().and_then(|fleet| crate::keys::fleet_of(fleet, key)));
        });
        table.fleet = fleet;
    }

    /// Gives this name the secret that masks a URL's credentials in its keys. Such keys are shared
    /// only from now on, and only with processes that have the same secret.
    pub fn set_key_secret(&self, secret: &[u8]) {
        if let Some(keys) = &self.core().keys {
            keys.set_secret(secret);
        }
    }

    /// Takes a shared breaker's report. `None` if it is not shared.
    #[must_use]
    pub fn take_report(&self) -> Option<Report> {
        self.core()
            .update(|locked, now| Some(locked.link.as_mut()?.take_report(&locked.circuit, now)))
    }

    /// Applies an operator's command that came by the fleet, and does not send it back there.
    pub fn obey(&self, command: Command) {
        self.core().obey(command);
    }

    /// Has a shared breaker follow its fleet.
    pub fn follow(&self, order: Order) {
        let core = self.core();
        core.update(|locked, now| {
            if let Some(link) = &mut locked.link {
                link.follow(order, &mut locked.circuit, now);
            }
        });
        core.wake_waiters();
    }
}

impl Core {
    pub(crate) fn link(&self, fleet: Option<Arc<dyn Fleet>>) {
        let link = fleet.map(|fleet| Box::new(Link::new(fleet)));
        self.update_quietly(|locked, _| std::mem::replace(&mut locked.link, link));
    }

    /// Applies `command` here at once, and passes it to any fleet.
    pub(crate) fn command(&self, command: Command) {
        self.obey(command);
        if let Some(fleet) = self.fleet() {
            fleet.steer(command, None);
        }
    }

    fn command_confirmed(&self, command: Command) -> Result<(), FleetError> {
        let Some(fleet) = self.fleet() else {
            self.obey(command);
            return Ok(());
        };
        let (confirm, confirmation) = mpsc::channel();
        fleet.steer(command, Some(confirm));
        confirmation
            .recv_timeout(CONFIRM_WITHIN)
            .unwrap_or_else(|_| Err(FleetError("it gave no answer".to_owned())))
    }

    fn fleet(&self) -> Option<Arc<dyn Fleet>> {
        self.update(|locked, _| locked.link.as_ref().map(|link| Arc::clone(&link.fleet)))
    }
}
