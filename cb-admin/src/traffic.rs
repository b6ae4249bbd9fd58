//! Each name's recent calls. They are sampled all the time, so that a page opened after an alert
//! already shows what led to it.

use std::collections::{HashMap, VecDeque};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use std::{io, thread};

use cb_core::{Breaker, Registry, Snapshot};

pub(crate) const STEP: Duration = Duration::from_secs(2);
const STEPS: usize = 60;

/// Successes, failures and rejections.
pub(crate) type Step = [u64; 3];

#[derive(Default)]
struct History {
    totals: Step,
    /// Oldest first.
    steps: VecDeque<Step>,
}

#[derive(Default)]
struct Histories(HashMap<String, History>);

impl Histories {
    /// Counts from the totals of `snapshots`, so that earlier calls do not fill the first step.
    fn starting_at(snapshots: Vec<Snapshot>) -> Self {
        let start = |snapshot: Snapshot| {
            let history = History { totals: totals(&snapshot), ..History::default() };
            (snapshot.name, history)
        };
        Self(snapshots.into_iter().map(start).collect())
    }

    fn add(&mut self, snapshots: Vec<Snapshot>) {
        for snapshot in snapshots {
            let now = totals(&snapshot);
            let history = self.0.entry(snapshot.name).or_default();
            let before = std::mem::replace(&mut history.totals, now);
            if history.steps.len() == STEPS {
                history.steps.pop_front();
            }
            history.steps.push_back(std::array::from_fn(|index| now[index] - before[index]));
        }
    }
}

fn totals(snapshot: &Snapshot) -> Step {
    [snapshot.successes, snapshot.failures, snapshot.rejected]
}

pub(crate) struct Traffic {
    histories: Arc<Mutex<Histories>>,
    /// Dropping this ends the thread.
    _running: mpsc::Sender<()>,
}

impl Traffic {
    /// A thread and not a task, because a router may be built before any runtime.
    pub(crate) fn sample(registry: Registry) -> io::Result<Self> {
        let snapshots = move || registry.breakers().iter().map(Breaker::snapshot).collect();
        let histories = Arc::new(Mutex::new(Histories::starting_at(snapshots())));
        let shared = Arc::clone(&histories);
        let (running, stopped) = mpsc::channel();
        thread::Builder::new().name("cb-admin".into()).spawn(move || {
            while stopped.recv_timeout(STEP) == Err(RecvTimeoutError::Timeout) {
                // Listeners may run in a snapshot, so it is taken before the lock.
                let snapshots = snapshots();
                shared.lock().unwrap_or_else(PoisonError::into_inner).add(snapshots);
            }
        })?;
        Ok(Self { histories, _running: running })
    }

    pub(crate) fn of(&self, name: &str) -> Vec<Step> {
        let histories = self.histories.lock().unwrap_or_else(PoisonError::into_inner);
        histories
            .0
            .get(name)
            .map(|history| history.steps.iter().copied().collect())
            .unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn history_keeps_the_latest_steps_and_nothing_from_before_it_began() {
        let db = Breaker::builder("db").build().unwrap();
        let succeed = |calls| (0..calls).for_each(|_| db.call(|| Ok::<_, ()>(())).unwrap());
        succeed(500);
        let mut histories = Histories::starting_at(vec![db.snapshot()]);
        for calls in 1..=70 {
            succeed(calls);
            histories.add(vec![db.snapshot()]);
            let steps = &histories.0["db"].steps;
            assert_eq!(
                (steps[0], steps[steps.len() - 1]),
                ([calls.max(60) - 59, 0, 0], [calls, 0, 0])
            );
        }
    }
}
