//! What the integration tests share.

mod events;
mod ways;

use std::pin::{Pin, pin};
use std::sync::Mutex;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use cb_core::{Breaker, BreakerError, CallError, ErrorKind, Outcome, Snapshot, registry};
pub use events::{Heard, logged};
pub use ways::{Answer, Way, Ways, letter, paused, through_policy, through_timed_policy};

/// An error type as a service would declare it.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// The dependency failed.
    #[error("down")]
    Down,
    /// The dependency answered with a refusal of its own.
    #[error("declined")]
    Declined,
    /// The breaker ended the call.
    #[error(transparent)]
    Breaker(#[from] BreakerError),
}

impl From<CallError<Self>> for Error {
    fn from(error: CallError<Self>) -> Self {
        match error {
            CallError::Breaker(error) => Self::Breaker(error),
            CallError::Inner(error) => error,
        }
    }
}

/// The kind of the breaker's error, if `result` is one.
pub fn kind<T>(result: &Result<T, Error>) -> Option<ErrorKind> {
    match result {
        Err(Error::Breaker(error)) => Some(error.kind()),
        _ => None,
    }
}

/// A dependency that gives scripted answers: `S` succeeds, `F` fails, `D` declines, `P` panics
/// and `H` hangs.
#[derive(Debug)]
pub struct Script(Mutex<(Vec<char>, usize)>);

impl Script {
    /// Plays `answers` in order, and then the last one for ever.
    #[must_use]
    pub fn new(answers: &str) -> Self {
        Self(Mutex::new((answers.chars().filter(|c| !c.is_whitespace()).collect(), 0)))
    }

    /// How many calls it has had.
    #[expect(clippy::missing_panics_doc)]
    pub fn calls(&self) -> usize {
        self.0.lock().unwrap().1
    }

    /// Answers with the call's number, counted from 1.
    #[expect(clippy::missing_errors_doc, clippy::missing_panics_doc)]
    pub fn answer(&self) -> Result<usize, Error> {
        self.next().expect("a sync call cannot hang")
    }

    /// [`answer`](Self::answer) for async callers.
    #[expect(clippy::missing_errors_doc)]
    pub async fn answer_async(&self) -> Result<usize, Error> {
        let Some(answer) = self.next() else { return std::future::pending().await };
        answer
    }

    fn next(&self) -> Option<Result<usize, Error>> {
        let (answer, number) = {
            let (answers, calls) = &mut *self.0.lock().unwrap();
            *calls += 1;
            (answers[(*calls).min(answers.len()) - 1], *calls)
        };
        match answer {
            'S' => Some(Ok(number)),
            'P' => std::panic::resume_unwind(Box::new("scripted")),
            'F' => Some(Err(Error::Down)),
            'D' => Some(Err(Error::Declined)),
            _ => None,
        }
    }
}

/// Makes one call for each letter: `S` succeeds, `F` fails and `I` is ignored.
///
/// # Panics
/// If a call is rejected.
#[track_caller]
pub fn play(breaker: &Breaker, outcomes: &str) {
    for letter in outcomes.chars().filter(|c| !c.is_whitespace()) {
        breaker.try_acquire().unwrap().record(match letter {
            'S' => Outcome::Success,
            'F' => Outcome::Failure,
            _ => Outcome::Ignore,
        });
    }
}

/// The registry's breaker called `name`.
///
/// # Panics
/// If there is none.
#[must_use]
#[track_caller]
pub fn breaker(name: &str) -> Breaker {
    registry().get(name).unwrap()
}

/// The snapshot of [`breaker`].
#[must_use]
#[track_caller]
pub fn snapshot(name: &str) -> Snapshot {
    breaker(name).snapshot()
}

/// `[successes, failures, ignored, cancelled, rejected]`.
///
/// # Panics
/// If they don't add up to `calls`.
#[must_use]
#[track_caller]
pub fn totals(breaker: &Breaker) -> [u64; 5] {
    let Snapshot { calls, successes, failures, ignored, cancelled, rejected, .. } =
        breaker.snapshot();
    let totals = [successes, failures, ignored, cancelled, rejected];
    assert_eq!(calls, totals.iter().sum::<u64>());
    totals
}

/// Polls `future` once, with no executor.
pub fn poll<F: Future + ?Sized>(future: Pin<&mut F>) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(Waker::noop()))
}

/// The output of a future that never waits.
///
/// # Panics
/// If it does wait.
#[track_caller]
pub fn now<F: Future>(future: F) -> F::Output {
    let Poll::Ready(output) = poll(pin!(future)) else { panic!("the future is pending") };
    output
}

/// Compiles only if `value` is `Send`.
pub fn send<T: Send>(value: T) -> T {
    value
}

/// Waits for another thread to bring `condition` about.
///
/// # Panics
/// After 20 s.
#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) {
    let started = std::time::Instant::now();
    while !condition() {
        assert!(started.elapsed() < secs(20), "the condition never came true");
        std::thread::yield_now();
    }
}

/// So many seconds.
#[must_use]
pub const fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

/// So many milliseconds.
#[must_use]
pub const fn millis(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// A `failure_rate` that both the attribute and the builder take.
pub const HALF: f64 = 50.0;
