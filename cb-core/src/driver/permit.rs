use super::Call;
use super::call::Stage;
use crate::{Breaker, BreakerError, Outcome};

/// Leave to make one call, for work that is no closure or future: a stream, a callback.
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
pub struct Permit(Call);

impl Permit {
    /// Ends the call.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn record(mut self, outcome: Outcome) {
        self.0.finish(outcome);
    }
}

impl Breaker {
    /// Asks for a [`Permit`]. It never waits, whatever `max_wait` is.
    ///
    /// # Errors
    /// The rejection, if the circuit or the bulkhead refuses the call.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn try_acquire(&self) -> Result<Permit, BreakerError> {
        let ticket = self.shell().admit_now()?;
        let mut call = Call::new(self.clone());
        (call.ticket, call.stage) = (Some(ticket), Stage::RUNNING);
        Ok(Permit(call))
    }
}
