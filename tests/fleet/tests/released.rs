//! A rolling deploy, with real processes of release 0.1 beside this one's.
//!
//! `tests/fleet/build-released.sh && cargo test -p cb-fleet --test released`

use std::time::Duration;

use cb_fleet::protocol::Setup;
use cb_fleet::{Member, Redis, eventually, throughout};

const A_WHILE: Duration = Duration::from_millis(2500);

const OLD: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/released/member");
const NEW: &str = env!("CARGO_BIN_EXE_member");

/// Runs `test` with each release as the first, which acts, and as the second, which must follow.
fn both_ways(setup: fn(&Redis) -> Setup, test: impl Fn(&Redis, [Member; 2])) {
    for programs in [[OLD, NEW], [NEW, OLD]] {
        let redis = Redis::start("");
        test(&redis, programs.map(|program| Member::start(program, &setup(&redis))));
    }
}

#[track_caller]
fn comes_and_stays(condition: impl Fn() -> bool) {
    eventually(&condition);
    throughout(A_WHILE, condition);
}

#[test]
fn an_open_circuit_reaches_the_other_release_and_outlasts_a_flush() {
    both_ways(Redis::setup, |redis, members| {
        members[1].steer("reset");
        std::thread::sleep(Duration::from_millis(200));
        members[0].play("FFFFF");
        members[0].play_key("eu", "FFFFF");
        let is_open = |member: &Member| {
            member.look().state == "open" && member.play_key("eu", "").state == "open"
        };
        comes_and_stays(|| members.iter().all(is_open));
        redis.run::<()>(&["FLUSHALL"]);
        throughout(A_WHILE, || members.iter().all(is_open));
        let joined = [OLD, NEW].map(|program| Member::start(program, &redis.setup()));
        eventually(|| joined.iter().all(is_open));
        assert!(members.iter().all(|member| !member.log().contains("cb_redis")));
    });
}

#[test]
fn commands_reach_the_other_release_and_either_can_end_them() {
    both_ways(Redis::setup, |redis, members| {
        let modes = |member: &Member| [member.look().mode, member.play_key("eu", "").mode];
        let all_are = |expected: [&str; 2]| members.iter().all(|member| modes(member) == expected);
        members[0].steer_key("eu", "forced_open");
        comes_and_stays(|| all_are(["auto", "forced_open"]));
        members[1].steer("forced_closed");
        comes_and_stays(|| all_are(["forced_closed"; 2]));
        redis.run::<()>(&["FLUSHALL"]);
        throughout(A_WHILE, || all_are(["forced_closed"; 2]));
        members[0].steer("reset");
        comes_and_stays(|| all_are(["auto"; 2]));

        members[0].steer_key("eu", "forced_open");
        eventually(|| all_are(["auto", "forced_open"]));
        members.into_iter().for_each(Member::shut_down);
        assert_eq!(Member::start(NEW, &redis.setup()).play_key("eu", "S").rejected, 1);
        let rolled_back = Member::start(OLD, &redis.setup());
        eventually(|| modes(&rolled_back) == ["auto", "forced_open"]);
    });
}

#[test]
fn a_probe_of_one_release_reopens_and_closes_the_other() {
    let quick = |redis: &Redis| Setup { cooldown: Some(Duration::from_secs(1)), ..redis.setup() };
    both_ways(quick, |_, members| {
        members[0].play("FFFFF");
        eventually(|| members[1].look().state == "half_open");
        eventually(|| members[0].play("F").failures == 6);
        eventually(|| members[1].look().state == "open");
        eventually(|| members[1].play("S").successes == 1);
        eventually(|| members[0].look().state == "closed");
    });
}

#[test]
fn a_sick_process_of_one_release_does_not_open_a_healthy_one_of_the_other() {
    both_ways(Redis::setup, |_, members| {
        members[1].keep_calling(None, Duration::from_millis(300));
        std::thread::sleep(Duration::from_millis(200));
        assert_eq!(members[0].play("FFFFF").state, "open");
        throughout(A_WHILE, || members[1].look().state == "closed");
    });
}
