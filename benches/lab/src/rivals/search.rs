//! Finds a rival's best configuration for a service. All get the same method, seeds and budget.
//!
//! It tries a sensible configuration, those that won on other services, and random ones. Then it
//! climbs from the best two, and at last from the better of those.

use std::collections::{HashMap, HashSet};

use fastrand::Rng;

use crate::contender::{Contender, Library};
use crate::options::Options;
use crate::score::{Course, Seeds};
use crate::service::Service;

/// A search ends when it has played this many calls, or the whole course so many times if that is
/// more. Most configurations are dropped early, so it tries several times as many.
const BUDGET_IN_CALLS: f64 = 5e6;
const BUDGET_IN_COURSES: f64 = 12.0;
/// So many rivals, the best on a service, climb on until they have used so many budgets.
const LEADERS: usize = 3;
const LEADERS_BUDGET: f64 = 2.5;
/// A configuration is dropped once it is behind by more than this share of the best loss, times the
/// share of the course that is left to catch up in.
const LENIENCE: f64 = 0.2;

/// For each knob, the place of its step.
type Steps = Vec<usize>;

struct Found {
    steps: Steps,
    contender: Contender,
    /// The loss so far, after each trial.
    running: Vec<f64>,
}

impl Found {
    fn loss(&self) -> f64 {
        self.running.last().copied().unwrap_or_default()
    }
}

struct Search<'a> {
    library: &'static Library,
    course: &'a Course<'a>,
    rng: Rng,
    tried: HashSet<Options>,
    /// The share of the budget that is used.
    spent: f64,
}

impl<'a> Search<'a> {
    fn new(library: &'static Library, course: &'a Course<'a>) -> Self {
        Self { library, course, rng: Rng::with_seed(0), tried: HashSet::new(), spent: 0.0 }
    }

    /// `winners` are from other services, the most alike last.
    fn run(&mut self, winners: &[Steps]) -> Found {
        let knobs = self.library.knobs.iter();
        let sensible = knobs.map(|knob| knob.steps.partition_point(|&step| step < knob.first));
        let mut best = Vec::from_iter(self.beats(sensible.collect(), None));
        let mut winners = winners.iter().rev().take(6).cloned();
        while self.spent < 0.3 {
            let steps = winners.next().unwrap_or_else(|| self.random());
            let found = self.beats(steps, best.get(1));
            best.extend(found);
            best.sort_by(|a, b| a.loss().total_cmp(&b.loss()));
            best.truncate(2);
        }
        let climbed = best.into_iter().zip([0.45, 0.6]).map(|(at, until)| self.climb(at, until));
        let best = climbed.min_by(|a, b| a.loss().total_cmp(&b.loss()));
        self.climb(best.expect("the first try has nothing to beat"), 1.0)
    }

    fn random(&mut self) -> Steps {
        self.library.knobs.iter().map(|knob| self.rng.usize(..knob.steps.len())).collect()
    }

    fn climb(&mut self, mut best: Found, until: f64) -> Found {
        while self.spent < until {
            let (mut steps, redrawn) = (best.steps.clone(), self.random());
            for _ in 0..self.rng.u8(1..=3) {
                let knob = self.rng.usize(..steps.len());
                let last = self.library.knobs[knob].steps.len() - 1;
                steps[knob] = match self.rng.choice([-2, -1, -1, 0, 0, 1, 1, 2]) {
                    Some(0) | None => redrawn[knob],
                    Some(nudge) => steps[knob].saturating_add_signed(nudge).min(last),
                };
            }
            best = self.beats(steps, Some(&best)).unwrap_or(best);
        }
        best
    }

    /// Scores `steps`, unless they are not new or do worse than `best`.
    #[expect(clippy::cast_precision_loss, reason = "a few hundred trials")]
    fn beats(&mut self, steps: Steps, best: Option<&Found>) -> Option<Found> {
        let Course { service, trials, calls } = self.course;
        let values = self.library.knobs.iter().zip(&steps);
        let values = values.map(|(knob, &at)| (knob.name, knob.value(knob.steps[at], service)));
        let contender = Contender { library: self.library, options: Options(values.collect()) };
        let courses = (BUDGET_IN_CALLS / calls).max(BUDGET_IN_COURSES);
        let share = 1.0 / trials.len() as f64;
        if !self.tried.insert(contender.options.clone()) {
            // A little, so that a search that has tried everything ends.
            self.spent += 1e-4;
            return None;
        }
        let (mut loss, mut running) = (0.0, Vec::new());
        // The events that tell configurations apart are the later ones.
        for (done, trial) in trials.iter().rev().enumerate() {
            self.spent += share / courses;
            loss += self.course.loss(&contender, trial).total;
            running.push(loss);
            let left = (trials.len() - running.len()) as f64 * share;
            if best.is_some_and(|best| loss > best.running[done] + best.loss() * LENIENCE * left) {
                return None;
            }
        }
        Some(Found { steps, contender, running })
    }
}

/// Prints the lines of `tuned.txt` for these services.
pub fn tune(libraries: &[&'static Library], services: &[Service]) {
    let mut services: Vec<_> = services.iter().collect();
    services.sort_by(|a, b| a.calls_a_beat().total_cmp(&b.calls_a_beat()));
    let mut winners = HashMap::<_, Vec<Steps>>::new();
    for service in services {
        let course = Course::new(service, Seeds::Tuning);
        let start = |&library: &&'static Library| {
            let mut search = Search::new(library, &course);
            let found = search.run(winners.entry(library.name).or_default());
            (search, found)
        };
        let mut ranking: Vec<_> = libraries.iter().map(start).collect();
        ranking.sort_by(|a, b| a.1.loss().total_cmp(&b.1.loss()));
        for (rank, (mut search, mut found)) in ranking.into_iter().enumerate() {
            let (service, rival, at_first) = (&service.name, search.library.name, found.loss());
            if rank < LEADERS {
                found = search.climb(found, LEADERS_BUDGET);
            }
            let (loss, tries) = (found.loss(), search.tried.len());
            eprintln!("{service} {rival}: {at_first:.1}, and {loss:.1} after {tries} tries");
            println!("{service} {rival} {}", found.contender.options);
            winners.entry(rival).or_default().push(found.steps);
        }
    }
}
