//! Plays one seed's traffic through one breaker, in one scenario.
//!
//! Arrivals and answers happen in their scheduled order, however late the machine is. A stall can
//! only shift what a library reads from its own clock.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::task::{Context, Waker};
use std::time::{Duration, Instant};

use crate::dependency::Dependency;
use crate::libraries::{Contender, Flight, Guard, Reply};
use crate::record::{Fate, Record};
use crate::scenario::{SCENARIOS, Scenario};
use crate::traffic::{Call, LENGTH, Traffic};

const TICK: Duration = Duration::from_millis(1);
pub const LATE: Duration = Duration::from_millis(25);

pub struct Run<'a> {
    calls: &'a [Call],
    guard: Guard,
    timeout: Option<Duration>,
    dependency: Dependency,
    /// The dependency as it would be had it never been overloaded. Rejections are judged against
    /// this one, or knocking the real one over would make them free.
    unharmed: Dependency,
    /// When each call in flight is answered, and its place in `flights`.
    answers: BinaryHeap<Reverse<(Duration, usize)>>,
    flights: slab::Slab<Flight>,
    pub record: Record,
}

impl<'a> Run<'a> {
    pub fn new(contender: &Contender, scenario: &Scenario, traffic: &'a Traffic) -> Self {
        let dependency = Dependency::new(scenario.fault, scenario.span(traffic));
        Self {
            calls: &traffic.calls,
            guard: contender.guard(),
            timeout: contender.timeout(),
            unharmed: dependency.clone(),
            dependency,
            answers: BinaryHeap::new(),
            flights: slab::Slab::new(),
            record: Record::default(),
        }
    }

    pub fn each_scenario(contender: &Contender, traffic: &'a Traffic) -> [Self; SCENARIOS.len()] {
        SCENARIOS.map(|scenario| Self::new(contender, &scenario, traffic))
    }

    pub fn advance(&mut self, to: Duration) {
        while let Some(call) = self.calls.first()
            && call.at <= to
        {
            self.calls = &self.calls[1..];
            self.answer(call.at);
            self.send(call);
        }
        self.answer(to);
    }

    fn send(&mut self, call: &Call) {
        let answer = self.dependency.answer(call).within(self.timeout);
        let worthwhile = self.dependency.is_worth_calling(call.at);
        let could_be_good = self.unharmed.answer(call).is_good();
        let mut flight = (self.guard)(Reply::new(answer.ok, worthwhile));
        let fate = if is_over(&mut flight) {
            if could_be_good { Fate::Refused } else { Fate::Spared }
        } else {
            self.dependency.receive(call.at);
            self.answers.push(Reverse((call.at + answer.after, self.flights.insert(flight))));
            if answer.is_good() { Fate::Served } else { Fate::Wasted }
        };
        if could_be_good && fate != Fate::Wasted {
            self.unharmed.receive(call.at);
        }
        self.record.add(fate, self.flights.len());
    }

    fn answer(&mut self, until: Duration) {
        while let Some(&Reverse((at, place))) = self.answers.peek()
            && at <= until
        {
            self.answers.pop();
            assert!(is_over(&mut self.flights.remove(place)), "a call waited inside its breaker");
        }
    }
}

fn is_over(flight: &mut Flight) -> bool {
    flight.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_ready()
}

/// cb's jitter and seatbelt's sampling draw from the thread's generator.
pub fn seed_libraries() {
    fastrand::seed(0);
}

/// Plays all `runs` side by side, and returns the share of the time that they were [`LATE`].
pub fn play(runs: &mut [Run<'_>]) -> f64 {
    let started = Instant::now();
    let (mut now, mut late) = (Duration::ZERO, Duration::ZERO);
    while now < LENGTH {
        now += TICK;
        let elapsed = started.elapsed();
        if elapsed > now + LATE {
            late += TICK;
        }
        std::thread::sleep(now.saturating_sub(elapsed));
        for run in &mut *runs {
            run.advance(now);
        }
    }
    late.div_duration_f64(LENGTH)
}
