//! The events, and when one of them befalls a service.

use std::ops::Range;

use fastrand::Rng;

use crate::clock::Seconds;
use crate::random::uniform;
use crate::service::Service;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    None,
    /// Ten times the traffic, which the dependency takes in its stride.
    Surge,
    /// Every call takes 2.5 times as long.
    Slower,
    /// The dependency stands still for under a second, and then answers everything.
    Pause,
    /// This share of calls fail by chance.
    Errors(f64),
    /// Every call fails at once.
    Down,
    /// The same, from the breaker's first call.
    DownFromStart,
    /// Down and up by turns, four times each.
    Flapping,
    /// No call is answered.
    Hang,
    /// A token bucket takes part of the traffic, and rejects the rest at once.
    Quota,
    /// The dependency works off only part of the traffic, in order, whether or not callers wait.
    Queue,
    /// Down, and then too weak for the traffic until it has served enough of it.
    ColdCache,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Event {
    pub name: &'static str,
    pub fault: Fault,
    /// Its length, in the service's beats.
    beats: f64,
}

pub const EVENTS: [Event; 14] = {
    const fn event(name: &'static str, fault: Fault, beats: f64) -> Event {
        Event { name, fault, beats }
    }
    [
        event("nothing", Fault::None, 10.0),
        event("surge", Fault::Surge, 3.0),
        event("slower", Fault::Slower, 20.0),
        event("pause", Fault::Pause, 0.0),
        event("30%", Fault::Errors(0.3), 20.0),
        event("80%", Fault::Errors(0.8), 20.0),
        event("blip", Fault::Down, 2.0),
        event("outage", Fault::Down, 60.0),
        event("dead", Fault::DownFromStart, 20.0),
        event("flapping", Fault::Flapping, 28.0),
        event("hang", Fault::Hang, 20.0),
        event("quota", Fault::Quota, 30.0),
        event("queue", Fault::Queue, 30.0),
        event("cold", Fault::ColdCache, 3.0),
    ]
};

/// One run's script. Whoever plays it meets the same one.
pub struct Scenario<'a> {
    pub service: &'a Service,
    pub fault: Fault,
    /// When the fault lasts. Calls count from its start.
    pub span: Range<Seconds>,
    /// When the last call may start.
    pub end: Seconds,
    /// The share of the usual traffic that a quota or a queue takes.
    pub capacity: f64,
    /// For the traffic.
    pub seed: u64,
}

impl<'a> Scenario<'a> {
    pub fn new(service: &'a Service, event: Event, seed: u64) -> Self {
        let names = service.name.bytes().chain(event.name.bytes());
        let mut rng = names.fold(Rng::with_seed(seed), |mut rng, byte| {
            Rng::with_seed(rng.u64(..) ^ u64::from(byte))
        });
        let beat = service.beat();
        let start = match event.fault {
            Fault::DownFromStart => 0.0,
            _ => (5.0 * beat).max(100.0 / service.rate()) * uniform(&mut rng, 1.0, 1.2),
        };
        // Lengths vary, so that no cooldown can be fitted to an event's end.
        let length = match event.fault {
            Fault::Pause => uniform(&mut rng, 0.5, 0.9),
            _ => event.beats * beat * uniform(&mut rng, 0.7, 1.3),
        };
        let aftermath = beat * if event.fault == Fault::ColdCache { 35.0 } else { 20.0 };
        Self {
            service,
            fault: event.fault,
            span: start..start + length,
            end: start + length + aftermath,
            capacity: uniform(&mut rng, 0.3, 0.7),
            seed: rng.u64(..),
        }
    }

    pub fn length(&self) -> Seconds {
        self.span.end - self.span.start
    }
}
