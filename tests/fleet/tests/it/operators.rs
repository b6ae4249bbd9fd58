//! Modes and resets.

use cb_fleet::protocol::{Ask, Setup};
use cb_fleet::{Redis, eventually, throughout};

use crate::{A_WHILE, all_have, fleet, member, millis, trip_together};

#[test]
#[ignore = "needs redis-server"]
fn a_forced_mode_reaches_the_fleet_its_keys_and_those_who_join_later() {
    let redis = Redis::start("");
    let members = fleet(3, &Setup { expire_after: Some(millis(2000)), ..redis.setup() });
    let forced = members[0].steer("forced_open");
    assert_eq!((forced.error, forced.state.as_str()), (None, "open"));
    eventually(|| all_have(&members, "forced_open"));
    throughout(2 * A_WHILE, || all_have(&members, "forced_open"));
    let late = member(&redis.setup());
    assert_eq!(late.ask(&Ask::Play { key: Some("eu".into()), outcomes: "S".into() }).rejected, 1);

    members[1].steer_unconfirmed("forced_closed");
    eventually(|| all_have(&members, "forced_closed"));
    throughout(A_WHILE, || members.iter().all(|member| member.play("F").state == "closed"));

    members[2].steer("auto");
    eventually(|| all_have(&members, "auto"));
    trip_together(&members);
}

#[test]
#[ignore = "needs redis-server"]
fn a_reset_closes_the_fleet() {
    let redis = Redis::start("");
    let members = fleet(3, &redis.setup());
    trip_together(&members);
    members[1].steer("auto");
    throughout(millis(300), || all_have(&members, "open"));
    members[1].steer("reset");
    eventually(|| all_have(&members, "closed"));
}

#[test]
#[ignore = "needs redis-server"]
fn a_mode_change_that_redis_does_not_confirm_fails_visibly() {
    let mut redis = Redis::start("");
    let members = fleet(1, &redis.setup());
    redis.kill();
    let refused = members[0].steer("forced_open");
    assert!(refused.error.unwrap().contains("confirm"));
    assert_eq!(refused.mode, "auto");

    let local = members[0].steer_unconfirmed("forced_open");
    assert_eq!(local.mode, "forced_open");
    eventually(|| members[0].log().contains("in this process only"));
}

#[test]
#[ignore = "needs redis-server"]
fn a_return_to_auto_frees_a_process_that_was_forced_while_cut_off() {
    let mut redis = Redis::start("");
    let members = fleet(2, &redis.setup());
    redis.kill();
    members[0].steer_unconfirmed("forced_open");
    eventually(|| members[0].log().contains("in this process only"));
    redis.restart();
    eventually(|| all_have(&members, "in_sync"));
    assert_eq!(members[1].steer("auto").error, None);
    eventually(|| all_have(&members, "auto"));
}

#[test]
#[ignore = "needs redis-server"]
fn a_command_just_after_a_flush_is_not_undone_by_those_who_remember_the_last() {
    let redis = Redis::start("");
    let members = fleet(3, &redis.setup());
    members[0].steer("forced_open");
    eventually(|| all_have(&members, "forced_open"));
    redis.run::<()>(&["FLUSHALL"]);
    assert_eq!(members[0].steer("auto").error, None);
    eventually(|| all_have(&members, "auto"));
    throughout(A_WHILE, || all_have(&members, "auto"));
}

#[test]
#[ignore = "needs redis-server"]
fn an_old_reset_does_not_wipe_the_keys_of_a_process_that_never_saw_it() {
    let redis = Redis::start("");
    let setup = redis.setup();
    let old = fleet(1, &setup).remove(0);
    old.steer("reset");
    redis.run::<()>(&["FLUSHALL"]);
    let new = member(&setup);
    new.ask(&Ask::Play { key: Some("eu".into()), outcomes: "FFFFF".into() });
    let are_open = || [&old, &new].iter().all(|member| member.play_key("eu", "").state == "open");
    eventually(are_open);
    throughout(A_WHILE, are_open);
}
