//! Plays one scenario through one breaker.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::task::{Context, Waker};

use slab::Slab;

use crate::clock::{Clock, Moment, Seconds};
use crate::contender::{Contender, Flight, Guard, Reply};
use crate::dependency::Dependency;
use crate::scenario::Scenario;
use crate::service::Patience;
use crate::traffic::{Call, Traffic};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// It was sent, and succeeded in time.
    Served,
    /// It was sent, and failed or came too late.
    Wasted,
    Rejected,
}

struct InFlight {
    call: Call,
    flight: Flight,
    served: bool,
    dropped: bool,
}

struct Run<'a> {
    guard: Guard,
    patience: Patience,
    traffic: Traffic<'a>,
    dependency: Dependency<'a>,
    flights: Slab<InFlight>,
    /// When each call in flight ends, and its place in `flights`.
    endings: BinaryHeap<Reverse<(Moment, usize)>>,
}

/// Tells `observe` the start and the fate of each call, in order.
pub fn play(
    contender: &Contender,
    scenario: &Scenario<'_>,
    mut observe: impl FnMut(Seconds, Fate),
) {
    let mut clock = Clock::start();
    // Breakers draw their jitter from the thread's generator.
    fastrand::seed(!scenario.seed);
    let mut run = Run {
        guard: contender.guard(),
        patience: contender.timeout().map_or(scenario.service.patience, Patience::Timeout),
        traffic: Traffic::new(scenario),
        dependency: Dependency::new(scenario),
        flights: Slab::new(),
        endings: BinaryHeap::new(),
    };
    loop {
        if let Some(&Reverse((at, place))) = run.endings.peek()
            && run.traffic.next_at().is_none_or(|next| at <= next)
        {
            run.endings.pop();
            clock.move_to(at.seconds());
            run.end(at.seconds(), place);
        } else if let Some(call) = run.traffic.next_call() {
            clock.move_to(call.at);
            observe(call.at, run.start(call));
        } else {
            return;
        }
    }
}

impl Run<'_> {
    fn start(&mut self, call: Call) -> Fate {
        let (Patience::Timeout(limit) | Patience::Drop(limit)) = self.patience;
        let mut if_sent = self.dependency;
        let answer = if_sent.answer(call);
        let late = answer.after > limit;
        let served = answer.ok && !late;
        let mut flight = (self.guard)(Reply::new(served, answer.worthwhile));
        if is_over(&mut flight) {
            self.traffic.ended(call, call.at, false);
            return Fate::Rejected;
        }
        self.dependency = if_sent;
        let dropped = late && matches!(self.patience, Patience::Drop(_));
        let place = self.flights.insert(InFlight { call, flight, served, dropped });
        self.endings.push(Reverse((Moment::new(call.at + answer.after.min(limit)), place)));
        if served { Fate::Served } else { Fate::Wasted }
    }

    fn end(&mut self, at: Seconds, place: usize) {
        let InFlight { call, mut flight, served, dropped } = self.flights.remove(place);
        assert!(dropped || is_over(&mut flight), "a call waited inside its breaker");
        self.traffic.ended(call, at, served);
    }
}

fn is_over(flight: &mut Flight) -> bool {
    flight.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_ready()
}
