//! Sharing a circuit between processes. `cb-redis` is built on this; applications don't need it.
//!
//! A shared breaker stays complete, and no call waits on the fleet but a would-be probe. A [`Fleet`]
//! is told when there is news, [takes a report](Breaker::take_report) when it suits it, and has the
//! breaker [follow](Breaker::follow) what the processes agree on.

mod history;
mod link;
mod report;
mod steering;
mod unreported;
mod verdict;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

pub use history::{Calls, History, Source};
pub(crate) use link::Link;
pub use report::{EndedProbe, Memory, Report, SharedCircuit, Verdict};
pub use steering::{CONFIRM_WITHIN, Command, Confirm, FleetError};

use crate::breaker::{Breaker, Core};
use crate::circuit::Mode;
use crate::keys::fleet_of;

/// The other processes, as one breaker sees them. Every method must return at once and call no breaker.
pub trait Fleet: Send + Sync {
    /// The breaker has something to report.
    fn notify(&self, news: News);

    /// The same fleet, for a new key under this breaker's name.
    fn keyed(&self, key: &str) -> Arc<dyn Fleet>;

    /// Passes an operator's `command` to the peers. With `confirm`, the breaker has not obeyed it
    /// yet: have it do so once the command is stored, and then send the result. Drop one that has
    /// not been sent within [`CONFIRM_WITHIN`], as its caller has been told that it failed.
    fn steer(&self, command: Command, confirm: Option<Confirm>);

    /// False once nobody will act on news any more, as after a `fork`.
    fn is_running(&self) -> bool;
}

/// Why a breaker has something to report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum News {
    /// A call succeeded, for the first time since the last [sample](Breaker::sample) or report.
    Success,
    /// A call failed, for the first time since the last report.
    Failure,
    /// The circuit tripped, or recovered, by itself.
    Tripped,
    /// An override has changed the mode, so the circuit may have missed the fleet's last order.
    ModeChanged,
    /// A call is waiting to probe.
    WantsLease,
    /// A probe that had a lease has ended.
    ProbeEnded,
}

/// What the fleet tells a breaker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// The fleet's circuit is open for so much longer. Probes need a lease from now on.
    Open(Duration),
    /// The fleet's circuit has closed, and so does one that it had opened.
    Close,
    /// The fleet's circuit is closed, but that says nothing about this process's own.
    Release,
    /// The next probe has the lease of this number.
    Lease(u64),
    /// There is no lease, and it is no use asking again for so long.
    NoLease(Duration),
    /// Whether the fleet can be reached. While it can't, probes need no lease.
    InSync(bool),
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

impl Breaker {
    /// Shares this name's breaker and its keys through `fleet`, or with `None` stops sharing them.
    /// Modes that were forced here while they were not shared are passed on as commands.
    pub fn share(&self, fleet: Option<Arc<dyn Fleet>>) {
        let name = self.core();
        let Some(keys) = &name.keys else { return };
        let mut table = keys.write();
        name.family.is_shared.store(fleet.is_some(), Relaxed);
        name.link(fleet.clone());
        let inherited = name.send_unsent_mode(Mode::Auto);
        keys.for_each(|key, member| {
            member.link(fleet.as_ref().and_then(|fleet| fleet_of(fleet, key)));
            member.send_unsent_mode(inherited);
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

    /// The keys with credentials that were forced before there was a secret. No fleet knows of those
    /// forces until each key is next looked up.
    #[must_use]
    pub fn keys_forced_alone(&self) -> Vec<String> {
        self.core().keys.as_ref().map(|keys| keys.forced_alone()).unwrap_or_default()
    }

    /// Returns whether a shared breaker has anything to report, and has it time its next success.
    /// Other successes read no clock, so their times are known as well as this is called often.
    #[must_use]
    pub fn sample(&self) -> bool {
        self.core().update(|locked, now| {
            let running = locked.circuit.running(now);
            locked.link.as_mut().is_some_and(|link| link.sample(running, now))
        })
    }

    /// Takes a shared breaker's report. `None` if it is not shared.
    #[must_use]
    pub fn take_report(&self) -> Option<Report> {
        let core = self.core();
        core.update(|locked, now| {
            let (total, running) = (core.sums(locked).totals.calls(), locked.circuit.running(now));
            Some(locked.link.as_mut()?.take_report(&locked.circuit, total, running, now))
        })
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
        self.update_quietly(|locked, now| {
            let link = fleet.map(|fleet| Box::new(Link::new(fleet, now)));
            std::mem::replace(&mut locked.link, link)
        });
    }
}
