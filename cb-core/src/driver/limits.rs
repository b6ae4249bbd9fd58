//! `timeout` and `deadline`.

use std::convert::Infallible;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;

use super::Plan;
use crate::{Breaker, BreakerError};

/// The time limits of a [`Call`](super::Call).
pub trait Limits {
    /// What an attempt that ran out of time ends with.
    type Expired: Clone + Into<BreakerError>;
    /// The timer of one attempt, which the caller keeps pinned beside the body.
    type Alarm: Default;

    /// Starts the deadline.
    fn start(plan: &Plan, breaker: &Breaker) -> Self;

    /// The time to the deadline, or `Duration::MAX`.
    fn remaining(&self) -> Duration;

    /// Called whenever the body is pending. The first call arms `alarm`.
    fn poll_expired(
        &self,
        alarm: Pin<&mut Self::Alarm>,
        breaker: &Breaker,
        cx: &mut Context<'_>,
    ) -> Poll<Self::Expired>;
}

/// No time limit.
#[derive(Clone, Copy, Debug)]
pub struct Untimed;

impl Limits for Untimed {
    type Expired = Infallible;
    type Alarm = ();

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn start(_: &Plan, _: &Breaker) -> Self {
        Self
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn remaining(&self) -> Duration {
        Duration::MAX
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn poll_expired(&self, _: Pin<&mut ()>, _: &Breaker, _: &mut Context<'_>) -> Poll<Infallible> {
        Poll::Pending
    }
}

impl From<Infallible> for BreakerError {
    fn from(never: Infallible) -> Self {
        match never {}
    }
}

#[cfg(feature = "tokio")]
pub use timed::{Alarm, Timed};

#[cfg(feature = "tokio")]
mod timed {
    use tokio::time::{Instant, Sleep, sleep_until};

    use super::{Breaker, BreakerError, Context, Duration, Limits, Pin, Plan, Poll};
    use crate::ErrorKind;
    use crate::driver::timer::LONGEST;

    /// A plan's `timeout` and `deadline`, on tokio's timer. Either may be absent.
    #[derive(Clone, Copy, Debug)]
    pub struct Timed {
        timeout: Option<Duration>,
        deadline: Option<Instant>,
    }

    pin_project_lite::pin_project! {
        /// The timer of one attempt. A body that is ready at once never arms it.
        #[derive(Debug, Default)]
        pub struct Alarm {
            #[pin]
            sleep: Option<Sleep>,
        }
    }

    fn deadline(plan: &Plan, breaker: &Breaker) -> Option<Instant> {
        breaker.shell().retuned(plan).deadline.map(from_now)
    }

    fn from_now(limit: Duration) -> Instant {
        Instant::now() + limit.min(LONGEST)
    }

    impl Limits for Timed {
        type Expired = BreakerError;
        type Alarm = Alarm;

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn start(plan: &Plan, breaker: &Breaker) -> Self {
            let deadline = plan.deadline.and_then(|_| deadline(plan, breaker));
            Self { timeout: plan.timeout, deadline }
        }

        #[cfg_attr(not(debug_assertions), inline(always))]
        fn remaining(&self) -> Duration {
            self.deadline.map_or(Duration::MAX, |deadline| deadline.duration_since(Instant::now()))
        }

        fn poll_expired(
            &self,
            alarm: Pin<&mut Alarm>,
            breaker: &Breaker,
            cx: &mut Context<'_>,
        ) -> Poll<BreakerError> {
            let mut timer = alarm.project().sleep;
            if timer.is_none() {
                let timeout = breaker.shell().retuned_timeout(self.timeout).map(from_now);
                if let Some(first) = timeout.into_iter().chain(self.deadline).min() {
                    timer.set(Some(sleep_until(first)));
                }
            }
            let Some(timer) = timer.as_pin_mut() else { return Poll::Pending };
            // A body that spends the task's whole budget on every poll must not starve its timer.
            let timer = std::pin::pin!(tokio::task::coop::unconstrained(timer));
            timer.poll(cx).map(|()| breaker.shell().error(ErrorKind::TimedOut, None))
        }
    }
}
