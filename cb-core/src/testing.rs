//! A registry and a clock for each test. Needs the `test-util` feature.
//!
//! ```
//! use std::time::Duration;
//! use cb_core::{State, circuit_breaker, registry};
//!
//! #[circuit_breaker(name = "mail", threshold = 1, cooldown = "30s")]
//! fn send() -> Result<(), String> { Err("down".into()) }
//!
//! let sandbox = cb_core::testing::sandbox();
//! send().unwrap_err();
//! sandbox.advance(Duration::from_secs(30));
//! assert_eq!(registry().get("mail").unwrap().state(), State::HalfOpen);
//! ```

use std::cell::RefCell;
use std::sync::{Arc, Weak};
use std::time::Duration;

use crate::breaker::{Clock, TestClock};
use crate::registry::Registry;

thread_local! {
    /// The sandboxes that this thread has joined, innermost last. A dropped one is passed over.
    static JOINED: RefCell<Vec<Weak<Registry>>> = const { RefCell::new(Vec::new()) };
}

pub(crate) fn current() -> Option<Registry> {
    let innermost = JOINED.try_with(|joined| joined.borrow().iter().rev().find_map(Weak::upgrade));
    innermost.ok().flatten().map(|registry| Registry::clone(&registry))
}

fn join(registry: &Weak<Registry>) {
    JOINED.with_borrow_mut(|joined| {
        joined.retain(|other| other.strong_count() > 0 && !other.ptr_eq(registry));
        joined.push(registry.clone());
    });
}

/// Gives the current thread a fresh registry, until the sandbox is dropped.
///
/// Annotated functions, [`registry()`](crate::registry()) and builders on this thread all use it, so
/// tests that run in parallel cannot trip each other's breakers.
pub fn sandbox() -> Sandbox {
    let clock = Arc::new(TestClock::new());
    let registry = Arc::new(Registry::new(Clock { test: Some(Arc::clone(&clock)) }, false));
    let sandbox = Sandbox { registry, clock };
    sandbox.join();
    sandbox
}

/// A test's own registry and clock. The clock follows tokio's, which is real time unless paused.
#[derive(Debug)]
#[must_use = "the sandbox ends when this is dropped"]
pub struct Sandbox {
    registry: Arc<Registry>,
    clock: Arc<TestClock>,
}

impl Sandbox {
    /// Moves the clock of this sandbox's breakers forward.
    ///
    /// `timeout`, `deadline`, backoff and `max_wait` run on timers instead: move those with tokio's
    /// paused time, which moves this clock too.
    pub fn advance(&self, by: Duration) {
        self.clock.advance(by);
        for breaker in self.registry.breakers() {
            breaker.core().refresh();
            breaker.keyed_breakers().for_each(|keyed| keyed.core().refresh());
        }
    }

    /// Makes the calling thread use this sandbox too.
    pub fn join(&self) {
        join(&Arc::downgrade(&self.registry));
    }

    /// [`join`](Self::join) as a function to send elsewhere, such as a runtime's `on_thread_start`.
    pub fn joiner(&self) -> impl Fn() + Clone + Send + Sync + use<> {
        let registry = Arc::downgrade(&self.registry);
        move || join(&registry)
    }
}
