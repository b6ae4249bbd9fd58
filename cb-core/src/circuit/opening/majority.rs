//! The circuit's own judgement: it opens when more calls fail than succeed.
//!
//! Calls are judged in the order in which they started, and one that is still running has not failed.
//! So quick failures can't outvote slow successes, and in a hang the first timeouts are enough.

use super::lead::{Run, Summary};
use super::window::Counts;
use crate::circuit::state::Outcome;
use crate::circuit::ticket::{Number, Progress, Ticket};
use crate::circuit::time::Time;

const MOST_COHORTS: usize = 16;

/// The cohorts cover fewer numbers than this, so that they can be told apart as they wrap.
const MOST_NUMBERS: u32 = 1 << 30;

/// Calls with consecutive numbers, among which the order does not count.
#[derive(Clone, Copy, Debug, Default)]
struct Cohort {
    numbers: u32,
    /// Its calls, but for those that ended as no evidence.
    calls: u32,
    failures: u32,
    /// The weight of its timed calls that have no outcome yet.
    running: u32,
}

impl Cohort {
    fn absorb(&mut self, other: Self) {
        self.numbers += other.numbers;
        self.calls += other.calls;
        self.failures += other.failures;
        self.running += other.running;
    }

    fn add_to(self, summary: &mut Summary) {
        summary.add_calls(self.calls.into(), self.failures.into());
    }

    fn successes(self) -> u64 {
        self.calls.saturating_sub(self.failures + self.running).into()
    }
}

#[derive(Debug)]
pub(in crate::circuit) struct Majority {
    /// The calls before the first cohort.
    settled: Summary,
    /// From the oldest call that is still running to the newest.
    cohorts: Vec<Cohort>,
    next: Number,
    /// Until when a new call starts together with the last cohort.
    gathering_until: Time,
    /// Failures in a row with nothing else in flight, which need no numbers to be in order.
    lone_failures: u16,
    /// Those of them that were numbered in bulk, and so may have been learned as usual.
    lone_in_bulk: u16,
}

impl Majority {
    pub(in crate::circuit) fn new() -> Self {
        Self {
            settled: Summary::default(),
            cohorts: Vec::with_capacity(1),
            next: Number::default(),
            gathering_until: Time(0),
            lone_failures: 0,
            lone_in_bulk: 0,
        }
    }

    /// The number that the next call will get.
    pub(in crate::circuit) fn next(&self) -> Number {
        self.next
    }

    /// Forgets the calls so far, but not what is usual.
    pub(in crate::circuit) fn restart(&mut self, is_overloaded: bool) {
        self.settled = self.summary().restarted(is_overloaded);
        self.cohorts.clear();
        (self.gathering_until, self.lone_failures) = (Time(0), 0);
    }

    /// Numbers `calls` new calls, and returns the first number. Those that follow before `together`,
    /// and before any of these has ended, count as starting together with them.
    pub(in crate::circuit) fn start(&mut self, calls: u16, now: Time, together: Time) -> Number {
        let calls = u32::from(calls);
        let cohort = Cohort { numbers: calls, calls, failures: 0, running: calls };
        let is_gathering = now < self.gathering_until;
        if let Some(last) =
            self.cohorts.last_mut().filter(|last| is_gathering && last.numbers < MOST_NUMBERS)
        {
            last.absorb(cohort);
        } else {
            self.push(cohort);
            self.gathering_until = together;
        }
        let first = self.next;
        self.next = first.plus(calls);
        first
    }

    fn push(&mut self, cohort: Cohort) {
        let mut numbers: u32 = self.cohorts.iter().map(|cohort| cohort.numbers).sum();
        while let Some(&first) = self.cohorts.first()
            && (first.running == 0 || numbers >= MOST_NUMBERS)
        {
            numbers -= first.numbers;
            self.cohorts.remove(0).add_to(&mut self.settled);
        }
        if self.cohorts.len() == MOST_COHORTS {
            self.merge_two();
        } else if !self.cohorts.is_empty() {
            self.cohorts.reserve_exact(MOST_COHORTS - self.cohorts.len());
        }
        self.cohorts.push(cohort);
    }

    /// Merges the neighbours that are smallest for their age, so the newest calls stay in exact order.
    fn merge_two(&mut self) {
        let (mut newer, mut best) = (1.0, (f64::INFINITY, 0));
        for (index, pair) in self.cohorts.windows(2).enumerate().rev() {
            let size = f64::from(pair[0].numbers + pair[1].numbers) / newer;
            if size < best.0 {
                best = (size, index);
            }
            newer += f64::from(pair[1].numbers);
        }
        let second = self.cohorts.remove(best.1 + 1);
        self.cohorts[best.1].absorb(second);
    }

