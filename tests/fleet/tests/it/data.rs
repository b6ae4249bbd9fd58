//! What is in Redis when this release did not put it there.

use std::time::{SystemTime, UNIX_EPOCH};

use cb_fleet::protocol::Setup;
use cb_fleet::{Redis, eventually, throughout};

use crate::{A_WHILE, KEY, all_have, fleet, member, millis, trip_together};

#[test]
#[ignore = "needs redis-server"]
fn a_record_of_format_version_1_opens_whole() {
    let redis = Redis::start("");
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis();
    let closed = r#"{"v":1,"period":"00f1","since":1,"born":1,"steered":1,"mode":"auto","was_reset":true,"hint_until":5,"asked":2,
        "successes":[{"at":3,"by":"0a"}],"streak":[{"at":4,"calls":4,"failures":4,"by":"*"}],
        "window":[{"at":3,"calls":1,"failures":0}],"settings":""}"#;
    redis.run::<()>(&["SET", KEY, closed]);
    let members = fleet(2, &redis.setup());
    members[0].play("F");
    eventually(|| all_have(&members, "open"));

    let open = format!(
        r#"{{"v":1,"period":"00f2","since":{now},"opens_until":{},"born":1,"steered":1,"setbacks":2,"passed":0,
        "last_to_fail":"0a","leases":{{"0a:1":5}}}}"#,
        now + 600_000
    );
    redis.run::<()>(&["SET", KEY, &open]);
    assert!(member(&redis.setup()).look().retry_after.unwrap() > millis(560_000));
}

#[test]
#[ignore = "needs redis-server"]
fn corrupt_data_is_logged_once_and_sharing_goes_on() {
    let redis = Redis::start("");
    for corrupt in [
        "",
        "\u{0}\u{ff}not json",
        "[1,2]",
        r#"{"period":"x"}"#,
        r#"{"v":1}"#,
        r#"{"v":1,"period":7,"steered":0,"born":0,"since":0}"#,
        r#"{"v":1,"period":"x","steered":0,"born":0,"since":0,"opens_until":1e300}"#,
        r#"{"v":1,"period":"x","steered":0,"born":0,"since":0,"opens_until":"soon"}"#,
        r#"{"v":1,"period":"x","steered":0,"born":0,"since":0,"streak":[3],"mode":"sideways"}"#,
    ] {
        redis.run::<()>(&["SET", KEY, corrupt]);
        let members = fleet(2, &redis.setup());
        trip_together(&members);
        assert_eq!(members[0].log().matches("is corrupt").count(), 1, "for {corrupt:?}");
    }
}

#[test]
#[ignore = "needs redis-server"]
fn newer_or_foreign_data_is_logged_once_and_left_alone() {
    let redis = Redis::start("");
    for (command, why) in [
        (&["SET", KEY, r#"{"v":2,"open":true}"#], "newer version"),
        (&["RPUSH", KEY, "x"], "not a string"),
    ] {
        redis.run::<()>(command);
        let stored: Vec<u8> = redis.run(&["DUMP", KEY]);
        let alone = [member(&redis.setup())];
        assert_eq!(alone[0].play("FFFFF").state, "open");
        assert!(alone[0].steer("reset").error.unwrap().contains(why));
        throughout(A_WHILE, || all_have(&alone, "cut_off"));
        assert_eq!(alone[0].log().matches(why).count(), 1);
        assert_eq!(redis.run::<Vec<u8>>(&["DUMP", KEY]), stored);

        redis.run::<()>(&["DEL", KEY]);
        eventually(|| all_have(&alone, "in_sync"));
    }
}

#[test]
#[ignore = "needs redis-server"]
fn strange_messages_on_the_channel_change_nothing() {
    let redis = Redis::start("");
    let members = fleet(2, &redis.setup());
    for payload in ["", "changed", "changed x unknown:%FF", "report x dependency", "\u{0} \u{0} %"]
    {
        assert_eq!(redis.run::<u32>(&["PUBLISH", "test:cb", payload]), 2);
    }
    trip_together(&members);
}

#[test]
#[ignore = "needs redis-server"]
fn processes_with_different_settings_work_together_and_warn_once() {
    let redis = Redis::start("");
    let members = [
        member(&redis.setup()),
        member(&Setup { threshold: Some(3), rate_over: Some(50), ..redis.setup() }),
    ];
    members[0].play("FF");
    eventually(|| members[1].log().contains("different settings"));
    members[1].play("F");
    eventually(|| all_have(&members, "open"));
    throughout(A_WHILE, || {
        members.iter().all(|member| member.log().matches("different settings").count() == 1)
    });
}
