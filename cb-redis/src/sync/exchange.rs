//! One breaker's conversation with Redis: report, follow the reply, and propose what it calls for.

use std::time::Duration;

use cb_core::fleet::{Order, Report, Verdict};
use cb_core::{Breaker, Window};
use tokio::time::{Instant, sleep};

use super::hub::Hub;
use super::line::Line;
use super::name::SharedName;
use super::signal::Flag;
use super::view::View;
use crate::lock;
use crate::store::{
    Change, RECORD_SCRIPT, Reading, Record, Reply, Request, Topic, Unreadable, Want, millis,
    report_text, settings_text, token,
};

/// How long peers have to answer a call for fresh reports, besides the network's own time.
const PEERS_ANSWER_WITHIN: Duration = Duration::from_millis(15);
const MAX_NETWORK_TIME: Duration = Duration::from_millis(100);

/// How long a breaker that was refused a lease rejects calls before it asks again.
const ASK_AGAIN_AFTER: Duration = Duration::from_millis(250);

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
    pub(super) fn new(hub: &'a Hub, name: &'a SharedName, topic: Topic) -> Self {
        Self {
            hub,
            name,
            topic,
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

    /// A message may be older than the last reply.
    pub(super) fn follow_published(&mut self, reading: &Reading) {
        if self.view.as_ref().is_none_or(|view| view.record().since < reading.record.since) {
            self.see(reading);
        }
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

    /// Returns the wait for this process's next turn, or `None` if the breaker is cut off.
    pub(super) async fn sync(&mut self, answers: bool) -> Option<Duration> {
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
        let mut verdict = if had_calls || !is_closed { self.judge(&round) } else { None };
        if is_closed && verdict.is_some() {
            // Successes are sent late, so the verdict stands only if it survives fresh reports.
            self.round(Request { ask: true, running: Some(0), ..Request::default() }).await?;
            sleep(PEERS_ANSWER_WITHIN + network_time).await;
            round = self.round(Request::default()).await?;
            verdict = self.judge(&round);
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
        Some(round.reading.until(round.reading.record.turn))
    }

    fn judge(&self, round: &Round) -> Option<Verdict> {
        let Reading { record, now } = &round.reading;
        if self.is_outdated(record) {
            return None;
        }
        let circuit = record.circuit(self.hub.me, *now);
        let recovered = || round.is_current.then(|| round.report.recovered(&circuit)).flatten();
        round.report.judge(&circuit).or_else(recovered)
    }

    /// The leases that were held when the record was last seen, and whether the rules admit another.
    fn lease_limit(&self, report: &Report) -> Option<(usize, bool)> {
        let circuit = self.view.as_ref()?.circuit(self.hub.me);
        Some((circuit.probes.len(), report.may_probe(&circuit)))
    }

    /// Sends the breaker's report along with `request`, and has the breaker follow the reply.
    async fn round(&mut self, request: Request) -> Option<Round> {
        let (line, name) = (&self.hub.line, self.name);
        let queue = self.topic.key.is_some().then_some(&name.keys_in_flight);
        let round = line.in_turn(queue, self.round_now(request)).await;
        if round.is_none() {
            self.wrote_settings = None;
            self.follow(Order::InSync(false));
        }
        round
    }

    async fn round_now(&mut self, mut request: Request) -> Option<Round> {
        // A report is sent at most once, whatever becomes of it.
        let report = self.breaker()?.take_report()?;
        self.fill(&mut request, &report);
        let mut reply = self.send(&mut request).await?;
        self.compare_settings(request.settings.take(), &reply.last_settings);
        let granted = request.want.filter(|_| reply.granted).map(|want| want.lease);

        // What Redis has lost is put back before anyone acts on its absence.
        if let Some(change) = self.repair(&reply.reading) {
            reply = self.send(&mut Request { change: Some(change), ..Request::default() }).await?;
        }
        let is_current = !self.see(&reply.reading);
        if let Some(lease) = granted {
            self.follow(Order::Lease(lease));
        }
        self.holds_lease = granted.is_some() || !report.leases.is_empty();
        let was_refused = report.wants_lease && granted.is_none();
        Some(Round { report, reading: reply.reading, was_refused, is_current })
    }

    fn repair(&self, stored: &Reading) -> Option<Change> {
        let (view, key) = (self.view.as_ref()?, self.topic.key.as_deref());
        if key.is_none() && view.record().born != stored.record.born {
            // Redis has lost this record, so it may have lost the name's commands and its idle keys.
            self.name.steering.raise(Flag::Sync);
            self.name.raise_all(Flag::Recheck);
        }
        let last_command = lock(&self.name.replica).commands().latest(key);
        view.repair(&stored.record, last_command.map_or(0, |command| command.at), self.hub.idle)
    }

    fn fill(&mut self, request: &mut Request, report: &Report) {
        let settings = report.settings();
        if let (Some(_), Window::Time(span)) = (settings.failure_rate, settings.window) {
            request.keep = millis(span);
        }
        request.settings = Some(settings_text(settings));
        request.report = report_text(self.hub.me, report);
        request.success_age = report.last_success.map(|at| report.now.saturating_sub(at));
        request.running = request.running.map(|_| report.running);
        request.offered = report.offered;
        request.probes = report.probes.iter().map(Into::into).collect();
        request.leases.clone_from(&report.leases);
        if report.wants_lease
            && let (Some(view), Some((held, admits))) = (&self.view, self.lease_limit(report))
        {
            self.leases_asked += 1;
            let (period, limit) = (view.record().period.clone(), held + usize::from(admits));
            request.want = Some(Want { lease: self.leases_asked, period, limit });
        }
        if report.last_success.is_some() {
            self.success_sent = Some(Instant::now());
        }
    }

    async fn send(&self, request: &mut Request) -> Option<Reply> {
        self.name.address(self.hub, &self.topic, request);
        let reply =
            send(&self.hub.line, &self.hub.namespace.record_key(&self.topic), request).await?;
        self.name.learn(self.topic.key.as_deref(), reply.reading.record.command());
        Some(reply)
    }

    fn compare_settings(&mut self, own: Option<String>, last: &str) {
        if let (Some(own), Some(wrote)) = (&own, &self.wrote_settings)
            && ![own.as_str(), wrote, ""].contains(&last)
        {
            self.name.warn_of_settings(own, last);
        }
        self.wrote_settings = own;
    }
}

/// Runs the script on the record in `key`, which starts afresh if it is corrupt.
pub(super) async fn send(line: &Line, key: &str, request: &mut Request) -> Option<Reply> {
    loop {
        let arguments = [serde_json::json!(request).to_string()];
        match Reply::parse(line.run(&RECORD_SCRIPT, key, &arguments).await.ok()?) {
            Ok(reply) => {
                if reply.was_corrupt {
                    line.ignore(key, Unreadable::Corrupt);
                }
                line.set_unusable(key, None);
                return Some(reply);
            }
            Err(Unreadable::Corrupt) if !request.discard => request.discard = true,
            Err(why) => {
                line.ignore(key, why);
                return None;
            }
        }
    }
}
