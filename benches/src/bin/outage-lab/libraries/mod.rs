//! Every library behind one shape, through its own async API.

mod cb;
mod failsafe;
mod recloser;
mod seatbelt;
mod tower_resilience;

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use crate::options::{Knob, Options};

pub use cb::CB;

pub const PEERS: [&Library; 4] = [
    &failsafe::FAILSAFE,
    &recloser::RECLOSER,
    &seatbelt::SEATBELT,
    &tower_resilience::TOWER_RESILIENCE,
];

pub fn tunable() -> impl Iterator<Item = &'static Library> {
    PEERS.into_iter().chain([&CB])
}

pub const NO_BREAKER: Library =
    Library { name: "no breaker", knobs: &[], build: |_| Box::new(|reply| flight(reply)) };

/// Knows the dependency's state at every instant, but not the luck of a call. No breaker can expect
/// to lose fewer calls.
pub const IDEAL: Library = Library {
    name: "ideal",
    knobs: &[],
    build: |_| Box::new(|reply| if reply.worthwhile { flight(reply) } else { flight(async {}) }),
};

/// A call through a breaker. It ends on its first poll if it is rejected, and else on its second.
pub type Flight = Pin<Box<dyn Future<Output = ()>>>;

/// One breaker.
pub type Guard = Box<dyn Fn(Reply) -> Flight>;

pub struct Library {
    pub name: &'static str,
    /// Its options, each set to the best value found.
    pub knobs: &'static [Knob],
    pub build: fn(&Options) -> Guard,
}

impl Library {
    pub fn tuned(&'static self) -> Contender {
        Contender { library: self, options: Options(self.knobs.to_vec()) }
    }
}

/// A library with one configuration.
#[derive(Clone)]
pub struct Contender {
    pub library: &'static Library,
    pub options: Options,
}

impl Contender {
    pub fn guard(&self) -> Guard {
        (self.library.build)(&self.options)
    }

    /// The lab applies this itself, inside the breaker, so that libraries with no timeout of their
    /// own have one too.
    pub fn timeout(&self) -> Option<Duration> {
        self.options.0.first().and_then(|_| self.options.time_if_on("timeout"))
    }
}

/// The dependency's side of a call: pending once, then its result.
pub struct Reply {
    ok: bool,
    worthwhile: bool,
    sent: bool,
}

impl Reply {
    pub fn new(ok: bool, worthwhile: bool) -> Self {
        Self { ok, worthwhile, sent: false }
    }
}

impl Future for Reply {
    type Output = Result<(), ()>;

    fn poll(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<Self::Output> {
        if std::mem::replace(&mut self.sent, true) {
            Poll::Ready(self.ok.then_some(()).ok_or(()))
        } else {
            Poll::Pending
        }
    }
}

fn flight(call: impl Future + 'static) -> Flight {
    Box::pin(async {
        call.await;
    })
}

/// `first`, doubled `times` times, but no further than `max`. A lower `max` keeps it constant.
fn doubled(first: Duration, times: u32, max: Duration) -> Duration {
    first.saturating_mul(2_u32.saturating_pow(times)).min(max).max(first)
}
