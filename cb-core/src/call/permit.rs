//! An attempt that the user carries out by hand.

use super::attempt::{Attempt, Stage};
use super::ended::Verdict;
use crate::breaker::Breaker;
use crate::circuit::Outcome;
use crate::error::BreakerError;

/// Permission for one attempt, for work that is no closure, future or stream.
///
/// Dropping it unrecorded is a failure, so that an early `?` loses nothing.
///
/// ```
/// use cb_core::{Breaker, Outcome};
///
/// let feed = Breaker::builder("feed").build()?;
/// let permit = feed.try_acquire()?;
/// std::thread::spawn(move || permit.record(Outcome::Success)).join().unwrap();
///
/// assert_eq!(feed.snapshot().successes, 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
#[must_use = "a permit that is dropped unrecorded counts as a failure"]
pub struct Permit(Attempt<'static>);

impl Permit {
    /// Ends the attempt.
    #[inline]
    pub fn record(mut self, outcome: Outcome) {
        self.0.end(Verdict::in_time(outcome));
    }

    /// Gives the permit back with no evidence, as when its reader lost interest.
    pub fn cancel(mut self) {
        self.0.cancel();
    }
}

impl Breaker {
    /// Asks for a [`Permit`]. It never waits, whatever `max_wait` is.
    ///
    /// # Errors
    /// The rejection, if the circuit, the rate limit or the bulkhead refuses the call.
    #[inline]
    pub fn try_acquire(&self) -> Result<Permit, BreakerError> {
        let mut attempt = Attempt::through(self.clone().into_call());
        attempt.first_step().now(&mut attempt)?;
        attempt.stage = Stage::Running;
        Ok(Permit(attempt))
    }
}
