//! Whether a policy retries. It is part of the type, so that one that doesn't pays nothing for it.

use super::RetryIf;
use crate::Breaker;
use crate::driver::{Attempt, Call, Limits, Once, Plan, Retries, Retry};

pub(super) type PolicyCall<'p, A, L, T, E> =
    Call<&'p Breaker, L, <A as Attempts>::Retries<'p, T, E, <L as Limits>::Expired>>;

/// How many attempts the calls of a [`Policy`](super::Policy) may make: [`Once`] or [`Retrying`].
pub trait Attempts {
    #[doc(hidden)]
    type Retries<'p, T, E, X>: Retries + From<&'p Plan>;

    /// Records `attempt`, and hands it back if it is the call's last.
    #[doc(hidden)]
    fn settle<L: Limits, T, E>(
        call: &mut PolicyCall<'_, Self, L, T, E>,
        attempt: Attempt<T, E, L::Expired>,
        rule: &impl RetryIf<E>,
    ) -> Option<Attempt<T, E, L::Expired>>;

    #[doc(hidden)]
    fn last_failure<L: Limits, T, E>(
        call: &mut PolicyCall<'_, Self, L, T, E>,
    ) -> Option<Attempt<T, E, L::Expired>>;
}

impl Attempts for Once {
    type Retries<'p, T, E, X> = Self;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn settle<L: Limits, T, E>(
        call: &mut PolicyCall<'_, Self, L, T, E>,
        attempt: Attempt<T, E, L::Expired>,
        _: &impl RetryIf<E>,
    ) -> Option<Attempt<T, E, L::Expired>> {
        Some(call.settle(attempt))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn last_failure<L: Limits, T, E>(
        _: &mut PolicyCall<'_, Self, L, T, E>,
    ) -> Option<Attempt<T, E, L::Expired>> {
        None
    }
}

/// The attempts of a policy that was built with [`retries`](super::PolicyBuilder::retries).
#[derive(Clone, Copy, Debug)]
pub struct Retrying;

impl Attempts for Retrying {
    type Retries<'p, T, E, X> = Retry<Result<T, E>, X, &'p Plan>;

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn settle<L: Limits, T, E>(
        call: &mut PolicyCall<'_, Self, L, T, E>,
        attempt: Attempt<T, E, L::Expired>,
        rule: &impl RetryIf<E>,
    ) -> Option<Attempt<T, E, L::Expired>> {
        call.settle_or_retry(attempt, |failure| rule.retry_if(failure))
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn last_failure<L: Limits, T, E>(
        call: &mut PolicyCall<'_, Self, L, T, E>,
    ) -> Option<Attempt<T, E, L::Expired>> {
        call.last_failure()
    }
}
