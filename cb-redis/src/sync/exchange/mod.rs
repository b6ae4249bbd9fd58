//! One breaker's conversation with Redis: report, follow the reply, and propose what it calls for.

mod round;

use std::time::Duration;

use cb_core::Breaker;
use cb_core::fleet::{Order, Report, SharedCircuit, Verdict};
use tokio::time::{Instant, timeout_at};

use super::hub::Hub;
use super::name::SharedName;
use super::signal::Signal;
use super::view::View;
use crate::lock;
use crate::store::{Change, Reading, Record, Request, Topic, millis, token};

/// How long peers have to answer a call for fresh reports, besides the network's own time.
const PEERS_ANSWER_WITHIN: Duration = Duration::from_millis(15);
const MAX_NETWORK_TIME: Duration = Duration::from_millis(100);

/// How many answers a large fleet is expected to give, and how long they are waited for.
const QUEUE_MILLIS_FOR_AN_ANSWER: u64 = 20;
const ENOUGH_ANSWERS: u64 = 32;
const LONGEST_WAIT_FOR_ANSWERS: Duration = Duration::from_millis(250);

/// How long a breaker that was refused a lease rejects calls before it asks again.
const ASK_AGAIN_AFTER: Duration = Duration::from_millis(250);

/// Redis, or this breaker's record, can't be used now.
pub(super) struct CutOff;

/// One round trip that worked.
struct Round {
    report: Report,
    reading: Reading,
    /// Whether a lease was wanted and not granted.
    was_refused: bool,
    /// Whether the reply began no period, so that the report is about the one that it shows.
    is_current: bool,
}

pub(super) struct Exchange<'a> {
    pub(super) hub: &'a Hub,
    pub(super) name: &'a SharedName,
    pub(super) topic: Topic,
    signal: &'a Signal,
    view: Option<View>,
    /// Whether the local circuit has been told of the view's period.
    has_followed: bool,
    leases_asked: u64,
    pub(super) holds_lease: bool,
    pub(super) success_sent: Option<Instant>,
    /// The settings that this process wrote last. Any others in the record are a running peer's.
    wrote_settings: Option<String>,
}

impl<'a> Exchange<'a> {
    pub(super) fn new(
        hub: &'a Hub,
        name: &'a SharedName,
        topic: Topic,
        signal: &'a Signal,
    ) -> Self {
        Self {
            hub,
            name,
            topic,
            signal,
            view: None,
            has_followed: false,
            leases_asked: 0,
            holds_lease: false,
            success_sent: None,
            wrote_settings: None,
        }
    }

    /// Looked up for each use: a key can't be evicted while it is held, and Redis may be slow.
    fn breaker(&self) -> Option<Breaker> {
        let name = &self.name.breaker;
        self.topic.key.as_ref().map_or_else(|| Some(name.clone()), |key| name.get_keyed(key))
    }

    pub(super) fn follow(&self, order: Order) {
        if let Some(breaker) = self.breaker() {
            breaker.follow(order);
        }
    }

    /// See [`Breaker::sample`].
    pub(super) fn sample(&self) -> bool {
        self.breaker().is_some_and(|breaker| breaker.sample())
    }

    /// Returns whether the fleet's circuit was open. If so, the next reply is followed afresh.
    pub(super) fn recheck(&mut self) -> bool {
        let is_open = self.view.as_ref().is_some_and(View::is_open);
        self.has_followed &= !is_open;
        is_open
    }

    /// Follows what a peer has published, and returns whether that began a period. A message may be
    /// older than the last reply.
    pub(super) fn follow_published(&mut self) -> bool {
        let is_news = |reading: &Reading| {
            self.view.as_ref().is_none_or(|view| view.record().since < reading.record.since)
        };
        let Some(reading) = self.signal.take_published().filter(|reading| is_news(reading)) else {
            return false;
        };
        self.see(&reading);
        true
    }

    /// Waits for `time`. Returns true, at once, if a peer begins a period meanwhile.
    async fn is_overtaken_within(&mut self, time: Duration) -> bool {
        let deadline = Instant::now() + time;
        while !self.follow_published() {
            if timeout_at(deadline, self.signal.on_publish.notified()).await.is_err() {
                return self.follow_published();
            }
        }
        true
    }

    /// Returns whether the local circuit was told of a period.
    fn see(&mut self, reading: &Reading) -> bool {
        let (view, before) = (View::new(reading), self.view.take());
        let is_new = before.as_ref().is_none_or(|old| old.record().period != reading.record.period);
        let is_due = is_new || !self.has_followed;
        let follows = is_due && !(view.is_open() && self.is_outdated(&reading.record));
        self.has_followed = follows || !is_due;
        if follows {
            self.follow(view.order(before.as_ref()));
        }
        self.follow(Order::InSync(true));
        self.view = Some(view);
        follows
    }

