//! What release 0.1 stored, and its script at work beside this release's.
//!
//! `format-1/records.json` is what Redis held after `member`, built from commit 456911f, had played
//! each case, with a cooldown of 25 years where it opened. `format-1/merge.lua` is that commit's script.

use std::collections::BTreeMap;

use cb_core::{Breaker, Mode, State};
use cb_fleet::{Cluster, Peer, Redis, eventually, play, stated, throughout};
use cb_redis::Server;
use serde_json::{Value, json};

use crate::{A_WHILE, COMMANDS, KEY, millis};

fn records(case: &str) -> BTreeMap<String, String> {
    let text = include_str!("../../format-1/records.json");
    serde_json::from_str::<BTreeMap<String, _>>(text).unwrap().remove(case).unwrap()
}

fn redis_with(case: &str) -> Redis {
    let redis = Redis::start("");
    for (key, record) in records(case) {
        redis.run::<()>(&["SET", &key, &record, "PX", "600000"]);
    }
    redis
}

fn peer(redis: &Redis) -> Peer {
    Peer::start(redis.url(), stated("dependency"))
}

/// The modes of keys that exist without ever having been called.
fn modes<const N: usize>(peer: &Peer, keys: [&str; N]) -> [Option<Mode>; N] {
    keys.map(|key| peer.breaker.get_keyed(key).map(|breaker| breaker.snapshot().mode))
}

/// Runs the old script as an old process would, and returns the record that it answers with.
fn old_request(redis: &Redis, topic: &str, fields: Value) -> Value {
    let mut request = json!({
        "me": "00000000000000aa", "channel": "test:cb", "topic": topic, "idle": 600_000, "settings": "",
        "floor": 0, "runs": [], "probes": [], "leases": [], "hint": 0,
    });
    let Value::Object(fields) = fields else { panic!("give an object") };
    request.as_object_mut().unwrap().extend(fields);
    let (script, key) = (include_str!("../../format-1/merge.lua"), format!("test:cb:{{{topic}}}"));
    let (status, _, record, _, _): (String, u64, String, String, u8) =
        redis.run(&["EVAL", script, "1", &key, &request.to_string()]);
    assert_eq!(status, "ok");
    serde_json::from_str(&record).unwrap()
}

#[test]
#[ignore = "needs redis-server"]
fn its_failures_and_its_window_count() {
    let rate = Breaker::builder("dependency")
        .failure_rate(50.0)
        .window(10)
        .min_calls(10)
        .cooldown(millis(30_000));
    for (case, builder) in [("four_failures", stated("dependency")), ("nine_calls_of_ten", rate)] {
        // Its times are moved to just now, as a failure from the future would come after ours.
        let redis = Redis::start("");
        let record = &records(case)[KEY];
        let born = serde_json::from_str::<Value>(record).unwrap()["born"].to_string();
        let (seconds, _): (u64, u64) = redis.run(&["TIME"]);
        let record = record.replace(&born[..8], &(seconds / 100 - 1).to_string());
        redis.run::<()>(&["SET", KEY, &record]);
        let peer = Peer::start(redis.url(), builder);
        throughout(millis(200), || peer.breaker.state() == State::Closed);
        play(&peer.breaker, "F");
        eventually(|| peer.breaker.state() == State::Open);
    }
}

#[test]
#[ignore = "needs redis-server"]
fn its_open_circuits_stay_open_despite_the_reset_before_them() {
    let redis = redis_with("open");
    let peer = peer(&redis);
    let key = peer.breaker.keyed("eu");
    let is_open =
        |breaker: &Breaker| breaker.retry_after().is_some_and(|left| left > millis(3_600_000));
    assert!(is_open(&peer.breaker));
    eventually(|| is_open(&key));
    throughout(A_WHILE, || is_open(&peer.breaker) && is_open(&key));
}

