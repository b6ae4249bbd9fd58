//! Redis itself fails.

use cb_fleet::protocol::Setup;
use cb_fleet::{Member, Redis, eventually, throughout};

use crate::{A_WHILE, KEY, all_have, fleet, member, millis, trip_together};

/// Takes Redis away and brings it back, and checks every promise about that.
pub fn survives(members: &[Member], take_away: impl FnOnce(), bring_back: impl FnOnce()) {
    let (loner, others) = members.split_first().unwrap();
    take_away();
    let calls = others[0].look().successes + 1000;
    let during = others[0].play(&"S".repeat(1000));
    assert_eq!((during.successes, during.rejected), (calls, 0));
    assert!(during.took < millis(250), "no call waited on Redis");
    eventually(|| all_have(members, "cut_off"));
    assert_eq!(loner.play("FFFFF").state, "open");
    throughout(A_WHILE, || all_have(others, "closed"));

    bring_back();
    assert!(eventually(|| all_have(members, "in_sync")) < millis(5000));
    throughout(A_WHILE, || all_have(others, "closed") && loner.look().state == "open");
    trip_together(others);
    let log = others[0].log();
    assert_eq!(
        (log.matches("go on locally").count(), log.matches("Redis is back").count()),
        (1, 1)
    );
}

#[test]
#[ignore = "needs redis-server"]
fn breakers_outlive_a_killed_and_restarted_redis() {
    let redis = std::cell::RefCell::new(Redis::start(""));
    let members = fleet(3, &redis.borrow().setup());
    survives(&members, || redis.borrow_mut().kill(), || redis.borrow_mut().restart());
}

#[test]
#[ignore = "needs redis-server"]
fn breakers_outlive_a_frozen_redis() {
    let redis = Redis::start("");
    survives(&fleet(3, &redis.setup()), || redis.signal("STOP"), || redis.signal("CONT"));
}

#[test]
#[ignore = "needs redis-server"]
fn a_process_can_start_while_redis_is_down() {
    let redis = std::cell::RefCell::new(Redis::start(""));
    redis.borrow_mut().kill();
    let members = [(); 3].map(|()| member(&redis.borrow().setup()));
    assert!(members[0].look().problem.unwrap().contains("refused"));
    survives(&members, || (), || redis.borrow_mut().restart());
}

#[test]
#[ignore = "needs redis-server"]
fn a_frozen_redis_delays_neither_start_nor_exit_for_long() {
    let redis = Redis::start("");
    let running = fleet(1, &redis.setup()).remove(0);
    redis.signal("STOP");
    let started = std::time::Instant::now();
    assert_eq!(member(&redis.setup()).look().sharing, "cut_off");
    running.play("F");
    running.shut_down();
    assert!(started.elapsed() < millis(4000));
}

#[test]
#[ignore = "needs redis-server"]
fn a_flush_loses_neither_an_open_circuit_nor_a_forced_mode() {
    let redis = Redis::start("");
    let members = fleet(2, &redis.setup());
    let flush = || {
        redis.run::<()>(&["FLUSHALL"]);
        redis.run::<()>(&["SCRIPT", "FLUSH"]);
        assert!(eventually(|| redis.run(&["EXISTS", KEY])) < millis(3000));
    };
    trip_together(&members);
    flush();
    let joined = member(&redis.setup()).look();
    assert!(
        joined
            .retry_after
            .is_some_and(|left| left < members[0].look().retry_after.unwrap() + millis(1000))
    );

    members[0].steer("forced_closed");
    eventually(|| all_have(&members, "forced_closed"));
    flush();
    assert_eq!(member(&redis.setup()).look().mode, "forced_closed");
}

#[test]
#[ignore = "needs redis-server"]
fn a_fleet_that_recovered_while_cut_off_closes_in_redis_too() {
    let redis = Redis::start("");
    let members = fleet(2, &Setup { cooldown: Some(millis(1000)), ..redis.setup() });
    trip_together(&members);
    redis.signal("STOP");
    eventually(|| members[0].play("S").state == "closed");
    redis.signal("CONT");
    members[0].keep_calling(None, millis(50));
    eventually(|| all_have(&members, "in_sync") && all_have(&members, "closed"));
    assert_eq!(members[1].look().successes, 0);
}

#[test]
#[ignore = "needs redis-server"]
fn a_master_that_became_a_replica_is_not_trusted() {
    let (redis, other) = (Redis::start(""), Redis::start(""));
    let members = fleet(2, &redis.setup());
    redis.run::<()>(&["REPLICAOF", "127.0.0.1", &other.port.to_string()]);
    eventually(|| {
        members[0].play("S").problem.is_some_and(|problem| problem.to_lowercase().contains("read"))
    });
    throughout(A_WHILE, || members[0].look().sharing == "cut_off");
    redis.run::<()>(&["REPLICAOF", "NO", "ONE"]);
    eventually(|| all_have(&members, "in_sync"));
    trip_together(&members);
}

#[test]
#[ignore = "needs redis-server"]
fn a_restart_from_an_old_snapshot_rolls_nobody_back() {
    let mut redis = Redis::start("");
    let members = fleet(2, &redis.setup());
    let roll_back = |redis: &mut Redis, state: &str| {
        redis.kill();
        eventually(|| all_have(&members, "cut_off"));
        redis.restart();
        eventually(|| all_have(&members, "in_sync"));
        throughout(A_WHILE, || all_have(&members, state));
        assert_eq!(member(&redis.setup()).look().state, state);
    };
    members[0].steer("reset");
    throughout(millis(200), || all_have(&members, "closed"));
    redis.run::<()>(&["SAVE"]);
    trip_together(&members);
    roll_back(&mut redis, "open");

    redis.run::<()>(&["SAVE"]);
    members[0].steer("reset");
    eventually(|| all_have(&members, "closed"));
    roll_back(&mut redis, "closed");
}

#[test]
#[ignore = "needs redis-server"]
fn a_flush_while_half_open_leaves_one_failed_probe_enough_to_reopen_all() {
    let redis = Redis::start("");
    let members = fleet(3, &Setup { cooldown: Some(millis(2000)), ..redis.setup() });
    trip_together(&members);
    eventually(|| all_have(&members, "half_open"));
    redis.run::<()>(&["FLUSHALL"]);
    eventually(|| redis.run(&["EXISTS", KEY]));
    let failures = members[0].look().failures;
    eventually(|| members[0].play("F").failures > failures);
    eventually(|| all_have(&members, "open"));
}
