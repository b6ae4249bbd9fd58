//! What the fleet costs Redis.

use std::thread::sleep;
use std::time::Instant;

use cb_core::{Breaker, State};
use cb_fleet::protocol::{Ask, Setup};
use cb_fleet::{Peer, Redis, eventually, play};

use crate::{KEY, all_have, fleet, millis, trip_together};

#[test]
#[ignore = "needs redis-server"]
fn commands_and_memory_do_not_grow_with_traffic() {
    let redis = Redis::start("");
    let members = fleet(2, &Setup { rate_over: Some(100_000), ..redis.setup() });
    let syncs_a_second = |outcomes: &str| {
        let (started, before) = (Instant::now(), redis.scripts());
        while started.elapsed() < millis(3000) {
            for member in &members {
                member.play(outcomes);
            }
            sleep(millis(10));
        }
        (redis.scripts() - before) / started.elapsed().as_secs_f64() / 2.0
    };
    assert!(syncs_a_second("S") < 2.5);
    assert!(syncs_a_second(&"S".repeat(2000)) < 2.5);
    assert!(syncs_a_second(&"SSSSSSSSSF".repeat(200)) < 16.0, "a storm of failures is throttled");
    assert!(members[0].look().successes > 20_000);
    assert_eq!(redis.run::<u32>(&["DBSIZE"]), 2);
    assert!(redis.run::<u32>(&["STRLEN", KEY]) < 6000);
}

#[test]
#[ignore = "needs redis-server"]
fn idle_keys_expire_but_an_open_one_outlasts_its_cooldown() {
    let redis = Redis::start("");
    let members = fleet(2, &Setup { expire_after: Some(millis(2000)), ..redis.setup() });
    members[0].play("S");
    members[0].ask(&Ask::Play { key: Some("eu".into()), outcomes: "F".into() });
    let exists = || redis.run::<bool>(&["EXISTS", "test:cb:{dependency:eu}"]);
    eventually(exists);
    eventually(|| !exists());
    assert!(all_have(&members, "in_sync"));
    trip_together(&members);
    assert!(redis.run::<u64>(&["PTTL", KEY]) > 25_000);
}

#[test]
#[ignore = "needs redis-server"]
fn a_large_fleet_with_scattered_errors_takes_turns_and_still_opens() {
    let redis = Redis::start("");
    let rate = || Breaker::builder("db").failure_rate(50.0).cooldown(millis(60_000));
    let peers = Peer::fleet(120, &redis.url(), rate);
    let (started, before) = (Instant::now(), redis.scripts());
    while started.elapsed() < millis(4000) {
        for peer in &peers {
            assert_eq!(play(&peer.breaker, "SSSSFSSSSS"), 10);
        }
        sleep(millis(50));
    }
    // Each would send ten a second if it could.
    let scripts = (redis.scripts() - before) / started.elapsed().as_secs_f64();
    assert!(scripts < 650.0, "{scripts} scripts a second");

    let (idle, busy) = peers.split_first().unwrap();
    eventually(|| {
        for peer in busy {
            play(&peer.breaker, "F");
        }
        sleep(millis(50));
        idle.breaker.state() == State::Open
    });
}