#[test]
#[ignore = "needs redis-server"]
fn its_forced_modes_hold_from_the_start_and_outlast_its_records() {
    let (name, keys) = (redis_with("forced_name"), redis_with("forced_keys"));
    for _ in 0..2 {
        let (under_name, with_keys) = (peer(&name), peer(&keys));
        assert_eq!(under_name.breaker.snapshot().mode, Mode::ForcedOpen);
        assert_eq!(modes(&under_name, ["eu {1}"]), [Some(Mode::ForcedClosed)]);
        assert_eq!(
            modes(&with_keys, ["eu", "us", "released"]),
            [Some(Mode::ForcedOpen), None, None]
        );
        assert_eq!(play(&with_keys.breaker.keyed("released"), "S"), 1);
        drop((under_name, with_keys));
        for (redis, case) in [(&name, "forced_name"), (&keys, "forced_keys")] {
            for key in records(case).keys() {
                redis.run::<()>(&["DEL", key]);
            }
        }
    }
}

#[test]
#[ignore = "needs redis-server"]
fn its_forced_keys_are_found_on_every_node_of_a_cluster() {
    let (cluster, records) = (Cluster::start(""), records("forced_keys"));
    let keys = ["a", "b", "c", "d", "e", "f", "g", "h"];
    for key in keys.map(|key| format!("test:cb:{{dependency:{key}}}")) {
        let node = &cluster.nodes[cluster.locate(&key).1];
        node.run::<()>(&["SET", &key, &records["test:cb:{dependency:eu}"]]);
    }
    assert!(cluster.nodes.iter().all(|node| node.run::<u32>(&["DBSIZE"]) > 0));
    let peer = Peer::start(Server::cluster([cluster.url(0)]), stated("dependency"));
    eventually(|| modes(&peer, keys) == [Some(Mode::ForcedOpen); 8]);
}

#[test]
#[ignore = "needs redis-server"]
fn its_script_and_this_releases_keep_each_others_circuits_and_modes() {
    let redis = Redis::start("");
    let peer = peer(&redis);
    let look = |topic| old_request(&redis, topic, json!({}));
    let success = json!({ "runs": [{ "age": 0, "calls": 1, "failures": 0 }], "success_age": 0 });

    play(&peer.breaker, "FFFFF");
    eventually(|| look("dependency")["opens_until"].is_u64());
    assert!(old_request(&redis, "dependency", success)["opens_until"].is_u64());
    peer.breaker.keyed("eu").set_mode_confirmed(Mode::ForcedOpen).unwrap();
    assert_eq!(look("dependency:eu")["mode"], "forced_open");

    let steer = |mode| json!({ "steer": { "to": format!("to {mode}"), "mode": mode, "reset": mode == "auto" } });
    old_request(&redis, "dependency:us", steer("forced_closed"));
    eventually(|| modes(&peer, ["eu", "us"]) == [Some(Mode::ForcedOpen), Some(Mode::ForcedClosed)]);
    let period = old_request(&redis, "dependency", steer("auto"))["period"].clone();
    eventually(|| {
        peer.breaker.state() == State::Closed && modes(&peer, ["eu", "us"]) == [Some(Mode::Auto); 2]
    });

    let change =
        json!({ "change": { "from": period, "to": "opened", "wait": 60_000, "setbacks": 0 } });
    old_request(&redis, "dependency", change);
    eventually(|| peer.breaker.state() == State::Open);
    throughout(A_WHILE, || look("dependency")["period"] == "opened");
}

#[test]
#[ignore = "needs redis-server"]
fn a_search_for_its_forced_keys_is_repeated_until_one_has_finished() {
    for restarts in [false, true] {
        let redis = redis_with("forced_keys");
        redis.run::<()>(&["ACL", "SETUSER", "default", "-scan"]);
        let first = Some(peer(&redis)).filter(|_| !restarts);
        redis.run::<()>(&["ACL", "SETUSER", "default", "+scan"]);
        let searcher = first.unwrap_or_else(|| peer(&redis));
        eventually(|| modes(&searcher, ["eu"]) == [Some(Mode::ForcedOpen)]);
        eventually(|| redis.run::<String>(&["GET", COMMANDS]).contains(r#""searched":true"#));

        let scans = redis.statistic("cmdstat_scan:calls=");
        assert_eq!(modes(&peer(&redis), ["eu"]), [Some(Mode::ForcedOpen)]);
        assert!(redis.statistic("cmdstat_scan:calls=") <= scans);
    }
}
