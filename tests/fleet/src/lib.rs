//! A fleet on loopback: real Redis servers, members that are separate processes, and peers that
//! are many to a process.

#![expect(clippy::missing_panics_doc, reason = "a test's helpers fail by panicking")]

mod cluster;
mod dependency;
mod member;
mod peer;
pub mod protocol;
mod redis_server;

use std::time::{Duration, Instant};

pub use cluster::Cluster;
pub use dependency::Dependency;
pub use member::Member;
pub use peer::{Peer, play, stated};
pub use redis_server::{Redis, free_port};

/// Polls until `condition` holds, and returns how long that took. Gives up after 30 s.
#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) -> Duration {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(30), "the condition never came true");
        std::thread::sleep(Duration::from_millis(5));
    }
    started.elapsed()
}

/// Checks that `condition` keeps holding for `time`.
#[track_caller]
pub fn throughout(time: Duration, mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while started.elapsed() < time {
        assert!(condition(), "the condition failed after {:?}", started.elapsed());
        std::thread::sleep(Duration::from_millis(20));
    }
}
