//! The simulated dependency. It goes by each call's scheduled time, and never reads a clock.

use crate::clock::Seconds;
use crate::scenario::{Fault, Scenario};
use crate::service::Errors;
use crate::traffic::Call;

/// A cold cache takes this share of the traffic, and has no limit once it takes the second.
const COLD: f64 = 0.2;
const WARM: f64 = 1.5;
/// What a beat's worth of served traffic adds to that share. At its limit it doubles in four beats.
const WARMING: f64 = 0.17;

#[derive(Clone, Copy, Debug)]
pub struct Answer {
    pub ok: bool,
    pub after: Seconds,
    /// Whether one who knew the dependency's state, but not the call's luck, would have sent it.
    pub worthwhile: bool,
}

#[derive(Clone, Copy)]
pub struct Dependency<'a> {
    scenario: &'a Scenario<'a>,
    rate: f64,
    beat: Seconds,
    /// When the last call came.
    last: Seconds,
    /// The recent calls that count against a quota, or weigh on a cold cache.
    load: f64,
    /// When the queue can start on another call.
    free_at: Seconds,
    /// The share of the traffic that the cache can take.
    warmth: f64,
}

impl<'a> Dependency<'a> {
    pub fn new(scenario: &'a Scenario<'a>) -> Self {
        let (rate, beat) = (scenario.service.rate(), scenario.service.beat());
        Self { scenario, rate, beat, last: 0.0, load: 0.0, free_at: 0.0, warmth: COLD }
    }

    /// Takes on `call`. To learn what a call would get without sending it, ask a copy.
    pub fn answer(&mut self, call: Call) -> Answer {
        let Scenario { service, fault, ref span, .. } = *self.scenario;
        let idle = call.at - std::mem::replace(&mut self.last, call.at);
        let usual = self.by_chance(call, service.error_share());
        match fault {
            Fault::Queue if span.contains(&call.at) || call.at < self.free_at => {
                self.queued(call.at, usual)
            }
            Fault::ColdCache if call.at >= span.end && self.warmth < WARM => {
                self.while_cold(call, idle, usual)
            }
            _ if !span.contains(&call.at) => usual,
            Fault::None | Fault::Surge | Fault::Queue => usual,
            Fault::Slower => Answer { after: usual.after * 2.5, ..usual },
            Fault::Pause => self.delayed(usual, span.end - call.at),
            Fault::Errors(share) => self.by_chance(call, share),
            Fault::Flapping if self.is_up_between_flaps(call.at) => usual,
            Fault::Quota if self.take_token(idle) => usual,
            Fault::Hang => Answer { ok: false, after: Seconds::INFINITY, worthwhile: false },
            Fault::Down
            | Fault::DownFromStart
            | Fault::Flapping
            | Fault::Quota
            | Fault::ColdCache => Answer { ok: false, after: at_once(call), worthwhile: false },
        }
    }

    fn by_chance(&self, call: Call, failing: f64) -> Answer {
        let ok = call.luck >= failing;
        let quick = !ok && matches!(self.scenario.service.errors, Errors::Quick(_));
        let after = if quick { at_once(call) } else { call.latency };
        Answer { ok, after, worthwhile: failing < 0.5 }
    }

    fn delayed(&self, usual: Answer, wait: Seconds) -> Answer {
        let after = usual.after + wait;
        Answer { after, worthwhile: after <= self.scenario.service.time_limit(), ..usual }
    }

    fn is_up_between_flaps(&self, at: Seconds) -> bool {
        let progress = (at - self.scenario.span.start) / self.scenario.length();
        (progress * 4.0).fract() >= 0.5
    }

    /// The bucket holds a quarter of a beat's quota, and at least two tokens.
    fn take_token(&mut self, idle: Seconds) -> bool {
        let quota = self.rate * self.scenario.capacity;
        self.load = (self.load - idle * quota).max(0.0);
        let has_token = self.load + 1.0 <= (quota * self.beat / 4.0).max(2.0);
        self.load += f64::from(has_token);
        has_token
    }

    /// After the fault, the backlog is worked off at twice the usual traffic or more.
    fn queued(&mut self, at: Seconds, usual: Answer) -> Answer {
        let Scenario { service, ref span, capacity, .. } = *self.scenario;
        let starts = self.free_at.max(at);
        let work = if starts < span.end {
            1.0 / (self.rate * capacity)
        } else {
            (0.5 / self.rate).min(service.mean_latency())
        };
        self.free_at = starts + work;
        self.delayed(usual, starts - at)
    }

    /// Past its limit the cache thrashes: at twice the load, it serves half of what it could.
    fn while_cold(&mut self, call: Call, idle: Seconds, usual: Answer) -> Answer {
        let memory = (self.beat / 2.0).max(5.0 / self.rate);
        let load = self.load * (-idle / memory).exp();
        self.load = load + 1.0;
        let headroom = self.warmth * self.rate * memory / load;
        if 1.0 - call.luck > headroom * headroom {
            return Answer { ok: false, after: call.latency, worthwhile: false };
        }
        self.warmth += f64::from(usual.ok) * WARMING / (self.rate * self.beat);
        Answer { worthwhile: headroom >= 1.0, ..usual }
    }
}

/// The time of a refusal: a round trip, with no work done.
fn at_once(call: Call) -> Seconds {
    (call.latency / 2.0).min(0.005)
}
