//! What goes wrong, and for how long.

use std::ops::Range;
use std::time::Duration;

use crate::traffic::Traffic;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// Every call fails at once.
    Dead,
    /// Every call succeeds, after fifty times as long.
    Slow,
    /// This share of the calls fails.
    Failing(f64),
    /// Dead, and then able to take only part of the traffic until it has warmed up.
    DeadThenCold,
}

#[derive(Clone, Copy, Debug)]
pub struct Scenario {
    pub name: &'static str,
    pub title: &'static str,
    pub fault: Fault,
    seconds: f64,
}

pub const SCENARIOS: [Scenario; 6] = [
    Scenario::new("short-outage", "Dies for about 3 s", Fault::Dead, 3.0),
    Scenario::new("long-outage", "Dies for about 30 s", Fault::Dead, 30.0),
    Scenario::new("slow", "Slows from 200 ms to 10 s", Fault::Slow, 20.0),
    Scenario::new("fails-60", "Fails 60% of calls", Fault::Failing(0.6), 20.0),
    Scenario::new("fails-10", "Fails 10% of calls", Fault::Failing(0.1), 20.0),
    Scenario::new("cold-start", "Comes back cold, collapses under load", Fault::DeadThenCold, 5.0),
];

impl Scenario {
    const fn new(name: &'static str, title: &'static str, fault: Fault, seconds: f64) -> Self {
        Self { name, title, fault, seconds }
    }

    /// When the fault holds.
    pub fn span(&self, traffic: &Traffic) -> Range<Duration> {
        let length = Duration::from_secs_f64(self.seconds * traffic.stretch);
        traffic.fault_starts..traffic.fault_starts + length
    }
}
