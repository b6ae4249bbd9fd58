//! Finds the calls that outlast `slow_call`, with no timer and no entry for each call.
//!
//! Calls that start within a quarter of the limit of each other form a cohort, which only counts
//! them. When its youngest member is overdue they all are, and the oldest by at most that quarter.

use std::time::Duration;

use super::Period;
use super::time::{Now, Time, nanos};

/// A running call, which is enough to find its cohort.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Member {
    pub(crate) period: Period,
    pub(crate) started: Time,
}

#[derive(Debug)]
struct Cohort {
    period: Period,
    limit: u64,
    /// When its oldest and youngest members started.
    oldest: Time,
    youngest: Time,
    running: u64,
}

impl Cohort {
    /// A call that takes exactly the limit is in time.
    fn overdue_at(&self, started: Time) -> Time {
        Time(started.0.saturating_add(self.limit).saturating_add(1))
    }
}

/// How a call stood when it finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pace {
    InTime,
    /// Overdue, and not yet counted.
    Slow,
    /// Counted as slow while it ran.
    Counted,
}

#[derive(Debug, Default)]
pub(crate) struct Cohorts(Vec<Cohort>);

impl Cohorts {
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn join(&mut self, period: Period, limit: Duration, now: Time) -> Member {
        let limit = nanos(limit);
        match self.0.last_mut() {
            Some(last)
                if (last.period, last.limit) == (period, limit)
                    && now.0.abs_diff(last.oldest.0) <= limit / 4 =>
            {
                last.running += 1;
                last.oldest = last.oldest.min(now);
                last.youngest = last.youngest.max(now);
            }
            _ => self.0.push(Cohort { period, limit, oldest: now, youngest: now, running: 1 }),
        }
        Member { period, started: now }
    }

    pub(crate) fn leave(&mut self, member: Member, now: &impl Now) -> Pace {
        let is_own = |cohort: &Cohort| {
            cohort.period == member.period
                && (cohort.oldest..=cohort.youngest).contains(&member.started)
        };
        let Some(index) = self.0.iter().rposition(is_own) else {
            return Pace::Counted;
        };
        let cohort = &mut self.0[index];
        let overdue_at = cohort.overdue_at(member.started);
        cohort.running -= 1;
        if cohort.running == 0 {
            self.0.remove(index);
        }
        if now.reached(overdue_at) { Pace::Slow } else { Pace::InTime }
    }

    /// Removes the oldest overdue cohort, and returns its period and size.
    #[inline]
    pub(crate) fn pop_overdue(&mut self, now: &impl Now) -> Option<(Period, u64)> {
        let index =
            self.0.iter().position(|cohort| now.reached(cohort.overdue_at(cohort.youngest)))?;
        let cohort = self.0.remove(index);
        Some((cohort.period, cohort.running))
    }
}
