//! Finds the calls that outlast `slow_call`, with no timer and no entry for each call.
//!
//! Calls that start within a quarter of the limit of each other form a cohort, which only counts
//! them. When its youngest member is overdue they all are, and the oldest by at most that quarter.

use std::collections::VecDeque;
use std::num::NonZeroU32;
use std::time::Duration;

use super::Period;
use super::time::{Now, Time};

/// A running call's membership of a cohort.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Member {
    cohort: NonZeroU32,
    overdue_at: Time,
}

#[derive(Debug)]
struct Cohort {
    id: NonZeroU32,
    period: Period,
    limit: Duration,
    joinable_until: Time,
    overdue_at: Time,
    running: u64,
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
pub(crate) struct Cohorts {
    cohorts: VecDeque<Cohort>,
    issued: u32,
}

impl Cohorts {
    pub(crate) fn is_empty(&self) -> bool {
        self.cohorts.is_empty()
    }

    pub(crate) fn join(&mut self, period: Period, limit: Duration, now: Time) -> Member {
        // A call that takes exactly the limit is in time.
        let overdue_at = now + limit + Duration::from_nanos(1);
        if let Some(last) = self.cohorts.back_mut()
            && (last.period, last.limit) == (period, limit)
            && now < last.joinable_until
        {
            last.running += 1;
            last.overdue_at = overdue_at;
            return Member { cohort: last.id, overdue_at };
        }
        let id = NonZeroU32::MIN.saturating_add(self.issued);
        self.issued = self.issued.wrapping_add(1);
        let joinable_until = now + limit / 4;
        self.cohorts.push_back(Cohort {
            id,
            period,
            limit,
            joinable_until,
            overdue_at,
            running: 1,
        });
        Member { cohort: id, overdue_at }
    }

    pub(crate) fn leave(&mut self, member: Member, now: &impl Now) -> Pace {
        let Some(index) = self.cohorts.iter().rposition(|cohort| cohort.id == member.cohort) else {
            return Pace::Counted;
        };
        self.cohorts[index].running -= 1;
        if self.cohorts[index].running == 0 {
            self.cohorts.remove(index);
        }
        if now.reached(member.overdue_at) { Pace::Slow } else { Pace::InTime }
    }

    /// Removes one overdue cohort, and returns its period and size.
    pub(crate) fn pop_overdue(&mut self, now: &impl Now) -> Option<(Period, u64)> {
        let earliest = self.cohorts.iter().enumerate().min_by_key(|(_, cohort)| cohort.overdue_at);
        let (index, _) = earliest.filter(|(_, cohort)| now.reached(cohort.overdue_at))?;
        self.cohorts.remove(index).map(|cohort| (cohort.period, cohort.running))
    }
}
