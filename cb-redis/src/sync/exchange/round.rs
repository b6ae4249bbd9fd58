//! One round trip: the breaker's report goes out, and the breaker follows what comes back.

use cb_core::Window;
use cb_core::fleet::{Order, Report};
use tokio::time::Instant;

use super::{CutOff, Exchange, Round};
use crate::lock;
use crate::store::{Change, Reading, Reply, Request, Want, millis, report_text, settings_text};
use crate::sync::signal::Flag;

impl Exchange<'_> {
    /// Sends the breaker's report along with `request`, and has the breaker follow the reply.
    pub(super) async fn round(&mut self, request: Request) -> Result<Round, CutOff> {
        let (line, name) = (&self.hub.line, self.name);
        let queue = self.topic.key.is_some().then_some(&name.keys_in_flight);
        let round = line.in_turn(queue, self.round_now(request)).await;
        if round.is_none() {
            self.wrote_settings = None;
            self.follow(Order::InSync(false));
        }
        round.ok_or(CutOff)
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
            self.hub.line.merge(&self.hub.namespace.record_key(&self.topic), request).await?;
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
