//! What a contender loses on a service, beyond what the ideal breaker does.

use std::iter::Sum;
use std::ops::{Add, Range};

use crate::contender::{Contender, IDEAL, NO_BREAKER};
use crate::random::whole;
use crate::run::{Fate, play};
use crate::scenario::{EVENTS, Event, Scenario};
use crate::service::Service;

/// Which runs to play. A quiet service gets more of them, as each says less.
#[derive(Clone, Copy, Debug)]
pub enum Seeds {
    Tuning,
    /// More runs, and none that anything was tuned on.
    Scoring,
}

impl Seeds {
    pub fn of(self, service: &Service) -> Range<u64> {
        let (first, calls, least, most) = match self {
            Self::Tuning => (0, 400.0, 1, 30),
            Self::Scoring => (1000, 2000.0, 2, 100),
        };
        first..first + u64::from(whole(calls / service.calls_a_beat()).clamp(least, most))
    }
}

/// What became of some calls.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub served: u32,
    pub wasted: u32,
    pub rejected: u32,
}

impl Tally {
    /// Counts from the start of the event.
    pub fn of(contender: &Contender, scenario: &Scenario<'_>) -> Self {
        let mut tally = Self::default();
        play(contender, scenario, |at, fate| {
            if at >= scenario.span.start {
                tally.count(fate);
            }
        });
        tally
    }

    pub fn count(&mut self, fate: Fate) {
        *match fate {
            Fate::Served => &mut self.served,
            Fate::Wasted => &mut self.wasted,
            Fate::Rejected => &mut self.rejected,
        } += 1;
    }

    pub fn calls(self) -> u32 {
        self.served + self.wasted + self.rejected
    }

    fn gain(self) -> f64 {
        f64::from(self.served) - f64::from(self.wasted)
    }
}

/// In calls for every thousand that the service makes, over all its events.
#[derive(Clone, Copy, Debug, Default)]
pub struct Loss {
    /// Calls wasted plus good answers missed, less the ideal breaker's.
    pub total: f64,
    /// Good answers that the dependency could have given.
    pub missed: f64,
}

impl Add for Loss {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { total: self.total + other.total, missed: self.missed + other.missed }
    }
}

impl Sum for Loss {
    fn sum<I: Iterator<Item = Self>>(losses: I) -> Self {
        losses.fold(Self::default(), Add::add)
    }
}

/// A scenario, and what can be had in it.
pub struct Trial<'a> {
    pub event: Event,
    scenario: Scenario<'a>,
    ideal: Tally,
    unprotected: Tally,
}

/// Every event on one service, with each seed.
pub struct Course<'a> {
    #[cfg_attr(not(feature = "rivals"), expect(dead_code))]
    pub service: &'a Service,
    pub trials: Vec<Trial<'a>>,
    pub calls: f64,
}

impl<'a> Course<'a> {
    pub fn new(service: &'a Service, seeds: Seeds) -> Self {
        let trial = |event, seed| {
            let scenario = Scenario::new(service, event, seed);
            let [ideal, unprotected] =
                [&IDEAL, &NO_BREAKER].map(|it| Tally::of(&Contender::bare(it), &scenario));
            Trial { event, scenario, ideal, unprotected }
        };
        let trials: Vec<_> =
            seeds.of(service).flat_map(|seed| EVENTS.map(|event| trial(event, seed))).collect();
        let calls = trials.iter().map(|trial| f64::from(trial.ideal.calls())).sum();
        Self { service, trials, calls }
    }

    pub fn loss(&self, contender: &Contender, trial: &Trial<'_>) -> Loss {
        let tally = if contender.library.name == NO_BREAKER.name {
            trial.unprotected
        } else {
            Tally::of(contender, &trial.scenario)
        };
        // The ideal breaker gives up the few good answers of a dependency that mostly fails.
        let possible = trial.ideal.served.max(trial.unprotected.served);
        let weight = 1000.0 / self.calls;
        Loss {
            total: (trial.ideal.gain() - tally.gain()) * weight,
            missed: (f64::from(possible) - f64::from(tally.served)) * weight,
        }
    }

    pub fn losses(&self, contender: &Contender) -> [Loss; EVENTS.len()] {
        EVENTS.map(|event| {
            let trials = self.trials.iter().filter(|trial| trial.event == event);
            trials.map(|trial| self.loss(contender, trial)).sum()
        })
    }
}
