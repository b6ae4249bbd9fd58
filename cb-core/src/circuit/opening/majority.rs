//! The circuit's own judgement: it opens when more calls fail than succeed.
//!
//! Calls are judged in the order in which they started, and one that is still running has not failed.
//! So quick failures can't outvote slow successes, and in a hang the first timeouts are enough.

use super::window::Counts;
use crate::circuit::state::Outcome;
use crate::circuit::ticket::{Number, Progress, Ticket};
use crate::circuit::time::{Time, real, whole};

const LEAST_LEAD: u64 = 5;

/// Just after an outage, another is likely, and fewer failures are believed.
const LEAST_LEAD_IN_RELAPSE: u64 = 3;

/// However many failures are usual, a majority of them must still open the circuit soon.
const MOST_USUAL_FAILURES: f64 = 0.35;

/// A run with more failures than this was an outage, and is not learned as usual.
const MOST_CHANCE_FAILURES: u64 = 64;

const MOST_COHORTS: usize = 16;

/// The cohorts cover fewer numbers than this, so that they can be told apart as they wrap.
const MOST_NUMBERS: u32 = 1 << 30;

/// By how many calls failures must outnumber the others, where `usual_share` of calls fail anyway.
///
/// Chance gives a lead of `n` with odds of `(p / (1 - p))^n`. The more calls a needless trip would
/// refuse, the longer those odds must be.
pub(crate) fn lead_to_open(usual_share: f64, calls_at_stake: f64) -> u64 {
    lead_beyond_chance(usual_share, calls_at_stake).max(LEAST_LEAD)
}

fn lead_beyond_chance(usual_share: f64, calls_at_stake: f64) -> u64 {
    let share = usual_share.clamp(1e-9, MOST_USUAL_FAILURES);
    // The logarithm of the calls between needless trips. Where many fail anyway, those matter less.
    let certainty = (12.0 - 18.0 * share).min(10.5);
    whole((certainty + calls_at_stake.ln_1p()) / ((1.0 - share) / share).ln())
}

/// The latest calls among which failures have been in the lead throughout.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Run {
    pub(crate) calls: u64,
    pub(crate) failures: u64,
}

impl Run {
    /// Adds `calls`, of which `failures` failed. If that ends the lead, it returns the whole run and
    /// starts afresh.
    pub(crate) fn extend(&mut self, calls: u64, failures: u64) -> Option<Self> {
        self.calls += calls;
        self.failures += failures;
        (self.lead() == 0).then(|| std::mem::take(self))
    }

    /// By how many calls the failures outnumber the others.
    pub(crate) fn lead(self) -> u64 {
        (2 * self.failures).saturating_sub(self.calls)
    }
}

/// The share of failures among about the last `MEMORY` calls.
#[derive(Clone, Copy, Debug, Default)]
struct Share<const MEMORY: u16> {
    calls: f32,
    failures: f32,
}

impl<const MEMORY: u16> Share<MEMORY> {
    #[expect(clippy::cast_precision_loss, reason = "a rough figure")]
    fn add(&mut self, run: Run) {
        let kept = (f32::from(MEMORY) / self.calls).min(1.0);
        self.calls = self.calls * kept + run.calls as f32;
        self.failures = self.failures * kept + run.failures as f32;
    }

    /// With few calls to go by, it assumes that as many again would have succeeded.
    fn cautious(self) -> f64 {
        f64::from(self.failures / self.calls.max(24.0))
    }
}

/// What a sequence of calls adds up to. Only runs that have ended are learned as usual.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Summary {
    run: Run,
    usual: Share<256>,
    /// Follows a rise in scattered errors before chance makes a run of them.
    lately: Share<24>,
    /// The failures of an overloaded dependency are not usual, however long they go on.
    is_overloaded: bool,
}

impl Summary {
    fn add(&mut self, cohort: Cohort) {
        self.add_calls(cohort.calls.into(), cohort.failures.into());
    }

    pub(crate) fn add_calls(&mut self, calls: u64, failures: u64) {
        let was_outage = self.run.lead() > 0 && self.run.failures > MOST_CHANCE_FAILURES;
        let ended = self.run.extend(calls, failures);
        if let Some(run) = ended.filter(|_| !was_outage) {
            if !self.is_overloaded {
                self.usual.add(run);
            }
            self.lately.add(run);
        }
    }

    pub(crate) fn lead(&self) -> u64 {
        self.run.lead()
    }

    pub(crate) fn lead_to_open(&self, calls_at_stake: f64) -> u64 {
        lead_to_open(self.usual_share(), calls_at_stake)
    }

    fn usual_share(&self) -> f64 {
        self.usual.cautious().max(self.lately.cautious())
    }
}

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
    lone_failures: u32,
}

impl Majority {
    pub(in crate::circuit) fn new() -> Self {
        Self {
            settled: Summary::default(),
            cohorts: Vec::with_capacity(1),
            next: Number::default(),
            gathering_until: Time(0),
            lone_failures: 0,
        }
    }

    /// The number that the next call will get.
    pub(in crate::circuit) fn next(&self) -> Number {
        self.next
    }

    /// Forgets the calls so far, but not what is usual.
    pub(in crate::circuit) fn restart(&mut self, is_overloaded: bool) {
        self.settled = Summary { run: Run::default(), is_overloaded, ..self.summary() };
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
            self.settled.add(self.cohorts.remove(0));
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
            self.lone_failures = if has_failed && is_alone { streak } else { 0 };
        }
        if call.progress == Progress::Ended {
            self.gathering_until = Time(0);
            return self.push(Cohort { calls: 1, failures: 1, ..Cohort::default() });
        }
        let Some(index) = self.find(call) else {
            // Its cohort was settled when the timed call that stood for it ended.
            self.settled.usual.failures += f32::from(has_failed && call.weight == 0);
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
            let (lead, share) = (run.lead().saturating_sub(against), summary.usual_share());
            let needed = if is_relapse { lead_beyond_chance } else { lead_to_open };
            (lead >= LEAST_LEAD_IN_RELAPSE && lead >= needed(share, calls_at_stake)).then_some(run)
        };
        // A timeout is old news. Later calls that have succeeded since count against it.
        let mut later: u64 = self.cohorts.iter().map(|cohort| cohort.successes()).sum();
        let mut summary = self.settled;
        let run = self.cohorts.iter().find_map(|&cohort| {
            summary.add(cohort);
            later -= cohort.successes();
            leads(&summary, summary.run, later + margin)
        });
        let lone = Run { calls: self.lone_failures.into(), failures: self.lone_failures.into() };
        run.or_else(|| leads(&self.settled, lone, 0))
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
        let Share { calls, failures } = self.summary().usual;
        (f64::from(calls) >= real(LEAST_LEAD)).then(|| f64::from(failures / calls).min(1.0))
    }

    /// Whether failures lead among the newest calls.
    pub(in crate::circuit) fn has_lead(&self) -> bool {
        self.summary().run.lead() > 0
    }

    fn summary(&self) -> Summary {
        let mut summary = self.settled;
        for &cohort in &self.cohorts {
            summary.add(Cohort {
                calls: cohort.calls.saturating_sub(cohort.running).max(cohort.failures),
                ..cohort
            });
        }
        summary
    }
}
