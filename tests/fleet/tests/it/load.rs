//! What the fleet costs Redis.

use std::thread::sleep;
use std::time::Instant;

use cb_fleet::protocol::{Ask, Setup};
use cb_fleet::{Redis, eventually};

use crate::{KEY, all_have, fleet, millis, trip_together};

#[test]
#[ignore = "needs redis-server"]
fn commands_and_memory_do_not_grow_with_traffic() {
    let redis = Redis::start("");
    let members = fleet(2, &Setup { rate_over: Some(100_000), ..redis.setup() });
    let syncs_a_second = |outcomes: &str| {
        let (started, before) = (Instant::now(), redis.statistic("cmdstat_evalsha:calls="));
        while started.elapsed() < millis(4000) {
            for member in &members {
                member.play(outcomes);
            }
            sleep(millis(10));
        }
        (redis.statistic("cmdstat_evalsha:calls=") - before) / started.elapsed().as_secs_f64() / 2.0
    };
    assert!(syncs_a_second("S") < 2.0);
    assert!(syncs_a_second(&"S".repeat(2000)) < 2.0);
    assert!(syncs_a_second(&"SSSSSSSSSF".repeat(200)) < 16.0, "a storm of failures is throttled");
    assert!(members[0].look().successes > 20_000);
    assert_eq!(redis.run::<u32>(&["DBSIZE"]), 1);
    assert!(redis.run::<u32>(&["STRLEN", KEY]) < 2500);
}

#[test]
#[ignore = "needs redis-server"]
fn idle_keys_expire_but_an_open_one_outlasts_its_cooldown() {
    let redis = Redis::start("");
    let members = fleet(2, &Setup { expire_after: Some(millis(2000)), ..redis.setup() });
    members[0].play("S");
    members[0].ask(&Ask::Play { key: Some("eu".into()), outcomes: "F".into() });
    eventually(|| redis.run::<u32>(&["DBSIZE"]) == 2);
    eventually(|| redis.run::<u32>(&["DBSIZE"]) == 0);
    assert!(all_have(&members, "in_sync"));
    trip_together(&members);
    assert!(redis.run::<u64>(&["PTTL", KEY]) > 25_000);
}
