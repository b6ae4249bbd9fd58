use crate::breaker::Ticket;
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
pub struct Permit {
    breaker: Breaker,
    ticket: Option<Ticket>,
}

impl Permit {
    /// Ends the call.
    #[inline(always)]
    pub fn record(mut self, outcome: Outcome) {
        self.finish(outcome);
    }

    #[inline(always)]
    fn finish(&mut self, outcome: Outcome) {
        if let Some(ticket) = self.ticket.take() {
            self.breaker.shell().finish(ticket, outcome);
        }
    }
}

impl Drop for Permit {
    #[inline(always)]
    fn drop(&mut self) {
        self.finish(Outcome::Failure);
    }
}

impl Breaker {
    /// Asks for a [`Permit`]. It never waits, whatever `max_wait` is.
    ///
    /// # Errors
    /// The rejection, if the circuit or the bulkhead refuses the call.
    #[inline(always)]
    pub fn try_acquire(&self) -> Result<Permit, BreakerError> {
        let ticket = self.shell().admit_now()?;
        Ok(Permit { breaker: self.clone(), ticket: Some(ticket) })
    }
}
