//! The first step of each attempt: getting a ticket, after a backoff or a queue if need be.

use std::borrow::Borrow;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::call::Stage;
use super::turn::{Turn, Wait};
use super::{Call, Limits, Retries};
use crate::breaker::{Counter, Denial, Entrant, Refusal, Ticket};
use crate::circuit::Time;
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
    #[inline]
    pub fn admit_blocking(&mut self) -> Result<(), BreakerError> {
        let answer = self.ask().unwrap_or_else(|wait| wait.block(self.shell()));
        self.accept(answer)
    }

    /// Admits the next attempt, after any backoff or queue.
    #[inline]
    pub fn admit(&mut self) -> Admit<'_, B, L, R> {
        Admit { call: self, turn: None }
    }

    /// The part of [`admit`](Self::admit) that needs no waiting, for hand-written futures.
    #[inline]
    pub fn start(&mut self) -> Start {
        match self.ask() {
            Ok(answer) => self.accept(answer).map_or_else(Start::Rejected, |()| Start::Admitted),
            Err(wait) => Start::Waiting(Turn::new(self.breaker().clone(), wait)),
        }
    }

    /// [`admit`](Self::admit) for hand-written futures, which keep `turn` between polls. It starts
    /// as `None`, or as what [`start`](Self::start) returned.
    #[inline]
    pub fn poll_admit(
        &mut self,
        turn: &mut Option<Turn>,
        cx: &mut Context<'_>,
    ) -> Poll<Result<(), BreakerError>> {
        let waiting = match turn {
            Some(waiting) => waiting,
            None => match self.start() {
                Start::Admitted => return Poll::Ready(Ok(())),
                Start::Rejected(rejection) => return Poll::Ready(Err(rejection)),
                Start::Waiting(waiting) => turn.insert(waiting),
            },
        };
        let answer = ready!(waiting.poll(cx));
        *turn = None;
        Poll::Ready(self.accept(answer))
    }

    /// Admits an attempt at once or rejects it, whatever `max_wait` is.
    #[inline]
    pub(super) fn admit_now(&mut self) -> Result<(), BreakerError> {
        let answer = self.ask().unwrap_or_else(|_| Err(self.shell().refuse_place()));
        self.accept(answer)
    }

    /// The breaker's answer, or what must be waited for first.
    #[inline]
    fn ask(&self) -> Result<Result<Ticket, Refusal>, Wait> {
        let entrant = match self.retries.pause() {
            None => Entrant::First,
            Some(pause) if pause.is_zero() => Entrant::Retry,
            Some(pause) => return Err(Wait::Backoff { pause, remaining: self.limits.remaining() }),
        };
        match self.shell().admit(entrant) {
            Ok(ticket) => Ok(Ok(ticket)),
            Err(Denial::Refused(refusal)) => Ok(Err(refusal)),
            Err(Denial::Full(max_wait)) => {
                Err(Wait::Queue { entrant, limit: max_wait.min(self.limits.remaining()) })
            }
        }
    }

    #[inline]
    fn accept(&mut self, answer: Result<Ticket, Refusal>) -> Result<(), BreakerError> {
        match answer {
            Ok(ticket) => {
                self.ticket = Some(ticket);
                self.stage = Stage::Admitted;
                if self.retries.pause().is_some() {
                    self.waiting_since = Time::NEVER;
                    self.retries.forget_failure();
                    self.count(Counter::Retries);
                }
                Ok(())
            }
            Err(refusal) => Err(self.shell().error(refusal.kind, Some(refusal.retry_after))),
        }
    }
}

/// The future of [`Call::admit`].
#[must_use = "futures do nothing unless polled"]
pub struct Admit<'a, B: Borrow<Breaker>, L, R: Retries> {
    call: &'a mut Call<B, L, R>,
    turn: Option<Turn>,
}

impl<B: Borrow<Breaker>, L: Limits, R: Retries> Future for Admit<'_, B, L, R> {
    type Output = Result<(), BreakerError>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let Self { call, turn } = self.get_mut();
        call.poll_admit(turn, cx)
    }
}
