//! The services: who calls a dependency, and how it answers on a good day.

use std::fmt;
use std::time::Duration;

use fastrand::Rng;

use crate::clock::Seconds;
use crate::random::{log_uniform, uniform, whole};

/// No service has more calls in a beat, which bounds the time that the lab takes.
const MOST_CALLS_A_BEAT: f64 = 5000.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Callers {
    /// So many calls a second, each at a random time.
    Steady(f64),
    /// So many calls a second, in bursts of about this size.
    Bursts(f64, u32),
    /// So many workers, which each make one call after another.
    Pool(u32),
}

/// How a call ends that has had no answer for so long.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Patience {
    /// With an error, from a timeout inside the breaker.
    Timeout(Seconds),
    /// Its caller drops the future.
    Drop(Seconds),
}

/// The share of calls that fail on a good day, and how long any chance failure takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Errors {
    /// They fail at once.
    Quick(f64),
    /// They take as long as a success.
    Late(f64),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Service {
    pub name: String,
    pub callers: Callers,
    /// The median time of a call.
    pub latency: Seconds,
    /// The share of calls that are of a second, slow kind, and their median time.
    pub slow: Option<(f64, Seconds)>,
    pub errors: Errors,
    pub patience: Patience,
}

pub fn named() -> Vec<Service> {
    use Callers::{Bursts, Pool, Steady};
    use Errors::{Late, Quick};
    use Patience::{Drop, Timeout};

    let services = [
        ("cron", Steady(1.0 / 60.0), 2.0, None, Late(0.0), Timeout(30.0)),
        ("payments", Steady(1.0), 0.4, None, Late(0.02), Timeout(5.0)),
        ("reports", Steady(5.0), 10.0, None, Quick(0.03), Timeout(60.0)),
        ("batch", Pool(4), 0.2, Some((0.1, 5.0)), Quick(0.0), Timeout(30.0)),
        ("scraper", Steady(20.0), 0.3, None, Late(0.1), Drop(3.0)),
        ("fan-out", Bursts(100.0, 50), 0.03, None, Quick(0.01), Drop(1.0)),
        ("workers", Pool(16), 0.1, None, Late(0.01), Timeout(2.0)),
        ("search", Steady(200.0), 0.005, Some((0.2, 0.8)), Quick(0.05), Timeout(5.0)),
        ("api", Steady(1000.0), 0.02, None, Late(0.001), Drop(0.3)),
        ("cache", Steady(5000.0), 0.001, None, Quick(0.0), Timeout(0.05)),
    ];
    Vec::from(services.map(|(name, callers, latency, slow, errors, patience)| Service {
        name: name.into(),
        callers,
        latency,
        slow,
        errors,
        patience,
    }))
}

/// Ten services drawn at random from the same ranges.
pub fn drawn(seed: u64) -> Vec<Service> {
    let mut rng = Rng::with_seed(seed);
    let mut draw = |number| loop {
        let service = Service::draw(format!("drawn-{seed}-{number}"), &mut rng);
        if service.calls_a_beat() <= MOST_CALLS_A_BEAT {
            break service;
        }
    };
    ('a'..='j').map(&mut draw).collect()
}

impl Service {
    fn draw(name: String, rng: &mut Rng) -> Self {
        let rate = log_uniform(rng, 1.0 / 60.0, 5000.0);
        let callers = match rng.u8(..4) {
            0 => Callers::Pool(whole(log_uniform(rng, 1.0, 64.0))),
            1 => Callers::Bursts(rate, whole(log_uniform(rng, 5.0, 200.0))),
            _ => Callers::Steady(rate),
        };
        let latency = log_uniform(rng, 0.001, 10.0);
        let slow = (uniform(rng, 0.05, 0.4), latency * log_uniform(rng, 5.0, 200.0));
        let slow = Some(slow).filter(|&(_, time)| rng.u8(..3) == 0 && time <= 10.0);
        let errors = if rng.u8(..4) == 0 { 0.0 } else { log_uniform(rng, 0.002, 0.1) };
        let errors = if rng.bool() { Errors::Quick(errors) } else { Errors::Late(errors) };
        let slowest = slow.map_or(latency, |(_, time)| time);
        let patience = (slowest * log_uniform(rng, 6.0, 40.0)).max(0.05);
        let patience =
            if rng.bool() { Patience::Timeout(patience) } else { Patience::Drop(patience) };
        Self { name, callers, latency, slow, errors, patience }
    }

    /// Calls a second, on a good day.
    pub fn rate(&self) -> f64 {
        match self.callers {
            Callers::Steady(rate) | Callers::Bursts(rate, _) => rate,
            Callers::Pool(workers) => f64::from(workers) / self.mean_latency(),
        }
    }

    pub fn mean_latency(&self) -> Seconds {
        let (share, slow) = self.slow.unwrap_or_default();
        self.latency * (1.0 - share) + slow * share
    }

    pub fn burst_size(&self) -> u32 {
        if let Callers::Bursts(_, size) = self.callers { size } else { 1 }
    }

    pub fn error_share(&self) -> f64 {
        let (Errors::Quick(share) | Errors::Late(share)) = self.errors;
        share
    }

    /// A later answer is of no use.
    pub fn time_limit(&self) -> Seconds {
        let (Patience::Timeout(limit) | Patience::Drop(limit)) = self.patience;
        limit
    }

    /// The unit of an event's length: a second, or longer where a second would go unnoticed.
    pub fn beat(&self) -> Seconds {
        (f64::from(self.burst_size()) / self.rate()).max(self.time_limit() / 4.0).max(1.0)
    }

    pub fn calls_a_beat(&self) -> f64 {
        self.rate() * self.beat()
    }
}

impl fmt::Display for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = Duration::from_secs_f64;
        match self.callers {
            Callers::Steady(rate) => write!(f, "{rate:.2}/s"),
            Callers::Bursts(rate, size) => write!(f, "{rate:.2}/s in bursts of {size}"),
            Callers::Pool(workers) => write!(f, "{workers} workers"),
        }?;
        write!(f, ", {:.1?}", time(self.latency))?;
        if let Some((share, slow)) = self.slow {
            write!(f, " ({:.0}% take {:.1?})", share * 100.0, time(slow))?;
        }
        let errors = if matches!(self.errors, Errors::Quick(_)) { "quick" } else { "late" };
        write!(f, ", {:.1}% {errors} errors", self.error_share() * 100.0)?;
        let ending = if matches!(self.patience, Patience::Drop(_)) { "dropped" } else { "timeout" };
        write!(f, ", {ending} at {:.1?}", time(self.time_limit()))
    }
}
