//! The circuit's own recovery: when to probe, and whether traffic may then return all at once.

use std::time::Duration;

use super::ramp::Ramp;
use super::stated::StatedRecovery;
use super::symptoms::Symptoms;
use super::throttle::Throttle;
use super::{LONGEST_WAIT, SHORTEST_WAIT, STALE_AFTER};
use crate::circuit::history::Cause;
use crate::circuit::state::{Outcome, Reason};
use crate::circuit::ticket::{Number, Role, Ticket};
use crate::circuit::time::{Time, real, seconds, whole};
use crate::circuit::usual::Usual;
use crate::config::Settings;

/// A trip this soon after a recovery is a relapse.
const RELAPSE_WITHIN: Duration = Duration::from_secs(30);

/// A dependency that fails this soon after traffic returns, or works this soon after it stops, is
/// failing because of the traffic.
const BRIEF: Duration = Duration::from_millis(1500);

/// Calls are counted too, for where they are far apart.
const FEW_CALLS: u64 = 16;

/// After so many failed probes in a row the dependency is down, whatever the load. Only a queue
/// may take longer to drain.
const DOWN_AFTER: u32 = 20;

/// The wait for the next probe, in an outage that has lasted `so_far` and been offered `calls`.
///
/// An outage is likely to go on for about as long again. At λ calls a second, one probe every
/// √(2t / λ) then wastes as many calls as a late recovery misses. The wait for the next call is part
/// of that time.
pub(crate) fn probe_wait(so_far: Duration, calls: u64) -> Duration {
    let calls = real(calls.max(1));
    let share = ((2.0 / calls).sqrt() - 1.0 / calls).min(1.0 / 3.0);
    seconds(so_far.as_secs_f64() * share).clamp(SHORTEST_WAIT, LONGEST_WAIT)
}

/// What part the load seems to have in an outage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Load {
    Blameless,
    /// Some calls were succeeding when it tripped.
    Suspected,
    TooMuch,
    /// It began with a queue filling.
    Queued,
}

/// One outage, from its trip until the next.
#[derive(Debug)]
pub(in crate::circuit) struct Outage {
    /// How it recovers instead, if any option of recovery is stated.
    pub(in crate::circuit) stated: StatedRecovery,
    began: Time,
    /// The calls offered since it began, refused ones included.
    pub(in crate::circuit) calls: u64,
    /// How many outages came just before it.
    relapses: u32,
    load: Load,
    failure_time: Duration,
    opened: Time,
    /// The probes that have failed since it last opened, and whether any has at all.
    failed_probes: u32,
    is_proven: bool,
    next_probe: Time,
    /// When a probe last started or failed, and until when probes need not wait for each other.
    last_news: Time,
    unpaced_until: Time,
    /// The newest probe, and when the oldest started that is still unanswered.
    probing: Option<(Number, Time)>,
    pub(in crate::circuit) throttle: Option<Throttle>,
    ended: Option<Time>,
}

