//! What opens the fleet's circuit.

use std::thread::sleep;

use cb_fleet::protocol::{Ask, Setup};
use cb_fleet::{Redis, eventually, throughout};

use crate::{A_WHILE, KEY, all_have, fleet, member, millis, trip_together};

#[test]
#[ignore = "needs redis-server"]
fn five_processes_with_one_failure_each_open_all_five() {
    let redis = Redis::start("");
    let members = fleet(5, &redis.setup());
    for member in &members {
        member.play("SSS");
    }
    sleep(millis(200));
    for member in &members[..4] {
        member.play("F");
    }
    throughout(A_WHILE, || all_have(&members, "closed"));
    members[4].play("F");
    eventually(|| all_have(&members, "open"));
    assert_eq!(members[0].play("S").rejected, 1);
}

#[test]
#[ignore = "needs redis-server"]
fn the_rate_rule_adds_up_over_processes() {
    let redis = Redis::start("");
    let members = fleet(5, &Setup { rate_over: Some(10), ..redis.setup() });
    for member in &members[..4] {
        member.play("SF");
    }
    members[4].play("S");
    throughout(A_WHILE, || all_have(&members, "closed"));
    members[4].play("F");
    eventually(|| all_have(&members, "open"));
}

#[test]
#[ignore = "needs redis-server"]
fn old_successes_do_not_dilute_the_fleets_window() {
    let redis = Redis::start("");
    let members = fleet(2, &Setup { rate_over: Some(20), ..redis.setup() });
    for member in &members {
        member.play(&"S".repeat(50_000));
    }
    sleep(millis(200));
    members[0].play("FFFFF");
    members[1].play("FFFF");
    throughout(A_WHILE, || all_have(&members, "closed"));
    members[1].play("F");
    eventually(|| all_have(&members, "open"));
}

#[test]
#[ignore = "needs redis-server"]
fn a_success_anywhere_breaks_the_fleets_streak_even_before_its_tick() {
    let redis = Redis::start("");
    let members = fleet(3, &redis.setup());
    // Having just reported one success, this member would hold the next until its tick.
    members[2].play("S");
    sleep(millis(100));
    members[0].play("FFF");
    sleep(millis(100));
    members[2].play("S");
    sleep(millis(100));
    members[1].play("FF");
    throughout(A_WHILE, || all_have(&members, "closed"));
    members[0].play("F");
    members[1].play("FF");
    eventually(|| all_have(&members, "open"));
}

#[test]
#[ignore = "needs redis-server"]
fn one_process_failing_while_the_others_succeed_opens_only_itself() {
    for rate_over in [None, Some(10)] {
        let redis = Redis::start("");
        let members = fleet(4, &Setup { rate_over, cooldown: Some(millis(100)), ..redis.setup() });
        let (sick, healthy) = members.split_first().unwrap();
        healthy[0].keep_calling(None, millis(700));
        sleep(millis(200));
        throughout(2 * A_WHILE, || {
            sick.play("FFFFFFFFFF").state != "closed" && all_have(healthy, "closed")
        });
        assert!(sick.look().failures > 15, "its probes failed too");
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_process_that_starts_during_an_outage_is_open_with_the_time_left_and_resets_nothing() {
    let redis = Redis::start("");
    let members = fleet(2, &redis.setup());
    members[0].steer("reset");
    sleep(millis(200));
    trip_together(&members);
    sleep(A_WHILE);
    let before = members[0].look().retry_after.unwrap();
    let joined = member(&redis.setup()).look();
    let after = members[0].look().retry_after.unwrap();
    assert_eq!(joined.state, "open");
    assert!(before <= millis(28_600) && after < before);
    assert!(
        (after.saturating_sub(millis(300))..before + millis(300))
            .contains(&joined.retry_after.unwrap())
    );
}

#[test]
#[ignore = "needs redis-server"]
fn each_key_has_its_own_shared_circuit() {
    let redis = Redis::start("");
    let members = fleet(3, &redis.setup());
    let awkward = "eu {1}: *\r\n\u{e9}";
    let play = |index: usize, key: &str, outcomes: &str| {
        members[index].ask(&Ask::Play { key: Some(key.to_owned()), outcomes: outcomes.to_owned() })
    };
    play(0, awkward, "FFF");
    play(1, awkward, "FF");
    play(1, "us", "FF");
    eventually(|| (0..2).all(|index| play(index, awkward, "").state == "open"));
    sleep(millis(500));
    assert_eq!(play(2, awkward, "S").rejected, 1, "it heard of the key before it ever used it");
    assert_eq!(play(2, "us", "S").successes, 1);
    assert!(all_have(&members, "closed"));

    assert_eq!(members[2].steer("reset").error, None);
    eventually(|| (0..3).all(|index| play(index, awkward, "").state == "closed"));
    throughout(A_WHILE, || (0..3).all(|index| play(index, awkward, "").state == "closed"));
    let late = member(&redis.setup());
    throughout(millis(300), || {
        late.ask(&Ask::Look { key: Some(awkward.to_owned()) }).state == "closed"
    });
}

#[test]
#[ignore = "needs redis-server"]
fn a_process_that_exits_flushes_what_it_has_seen() {
    let redis = Redis::start("");
    let mut members = fleet(2, &Setup { rate_over: Some(10), ..redis.setup() });
    members[0].play("FFFFF");
    let leaver = members.remove(1);
    leaver.play("S");
    sleep(millis(100));
    leaver.play("SSS");
    leaver.shut_down();
    let joiner = fleet(1, &Setup { rate_over: Some(10), ..redis.setup() });
    joiner[0].play("F");
    eventually(|| all_have(&members, "open"));
}

#[test]
#[ignore = "needs redis-server"]
fn failures_that_opened_one_process_alone_do_not_open_the_fleet_later() {
    let redis = Redis::start("");
    let members =
        fleet(3, &Setup { rate_over: Some(20), cooldown: Some(millis(5500)), ..redis.setup() });
    members[1].play("S");
    sleep(millis(200));
    assert_eq!(members[0].play(&"F".repeat(20)).state, "open");
    sleep(millis(200));
    members[1].play("S");
    sleep(A_WHILE);
    members[2].play("F");
    throughout(A_WHILE, || all_have(&members[1..], "closed"));
    eventually(|| members[0].play("S").state == "closed");
    throughout(A_WHILE, || all_have(&members, "closed"));
}

#[test]
#[ignore = "needs redis-server"]
fn an_outage_that_its_reporters_did_not_act_on_is_taken_up_by_a_process_that_has_tripped() {
    let redis = Redis::start("");
    let members = fleet(2, &redis.setup());
    members[1].play("S");
    sleep(millis(200));
    members[0].play("FFFFF");
    throughout(millis(300), || members[1].look().state == "closed");
    let add_report = "local record = cjson.decode(redis.call('GET', KEYS[1]))
        table.insert(record.reports, (redis.call('TIME')[1] + 1) .. '000 [7,7,true,[[0,5,5]]]')
        redis.call('SET', KEYS[1], cjson.encode(record))";
    redis.run::<()>(&["EVAL", add_report, "1", KEY]);
    assert!(eventually(|| all_have(&members, "open")) < millis(4000));
}
