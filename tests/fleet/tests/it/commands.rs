//! Commands that are late, or that change nothing.

use std::thread::sleep;

use cb_core::{Breaker, Mode};
use cb_fleet::{Peer, Redis, eventually, stated, throughout};

use crate::millis;

const LIST: &str = "test:cb:{db}:commands";

fn mode(breaker: &Breaker) -> Mode {
    breaker.snapshot().mode
}

#[test]
#[ignore = "needs redis-server"]
fn one_that_was_held_up_does_not_undo_a_later_one_that_a_record_brought() {
    let redis = Redis::start("");
    let peers = Peer::fleet(2, &redis.url(), || stated("db"));
    // The list can't be used, but the records and the channel can.
    redis.run::<()>(&["SET", LIST, r#"{"v":2}"#]);
    peers[0].breaker.set_mode(Mode::ForcedClosed);
    sleep(millis(600));
    let (seconds, micros): (u64, u64) = redis.run(&["TIME"]);
    let now = seconds * 1000 + micros / 1000;
    let record = format!(r#"{{"v":1,"mode":"forced_open","steered":{now}}}"#);
    redis.run::<()>(&["PUBLISH", "test:cb", &format!("changed 0a db {now} {record}")]);
    eventually(|| mode(&peers[1].breaker) == Mode::ForcedOpen);
    redis.run::<()>(&["DEL", LIST]);
    let are_open = || peers.iter().all(|peer| mode(&peer.breaker) == Mode::ForcedOpen);
    eventually(|| are_open() && peers.iter().all(Peer::is_in_sync));
    throughout(millis(500), are_open);
}
