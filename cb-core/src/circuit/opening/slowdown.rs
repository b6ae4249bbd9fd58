//! Keeps calls from piling up behind a dependency that has become far slower.
//!
//! Slowness is no failure, so it opens nothing. It only stops the calls in flight from growing, which
//! refuses nobody if they come from a fixed pool of workers.

use std::time::Duration;

use crate::circuit::history::Cause;
use crate::circuit::recovery::Limit;
use crate::circuit::time::{Time, real};
use crate::circuit::usual::Usual;

/// A shorter wait may be a mere pause.
const LEAST_OVERDUE: Duration = Duration::from_secs(1);

/// Fewer overdue calls than this are stragglers.
const LEAST_BEHIND: u64 = 3;

const LEAST_LIMIT: f64 = 6.0;

/// The limit grows while answers take under so many overdue times: in a queue, and otherwise.
const QUEUE_TARGET: f64 = 0.75;
const TARGET: f64 = 1.9;

/// Slow answers are taken for usual after this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// The calls of one period that have started and not ended.
#[derive(Debug, Default)]
pub(in crate::circuit) struct InFlight {
    pub(in crate::circuit) started: u64,
    pub(in crate::circuit) ended: u64,
    mark: Mark,
    /// The most that have been in flight since the mark, with the call that was then starting.
    peak: u32,
    /// Whether calls were taking much longer than usual when the last one started.
    pub(in crate::circuit) is_piling_up: bool,
}

/// The counts at a moment that the endings have yet to catch up with.
#[derive(Clone, Copy, Debug, Default)]
struct Mark {
    at: Time,
    started: u64,
    ended: u64,
}

impl InFlight {
    pub(in crate::circuit) fn count(&self) -> u64 {
        self.started.saturating_sub(self.ended)
    }

    /// How far the endings lag behind the starts. That is about as long as calls now take, and is
    /// known before any of them has ended.
    pub(in crate::circuit) fn lag(&mut self, now: Time) -> Duration {
        let is_behind = self.mark.started >= self.ended + LEAST_BEHIND
            && self.count() > self.ended - self.mark.ended;
        if !is_behind {
            self.mark(now);
        }
        self.peak = self.peak.max(u32::try_from(self.count() + 1).unwrap_or(u32::MAX));
        now.since(self.mark.at)
    }

    pub(in crate::circuit) fn mark(&mut self, now: Time) {
        self.peak = 0;
        self.mark = Mark { at: now, started: self.started, ended: self.ended };
    }

    /// The calls in flight, unless they have been for far longer than usual.
    pub(in crate::circuit) fn timely(&self, usual: &Usual, now: Time) -> u64 {
        let is_late = self.mark.started > self.ended && now.since(self.mark.at) > overdue(usual);
        if is_late { 0 } else { self.count() }
    }
}

fn overdue(usual: &Usual) -> Duration {
    usual.overdue().max(LEAST_OVERDUE)
}

#[derive(Debug)]
pub(in crate::circuit) struct Slowdown {
    pub(in crate::circuit) limit: Limit,
    /// The calls that were in flight when the ones that are now overdue started.
    in_time: u64,
    cut: Option<Cut>,
    since: Time,
    /// As they were before the slowdown.
    usual: Duration,
    overdue: Duration,
    last_refusal: Option<Time>,
    /// When a call last succeeded, and how long it took.
    last_answer: (Time, Duration),
}

/// A lower limit for what seems to be a queue. It is undone if calls get no quicker.
#[derive(Clone, Copy, Debug)]
struct Cut {
    at: Time,
    from: f64,
    /// By how many the overdue answers outnumber the others, of the calls that started since.
    still_slow: u64,
}

impl Slowdown {
    /// A slowdown, if calls now take far longer than usual.
    pub(in crate::circuit) fn find(calls: &mut InFlight, usual: &Usual, now: Time) -> Option<Self> {
        let (running, overdue) = (calls.count(), overdue(usual));
        // The first answers are the quick ones, so they prove nothing against a larger number.
        let lag = if usual.outweighs(running) {
            calls.lag(now)
        } else {
            calls.mark(now);
            Duration::ZERO
        };
        calls.is_piling_up = usual.latency().is_some_and(|usual| lag > usual + usual / 2);
        (lag >= overdue).then(|| Self {
            in_time: calls.mark.started - calls.mark.ended,
            limit: Limit::new((f64::from(calls.peak) * 1.125).max(LEAST_LIMIT), overdue, now),
            cut: None,
            since: now,
            usual: usual.latency().unwrap_or_default(),
            overdue,
            last_refusal: None,
            last_answer: (now, Duration::ZERO),
        })
    }

    /// Notes a refusal, and at the first, returns why it came to that.
    pub(in crate::circuit) fn refused(
        &mut self,
        running: u64,
        is_queue: impl Fn(Duration) -> bool,
        now: Time,
    ) -> Option<Cause> {
        // So these are no fixed pool of workers, and a queue may be cut to what it works off in time.
        if !self.has_refused() && is_queue(self.overdue) {
            self.cut = Some(Cut { at: now, from: self.limit.most(), still_slow: 0 });
            self.limit.set(self.limit.most().min(real(self.in_time) * QUEUE_TARGET));
        }
        let waited = now.since(self.since).saturating_add(self.overdue);
        let cause = Cause::Slowdown { running, waited, usual: self.usual };
        self.last_refusal.replace(now).is_none().then_some(cause)
    }

    /// Until it has refused a call, a slowdown is nobody's concern.
    pub(in crate::circuit) fn has_refused(&self) -> bool {
        self.last_refusal.is_some()
    }

    pub(in crate::circuit) fn answered(&mut self, took: Duration, running: u64, now: Time) {
        self.last_answer = (now, took);
        let lateness = took.div_duration_f64(self.overdue);
        if let Some(cut) = self.cut.as_mut().filter(|cut| now >= cut.at + took) {
            cut.still_slow =
                cut.still_slow.saturating_add_signed(if lateness > 1.0 { 1 } else { -1 });
            if cut.still_slow >= LEAST_BEHIND {
                self.limit.set(cut.from);
                self.cut = None;
            }
        }
        if lateness < 0.4 {
            self.limit.write_off(running);
        }
        let target = if self.cut.is_some() { QUEUE_TARGET } else { TARGET };
        let growth = match 1.0 - lateness / target {
            _ if now.since(self.since) >= PATIENCE => 3.0,
            room if self.cut.is_some() => room.max(0.0),
            room => f64::from(room > 0.0),
        };
        self.limit.change(growth, running);
    }

    /// Whether the dependency is slow, rather than hung.
    pub(in crate::circuit) fn is_answering(&self, now: Time) -> bool {
        now.since(self.last_answer.0) < PATIENCE
    }

    /// Whether the limit has not been needed for a while.
    pub(in crate::circuit) fn is_over(&self, now: Time) -> bool {
        let (answered, took) = self.last_answer;
        let quiet = self.overdue.max(took.saturating_mul(2));
        match self.last_refusal {
            Some(refused) => answered >= refused + quiet,
            None => now >= self.since + quiet.saturating_mul(2),
        }
    }
}
