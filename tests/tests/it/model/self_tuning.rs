//! What a breaker with no options may and must do, whatever it has learned.
//!
//! Its exact numbers are its own choice, so this model checks each choice against bounds and follows it.

use std::time::Duration;

use cb_core::{Breaker, Mode, Outcome, Permit, Snapshot, State};
use cb_tests::{millis, secs, totals};
use tokio::time::advance;

use super::cases::Step;

struct Running {
    permit: Permit,
    number: usize,
    started: Duration,
}

pub struct Watched {
    breaker: Breaker,
    now: Duration,
    running: Vec<Running>,
    /// Each call's outcome, in the order of starting. One that is still running has none.
    calls: Vec<Option<Outcome>>,
    /// The first call since the circuit last opened or closed. Earlier ones are late.
    first: usize,
    /// Failures in a row with nothing else in flight.
    lone_failures: usize,
    totals: [u64; 5],
    seen: Snapshot,
}

impl Watched {
    pub fn new(breaker: Breaker) -> Self {
        let seen = breaker.snapshot();
        let (running, calls) = (Vec::new(), Vec::new());
        Self {
            breaker,
            now: secs(0),
            running,
            calls,
            first: 0,
            lone_failures: 0,
            totals: [0; 5],
            seen,
        }
    }

    pub async fn play(&mut self, steps: &[Step]) {
        for step in steps {
            match *step {
                Step::Calls(outcome, calls) => {
                    for _ in 0..calls {
                        if self.start() {
                            self.finish(self.running.len() - 1, outcome);
                        }
                    }
                }
                Step::Start => _ = self.start(),
                Step::Finish(which, outcome) if !self.running.is_empty() => {
                    self.finish(which.index(self.running.len()), outcome);
                }
                Step::Finish(..) | Step::Look => {}
                Step::Wait(seconds) => self.wait(secs(seconds)).await,
                Step::SetMode(mode) if mode == self.seen.mode => {}
                Step::SetMode(mode) => {
                    self.breaker.set_mode(mode);
                    self.look_afresh();
                }
                Step::Reset => {
                    self.breaker.reset();
                    self.look_afresh();
                }
            }
        }
    }

    async fn wait(&mut self, time: Duration) {
        advance(time).await;
        self.now += time;
        let before = self.look();
        if (before.state, before.mode) == (State::Open, Mode::Auto) {
            let left = before.retry_after.unwrap().checked_sub(time).filter(|left| !left.is_zero());
            assert_eq!(self.seen.retry_after.filter(|_| self.seen.state == State::Open), left);
        } else {
            assert_eq!(
                self.seen.state == State::Open,
                before.state == State::Open,
                "time opens nothing"
            );
        }
    }

    fn start(&mut self) -> bool {
        let answer = self.breaker.try_acquire();
        let is_admitted = answer.is_ok();
        if let Ok(permit) = answer {
            self.running.push(Running { permit, number: self.calls.len(), started: self.now });
            self.calls.push(None);
        }
        self.totals[4] += u64::from(!is_admitted);
        let before = self.look();
        assert!(before.retry_after.is_none() || !is_admitted, "it said to wait");
        if before.state == State::Closed && !is_admitted {
            let overdue =
                self.running.iter().filter(|call| call.started + secs(1) <= self.now).count();
            assert!(overdue >= 3 && self.running.len() >= 6, "only a pile-up refuses while closed");
            assert_eq!((before.mode, self.seen.state), (Mode::Auto, State::HalfOpen));
        } else {
            assert_eq!(before.retry_after.is_none(), is_admitted);
        }
        is_admitted
    }

    fn finish(&mut self, index: usize, outcome: Outcome) {
        let Running { permit, number, .. } = self.running.remove(index);
        permit.record(outcome);
        self.calls[number] = Some(outcome);
        self.totals
            [if outcome.is_failure() { 1 } else { 2 * usize::from(outcome == Outcome::Ignore) }] +=
            1;
        let is_late = number < self.first;
        if !is_late && outcome != Outcome::Ignore {
            let is_lone =
                outcome.is_failure() && self.running.iter().all(|call| call.number < self.first);
            self.lone_failures = if is_lone { self.lone_failures + 1 } else { 0 };
        }
        let (lead, lone_failures) = (self.greatest_lead(), self.lone_failures);
        let before = self.look();
        if self.seen.state == State::Open && before.state != State::Open {
            assert!(outcome.is_failure() && !is_late && before.mode == Mode::Auto);
            let (wait, hint) = (self.seen.retry_after.unwrap(), outcome.hint().unwrap_or_default());
            assert!(
                (hint.max(millis(100))..=hint.max(secs(30))).contains(&wait),
                "open for {wait:?}"
            );
            let least = if before.last_trip.is_none() { 5 } else { 3 };
            assert!(
                before.state != State::Closed || lead.max(lone_failures) >= least,
                "a lead of {lead}"
            );
        } else if (self.seen.state, before.state, before.mode)
            == (State::Closed, State::Closed, Mode::Auto)
        {
            let is_clean_start = lone_failures as u64 == self.totals[1];
            assert!(lone_failures < if is_clean_start { 5 } else { 30 }, "it should have opened");
        }
        if before.state == State::Open {
            assert_eq!((self.seen.state, self.seen.retry_after), (State::Open, before.retry_after));
        }
    }

    /// By how many calls failures outnumber the others, in the run where that is most.
    fn greatest_lead(&self) -> usize {
        let evidence =
            self.calls[self.first..].iter().filter(|&&call| call != Some(Outcome::Ignore));
        let leads = evidence.scan(0_usize, |lead, call| {
            *lead = if call.is_some_and(Outcome::is_failure) {
                *lead + 1
            } else {
                lead.saturating_sub(1)
            };
            Some(*lead)
        });
        leads.max().unwrap_or(0)
    }

    /// Takes a new snapshot, and returns the one before.
    fn look(&mut self) -> Snapshot {
        let before = std::mem::replace(&mut self.seen, self.breaker.snapshot());
        assert_eq!(totals(&self.breaker), self.totals);
        assert!((0.0..=1.0).contains(&self.seen.admitted_share));
        assert_eq!(self.seen.unhealthy_since.is_none(), self.seen.state == State::Closed);
        if self.seen.state != before.state && self.seen.state != State::HalfOpen {
            (self.first, self.lone_failures) = (self.calls.len(), 0);
        }
        before
    }

    fn look_afresh(&mut self) {
        self.look();
        (self.first, self.lone_failures) = (self.calls.len(), 0);
    }
}
