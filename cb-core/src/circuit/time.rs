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