    /// Whether a command that the breaker has obeyed may be about to end the record's period.
    fn is_outdated(&self, record: &Record) -> bool {
        let (replica, key) = (lock(&self.name.replica), self.topic.key.as_deref());
        replica.is_waiting(key)
            || replica.commands().latest(key).is_some_and(|last| record.is_behind(last))
    }

    /// Returns the wait for this process's next turn.
    pub(super) async fn sync(&mut self, answers: bool) -> Result<Duration, CutOff> {
        let started = Instant::now();
        let mut round =
            self.round(Request { running: answers.then_some(0), ..Request::default() }).await?;
        let network_time = (started.elapsed() * 2).min(MAX_NETWORK_TIME);
        if round.was_refused && self.lease_limit(&round.report).is_some_and(|(_, admits)| admits) {
            round = self.round(Request::default()).await?;
        }
        if round.was_refused {
            self.follow(Order::NoLease(ASK_AGAIN_AFTER));
        }

        let had_calls = !round.report.calls.is_empty();
        let is_closed = round.reading.time_left().is_none();
        // Those who reported an outage may have been cut off before they could act on it.
        let is_overlooked = || {
            round.report.has_tripped
                && round.reading.record.circuit(self.hub.me, round.reading.now).is_failing_widely()
        };
        let mut verdict =
            if had_calls || !is_closed || is_overlooked() { self.judge(&round, 0) } else { None };
        if is_closed && verdict.is_some() {
            let queue = round.reading.queue();
            let Some(confirmed) =
                self.confirm(&round.reading, PEERS_ANSWER_WITHIN + network_time).await?
            else {
                return Ok(queue);
            };
            (round, verdict) = confirmed;
        }

        let Reading { record, now } = &round.reading;
        let change = verdict
            .map(|Verdict { wait, memory }| Change::new(&record.period, token(), wait, memory));
        let fold = if had_calls && change.is_none() { record.fold(*now) } else { None };
        if change.is_some() || fold.is_some() {
            round = self.round(Request { fold, change, ..Request::default() }).await?;
        }
        if round.was_refused {
            self.follow(Order::NoLease(ASK_AGAIN_AFTER));
        }
        Ok(round.reading.queue())
    }

    /// Successes are sent late, so a verdict to open stands only if it survives fresh reports. Returns
    /// the last round and its verdict, unless a peer has begun a period first.
    async fn confirm(
        &mut self,
        seen: &Reading,
        answers_take: Duration,
    ) -> Result<Option<(Round, Option<Verdict>)>, CutOff> {
        // In a large fleet hundreds get here together, and one is enough.
        let is_being_checked =
            seen.now.saturating_sub(seen.record.asked) < millis(2 * answers_take);
        if is_being_checked && self.is_overtaken_within(2 * answers_take).await {
            return Ok(None);
        }
        let asked = self
            .round(Request { ask: true, running: Some(0), ..Request::default() })
            .await?
            .reading;
        // A queue for turns shows that there are many peers, so silence means that they are slow.
        let expected = (millis(seen.queue()) / QUEUE_MILLIS_FOR_AN_ANSWER).min(ENOUGH_ANSWERS);
        let patience = Instant::now() + LONGEST_WAIT_FOR_ANSWERS;
        while !self.is_overtaken_within(answers_take).await {
            let round = self.round(Request::default()).await?;
            let answers = round.reading.record.answers.saturating_sub(asked.record.answers);
            let verdict = self.judge(&round, expected.saturating_sub(answers));
            let is_settled = verdict.is_some() || self.judge(&round, 0).is_none();
            if is_settled || Instant::now() >= patience {
                return Ok(Some((round, verdict)));
            }
        }
        Ok(None)
    }

    fn judge(&self, round: &Round, unheard: u64) -> Option<Verdict> {
        let Reading { record, now } = &round.reading;
        if self.is_outdated(record) {
            return None;
        }
        let circuit = SharedCircuit { unheard, ..record.circuit(self.hub.me, *now) };
        let recovered = || round.is_current.then(|| round.report.recovered(&circuit)).flatten();
        round.report.judge(&circuit).or_else(recovered)
    }

    /// The leases that were held when the record was last seen, and whether the rules admit another.
    fn lease_limit(&self, report: &Report) -> Option<(usize, bool)> {
        let circuit = self.view.as_ref()?.circuit(self.hub.me);
        Some((circuit.probes.len(), report.may_probe(&circuit)))
    }
}