    /// Takes a call's outcome. A retry that fails is no evidence, since its call has been counted.
    /// A call that is given up after it `outlived_failures` goes on counting as one that did not fail.
    pub(in crate::circuit) fn end(
        &mut self,
        call: Ticket,
        outcome: Outcome,
        is_alone: bool,
        outlived_failures: bool,
    ) {
        let has_failed = outcome.is_failure() && !call.is_retry;
        let is_evidence = has_failed || outcome == Outcome::Success;
        if is_evidence {
            let streak = self.lone_failures.saturating_add(1);
            let in_bulk = if streak == 1 { 0 } else { self.lone_in_bulk };
            self.lone_in_bulk = in_bulk.saturating_add((call.weight != 1).into());
            self.lone_failures = if has_failed && is_alone { streak } else { 0 };
        }
        if call.progress == Progress::Ended {
            self.gathering_until = Time(0);
            return self.push(Cohort { calls: 1, failures: 1, ..Cohort::default() });
        }
        let Some(index) = self.find(call) else {
            // Its cohort was settled when the timed call that stood for it ended.
            if has_failed && call.weight == 0 {
                self.settled.add_late_failure();
            }
            return;
        };
        if index + 1 == self.cohorts.len() {
            self.gathering_until = Time(0);
        }
        let cohort = &mut self.cohorts[index];
        cohort.running = cohort.running.saturating_sub(call.weight.into());
        cohort.failures += u32::from(has_failed);
        cohort.calls = cohort.calls.saturating_sub((!is_evidence && !outlived_failures).into());
    }

    /// Notes that some untimed calls have succeeded.
    pub(in crate::circuit) fn add_successes(&mut self) {
        self.lone_failures = 0;
    }

    /// The cohort of `call`. An overdue call has only the number of one that started just before it.
    fn find(&self, call: Ticket) -> Option<usize> {
        let mut newer = self.next.after(call.number)?;
        let own = self.cohorts.iter().rposition(|cohort| {
            newer = newer.saturating_sub(cohort.numbers);
            newer == 0
        });
        if call.weight == 0 {
            return own;
        }
        (own.or((!call.is_probe()).then_some(0))?..self.cohorts.len())
            .find(|&index| self.cohorts[index].running > 0)
    }

    /// A run that leads by enough to open the circuit, and by `margin` more.
    pub(in crate::circuit) fn verdict(
        &self,
        calls_at_stake: f64,
        margin: u64,
        is_relapse: bool,
    ) -> Option<Run> {
        let leads = |summary: &Summary, run: Run, against: u64| {
            summary.condemns(run, against, calls_at_stake, is_relapse).then_some(run)
        };
        // A timeout is old news. Later calls that have succeeded since count against it.
        let mut later: u64 = self.cohorts.iter().map(|cohort| cohort.successes()).sum();
        let mut summary = self.settled;
        let run = self.cohorts.iter().find_map(|&cohort| {
            cohort.add_to(&mut summary);
            later -= cohort.successes();
            leads(&summary, summary.run, later + margin)
        });
        let lone = Run { calls: self.lone_failures.into(), failures: self.lone_failures.into() };
        run.or_else(|| leads(&self.settled.without(self.lone_in_bulk), lone, 0))
    }

    /// The calls from the oldest to the newest of the last `failures` to have started, as far as they
    /// are still known.
    pub(in crate::circuit) fn calls_among(&self, failures: u64) -> Counts {
        let mut counts = Counts::default();
        for cohort in self.cohorts.iter().rev().skip_while(|cohort| cohort.failures == 0) {
            if counts.failures < failures {
                counts.calls += u64::from(cohort.calls);
                counts.failures += u64::from(cohort.failures);
            }
        }
        counts
    }

    /// The share of calls that usually fail, from 0 to 1, once a few have ended.
    pub(in crate::circuit) fn usual_share(&self) -> Option<f64> {
        self.summary().known_share()
    }

    /// Whether failures lead among the newest calls.
    pub(in crate::circuit) fn has_lead(&self) -> bool {
        self.summary().run.lead() > 0
    }

    fn summary(&self) -> Summary {
        let mut summary = self.settled;
        for &cohort in &self.cohorts {
            let ended = cohort.calls.saturating_sub(cohort.running).max(cohort.failures);
            Cohort { calls: ended, ..cohort }.add_to(&mut summary);
        }
        summary
    }
}
