//! What a breaker holds of its fleet. Callers' threads run this, so it only leaves word for a task.

use std::sync::Arc;

use cb_core::FleetError;
use cb_core::fleet::{Command, Confirm, Fleet, News};

use super::hub::Hub;
use super::name::SharedName;
use super::signal::{Flag, Signal};
use crate::commands::Target;

pub(super) struct Member {
    hub: Arc<Hub>,
    name: Arc<SharedName>,
    key: Target,
    signal: Arc<Signal>,
}

impl Member {
    pub(super) fn join(hub: &Arc<Hub>, name: &Arc<SharedName>, key: Target) -> Arc<dyn Fleet> {
        let signal = Arc::default();
        if hub.is_running() {
            name.add(key.clone(), &signal);
        }
        Arc::new(Self { hub: Arc::clone(hub), name: Arc::clone(name), key, signal })
    }
}

impl Fleet for Member {
    fn notify(&self, news: News) {
        if self.is_running() {
            self.signal.raise(match news {
                News::Success => Flag::Success,
                News::Failure => Flag::Failure,
                News::Tripped => Flag::Tripped,
                News::ModeChanged => Flag::Recheck,
                News::WantsLease => Flag::WantsLease,
                News::ProbeEnded => Flag::Sync,
            });
        }
    }

    fn keyed(&self, key: &str) -> Arc<dyn Fleet> {
        Self::join(&self.hub, &self.name, Some(key.to_owned()))
    }

    fn steer(&self, command: Command, confirm: Option<Confirm>) {
        if self.is_running() {
            self.name.give(self.key.clone(), command, confirm, self.hub.uptime());
        } else if let Some(confirm) = confirm {
            let _ = confirm.send(Err(FleetError(self.hub.problem().unwrap_or_default())));
        }
    }

    fn is_running(&self) -> bool {
        self.hub.is_running()
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        if self.is_running() {
            self.name.remove(&self.key, &self.signal);
        }
    }
}
