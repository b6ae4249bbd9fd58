//! cb-redis with real processes and real servers. `.ci/run` installs `redis-server` and runs these.

mod cluster;
mod commands;
mod dashboard;
mod data;
mod evidence;
mod forced;
mod format_1;
mod isolation;
mod load;
mod operators;
mod outages;
mod overrides;
mod probes;
mod self_tuning;
mod servers;
mod start_up;

use std::time::Duration;

use cb_fleet::protocol::Setup;
use cb_fleet::{Member, eventually};

/// The members' breaker in Redis.
const KEY: &str = "test:cb:{dependency}";

/// Its commands.
const COMMANDS: &str = "test:cb:{dependency}:commands";

/// Longer than a tick, so that what has not spread by then is not going to.
const A_WHILE: Duration = Duration::from_millis(1500);

fn member(setup: &Setup) -> Member {
    Member::start(env!("CARGO_BIN_EXE_member"), setup)
}

/// So many members, all in sync.
fn fleet(size: usize, setup: &Setup) -> Vec<Member> {
    let members: Vec<_> = (0..size).map(|_| member(setup)).collect();
    eventually(|| all_have(&members, "in_sync"));
    members
}

/// Whether each member's state, mode or sharing is `word`.
fn all_have(members: &[Member], word: &str) -> bool {
    members
        .iter()
        .map(Member::look)
        .all(|seen| [seen.state, seen.mode, seen.sharing].iter().any(|own| own == word))
}

/// Spreads five failures over the members, and waits for them all to be open.
#[track_caller]
fn trip_together(members: &[Member]) {
    for member in members.iter().cycle().take(5) {
        assert_eq!(member.look().state, "closed");
        member.play("F");
    }
    eventually(|| all_have(members, "open"));
}

/// The rights that the manual says an ACL user needs, in the namespace that is written `encoded`.
fn documented_rights(encoded: &str, on_a_cluster: bool) -> String {
    let manual = include_str!("../../../../docs/redis.md");
    let block = manual.split("```text\n").nth(1).unwrap().split("```").next().unwrap();
    let lines: Vec<_> = block.lines().take(if on_a_cluster { 2 } else { 1 }).collect();
    lines.join(" ").replace("NAMESPACE", encoded)
}

const fn millis(millis: u64) -> Duration {
    Duration::from_millis(millis)
}
