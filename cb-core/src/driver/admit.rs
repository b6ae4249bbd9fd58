//! The first step of each attempt: getting a ticket, after a backoff or a queue if need be.

use std::borrow::Borrow;
use std::task::{Context, Poll, ready};

use super::call::Stage;
use super::turn::{Turn, Wait};
use super::{Call, Limits, Retries};
use crate::breaker::{Answer, Counter, Entrant};
use crate::{Breaker, BreakerError};

/// How far [`Call::start`] got.
#[derive(Debug)]
#[must_use]
pub enum Start {
    /// The body may run.
    Admitted,
    /// The attempt is refused.
    Rejected(BreakerError),
    /// A backoff or the bulkhead's queue comes first: go on with [`Call::poll_admit`].
    Waiting(Turn),
}

impl<B: Borrow<Breaker>, L: Limits, R: Retries> Call<B, L, R> {
    /// Admits the next attempt, blocking the thread for any backoff or queue.
    ///
    /// # Errors
    /// The rejection, if the circuit or the bulkhead refuses the attempt.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn admit_blocking(&mut self) -> Result<(), BreakerError> {
        if self.pass_gate() {
            return Ok(());
        }
        let answer = match self.ask() {
            Ok(answer) => answer,
            Err(wait) => wait.block(self.shell()),
        };
        self.accept(answer)
    }

    /// The part of [`admit`](super::Steps::admit) that needs no waiting, for hand-written futures.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn start(&mut self) -> Start {
        if self.pass_gate() {
            return Start::Admitted;
        }
        match self.ask() {
            Ok(answer) => self.accept(answer).map_or_else(Start::Rejected, |()| Start::Admitted),
            Err(wait) => Start::Waiting(Turn::new(self.breaker().clone(), wait)),
        }
    }

    /// [`admit`](super::Steps::admit) for hand-written futures, which keep `turn` between polls. It starts
    /// as the default, or as what [`start`](Self::start) returned.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn poll_admit(
        &mut self,
        turn: &mut Turn,
        cx: &mut Context<'_>,
    ) -> Poll<Result<(), BreakerError>> {
        loop {
            if let Some(answer) = turn.poll(cx) {
                let answer = ready!(answer);
                *turn = Turn::default();
                return Poll::Ready(self.accept(answer));
            }
            match self.start() {
                Start::Admitted => return Poll::Ready(Ok(())),
                Start::Rejected(rejection) => return Poll::Ready(Err(rejection)),
                Start::Waiting(waiting) => *turn = waiting,
            }
        }
    }

    /// Admits a first attempt at once or rejects it, whatever `max_wait` is.
    ///
    /// # Errors
    /// The rejection, if the circuit or the bulkhead refuses the attempt.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn admit_now(&mut self) -> Result<(), BreakerError> {
        self.ticket = Some(self.shell().admit_now()?);
        Ok(())
    }

    /// Admits the first attempt of a healthy call.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn pass_gate(&mut self) -> bool {
        if self.retries.pause().is_none()
            && let Some(ticket) = self.shell().pass()
        {
            self.ticket = Some(ticket);
            return true;
        }
        false
    }

    /// The breaker's answer, or what must be waited for first.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn ask(&self) -> Result<Answer, Wait> {
        let entrant = match self.retries.pause() {
            None => Entrant::First,
            Some(pause) if pause.is_zero() => Entrant::Retry,
            Some(pause) => return Err(Wait::Backoff { pause, remaining: self.limits.remaining() }),
        };
        let answer = self.shell().admit(entrant);
        if answer.says_wait() {
            return Err(Wait::Denied {
                entrant,
                denial: answer,
                remaining: self.limits.remaining(),
            });
        }
        Ok(answer)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn accept(&mut self, answer: Answer) -> Result<(), BreakerError> {
        self.ticket = Some(answer.ticket().ok_or_else(|| self.shell().rejection(answer))?);
        if self.retries.pause().is_some() {
            self.stage = Stage::ADMITTED;
            self.retries.forget_failure();
            self.count(Counter::Retries);
        }
        Ok(())
    }
}