impl Outage {
    /// An outage that began for `cause`, after `calls` since the `last` one.
    pub(in crate::circuit) fn new(
        last: Option<&Self>,
        stated: StatedRecovery,
        (calls, cause): (u64, Option<Cause>),
        symptoms: &Symptoms,
        usual: &Usual,
        now: Time,
    ) -> Self {
        let failures = cause.map_or(0, Cause::failures);
        // The failing began before the first failure was known.
        let failure_time = symptoms.failure_time();
        let interval = f64::from(symptoms.between_failures).min(1.0 / usual.calls_a_second());
        let failing = seconds(interval * real(failures));
        let healthy = last.and_then(|last| last.ended).map(|ended| now.since(ended));
        let healthy = healthy.map(|time| time.saturating_sub(failure_time.saturating_mul(3)));
        let relapse = last.filter(|_| healthy.is_some_and(|time| time < RELAPSE_WITHIN));
        let is_brief = healthy.is_some_and(|time| time < BRIEF) || calls < FEW_CALLS;
        let load = if symptoms.are_slowing_to(failure_time, usual)
            || (relapse.is_some() && symptoms.are_near_timeouts(usual))
        {
            Load::Queued
        } else if relapse.is_some() && is_brief {
            Load::TooMuch
        } else if cause.is_some_and(|cause| cause.reason() == Reason::MostCallsFailed) {
            Load::Suspected
        } else {
            Load::Blameless
        };
        Self {
            stated,
            began: now.minus(failing.saturating_add(failure_time)),
            calls: failures + whole(usual.calls_a_second() * failure_time.as_secs_f64()),
            relapses: relapse.map_or(0, |last| last.relapses.saturating_add(1)),
            load,
            failure_time,
            opened: now,
            failed_probes: 0,
            is_proven: relapse.is_some_and(|last| last.is_proven),
            next_probe: now,
            last_news: now,
            unpaced_until: now,
            probing: None,
            throttle: None,
            ended: None,
        }
    }

    /// Begins with no trip, by sending less to see whether `share` of the calls stop failing.
    pub(in crate::circuit) fn try_holding(
        &mut self,
        share: f64,
        symptoms: &Symptoms,
        usual: &Usual,
        now: Time,
    ) {
        let throttle = Throttle::new(
            (symptoms.failure_time(), self.load == Load::Queued),
            usual,
            share,
            self.relapses,
            now,
        );
        self.throttle.insert(throttle).try_holding(share, usual);
        self.load = Load::TooMuch;
    }

    /// Whether it is recent, and a probe has shown that its trip was no mere chance.
    pub(in crate::circuit) fn may_relapse(&self, now: Time) -> bool {
        self.is_proven && self.ended.is_none_or(|ended| now.since(ended) < RELAPSE_WITHIN)
    }

    /// Notes that traffic has failed again as soon as it returned.
    pub(in crate::circuit) fn reopen(&mut self, now: Time) {
        (self.opened, self.failed_probes) = (now, 0);
        self.load = if self.load == Load::Queued { Load::Queued } else { Load::TooMuch };
        if let Some(throttle) = &mut self.throttle {
            throttle.tripped(now);
        }
    }

    pub(in crate::circuit) fn pass(&mut self, running: u64, now: Time) {
        self.calls += 1;
        if let Some(throttle) = &mut self.throttle {
            throttle.pass(running, now);
        }
    }

    pub(in crate::circuit) fn end_throttled(
        &mut self,
        outcome: Outcome,
        took: Duration,
        running: u64,
        now: Time,
    ) {
        let Some(throttle) = &mut self.throttle else { return };
        throttle.end(outcome, took, running, now);
        // Time in which throttled traffic works is no part of the outage.
        if outcome == Outcome::Success && throttle.is_working() {
            (self.began, self.calls) = (now, 0);
        }
    }

    /// Probes that time out may be joining a queue, so they are kept to a small part of the traffic.
    fn probe_wait(&self, now: Time) -> Duration {
        let so_far = now.since(self.began);
        let few_calls = seconds(so_far.as_secs_f64() * 4.0 / real(self.calls.max(1)));
        probe_wait(so_far, self.calls).max(self.failure_time.min(few_calls).min(LONGEST_WAIT))
    }

    /// How long to stay open.
    pub(in crate::circuit) fn wait(&mut self, now: Time) -> Duration {
        let wait = match self.probing {
            Some(_) => self.next_probe.since(now).max(SHORTEST_WAIT),
            None => self.probe_wait(now),
        };
        self.forget_probes(now);
        self.last_news = now;
        wait
    }

    /// Probes go by the clock, so one that hangs holds up no other.
    pub(in crate::circuit) fn next_probe(&self) -> Time {
        self.next_probe
    }

