//! The latest outages. Each is one entry from its trip until it closes, however many probes fail.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use cb_core::{Reason, Registry, Snapshot, Subscription, Transition};
use serde::Serialize;

use crate::lock;
use crate::view::timestamp;

/// So many are kept of names, and as many of keys, which would otherwise crowd the names out.
const KEPT: usize = 1000;

/// A circuit that trips again this soon had closed on a lucky probe.
const RELAPSE_WITHIN: Duration = Duration::from_secs(5);

#[derive(Clone, Serialize)]
pub(crate) struct Outage {
    id: u64,
    name: String,
    key: Option<String>,
    reason: &'static str,
    evidence: Option<String>,
    started_at: String,
    #[serde(skip)]
    started: Instant,
    seconds: f64,
    failed_probes: u64,
    relapses: u64,
    /// When it closed by itself.
    #[serde(skip)]
    recovered: Option<Instant>,
    /// The reason for which the circuit closed, or `evicted` for a key that is gone.
    ended_by: Option<&'static str>,
    throttled: bool,
    shadow: bool,
}

impl Outage {
    /// Whether a trip for `reason` `at` that time is more of this outage, and no new one.
    fn goes_on_with(&self, reason: Reason, at: Instant) -> bool {
        let is_soon = self.recovered.is_some_and(|then| at.duration_since(then) < RELAPSE_WITHIN);
        is_soon && reason != Reason::ModeChanged
    }
}

/// Newest first.
#[derive(Default)]
struct Log {
    names: VecDeque<Outage>,
    keys: VecDeque<Outage>,
    started: u64,
}

impl Log {
    fn list(&mut self, key: Option<&str>) -> &mut VecDeque<Outage> {
        if key.is_some() { &mut self.keys } else { &mut self.names }
    }

    fn last(&mut self, name: &str, key: Option<&str>) -> Option<&mut Outage> {
        self.list(key).iter_mut().find(|outage| outage.name == name && outage.key.as_deref() == key)
    }

    fn ongoing(&mut self, name: &str, key: Option<&str>) -> Option<&mut Outage> {
        self.last(name, key).filter(|outage| outage.ended_by.is_none())
    }

    fn start(&mut self, trip: Trip) {
        let Trip { name, key, reason, evidence, at, shadow } = trip;
        // Forcing a name open is one event, however many keys go with it.
        if key.is_some() && reason == Reason::ModeChanged && self.ongoing(&name, None).is_some() {
            return;
        }
        match self.last(&name, key.as_deref()) {
            Some(last) if last.goes_on_with(reason, at) => {
                (last.ended_by, last.recovered) = (None, None);
                last.relapses += 1;
                return;
            }
            // Both the listener and the first look at the registry may see a trip.
            Some(last) if last.ended_by.is_none() && last.started == at => return,
            Some(last) => _ = last.ended_by.get_or_insert("evicted"),
            None => {}
        }
        self.started += 1;
        let outage = Outage {
            id: self.started,
            name,
            key,
            reason: reason.as_str(),
            evidence,
            started_at: timestamp(at),
            started: at,
            seconds: 0.0,
            failed_probes: 0,
            relapses: 0,
            recovered: None,
            ended_by: None,
            throttled: false,
            shadow,
        };
        let list = self.list(outage.key.as_deref());
        if list.len() == KEPT {
            list.remove(list.iter().rposition(|old| old.ended_by.is_some()).unwrap_or(KEPT - 1));
        }
        list.push_front(outage);
    }

    fn step(&mut self, transition: &Transition) {
        let Some(outage) = self.ongoing(&transition.name, transition.key.as_deref()) else {
            return;
        };
        outage.seconds = transition.at.duration_since(outage.started).as_secs_f64();
        outage.failed_probes += u64::from(transition.reason == Reason::ProbeFailed);
        outage.ended_by = transition.ends_outage().then(|| transition.reason.as_str());
        let by_operator = matches!(transition.reason, Reason::Reset | Reason::ModeChanged);
        outage.recovered = (transition.ends_outage() && !by_operator).then_some(transition.at);
    }
}

struct Trip {
    name: String,
    key: Option<String>,
    reason: Reason,
    evidence: Option<String>,
    at: Instant,
    shadow: bool,
}

impl Trip {
    fn in_progress(snapshot: Snapshot) -> Option<Self> {
        Some(Self {
            at: snapshot.unhealthy_since?,
            reason: snapshot.last_trip?,
            shadow: snapshot.settings.shadow,
            name: snapshot.name,
            key: snapshot.key,
            evidence: snapshot.trip_evidence,
        })
    }

    fn of(transition: &Transition) -> Self {
        let Transition { name, key, reason, evidence, at, shadow, .. } = transition.clone();
        Self { name, key, reason, evidence, at, shadow }
    }
}

pub(crate) struct Outages {
    log: Arc<Mutex<Log>>,
    registry: Registry,
    _subscription: Subscription,
}

impl Outages {
    pub(crate) fn follow(registry: Registry) -> Self {
        let log = Arc::<Mutex<Log>>::default();
        let shared = Arc::clone(&log);
        let subscription = registry.subscribe(move |transition| {
            if transition.starts_outage() {
                lock(&shared).start(Trip::of(transition));
            } else {
                lock(&shared).step(transition);
            }
        });
        for trip in registry.snapshots().into_iter().filter_map(Trip::in_progress) {
            lock(&log).start(trip);
        }
        Self { log, registry, _subscription: subscription }
    }

    /// Those that go on, a name's before a key's, and then those that are over, the newest first.
    pub(crate) fn latest(&self, name: Option<&str>, limit: usize) -> Vec<Outage> {
        let log = lock(&self.log);
        let is_wanted = |outage: &&Outage| name.is_none_or(|name| outage.name == name);
        let mut outages: Vec<_> =
            log.names.iter().chain(&log.keys).filter(is_wanted).cloned().collect();
        // Listeners may run in a snapshot, and ours takes this lock.
        drop(log);
        for outage in outages.iter_mut().filter(|outage| outage.ended_by.is_none()) {
            match self.tripped(outage) {
                Some(now) => {
                    outage.seconds = now.taken_at.duration_since(outage.started).as_secs_f64();
                    (outage.throttled, outage.shadow) = (now.throttled, now.settings.shadow);
                }
                None => outage.ended_by = Some("evicted"),
            }
        }
        outages.sort_by_key(|outage| {
            let is_over = outage.ended_by.is_some();
            (is_over, !is_over && outage.key.is_some(), Reverse(outage.id))
        });
        outages.truncate(limit);
        outages
    }

    /// `None` if the breaker that tripped is gone. Eviction makes no transition.
    fn tripped(&self, outage: &Outage) -> Option<Snapshot> {
        let breaker = match &outage.key {
            Some(key) => self.registry.get_keyed(&outage.name, key),
            None => self.registry.get(&outage.name),
        };
        Some(breaker?.snapshot()).filter(|snapshot| snapshot.last_trip.is_some())
    }
}
