//! One breaker's conversation with Redis: report, follow the reply, and propose what it calls for.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use cb_core::fleet::{Command, Order, Report};
use cb_core::{Breaker, FleetError, Mode, Settings, State, Window};
use tokio::time::{Instant, sleep};

use super::batch::Batch;
use super::hub::{Hub, Root};
use super::signal::{Signal, Steering};
use super::token;
use super::verdict::{self, Verdict};
use super::view::View;
use crate::store::{Change, Extent, Reply, Request, Steer, Topic, Unreadable, Want, millis};

/// How long peers have to answer a call for fresh reports, besides the network's own time.
const PEERS_ANSWER_WITHIN: Duration = Duration::from_millis(15);
const MAX_NETWORK_TIME: Duration = Duration::from_millis(100);

/// One round trip that worked.
struct Round {
    report: Report,
    reply: Reply,
    /// Whether it reported calls, and whether those all succeeded in a period that it knew.
    had_calls: bool,
    was_healthy: bool,
}

pub(super) struct Exchange<'a> {
    hub: &'a Hub,
    root: &'a Root,
    topic: &'a Topic,
    signal: &'a Signal,
    batch: Batch,
    view: Option<View>,
    leases_asked: u64,
    success_sent: Option<Instant>,
    /// What was last logged, so that nothing is logged at every tick.
    unreadable: Option<Unreadable>,
}

impl<'a> Exchange<'a> {
    pub(super) fn new(hub: &'a Hub, root: &'a Root, topic: &'a Topic, signal: &'a Signal) -> Self {
        let batch = Batch::default();
        Self {
            hub,
            root,
            topic,
            signal,
            batch,
            view: None,
            leases_asked: 0,
            success_sent: None,
            unreadable: None,
        }
    }

    /// Looked up for each use: a key can't be evicted while it is held, and Redis may be slow.
    fn breaker(&self) -> Option<Breaker> {
        let root = &self.root.breaker;
        let breaker =
            self.topic.key.as_ref().map_or_else(|| Some(root.clone()), |key| root.get_keyed(key));
        breaker.filter(|_| !self.signal.is_unlinked())
    }

    fn follow(&self, order: Order) {
        if let Some(breaker) = self.breaker() {
            breaker.follow(order);
        }
    }

    fn obey(&self, command: Command) {
        if let Some(breaker) = self.breaker() {
            breaker.obey(command);
        }
    }

    /// Takes the breaker's evidence, to send with the next request.
    pub(super) fn sample(&mut self) -> Option<Report> {
        self.breaker()?.take_report().inspect(|report| self.batch.add(report))
    }

    pub(super) fn has_evidence(&self) -> bool {
        !self.batch.is_empty()
    }

    pub(super) fn last_success_sent(&self) -> Option<Instant> {
        self.success_sent
    }

    /// Whether a keyed breaker must sync even while it has no calls.
    pub(super) fn needs_ticks(&self) -> bool {
        self.view.as_ref().is_some_and(View::is_eventful)
    }

    pub(super) async fn sync(&mut self) -> Option<()> {
        let started = Instant::now();
        let mut round = self.round(Request::default()).await?;
        let network_time = (started.elapsed() * 2).min(MAX_NETWORK_TIME);
        if round.report.mode != Mode::Auto || self.view.as_ref()?.is_forced() {
            return None;
        }
        let verdict = if let Some(left) = round.reply.time_left() {
            let has_recovered = round.was_healthy && round.report.state == State::Closed;
            verdict::on_probes(&round.reply, &round.report.settings, has_recovered)
                .filter(|_| left.is_zero())
        } else {
            verdict::on_evidence(&round.reply, &round.report.settings)
                .filter(|_| round.had_calls)?;
            // Successes sync late, so the verdict stands only if it survives fresh reports.
            self.round(Request { ask: true, ..Request::default() }).await?;
            sleep(PEERS_ANSWER_WITHIN + network_time).await;
            round = self.round(Request::default()).await?;
            verdict::on_evidence(&round.reply, &round.report.settings)
        };
        let (wait, setbacks) = match verdict? {
            Verdict::Open { wait, setbacks } => (Some(millis(wait)), setbacks),
            Verdict::Close { setbacks } => (None, setbacks),
        };
        let change =
            Change { from: round.reply.record.period, to: token(), wait, setbacks, restores: None };
        self.round(Request { change: Some(change), ..Request::default() }).await.map(drop)
    }

    /// Sends what is left. The leases that it holds then run out by themselves.
    pub(super) async fn leave(&mut self) {
        self.sample();
        if self.has_evidence() {
            Box::pin(self.sync()).await;
        }
    }

    /// Sends the operator's commands that are waiting, in order.
    pub(super) async fn send_commands(&mut self) {
        while let Some(steering) = self.signal.next_steering() {
            self.steer(steering).await;
        }
    }

    async fn steer(&mut self, Steering { command, confirm }: Steering) {
        let unreachable = (!self.hub.line.is_open()).then(|| self.hub.line.problem()).flatten();
        let stored = Box::pin(self.send_command(command)).await.ok_or_else(|| {
            let unreadable =
                self.unreadable.map(|why| format!("its key in Redis can't be used: {why}"));
            let unknown = || "Redis did not answer, so it may yet take effect".to_owned();
            FleetError(unreachable.or(unreadable).unwrap_or_else(unknown))
        });
        if let Some(confirm) = confirm {
            let _ = confirm.send(stored.map(|()| self.obey(command)));
        } else if let Err(error) = stored {
            let Topic { name, key } = self.topic;
            tracing::error!(target: "cb_redis", name, key, ?command, %error, "the command holds in this process only");
        }
    }