    pub(in crate::circuit) fn send_probe(&mut self, probe: Number, now: Time) {
        // After a silence as long as the outage, the dependency is as likely to be up as down. A burst
        // of calls then all go as probes, so that yesterday's outage costs today's job nothing.
        let silence = now.since(self.last_news);
        if silence > STALE_AFTER && silence > self.last_news.since(self.began) {
            self.unpaced_until = now + SHORTEST_WAIT;
            (self.throttle, self.load, self.relapses) = (None, Load::Blameless, 0);
        }
        self.pass(0, now);
        self.last_news = now;
        self.next_probe = if now < self.unpaced_until { now } else { now + self.probe_wait(now) };
        self.probing = Some((probe, self.probing.map_or(now, |(_, since)| since)));
    }

    /// Takes the outcome of a probe or of a call inside one, and returns whether it decides.
    pub(in crate::circuit) fn end_probe(
        &mut self,
        call: Ticket,
        outcome: Outcome,
        now: Time,
    ) -> bool {
        if let Some(throttle) = self.throttle.as_mut().filter(|_| outcome != Outcome::Ignore) {
            throttle.probed(outcome.is_failure());
        }
        let is_newest = self.probing.is_none_or(|(newest, _)| call.number.after(newest).is_some());
        match outcome {
            Outcome::Success => true,
            Outcome::Ignore => {
                if is_newest && call.role != Role::Rationed {
                    self.forget_probes(now);
                }
                false
            }
            _ => {
                self.failed_probes = self.failed_probes.saturating_add(1);
                self.is_proven = true;
                if self.failed_probes >= DOWN_AFTER {
                    self.throttle = None;
                    self.load =
                        if self.load == Load::Queued { Load::Queued } else { Load::Blameless };
                }
                // An older probe's failure is old news, and a newer one may be about to succeed.
                is_newest || outcome.hint().is_some()
            }
        }
    }

    /// Lets the next probe go at once.
    pub(in crate::circuit) fn forget_probes(&mut self, now: Time) {
        (self.probing, self.next_probe) = (None, now);
    }

    /// When the probes in flight become a good sign. If failures come at once and answers take long,
    /// a probe that has not failed will succeed, and traffic need not wait for that.
    pub(in crate::circuit) fn good_sign(&self, symptoms: &Symptoms, usual: &Usual) -> Option<Time> {
        let failure_time = symptoms.has_failed().then(|| symptoms.failure_time())?;
        let wait = failure_time.saturating_mul(4).max(Duration::from_millis(20));
        let (_, since) =
            self.probing.filter(|_| usual.latency().is_some_and(|usual| usual > wait))?;
        Some(since + wait)
    }

    /// Sets up the throttle for traffic that is about to return, if load seems to be the cause.
    pub(in crate::circuit) fn prepare_return(
        &mut self,
        symptoms: &Symptoms,
        (usual, usual_share): (&Usual, f64),
        running: u64,
        now: Time,
    ) {
        self.probing = None;
        let was_brief = self.failed_probes == 0 || now.since(self.opened) < BRIEF;
        self.load = match self.load {
            Load::Blameless | Load::Suspected if self.relapses > 0 && was_brief => Load::TooMuch,
            Load::Suspected if !self.is_proven => Load::TooMuch,
            load => load,
        };
        if matches!(self.load, Load::TooMuch | Load::Queued) {
            let new = Throttle::new(
                (symptoms.failure_time(), self.load == Load::Queued),
                usual,
                usual_share,
                self.relapses,
                now,
            );
            let kept = self.throttle.take().filter(|old| old.suits(&new));
            self.throttle.insert(kept.unwrap_or(new)).resume(running, now);
        }
    }

    /// Returns the ramp-up that is to follow, if there is one.
    pub(in crate::circuit) fn end(&mut self, settings: &Settings, now: Time) -> Option<Ramp> {
        (self.ended, self.throttle) = (Some(now), None);
        self.stated.recover(settings, now)
    }
}
