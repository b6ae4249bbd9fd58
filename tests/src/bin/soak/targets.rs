//! Protected functions that between them use every option, and the dependency that they call.

use std::panic::resume_unwind;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use cb_core::{Outcome, circuit_breaker};
use cb_tests::{Error, millis};

use crate::shapes;

pub type Answer = Result<(), Error>;

/// The share of calls that fail or hang, in percent.
pub static SICKNESS: AtomicU32 = AtomicU32::new(0);

/// The payload of the dependency's panics.
pub struct Crash;

/// One name, and what its callers counted for themselves.
pub struct Target {
    pub name: &'static str,
    pub calls: AtomicU64,
    pub bodies: AtomicU64,
    pub fallbacks: AtomicU64,
}

pub static TARGETS: [Target; 13] = [
    Target::new("streak"),
    Target::new("rate"),
    Target::new("slow"),
    Target::new("queue"),
    Target::new("chain"),
    Target::new("keyed"),
    Target::new("auto"),
    Target::new("quota"),
    Target::new("hedged"),
    Target::new("shadow"),
    Target::new("block"),
    Target::new("policy"),
    Target::new("stream"),
];

impl Target {
    const fn new(name: &'static str) -> Self {
        Self {
            name,
            calls: AtomicU64::new(0),
            bodies: AtomicU64::new(0),
            fallbacks: AtomicU64::new(0),
        }
    }

    fn fall_back(&self) -> Answer {
        self.fallbacks.fetch_add(1, Relaxed);
        Err(Error::Declined)
    }

    /// How long the dependency takes, and its answer unless it panics.
    fn draw(&self) -> (Duration, Option<Answer>) {
        self.bodies.fetch_add(1, Relaxed);
        if fastrand::u32(..100) >= SICKNESS.load(Relaxed) {
            return (millis((fastrand::u8(..20) == 0).into()), Some(Ok(())));
        }
        match fastrand::u8(..10) {
            0 => (millis(0), None),
            1 => (millis(15), Some(Ok(()))),
            2 => (millis(0), Some(Err(Error::Declined))),
            _ => (millis(0), Some(Err(Error::Down))),
        }
    }

    pub fn work(&self) -> Answer {
        let (delay, answer) = self.draw();
        std::thread::sleep(delay);
        answer.unwrap_or_else(|| resume_unwind(Box::new(Crash)))
    }

    pub async fn work_async(&self) -> Answer {
        let (delay, answer) = self.draw();
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
        answer.unwrap_or_else(|| resume_unwind(Box::new(Crash)))
    }
}

fn classify(answer: &Answer) -> Outcome {
    match answer {
        Ok(()) => Outcome::Success,
        Err(Error::Declined) => Outcome::Ignore,
        Err(_) => Outcome::RetryAfter(millis(fastrand::u64(..4))),
    }
}

/// Half the calls go to a few tenants, and half to ones never seen again.
fn tenant() -> u64 {
    if fastrand::bool() { fastrand::u64(..8) } else { fastrand::u64(..) }
}

/// Makes a sync and an async function of each set of options, and `call` and `call_async` to reach
/// them by their target's name.
macro_rules! protect {
    ($target:ident; $($name:literal: [$($option:tt)*] $(async [$($timed:tt)*])?;)*) => {
        pub fn call(target: &Target) -> Answer {
            target.calls.fetch_add(1, Relaxed);
            match target.name {
                $($name => {
                    #[circuit_breaker(name = $name, $($option)*)]
                    fn protected($target: &Target) -> Answer {
                        $target.work().and_then(|()| nested_if_queued($target))
                    }
                    protected(target)
                })*
                _ => shapes::call(target),
            }
        }

        pub async fn call_async(target: &Target) -> Answer {
            target.calls.fetch_add(1, Relaxed);
            match target.name {
                $($name => {
                    #[circuit_breaker(name = $name, $($($timed)*,)? $($option)*)]
                    async fn protected($target: &Target) -> Answer {
                        $target.work_async().await.and_then(|()| nested_if_queued($target))
                    }
                    protected(target).await
                })*
                _ => shapes::call_async(target).await,
            }
        }
    };
}

protect! {
    target;
    "streak": [threshold = 3, cooldown = "5ms", fallback = Target::fall_back];
    "rate": [
        failure_rate = "30%", window = 50, cooldown = "5ms", max_cooldown = "40ms", probes = 3,
        success_threshold = 2, ramp_up = "20ms", classify = classify
    ];
    "slow": [
        failure_rate = "30%", window = "100ms", min_calls = 5, slow_call = "10ms", cooldown = "5ms",
        is_failure = |error| *error == Error::Down
    ];
    "queue": [cooldown = "5ms", max_concurrent = 2, max_wait = "3ms"] async [deadline = "10ms"];
    "chain": [
        cooldown = "5ms", max_concurrent = 3, retries = 2, backoff = "1ms", max_backoff = "2ms",
        retry_counts = "calls", retry_if = |cause| cause.into_inner() != Some(&Error::Declined),
        fallback_on = "failure", fallback = Target::fall_back
    ] async [timeout = "5ms", deadline = "12ms"];
    "keyed": [
        key = tenant(), max_keys = 64, threshold = 2, cooldown = "5ms", max_concurrent = 2,
        retries = 1, backoff = "0s"
    ];
    "auto": [];
    "quota": [cooldown = "5ms", rate_limit = "20/10ms", max_wait = "3ms"];
    "hedged": [cooldown = "5ms", max_concurrent = 4, retries = 1, backoff = "0s", retry_budget = "5%"]
        async [hedge = "1ms", timeout = "10ms"];
    "shadow": [shadow = true, threshold = 2, cooldown = "5ms", max_concurrent = 2];
}

/// A call inside a bulkhead place, which shares that place and is counted too.
fn nested_if_queued(target: &Target) -> Answer {
    #[circuit_breaker(name = "queue")]
    fn nested() -> Answer {
        Ok(())
    }

    if target.name != "queue" {
        return Ok(());
    }
    target.calls.fetch_add(1, Relaxed);
    nested()
}
