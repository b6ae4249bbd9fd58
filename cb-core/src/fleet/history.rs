//! The calls of many processes, in order of time and in little space.

use std::ops::Deref;

/// Whose failures, or whose success.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// There were none.
    Nobody,
    /// One process's.
    One(u64),
    /// More than one's.
    Several,
}

impl Source {
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Nobody, by) | (by, Self::Nobody) => by,
            _ if self == other => self,
            _ => Self::Several,
        }
    }
}

/// Calls that ended at about one time. Unless all failed, the last is taken to have succeeded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Calls {
    /// When, in milliseconds.
    pub at: u64,
    /// How many.
    pub count: u64,
    /// How many of them failed.
    pub failures: u64,
    /// Whose the failures were.
    pub by: Source,
    /// Whether that process then opened by itself.
    pub alone: bool,
}

impl Calls {
    /// No real group is larger. Sums over a history therefore can't overflow, whatever was stored.
    const MAX_COUNT: u64 = 1 << 40;

    /// Calls of the process `by`.
    #[must_use]
    pub fn new(at: u64, count: u64, failures: u64, by: Source) -> Self {
        let count = count.min(Self::MAX_COUNT);
        let by = if failures == 0 { Source::Nobody } else { by };
        Self { at, count, failures: failures.min(count), by, alone: false }
    }

    pub(super) fn all_failed(&self) -> bool {
        self.failures == self.count
    }

    /// Both, at the mean of their times.
    fn join(self, newer: Self) -> Self {
        let (count, by) = (self.count + newer.count, self.by.and(newer.by));
        let at = self.at + part(newer.at - self.at, newer.count, count);
        let alone = by != Source::Several && (self.alone || newer.alone);
        Self { alone, ..Self::new(at, count, self.failures + newer.failures, by) }
    }
}

/// `amount * share / whole`, for a `share` of at most `whole`.
fn part(amount: u64, share: u64, whole: u64) -> u64 {
    let part = u128::from(amount) * u128::from(share) / u128::from(whole.max(1));
    u64::try_from(part).unwrap_or(amount)
}

/// The number of `calls`, and of their failures.
pub(super) fn sum<'a>(calls: impl IntoIterator<Item = &'a Calls>) -> (u64, u64) {
    let add = |(count, failures), calls: &Calls| (count + calls.count, failures + calls.failures);
    calls.into_iter().fold((0, 0), add)
}

/// Groups of calls, oldest first.
///
/// It depends on nobody's settings. No call is ever dropped: old ones are kept in larger and larger
/// groups, so that each process can look back as far as its own window reaches.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct History(Vec<Calls>);

impl Deref for History {
    type Target = [Calls];

    fn deref(&self) -> &[Calls] {
        &self.0
    }
}

impl History {
    /// Adds `calls` after all that are no later.
    pub fn add(&mut self, calls: Calls) {
        if calls.count > 0 {
            self.0.insert(self.partition_point(|known| known.at <= calls.at), calls);
        }
    }

    /// Notes that `process` has opened by itself.
    pub fn mark_alone(&mut self, process: Source) {
        self.0.iter_mut().filter(|calls| calls.by == process).for_each(|calls| calls.alone = true);
    }

    /// Drops what opened a process by itself if the dependency has answered since, as it was that
    /// process's own problem. `successes` are the times of the latest, and whose they were.
    pub fn excuse_loners(&mut self, successes: &[(u64, Source)]) {
        self.0.retain(|calls| !calls.alone || successes.iter().all(|&(at, _)| at < calls.at));
    }

    /// Joins neighbours until there are at most `max` groups, losing as little as it can.
    pub fn shrink(&mut self, max: usize, now: u64) {
        while self.len() > max.max(1) {
            let mut later = 0;
            let costs = self.windows(2).enumerate().rev().map(|(index, pair)| {
                let cost = cost_of_joining(pair[0], pair[1], later, now);
                later += pair[1].count;
                (cost, index)
            });
            let index = costs.min().map_or(0, |(_, index)| index);
            let newer = self.0.remove(index + 1);
            self.0[index] = self[index].join(newer);
        }
    }

    /// The last `count` calls. Of a group that reaches further back, some calls have their share of
    /// its failures.
    pub(super) fn last(calls: &[Calls], mut count: u64) -> Vec<Calls> {
        let take = |calls: &Calls| {
            let taken = calls.count.min(count);
            count -= taken;
            let failures = part(calls.failures, taken, calls.count);
            (taken > 0).then_some(Calls { count: taken, failures, ..*calls })
        };
        let mut last: Vec<_> = calls.iter().rev().map_while(take).collect();
        last.reverse();
        last
    }

    /// The calls that are later than `time`.
    pub(super) fn after(&self, time: u64) -> &[Calls] {
        &self[self.partition_point(|calls| calls.at <= time)..]
    }
}

/// The share of a window, in calls or in time, that would be blurred if its edge fell in the joined
/// group. It weighs more if the two differ in how many failed, or in whose the failures were.
fn cost_of_joining(older: Calls, newer: Calls, later_calls: u64, now: u64) -> u64 {
    const WHOLE: u64 = 10_000;

    let count = older.count + newer.count;
    let by_count = part(WHOLE, count, count + later_calls);
    let by_time = part(WHOLE, newer.at - older.at, now.max(newer.at) - older.at);
    let [older_rate, newer_rate] = [older, newer].map(|calls| part(8, calls.failures, calls.count));
    let mixes_processes = older.by != newer.by && older.by.and(newer.by) == Source::Several;
    by_count.max(by_time) * (4 + older_rate.abs_diff(newer_rate) + 8 * u64::from(mixes_processes))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A history of 20,000 calls, ten to a group, that is never larger than 56 groups.
    fn long(failures: impl Fn(u64) -> u64) -> History {
        let mut history = History::default();
        for at in 0..2000 {
            history.add(Calls::new(at * 10, 10, failures(at), Source::One(at % 3)));
            if at % 8 == 7 {
                history.shrink(48, at * 10);
            }
        }
        history
    }

    #[test]
    fn shrinking_loses_no_call() {
        let history = long(|at| at % 2);
        assert_eq!((history.len(), sum(history.iter())), (48, (20_000, 1000)));
        assert!(history.is_sorted_by_key(|calls| calls.at));
    }

    #[test]
    fn a_window_of_any_size_is_right_to_within_a_tenth_of_its_calls() {
        for groups in [2, 10, 100, 1000] {
            let history = long(|at| if at < 2000 - groups / 2 { 0 } else { 10 });
            let (count, failures) = sum(&History::last(&history, groups * 10));
            assert_eq!(count, groups * 10);
            assert!(failures.abs_diff(count / 2) <= count / 10, "{failures} of {count}");
            let (in_time, _) = sum(history.after((2000 - groups) * 10 - 1));
            assert!(in_time.abs_diff(count) <= count / 5, "{in_time} for {count}");
        }
    }
}
