//! Every library behind one shape, each called through its own async API.

use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};

use cb_core::Breaker;
use cb_core::testing::sandbox;

use crate::clock::Seconds;
use crate::options::{Knob, Options};

/// The name of cb's breaker in its run's registry.
pub const BREAKER: &str = "lab";

pub const CB: Library = Library {
    name: "cb",
    knobs: &[],
    build: |_| {
        let sandbox = sandbox();
        let breaker = Rc::new(Breaker::builder(BREAKER).register().expect("it has no options"));
        Box::new(move |reply| {
            let (_lasts_for_the_run, breaker) = (&sandbox, Rc::clone(&breaker));
            flight(async move { breaker.call_async(reply).await })
        })
    },
};

pub const NO_BREAKER: Library =
    Library { name: "no-breaker", knobs: &[], build: |_| Box::new(flight) };

/// Knows the dependency's state at every instant, but not which call will fail by chance.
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
    pub knobs: &'static [Knob],
    pub build: fn(&Options) -> Guard,
}

/// A library with one configuration.
#[derive(Clone)]
pub struct Contender {
    pub library: &'static Library,
    pub options: Options,
}

impl Contender {
    pub fn bare(library: &'static Library) -> Self {
        Self { library, options: Options::default() }
    }

    pub fn guard(&self) -> Guard {
        (self.library.build)(&self.options)
    }

    /// A rival may add a shorter timeout than the service's, which the lab applies inside it.
    /// Without one, most could not see a call that its caller drops.
    pub fn timeout(&self) -> Option<Seconds> {
        self.library.knobs.first()?;
        Some(self.options.time_if_on("timeout")?.as_secs_f64())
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

pub fn flight(call: impl Future + 'static) -> Flight {
    Box::pin(async {
        call.await;
    })
}
