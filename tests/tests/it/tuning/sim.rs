//! Plays calls through a breaker, against a dependency that a closure stands for.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::Poll;
use std::time::Duration;

use cb_core::testing::{Sandbox, sandbox};
use cb_core::{Breaker, Builder, Outcome, Policy, PolicyBuilder, State};
use cb_tests::{poll, secs};
use fastrand::Rng;
use tokio::runtime::{EnterGuard, Runtime};

thread_local! {
    /// Never run. It is only there for its paused clock, which the sandbox follows.
    static PAUSED: &'static Runtime = {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build();
        Box::leak(Box::new(runtime.unwrap()))
    };
}

/// What the dependency knows of a call that reaches it.
#[derive(Clone, Copy)]
pub struct Call {
    pub at: Duration,
    pub others_in_flight: usize,
    /// Uniform from 0 to 1.
    pub luck: f64,
}

/// How a call ends, and after how long. With no outcome, its caller drops it.
#[derive(Clone, Copy)]
pub struct Answer(pub Option<Outcome>, pub Duration);

pub fn ok(after: Duration) -> Answer {
    Answer(Some(Outcome::Success), after)
}

pub fn fail(after: Duration) -> Answer {
    Answer(Some(Outcome::Failure), after)
}

pub fn dropped(after: Duration) -> Answer {
    Answer(None, after)
}

/// A refusal takes a round trip.
pub const AT_ONCE: Duration = Duration::from_millis(2);

/// A dependency that fails `share` of its calls at once, and takes `latency` over the others.
pub fn failing(share: f64, latency: Duration) -> impl Fn(Call) -> Answer + Copy {
    move |call| if call.luck < share { fail(AT_ONCE) } else { ok(latency) }
}

/// What became of the calls that were offered.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub offered: u32,
    pub served: u32,
    pub refused: u32,
    /// Those that found the circuit half-open.
    pub half_open: u32,
    pub most_in_flight: usize,
}

impl Counts {
    pub fn wasted(self) -> u32 {
        self.offered - self.served - self.refused
    }

    pub fn refused_share(self) -> f64 {
        f64::from(self.refused) / f64::from(self.offered)
    }
}

struct InFlight {
    future: Pin<Box<dyn Future<Output = ()>>>,
    reply: Rc<Cell<Option<Outcome>>>,
    outcome: Option<Outcome>,
}

pub struct Sim {
    pub breaker: Breaker,
    pub now: Duration,
    policy: Policy<Outcome, ()>,
    rng: Rng,
    /// By the time of their ending, and then the order of their starting.
    in_flight: BTreeMap<(Duration, u64), InFlight>,
    started: u64,
    _sandbox: Sandbox,
    _paused: EnterGuard<'static>,
}

impl Sim {
    pub fn bare() -> Self {
        Self::new(|breaker| breaker)
    }

    pub fn new(breaker: impl FnOnce(Builder) -> Builder) -> Self {
        Self::with_policy(breaker, |policy| policy)
    }

    pub fn with_policy(
        breaker: impl FnOnce(Builder) -> Builder,
        policy: impl FnOnce(PolicyBuilder<Outcome>) -> PolicyBuilder<Outcome>,
    ) -> Self {
        let paused = PAUSED.with(|runtime| runtime.enter());
        let sandbox = sandbox();
        let breaker = breaker(Breaker::builder("sim")).build().unwrap();
        let policy = policy(Policy::builder(breaker.clone()))
            .classify(|result: &Result<(), Outcome>| result.err().unwrap_or(Outcome::Success));
        Self {
            breaker,
            now: Duration::ZERO,
            policy: policy.build().unwrap(),
            rng: Rng::with_seed(1),
            in_flight: BTreeMap::new(),
            started: 0,
            _sandbox: sandbox,
            _paused: paused,
        }
    }

