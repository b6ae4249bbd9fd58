//! What is in Redis when this release did not put it there.

use cb_fleet::protocol::{Ask, Setup};
use cb_fleet::{Redis, eventually, throughout};

use crate::{A_WHILE, COMMANDS, KEY, all_have, fleet, member, trip_together};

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
        redis.run::<()>(&["DEL", KEY]);
        redis.run::<()>(command);
        let stored: Vec<u8> = redis.run(&["DUMP", KEY]);
        let alone = [member(&redis.setup())];
        assert_eq!(alone[0].play("FFFFF").state, "open");
        throughout(A_WHILE, || all_have(&alone, "cut_off"));
        assert_eq!(alone[0].log().matches(why).count(), 1);
        assert_eq!(redis.run::<Vec<u8>>(&["DUMP", KEY]), stored);

        assert!(alone[0].look().problem.unwrap().contains(why));

        redis.run::<()>(&["DEL", KEY]);
        eventually(|| all_have(&alone, "in_sync"));
    }
}

#[test]
#[ignore = "needs redis-server"]
fn corrupt_commands_are_put_right_and_newer_or_foreign_ones_left_alone() {
    let redis = Redis::start("");
    let members = fleet(1, &redis.setup());
    members[0].steer_key("eu", "forced_open");
    redis.run::<()>(&["SET", COMMANDS, "{not json"]);
    assert_eq!(members[0].steer_key("us", "forced_open").error, None);
    assert_eq!(members[0].log().matches("is corrupt").count(), 1);
    eventually(|| member(&redis.setup()).play_key("eu", "").mode == "forced_open");

    for (command, why) in [
        (["SET", COMMANDS, r#"{"v":2}"#], "newer version"),
        (["RPUSH", COMMANDS, "x"], "not a string"),
    ] {
        redis.run::<()>(&["DEL", COMMANDS]);
        redis.run::<()>(&command);
        let stored: Vec<u8> = redis.run(&["DUMP", COMMANDS]);
        let refused = members[0].steer("reset");
        assert!(refused.error.unwrap().contains(why) && refused.problem.unwrap().contains(why));
        assert_eq!(redis.run::<Vec<u8>>(&["DUMP", COMMANDS]), stored);
    }
}

#[test]
#[ignore = "needs redis-server"]
fn strange_messages_on_the_channel_change_nothing() {
    let redis = Redis::start("");
    let members = fleet(2, &redis.setup());
    let payloads = [
        "",
        "changed",
        "changed 0a unknown:%FF",
        "changed 0a dependency 1 {",
        "report 0a dependency",
        "\u{0} \u{0} %",
    ];
    for payload in payloads {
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

#[test]
#[ignore = "needs redis-server"]
fn a_lone_process_does_not_warn_of_its_own_or_its_predecessors_settings() {
    let redis = Redis::start("");
    fleet(1, &Setup { threshold: Some(9), ..redis.setup() }).remove(0).shut_down();
    let alone = member(&redis.setup());
    alone.play("F");
    alone.ask(&Ask::Apply { option: "threshold".into(), value: "7".into() });
    eventually(|| redis.run::<String>(&["GET", KEY]).contains("threshold=7"));
    throughout(A_WHILE, || !alone.log().contains("different settings"));
}
