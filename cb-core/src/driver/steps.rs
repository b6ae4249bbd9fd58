//! A call's steps as futures, for an `async fn` to await.

use std::borrow::Borrow;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::held::ended;
use super::{Call, Limits, Retries, Turn};
use crate::{Breaker, BreakerError};

/// The async steps of a [`Call`]. Each takes the call, or a reference to it, and hands that back.
///
/// Give them a call with no retries itself, under a new name at each step. It can then stay in
/// registers until it has to wait, which one that is lent cannot.
///
/// ```
/// use cb_core::driver::{Attempt, Call, Steps};
/// use cb_core::{Breaker, CallError};
///
/// async fn ping(breaker: &Breaker) -> Result<u8, CallError<String>> {
///     let (call, admission) = Call::new(breaker).admit().await;
///     admission.map_err(CallError::Breaker)?;
///     let (mut call, ended) = call.watch(async { Ok(1) }).await;
///     call.settle(Attempt::new(ended)).into_result()
/// }
/// ```
pub trait Steps: Sized {
    #[doc(hidden)]
    type Breaker: Borrow<Breaker>;
    /// The call's time limits.
    type Limits: Limits;
    #[doc(hidden)]
    type Retries: Retries;

    #[doc(hidden)]
    fn as_call(&mut self) -> &mut Call<Self::Breaker, Self::Limits, Self::Retries>;

    /// Admits the first attempt of a healthy call, and says whether it did. [`admit`](Self::admit)
    /// begins with this, but an `async fn` that tries it first is spared setting up a future.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn pass(mut self) -> (Self, bool) {
        let passed = self.as_call().pass_gate();
        (self, passed)
    }

    /// Admits the next attempt, after any backoff or queue.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn admit(self) -> Admit<Self> {
        Admit { turn: Turn::default(), call: Some(self) }
    }

    /// Runs an admitted attempt's async body, until it ends or its time is up.
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn watch<F: Future>(self, body: F) -> Watch<Self, F, <Self::Limits as Limits>::Alarm> {
        Watch { body: Some(body), alarm: Default::default(), call: Some(self) }
    }
}

impl<B: Borrow<Breaker>, L: Limits, R: Retries> Steps for Call<B, L, R> {
    type Breaker = B;
    type Limits = L;
    type Retries = R;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn as_call(&mut self) -> &mut Self {
        self
    }
}

impl<B: Borrow<Breaker>, L: Limits, R: Retries> Steps for &mut Call<B, L, R> {
    type Breaker = B;
    type Limits = L;
    type Retries = R;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn as_call(&mut self) -> &mut Call<B, L, R> {
        self
    }
}

pin_project_lite::pin_project! {
    /// The future of [`Steps::admit`].
    #[must_use = "futures do nothing unless polled"]
    pub struct Admit<C> {
        turn: Turn,
        call: Option<C>,
    }
}

impl<C: Steps> Future for Admit<C> {
    type Output = (C, Result<(), BreakerError>);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        let call = this.call.as_mut().unwrap_or_else(ended).as_call();
        let admission = ready!(call.poll_admit(this.turn, cx));
        Poll::Ready((this.call.take().unwrap_or_else(ended), admission))
    }
}

pin_project_lite::pin_project! {
    /// The future of [`Steps::watch`].
    #[must_use = "futures do nothing unless polled"]
    pub struct Watch<C, F, A> {
        // Before `call`, so that the body is gone by the time its place is free.
        #[pin]
        body: Option<F>,
        #[pin]
        alarm: A,
        call: Option<C>,
    }
}

impl<C: Steps, F: Future> Future for Watch<C, F, <C::Limits as Limits>::Alarm> {
    type Output = (C, Result<F::Output, <C::Limits as Limits>::Expired>);

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        let call = this.call.as_mut().unwrap_or_else(ended).as_call();
        let result = ready!(call.poll_slot(this.body, ended, this.alarm, cx));
        Poll::Ready((this.call.take().unwrap_or_else(ended), result))
    }
}
