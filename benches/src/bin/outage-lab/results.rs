//! Every contender's figures on one set of seeds, and the targets that they are held to.

use std::time::Duration;

use crate::libraries::{CB, IDEAL, PEERS};
use crate::record::{Fate, Record};
use crate::scenario::{SCENARIOS, Scenario};
use crate::traffic::Traffic;

/// The most that cb may lose, as a multiple of what the best peer loses.
const OVERALL_TARGET: f64 = 0.5;
const SCENARIO_TARGET: f64 = 1.1;

/// One contender in one scenario, as means over the seeds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Figures {
    pub wasted: f64,
    pub refused: f64,
    pub peak_in_flight: f64,
    /// The median. `None` if most runs ended first.
    pub recovery: Option<Duration>,
}

impl Figures {
    #[expect(clippy::cast_precision_loss, reason = "counts are far below 2^52")]
    pub fn new(scenario: &Scenario, runs: &[(&Traffic, &Record)]) -> Self {
        let mean = |of: fn(&Record) -> usize| {
            runs.iter().map(|(_, record)| of(record)).sum::<usize>() as f64 / runs.len() as f64
        };
        let mut recoveries: Vec<_> = runs
            .iter()
            .map(|(traffic, record)| record.recovery(&traffic.calls, scenario.span(traffic).end))
            .collect();
        recoveries.sort_by_key(|recovery| recovery.unwrap_or(Duration::MAX));
        Self {
            wasted: mean(|record| record.count(Fate::Wasted)),
            refused: mean(|record| record.count(Fate::Refused)),
            peak_in_flight: mean(|record| record.peak_in_flight),
            recovery: recoveries[runs.len() / 2],
        }
    }

    pub fn lost(&self) -> f64 {
        self.wasted + self.refused
    }
}

pub struct Row {
    pub name: &'static str,
    pub scenarios: [Figures; SCENARIOS.len()],
}

impl Row {
    pub fn lost(&self) -> f64 {
        self.scenarios.iter().map(Figures::lost).sum()
    }
}

/// cb against the peer that did best, in one scenario or over all.
pub struct Verdict {
    pub name: &'static str,
    pub best_peer: &'static str,
    pub ratio: f64,
    pub target: f64,
}

impl Verdict {
    pub fn is_met(&self) -> bool {
        self.ratio <= self.target
    }
}

pub struct Results(pub Vec<Row>);

impl Results {
    pub fn verdicts(&self) -> Vec<Verdict> {
        let each = SCENARIOS.iter().enumerate().map(|(index, scenario)| {
            self.verdict(scenario.name, SCENARIO_TARGET, |row| row.scenarios[index].lost())
        });
        each.chain([self.verdict("total", OVERALL_TARGET, Row::lost)]).collect()
    }

    /// cb's share of the best peer's loss, without the calls that even the ideal breaker loses.
    pub fn avoidable_ratio(&self) -> f64 {
        let floor = self.row(IDEAL.name).lost();
        self.verdict("avoidable", OVERALL_TARGET, |row| row.lost() - floor).ratio
    }

    fn verdict(&self, name: &'static str, target: f64, lost: impl Fn(&Row) -> f64) -> Verdict {
        let peers = PEERS.iter().map(|peer| self.row(peer.name));
        let best = peers.min_by(|a, b| lost(a).total_cmp(&lost(b))).expect("there are peers");
        Verdict { name, best_peer: best.name, ratio: lost(self.row(CB.name)) / lost(best), target }
    }

    fn row(&self, name: &str) -> &Row {
        self.0.iter().find(|row| row.name == name).expect("every library has played")
    }
}
