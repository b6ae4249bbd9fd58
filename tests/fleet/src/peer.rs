use std::time::Duration;

use cb_core::{Breaker, Builder, Sharing};
use cb_redis::{Config, Guard, Server};

use crate::eventually;

/// A breaker that opens after five failures in a row, for 30 s.
pub fn stated(name: &str) -> Builder {
    Breaker::builder(name).threshold(5).cooldown(Duration::from_secs(30))
}

/// Makes one call for each letter: `S` succeeds and `F` fails. Returns how many were let through.
#[expect(clippy::must_use_candidate, reason = "the calls are the point")]
pub fn play(breaker: &Breaker, outcomes: &str) -> usize {
    let call = |outcome| breaker.call(|| if outcome == 'S' { Ok(()) } else { Err(()) });
    outcomes
        .chars()
        .filter(|&outcome| !call(outcome).is_err_and(|error| error.is_rejection()))
        .count()
}

/// A member inside this process, with a breaker, a thread and a connection of its own.
pub struct Peer {
    /// The breaker that it shares.
    pub breaker: Breaker,
    /// What keeps it shared.
    pub guard: Guard,
}

impl Peer {
    /// Shares `breaker`, with the shortest `expire_after` if `forgetful`.
    pub fn share(server: impl Into<Server>, breaker: Breaker, forgetful: bool) -> Self {
        let config = Config::new(server, "test").share_breakers([breaker.clone()]);
        let config = if forgetful { config.expire_after(Duration::ZERO) } else { config };
        Self { breaker, guard: config.start().unwrap() }
    }

    /// Starts one, and waits until it is in sync.
    pub fn start(server: impl Into<Server>, builder: Builder) -> Self {
        let peer = Self::share(server, builder.build().unwrap(), false);
        eventually(|| peer.is_in_sync());
        peer
    }

    /// Starts so many.
    pub fn fleet(size: usize, url: &str, builder: impl Fn() -> Builder) -> Vec<Self> {
        (0..size).map(|_| Self::start(url, builder())).collect()
    }

    /// Whether it has no problem, and its last exchange worked.
    #[must_use]
    pub fn is_in_sync(&self) -> bool {
        self.breaker.snapshot().sharing == Sharing::InSync && self.guard.problem().is_none()
    }
}
