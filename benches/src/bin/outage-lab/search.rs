//! Finds a library's best configuration. Every library gets the same method, seeds and budget.
//!
//! These landscapes have more than one valley, so several climbs start: from the best of the
//! present configuration and many random ones. After each round the worse half of them is dropped.

use std::collections::HashSet;

use fastrand::Rng;

use crate::libraries::Contender;
use crate::options::{Knob, Options};
use crate::run::{Run, play, seed_libraries};
use crate::traffic::Traffic;

const CLIMBS: usize = 8;

pub struct Found {
    pub contender: Contender,
    /// Wasted plus refused calls in all scenarios, as a running total over the seeds.
    totals: Vec<usize>,
}

impl Found {
    /// The mean of a seed.
    pub fn lost(&self) -> usize {
        self.totals.last().map_or(0, |total| total / self.totals.len())
    }
}

struct Search<'a> {
    traffic: &'a [Traffic],
    rng: Rng,
    tried: HashSet<Options>,
}

/// Tries `budget` random configurations, and as many again in each round.
pub fn search(present: &Contender, traffic: &[Traffic], budget: usize) -> Found {
    let mut search = Search { traffic, rng: Rng::with_seed(0), tried: HashSet::new() };
    let mut climbs = search.starts(present, budget);
    loop {
        let tries = budget / climbs.len();
        for climb in &mut climbs {
            search.climb(climb, tries);
        }
        if climbs.len() == 1 {
            return climbs.remove(0);
        }
        climbs.sort_by_key(Found::lost);
        climbs.truncate(climbs.len() / 2);
    }
}

impl Search<'_> {
    fn starts(&mut self, present: &Contender, tries: usize) -> Vec<Found> {
        let mut best = Vec::from_iter(self.beats(present.clone(), None));
        for _ in 0..tries {
            let mut contender = present.clone();
            contender.options.0.iter_mut().for_each(|knob| self.redraw(knob));
            let found = self.beats(contender, best.get(CLIMBS - 1));
            best.extend(found);
            best.sort_by_key(Found::lost);
            best.truncate(CLIMBS);
        }
        best
    }

    fn climb(&mut self, best: &mut Found, tries: usize) {
        for _ in 0..tries {
            let mut contender = best.contender.clone();
            while self.tried.contains(&contender.options) {
                loop {
                    let knob = self.rng.choice(&mut contender.options.0).expect("it has options");
                    if self.rng.bool() {
                        self.nudge(knob);
                    } else {
                        self.redraw(knob);
                    }
                    if self.rng.bool() {
                        break;
                    }
                }
            }
            if let Some(found) = self.beats(contender, Some(best)) {
                *best = found;
            }
        }
    }

    /// An option that can be off is off a third of the time or more, as that is a design of its own.
    fn redraw(&mut self, knob: &mut Knob) {
        let off = knob.choices[0] == 0 && self.rng.u8(..3) == 0;
        knob.value = if off { 0 } else { knob.choices[self.rng.usize(..knob.choices.len())] };
    }

    fn nudge(&mut self, knob: &mut Knob) {
        let index = knob.choices.partition_point(|&choice| choice < knob.value);
        let index = index.saturating_add_signed(if self.rng.bool() { 1 } else { -1 });
        knob.value = *knob.choices.get(index).unwrap_or(&knob.value);
    }

    /// Scores `contender`, unless it does worse than `rival`. To save time it is dropped as soon as
    /// it is clearly behind on the seeds so far.
    fn beats(&mut self, contender: Contender, rival: Option<&Found>) -> Option<Found> {
        self.tried.insert(contender.options.clone());
        seed_libraries();
        let (mut total, mut totals) = (0, Vec::new());
        for (index, traffic) in self.traffic.iter().enumerate() {
            let mut runs = Run::each_scenario(&contender, traffic);
            play(&mut runs);
            total += runs.iter().map(|run| run.record.lost()).sum::<usize>();
            totals.push(total);
            let seeds_left = self.traffic.len() - index - 1;
            let bar = |rival: &Found| rival.totals[index] + rival.lost() * seeds_left / 200;
            if rival.is_some_and(|rival| total > bar(rival)) {
                return None;
            }
        }
        Some(Found { contender, totals })
    }
}