    /// Offers one call now, and returns how it will end if it is admitted.
    pub fn call(&mut self, dependency: impl FnOnce(Call) -> Answer) -> Option<Answer> {
        let (policy, reply) = (self.policy.clone(), Rc::new(Cell::new(None)));
        let awaited = Rc::clone(&reply);
        let mut future: Pin<Box<dyn Future<Output = ()>>> = Box::pin(async move {
            let body = || {
                poll_fn(|_| match awaited.get() {
                    None => Poll::Pending,
                    Some(Outcome::Success) => Poll::Ready(Ok(())),
                    Some(outcome) => Poll::Ready(Err(outcome)),
                })
            };
            _ = policy.call_async(body).await;
        });
        if poll(future.as_mut()).is_ready() {
            return None;
        }
        let call =
            Call { at: self.now, others_in_flight: self.in_flight.len(), luck: self.rng.f64() };
        let answer @ Answer(outcome, after) = dependency(call);
        self.started += 1;
        self.in_flight
            .insert((self.now + after, self.started), InFlight { future, reply, outcome });
        Some(answer)
    }

    /// Lets time pass, and ends the calls that are due.
    pub fn wait(&mut self, time: Duration) {
        let until = self.now + time;
        while let Some(next) = self.in_flight.first_entry().filter(|next| next.key().0 <= until) {
            let ((at, _), mut call) = next.remove_entry();
            self.move_to(at);
            call.reply.set(call.outcome);
            assert_eq!(poll(call.future.as_mut()).is_ready(), call.outcome.is_some());
        }
        self.move_to(until);
    }

    fn move_to(&mut self, time: Duration) {
        let by = time.saturating_sub(std::mem::replace(&mut self.now, time));
        // It moves the clock when first polled, and then only yields.
        _ = poll(pin!(tokio::time::advance(by)));
    }

    /// Makes one call after another, and returns how many were admitted.
    pub fn in_turn(&mut self, calls: u32, answer: Answer) -> u32 {
        let mut admitted = 0;
        for _ in 0..calls {
            admitted += u32::from(self.call(|_| answer).is_some());
            self.wait(answer.1);
        }
        admitted
    }

    /// Offers `rate` calls a second for so many `seconds`, each at a random time.
    pub fn traffic(
        &mut self,
        rate: f64,
        seconds: f64,
        dependency: impl FnMut(Call) -> Answer,
    ) -> Counts {
        self.bursts(1, rate, seconds, dependency)
    }

    pub fn bursts(
        &mut self,
        size: u32,
        rate: f64,
        seconds: f64,
        mut dependency: impl FnMut(Call) -> Answer,
    ) -> Counts {
        let (end, mut counts) = (self.now + Duration::from_secs_f64(seconds), Counts::default());
        loop {
            let gap =
                Duration::from_secs_f64(-(1.0 - self.rng.f64()).ln() * f64::from(size) / rate);
            self.wait(gap.min(end.saturating_sub(self.now)));
            if self.now >= end {
                return counts;
            }
            for _ in 0..size {
                counts.offered += 1;
                counts.half_open += u32::from(self.breaker.state() == State::HalfOpen);
                match self.call(&mut dependency) {
                    None => counts.refused += 1,
                    Some(Answer(outcome, _)) => {
                        counts.served += u32::from(outcome == Some(Outcome::Success));
                    }
                }
                counts.most_in_flight = counts.most_in_flight.max(self.in_flight.len());
            }
        }
    }

    /// A breaker that has seen ten seconds of healthy traffic, and at least 100 calls.
    pub fn warm(mut self, rate: f64, latency: Duration) -> Self {
        self.traffic(rate, (100.0 / rate).max(10.0), |_| ok(latency));
        self
    }

    pub fn in_flight(&self) -> usize {
        self.in_flight.len()
    }

    /// Lets every call in flight end.
    pub fn finish(&mut self) {
        let last = self.in_flight.last_key_value().map_or(secs(0), |((at, _), _)| *at);
        self.wait(last.saturating_sub(self.now));
    }
}
