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

    members[1].ask(&Ask::Steer { command: "forced_closed".into(), confirmed: false });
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
    assert!(refused.error.unwrap().contains("did not confirm"));
    assert_eq!(refused.mode, "auto");

    let local = members[0].ask(&Ask::Steer { command: "forced_open".into(), confirmed: false });
    assert_eq!(local.mode, "forced_open");
    eventually(|| members[0].log().contains("in this process only"));
}
