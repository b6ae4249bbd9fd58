use std::ops::Add;
use std::time::Duration;

/// Nanoseconds on a monotonic clock. Sums saturate, so no duration overflows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Time(pub(crate) u64);

impl Time {
    pub(crate) const NEVER: Self = Self(u64::MAX);

    #[inline]
    pub(crate) fn since(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(earlier.0))
    }

    /// What to tell a call that must wait until this time, after a `wait` in nanoseconds. It is never zero,
    /// and never more than that wait, though `now` may lag.
    #[inline]
    pub(crate) fn left(self, wait: u64, now: Self) -> Duration {
        Duration::from_nanos(self.0.saturating_sub(now.0).min(wait).max(1))
    }

    pub(super) fn minus(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(nanos(duration)))
    }
}

impl Add<Duration> for Time {
    type Output = Self;

    #[inline]
    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(nanos(duration)))
    }
}

#[inline]
pub(crate) fn nanos(duration: Duration) -> u64 {
    u64::try_from(duration.as_nanos()).unwrap_or(u64::MAX)
}

/// The time of an event. Most events never ask for it, so the caller may put off reading a clock.
pub(crate) trait Now {
    fn get(&self) -> Time;

    fn reached(&self, time: Time) -> bool {
        self.get() >= time
    }
}

impl Now for Time {
    fn get(&self) -> Time {
        *self
    }
}

/// A number of seconds, which may be out of range, as a duration.
pub(super) fn seconds(seconds: f64) -> Duration {
    Duration::from_nanos(whole(seconds * 1e9 - 0.5))
}

/// A count, for arithmetic with rates and shares.
#[expect(clippy::cast_precision_loss, reason = "no count reaches 2^53")]
pub(crate) fn real(count: u64) -> f64 {
    count as f64
}

/// The least count that is not under `value`.
#[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "the cast saturates")]
pub(super) fn whole(value: f64) -> u64 {
    value.ceil() as u64
}
