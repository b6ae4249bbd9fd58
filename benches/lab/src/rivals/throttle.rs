//! The client-side throttle of Google's SRE book ("Handling Overload"). It rejects a call with the
//! chance (requests - K * accepts) / (requests + 1), counted over a recent window.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::time::{Duration, Instant};

use super::knobs::{TIMEOUT, choice, wait};
use crate::contender::{Guard, Library, flight};
use crate::options::{Knob, Options};

pub const SRE_THROTTLE: Library = Library {
    name: "sre-throttle",
    knobs: &[
        choice(
            "k_percent",
            &[105.0, 110.0, 125.0, 140.0, 160.0, 180.0, 200.0, 250.0, 400.0],
            200.0,
        ),
        Knob { first: 2.0, ..wait("window") },
        TIMEOUT,
    ],
    build,
};

/// A request counts when it ends, so that calls in flight don't weigh as failures.
struct History {
    window: Duration,
    /// When each request ended, and whether it was accepted.
    requests: VecDeque<(Instant, bool)>,
    accepts: u32,
}

impl History {
    fn chance_of_rejection(&mut self, k: f64) -> f64 {
        let now = Instant::now();
        while let Some(&(at, accepted)) = self.requests.front()
            && at + self.window < now
        {
            self.requests.pop_front();
            self.accepts -= u32::from(accepted);
        }
        let requests = f64::from(u32::try_from(self.requests.len()).expect("a window of calls"));
        (requests - k * f64::from(self.accepts)) / (requests + 1.0)
    }
}

/// Counts when it is dropped, as its caller may drop it.
struct Request {
    history: Rc<RefCell<History>>,
    accepted: bool,
}

impl Drop for Request {
    fn drop(&mut self) {
        let mut history = self.history.borrow_mut();
        history.requests.push_back((Instant::now(), self.accepted));
        history.accepts += u32::from(self.accepted);
    }
}

fn build(options: &Options) -> Guard {
    let k = options.share("k_percent").into();
    let history = History { window: options.time("window"), requests: VecDeque::new(), accepts: 0 };
    let history = Rc::new(RefCell::new(history));
    Box::new(move |reply| {
        let admitted = fastrand::f64() >= history.borrow_mut().chance_of_rejection(k);
        let mut request = Request { history: Rc::clone(&history), accepted: false };
        flight(async move {
            request.accepted = admitted && reply.await.is_ok();
            drop(request);
        })
    })
}