    async fn send_command(&mut self, command: Command) -> Option<()> {
        let mode = if let Command::SetMode(mode) = command { mode } else { Mode::Auto };
        let steer = Steer {
            to: token(),
            mode: mode.as_str(),
            reset: command == Command::Reset,
            restores: None,
        };
        self.round(Request { steer: Some(steer), ..Request::default() }).await.map(drop)
    }

    /// Sends the breaker's report along with `request`, and has the breaker follow the reply.
    async fn round(&mut self, mut request: Request) -> Option<Round> {
        let _turn = self.hub.line.in_flight.acquire().await;
        let report = self.sample()?;
        self.fill(&mut request, &report);
        let Some(reply) = self.send_and_repair(&mut request, &report).await else {
            self.follow(Order::InSync(false));
            return None;
        };
        self.root.compare_settings(&request.settings, &reply.peer_settings);
        if self.topic.key.is_none() {
            self.root.steered.fetch_max(reply.record.steered, Relaxed);
        }

        let view = View::new(&reply);
        let before = self.view.replace(view.clone());
        // Whoever gives a command applies it to their own breaker.
        let command = view.command(before.as_ref()).filter(|_| request.steer.is_none());
        let order = view.order(before.as_ref()).map(|order| {
            if order == Order::Close && request.steer.is_some() { Order::Release } else { order }
        });
        let lease = request.want.map(|want| Order::Lease(reply.granted.then_some(want.lease)));
        if let Some(command) = command {
            self.obey(command);
        }
        for order in [order, Some(Order::InSync(true)), lease].into_iter().flatten() {
            self.follow(order);
        }

        let had_calls = !request.runs.is_empty();
        let was_healthy =
            had_calls && order.is_none() && request.runs.iter().all(|run| run.failures == 0);
        Some(Round { report, reply, had_calls, was_healthy })
    }

    /// What Redis has lost is put back before anyone acts on its absence.
    async fn send_and_repair(&mut self, request: &mut Request, report: &Report) -> Option<Reply> {
        let reply = self.send(request).await?;
        let Some(mut repair) =
            self.view.as_ref().and_then(|view| view.repair(&reply, self.hub.idle))
        else {
            return Some(reply);
        };
        self.fill(&mut repair, report);
        let reply = self.send(&mut repair).await;
        request.want = repair.want;
        reply
    }

    fn fill(&mut self, request: &mut Request, report: &Report) {
        let Settings { probes, success_threshold, failure_rate, window, .. } = report.settings;
        request.me.clone_from(&self.hub.me);
        request.channel = self.hub.namespace.channel();
        request.topic = self.topic.to_string();
        request.idle = millis(self.hub.idle);
        request.settings = summary(&report.settings);
        request.floor = if self.topic.key.is_some() { self.root.steered.load(Relaxed) } else { 0 };
        request.period = self.view.as_ref().map(|view| view.period().to_owned());
        request.window = failure_rate.map(|_| match window {
            Window::Calls(calls) => Extent::Calls(calls),
            Window::Time(span) => Extent::Span(millis(span).max(1)),
        });
        request.tripped = report.state != State::Closed;
        request.leases.clone_from(&report.leases);
        if report.wants_lease {
            self.leases_asked += 1;
            let first_probes = report.settings.first_probes.unwrap_or(probes);
            request.want = Some(Want {
                lease: self.leases_asked,
                first_probes,
                cooldown: millis(report.settings.cooldown).max(1),
                probes,
                success_threshold,
            });
        }
        self.batch.drain_into(request);
        if request.success_age.is_some() {
            self.success_sent = Some(Instant::now());
        }
    }

    async fn send(&mut self, request: &mut Request) -> Option<Reply> {
        let key = self.hub.namespace.key(self.topic);
        let mut reply = self.hub.line.merge(&key, request).await?;
        if matches!(reply, Err(Unreadable::Corrupt)) {
            request.discard = true;
            reply = self.hub.line.merge(&key, request).await?;
        }
        let problem = reply.as_ref().map_or_else(
            |why| Some(*why),
            |reply| reply.was_corrupt.then_some(Unreadable::Corrupt),
        );
        if let Some(why) = problem.filter(|_| problem != self.unreadable) {
            tracing::warn!(target: "cb_redis", key, "the data in this key is ignored: {why}");
        }
        self.unreadable = problem;
        reply.ok()
    }
}

/// The settings that the fleet's circuit depends on. Other releases compare this text.
fn summary(settings: &Settings) -> String {
    let Settings { threshold, failure_rate, min_calls, probes, success_threshold, .. } = settings;
    let window = match settings.window {
        Window::Calls(calls) => calls.to_string(),
        Window::Time(span) => format!("{}ms", millis(span)),
    };
    let first_probes =
        settings.first_probes.map_or_else(String::new, |calls| format!(" first_probes={calls}"));
    format!(
        "threshold={} failure_rate={} window={window} min_calls={min_calls} cooldown={}ms max_cooldown={}ms \
         probes={probes} success_threshold={success_threshold} ramp_up={}ms probation={}ms{first_probes}",
        threshold.unwrap_or(0),
        failure_rate.unwrap_or(0.0),
        millis(settings.cooldown),
        settings.max_cooldown.map_or(0, millis),
        settings.ramp_up.map_or(0, millis),
        settings.probation.map_or(0, millis),
    )
}
