//! Each name's recent calls. They are sampled all the time, so that a page opened after an alert
//! already shows what led to it.

use std::collections::{HashMap, VecDeque};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{io, thread};

use cb_core::{Breaker, Registry, Snapshot};
use serde::Serialize;

use crate::lock;

pub(crate) const STEP: Duration = Duration::from_secs(2);
const STEPS: usize = 60;
/// The steps that count as recent.
const RECENT_STEPS: usize = 15;

/// What happened to the calls of a stretch of time. A name's totals are the stretch since it began.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub(crate) struct Recent {
    pub(crate) seconds: u64,
    pub(crate) successes: u64,
    pub(crate) failures: u64,
    pub(crate) rejected: u64,
    /// Those of `rejected` that the bulkhead refused.
    pub(crate) bulkhead: u64,
    /// Those of `rejected` that the rate limit refused.
    pub(crate) rate_limit: u64,
    pub(crate) would_reject: u64,
    pub(crate) unprotected: u64,
}

impl Recent {
    fn totals(snapshot: &Snapshot) -> Self {
        Self {
            seconds: 0,
            successes: snapshot.successes,
            failures: snapshot.failures,
            rejected: snapshot.rejected,
            bulkhead: snapshot.saturated,
            rate_limit: snapshot.rate_limited,
            would_reject: snapshot.would_reject,
            unprotected: snapshot.unprotected,
        }
    }

    /// A reader's snapshot can be older than the latest sample, so no difference goes below zero.
    fn since(&self, before: &Self, steps: usize) -> Self {
        let grown = |total: fn(&Self) -> u64| total(self).saturating_sub(total(before));
        Self {
            seconds: STEP.as_secs() * steps as u64,
            successes: grown(|totals| totals.successes),
            failures: grown(|totals| totals.failures),
            rejected: grown(|totals| totals.rejected),
            bulkhead: grown(|totals| totals.bulkhead),
            rate_limit: grown(|totals| totals.rate_limit),
            would_reject: grown(|totals| totals.would_reject),
            unprotected: grown(|totals| totals.unprotected),
        }
    }
}

/// Each name's totals at the end of each step, oldest first.
struct Histories(HashMap<String, VecDeque<Recent>>);

impl Histories {
    /// Counts from the totals of `snapshots`, so that earlier calls do not fill the first step.
    fn starting_at(snapshots: Vec<Snapshot>) -> Self {
        let start = |snapshot: Snapshot| {
            let totals = Recent::totals(&snapshot);
            (snapshot.name, [totals].into())
        };
        Self(snapshots.into_iter().map(start).collect())
    }

    fn add(&mut self, snapshots: Vec<Snapshot>) {
        for snapshot in snapshots {
            let totals = Recent::totals(&snapshot);
            let history = self.0.entry(snapshot.name).or_insert_with(|| [Recent::default()].into());
            if history.len() > STEPS {
                history.pop_front();
            }
            history.push_back(totals);
        }
    }

    fn steps(&self, name: &str) -> Vec<Recent> {
        let totals = || self.0.get(name).into_iter().flatten();
        totals().zip(totals().skip(1)).map(|(before, after)| after.since(before, 1)).collect()
    }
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
                lock(&shared).add(snapshots);
            }
        })?;
        Ok(Self { histories, _running: running })
    }

    /// The calls of each step, oldest first.
    pub(crate) fn steps(&self, name: &str) -> Vec<Recent> {
        lock(&self.histories).steps(name)
    }

    /// The calls of the last half minute, up to `snapshot`.
    pub(crate) fn recent(&self, snapshot: &Snapshot) -> Recent {
        let histories = lock(&self.histories);
        let history = histories.0.get(&snapshot.name);
        let before = history.and_then(|totals| totals.iter().rev().take(RECENT_STEPS).next_back());
        Recent::totals(snapshot).since(&before.copied().unwrap_or_default(), RECENT_STEPS)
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
            let steps = histories.steps("db");
            assert_eq!(
                (steps[0].successes, steps[steps.len() - 1].successes),
                (calls.max(60) - 59, calls)
            );
        }
    }
}
