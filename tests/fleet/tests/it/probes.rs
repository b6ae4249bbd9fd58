//! How the fleet recovers.

use std::sync::atomic::Ordering::SeqCst;
use std::thread::sleep;

use cb_fleet::protocol::Setup;
use cb_fleet::{Dependency, Redis, eventually, throughout};

use crate::{A_WHILE, all_have, fleet, millis, trip_together};

fn quick(redis: &Redis) -> Setup {
    Setup { cooldown: Some(millis(500)), ..redis.setup() }
}

#[test]
#[ignore = "needs redis-server"]
fn eight_busy_processes_send_one_probe_at_a_time() {
    let (redis, dependency) = (Redis::start(""), Dependency::start());
    let members = fleet(8, &Setup { success_threshold: Some(6), ..quick(&redis) });
    trip_together(&members);
    for member in &members {
        member.keep_calling(Some(dependency.address), millis(2));
    }
    let took = eventually(|| dependency.calls.load(SeqCst) >= 5);
    assert!(took > millis(1900), "each failed probe reopened the whole fleet");
    dependency.is_up.store(true, SeqCst);
    let failed = dependency.calls.load(SeqCst);
    eventually(|| dependency.calls.load(SeqCst) >= failed + 4);
    assert_eq!(dependency.most_at_once.load(SeqCst), 1);
    eventually(|| all_have(&members, "closed"));
}

#[test]
#[ignore = "needs redis-server"]
fn first_probes_holds_for_the_fleet_until_one_succeeds() {
    let (redis, dependency) = (Redis::start(""), Dependency::start());
    let setup = Setup { first_probes: Some(1), success_threshold: Some(1000), ..quick(&redis) };
    let members = fleet(8, &setup);
    trip_together(&members);
    for member in &members {
        member.keep_calling(Some(dependency.address), millis(2));
    }
    eventually(|| dependency.calls.load(SeqCst) >= 4);
    assert_eq!(dependency.most_at_once.load(SeqCst), 1);
    dependency.is_up.store(true, SeqCst);
    eventually(|| dependency.most_at_once.load(SeqCst) >= 3);
}

#[test]
#[ignore = "needs redis-server"]
fn with_first_probes_a_hung_probe_holds_the_fleet_back_for_one_cooldown() {
    let (redis, dependency) = (Redis::start(""), Dependency::start());
    let members = fleet(2, &Setup { first_probes: Some(1), ..quick(&redis) });
    trip_together(&members);
    dependency.hangs.store(true, SeqCst);
    members[0].keep_calling(Some(dependency.address), millis(2));
    eventually(|| dependency.calls.load(SeqCst) == 1);
    members[1].keep_calling(Some(dependency.address), millis(2));
    assert!(eventually(|| dependency.calls.load(SeqCst) == 2) < millis(5000));
}

#[test]
#[ignore = "needs redis-server"]
fn a_long_probe_keeps_its_lease_and_a_killed_one_loses_it() {
    let (redis, dependency) = (Redis::start(""), Dependency::start());
    let mut members = fleet(3, &quick(&redis));
    trip_together(&members);
    dependency.hangs.store(true, SeqCst);
    members[0].keep_calling(Some(dependency.address), millis(2));
    eventually(|| dependency.calls.load(SeqCst) == 1);
    dependency.hangs.store(false, SeqCst);
    dependency.is_up.store(true, SeqCst);
    members[1].keep_calling(Some(dependency.address), millis(2));
    throughout(3 * A_WHILE, || dependency.calls.load(SeqCst) == 1);

    drop(members.remove(0));
    assert!(eventually(|| all_have(&members, "closed")) < millis(6000));
}

#[test]
#[ignore = "needs redis-server"]
fn a_call_every_few_seconds_is_enough_to_recover() {
    let redis = Redis::start("");
    let members = fleet(3, &Setup { success_threshold: Some(2), ..quick(&redis) });
    trip_together(&members);
    let mut callers = members.iter().cycle();
    eventually(|| {
        callers.next().unwrap().play("S");
        sleep(millis(2000));
        all_have(&members, "closed")
    });
    assert_eq!(members.iter().map(|member| member.look().successes).sum::<u64>(), 2);
}

#[test]
#[ignore = "needs redis-server"]
fn a_lease_that_comes_too_late_serves_the_next_caller() {
    let redis = Redis::start("");
    let members = fleet(2, &quick(&redis));
    trip_together(&members);
    eventually(|| all_have(&members, "half_open"));
    redis.signal("STOP");
    let gave_up = members[0].play("S");
    redis.signal("CONT");
    assert_eq!(gave_up.rejected, 1);
    assert!((millis(50)..millis(400)).contains(&gave_up.took));

    eventually(|| members[0].look().retry_after.is_none());
    assert_eq!(members[1].play("S").successes, 0, "the lease is taken");
    assert_eq!(members[0].play("S").successes, 1);
    eventually(|| all_have(&members, "closed"));
}

#[test]
#[ignore = "needs redis-server"]
fn a_process_whose_probe_failed_lets_the_others_go_first() {
    let redis = Redis::start("");
    let members = fleet(2, &Setup { cooldown: Some(millis(2000)), ..redis.setup() });
    trip_together(&members);
    let failures = members[0].look().failures;
    eventually(|| members[0].play("F").failures > failures);
    eventually(|| all_have(&members, "open"));
    eventually(|| all_have(&members, "half_open"));
    assert_eq!(members[0].play("S").successes, 0);
    eventually(|| members[1].play("S").successes == 1);
    eventually(|| all_have(&members, "closed"));
}
