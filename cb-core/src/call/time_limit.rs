//! `timeout` and `deadline`, for one attempt.

use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use std::time::Duration;

use super::attempt::{Attempt, TimeLimit};
use super::engine::Call;
use super::watch::Watch;
use crate::breaker::Clock;
use crate::circuit::Time;
use crate::timer::{Sleep, sleep, unconstrained};

/// How a body stood to its time limit.
#[derive(Debug)]
pub enum Timed<T> {
    /// It returned in time.
    InTime(T),
    /// It blocked past the limit and then returned. The caller gets the result, and the circuit a failure.
    Late(T),
    /// It was dropped at the limit.
    CutShort,
}

impl<T> Timed<T> {
    /// The same timing for another output.
    #[inline]
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Timed<U> {
        match self {
            Self::InTime(output) => Timed::InTime(change(output)),
            Self::Late(output) => Timed::Late(change(output)),
            Self::CutShort => Timed::CutShort,
        }
    }
}

pin_project_lite::pin_project! {
    /// A body under its attempt's time limit, if there is one.
    #[must_use = "futures do nothing unless polled"]
    pub struct TimeLimited<F> {
        #[pin]
        body: F,
        #[pin]
        alarm: Alarm,
    }
}

pin_project_lite::pin_project! {
    struct Alarm {
        // Set only once the body has to wait.
        #[pin]
        sleep: Option<Sleep>,
        limit: Option<Limit>,
    }
}

struct Limit {
    length: Duration,
    /// A little after the attempt started, so that no time is held against it that it did not have.
    started: Time,
    clock: Clock,
}

impl<'a> Call<'a> {
    /// [`Attempt::watch`], within the call's `timeout` and `deadline`.
    #[inline]
    pub fn watch<F: Future>(&mut self, body: F) -> Watch<'_, 'a, TimeLimited<F>> {
        let body = TimeLimited::new(self.time_limit(), &mut self.attempt, body);
        self.attempt.watch(body)
    }
}

impl<F> TimeLimited<F> {
    /// `limit` is what [`Call::time_limit`] says.
    #[inline]
    pub(super) fn new(limit: Option<(Duration, bool)>, attempt: &mut Attempt<'_>, body: F) -> Self {
        let limit = limit.map(|(length, is_deadline)| {
            let is_short = is_deadline && attempt.has_queued;
            attempt.time_limit = if is_short { TimeLimit::Shortened } else { TimeLimit::Fair };
            let clock = attempt.core.clock.clone();
            Limit { length, started: clock.coarse_ceiling(), clock }
        });
        Self { body, alarm: Alarm { sleep: None, limit } }
    }
}

impl Alarm {
    #[inline]
    fn is_past(&self) -> bool {
        self.limit.as_ref().is_some_and(|Limit { length, started, clock }| {
            clock.before(*started + *length + Duration::from_nanos(1)).is_none()
        })
    }

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let mut this = self.project();
        let Some(Limit { length, started, clock }) = this.limit else { return Poll::Pending };
        if this.sleep.is_none() {
            this.sleep.set(Some(sleep(length.saturating_sub(clock.coarse().since(*started)))));
        }
        this.sleep.as_pin_mut().map_or(Poll::Pending, |sleep| pin!(unconstrained(sleep)).poll(cx))
    }
}

impl<F: Future> Future for TimeLimited<F> {
    type Output = Timed<F::Output>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        // An answer may have come in time, and waited for a caller who was busy with something else.
        let is_polled_late = this.alarm.is_past();
        let polled = this.body.poll(cx);
        let has_blocked = !is_polled_late && this.alarm.is_past();
        match polled {
            Poll::Ready(output) if has_blocked => Poll::Ready(Timed::Late(output)),
            Poll::Ready(output) => Poll::Ready(Timed::InTime(output)),
            Poll::Pending if has_blocked => Poll::Ready(Timed::CutShort),
            Poll::Pending => this.alarm.poll(cx).map(|()| Timed::CutShort),
        }
    }
}
