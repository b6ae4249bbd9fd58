//! A forced mode holds until an operator ends it.

use std::thread::sleep;

use cb_core::{Breaker, Mode, State};
use cb_fleet::{Peer, Redis, eventually, play, stated, throughout};
use cb_redis::Config;

use crate::{A_WHILE, millis};

/// Longer than the shortest `expire_after`.
const PAST_EXPIRY: std::time::Duration = millis(2500);

fn breaker() -> Breaker {
    stated("db").build().unwrap()
}

/// One whose records expire after 2 s.
fn forgetful(redis: &Redis) -> Peer {
    let peer = Peer::share(redis.url(), breaker(), true);
    eventually(|| peer.is_in_sync());
    peer
}

fn mode(breaker: &Breaker) -> Mode {
    breaker.snapshot().mode
}

fn keys(breaker: &Breaker) -> Vec<Breaker> {
    (0..50).map(|key| breaker.keyed(&key.to_string())).collect()
}

#[test]
#[ignore = "needs redis-server"]
fn it_outlasts_an_outage_of_redis_that_is_longer_than_expire_after() {
    let mut redis = Redis::start("");
    let peers = [forgetful(&redis), forgetful(&redis)];
    peers[0].breaker.set_mode_confirmed(Mode::ForcedOpen).unwrap();
    peers[0].breaker.keyed("eu").set_mode_confirmed(Mode::ForcedClosed).unwrap();
    let holds = |peer: &Peer| {
        [mode(&peer.breaker), mode(&peer.breaker.keyed("eu"))]
            == [Mode::ForcedOpen, Mode::ForcedClosed]
    };
    eventually(|| peers.iter().all(holds));

    redis.kill();
    sleep(PAST_EXPIRY);
    redis.restart();
    eventually(|| peers.iter().all(Peer::is_in_sync));
    throughout(A_WHILE, || peers.iter().all(holds));
    assert!(holds(&forgetful(&redis)));
}

#[test]
#[ignore = "needs redis-server"]
fn it_outlasts_every_process_and_holds_from_a_new_ones_first_call() {
    let redis = Redis::start("");
    let operator = forgetful(&redis);
    operator.breaker.set_mode_confirmed(Mode::ForcedClosed).unwrap();
    operator.breaker.keyed("eu").set_mode_confirmed(Mode::ForcedOpen).unwrap();
    drop(operator);
    // Whatever can expire does.
    for key in redis.run::<Vec<String>>(&["KEYS", "*"]) {
        if redis.run::<i64>(&["PTTL", &key]) >= 0 {
            redis.run::<()>(&["DEL", &key]);
        }
    }

    let new = Peer::share(redis.url(), breaker(), true);
    assert_eq!(play(&new.breaker.keyed("eu"), &"S".repeat(1000)), 0);
    assert_eq!(play(&new.breaker.keyed("us"), &"F".repeat(1000)), 1000);
}

#[test]
#[ignore = "needs redis-server"]
fn the_later_of_a_names_command_and_a_keys_holds_however_a_process_joined() {
    for (for_keys, for_name) in [(Mode::Auto, Mode::ForcedOpen), (Mode::ForcedOpen, Mode::Auto)] {
        let redis = Redis::start("user away on >word ~* resetchannels &* +@all");
        let operator = Peer::start(redis.url(), stated("db"));
        let reconnected =
            Peer::start(format!("redis://away:word@127.0.0.1:{}", redis.port), stated("db"));
        let give = |breaker: &Breaker, mode| match mode {
            Mode::Auto => breaker.reset_confirmed().unwrap(),
            forced => breaker.set_mode_confirmed(forced).unwrap(),
        };
        let mut handles = keys(&reconnected.breaker);
        for key in &keys(&operator.breaker) {
            give(key, for_keys);
        }
        redis.run::<()>(&["ACL", "SETUSER", "away", "off"]);
        redis.run::<()>(&["CLIENT", "KILL", "USER", "away"]);
        give(&operator.breaker, for_name);
        redis.run::<()>(&["ACL", "SETUSER", "away", "on"]);

        let (early, frozen) = (breaker(), breaker());
        handles.extend(keys(&early));
        let early = Peer::share(redis.url(), early, false);
        redis.signal("STOP");
        let frozen = Peer::share(redis.url(), frozen, false);
        handles.extend(keys(&frozen.breaker));
        redis.signal("CONT");

        eventually(|| [&reconnected, &early, &frozen].into_iter().all(Peer::is_in_sync));
        let passes = usize::from(for_name == Mode::Auto);
        let all_obey =
            || handles.iter().all(|key| mode(key) == for_name && play(key, "S") == passes);
        eventually(all_obey);
        throughout(millis(500), all_obey);
    }
}

#[test]
#[ignore = "needs redis-server"]
fn an_old_reset_does_not_cancel_a_force_from_before_the_first_sync() {
    let redis = Redis::start("");
    let operator = Peer::start(redis.url(), stated("db"));
    for is_before_start in [true, false] {
        operator.breaker.reset_confirmed().unwrap();
        let breaker = breaker();
        if is_before_start {
            breaker.set_mode(Mode::ForcedOpen);
        }
        redis.signal("STOP");
        let peer = Peer::share(redis.url(), breaker, false);
        if !is_before_start {
            peer.breaker.set_mode(Mode::ForcedOpen);
        }
        redis.signal("CONT");
        eventually(|| {
            assert_eq!(mode(&peer.breaker), Mode::ForcedOpen);
            mode(&operator.breaker) == Mode::ForcedOpen && operator.is_in_sync()
        });
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_command_that_was_held_up_does_not_undo_a_later_one() {
    let redis = Redis::start("user away off >word ~* resetchannels &* +@all");
    let operator = Peer::start(redis.url(), stated("db"));
    let away = Peer::share(format!("redis://away:word@127.0.0.1:{}", redis.port), breaker(), false);
    away.breaker.reset();
    sleep(millis(600));
    operator.breaker.set_mode_confirmed(Mode::ForcedOpen).unwrap();
    redis.run::<()>(&["ACL", "SETUSER", "away", "on"]);
    let are_forced =
        || [&operator, &away].iter().all(|peer| mode(&peer.breaker) == Mode::ForcedOpen);
    eventually(are_forced);
    throughout(millis(500), are_forced);
}

#[test]
#[ignore = "needs redis-server"]
fn sharing_again_does_not_bring_back_a_force_that_has_ended() {
    let redis = Redis::start("");
    let mut peers = Peer::fleet(2, &redis.url(), || stated("db"));
    peers[0].breaker.set_mode_confirmed(Mode::ForcedOpen).unwrap();
    eventually(|| mode(&peers[1].breaker) == Mode::ForcedOpen);
    let breaker = peers.remove(1).breaker.clone();
    peers[0].breaker.reset_confirmed().unwrap();
    peers.push(Peer::share(redis.url(), breaker, false));
    let are_free = || peers.iter().all(|peer| mode(&peer.breaker) == Mode::Auto);
    eventually(are_free);
    throughout(millis(500), are_free);
}

#[test]
#[ignore = "needs redis-server"]
fn a_reset_takes_effect_once_and_the_fleet_does_not_reopen_it() {
    let redis = Redis::start("");
    let peers = Peer::fleet(2, &redis.url(), || stated("db"));
    let all_are = |state| peers.iter().all(|peer| peer.breaker.state() == state);
    for _ in 0..10 {
        play(&peers[0].breaker, "FFFFF");
        eventually(|| all_are(State::Open));
        peers[0].breaker.reset();
        eventually(|| {
            assert_eq!(peers[0].breaker.state(), State::Closed);
            all_are(State::Closed)
        });
        sleep(millis(50));
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_forced_key_that_finds_no_room_is_a_problem_until_it_does() {
    let redis = Redis::start("");
    let operator = Peer::start(redis.url(), stated("db"));
    let full = Peer::start(redis.url(), stated("db").max_keys(1));
    let held = full.breaker.keyed("us");
    operator.breaker.keyed("eu").set_mode_confirmed(Mode::ForcedOpen).unwrap();
    eventually(|| full.guard.problem().is_some_and(|problem| problem.contains("max_keys")));
    drop(held);
    eventually(|| full.is_in_sync());
    assert_eq!(play(&full.breaker.keyed("eu"), "S"), 0);
}

#[test]
#[ignore = "needs redis-server"]
fn a_key_with_credentials_is_shared_and_forced_without_them_reaching_redis() {
    const URL: &str = "https://shop:hunter2@api.example/";

    for own_secret in [None, Some("never sent")] {
        let redis = Redis::start("");
        let start = || {
            let breaker = breaker();
            let config = Config::new(redis.url(), "test").share_breakers([breaker.clone()]);
            let guard = own_secret.into_iter().fold(config, Config::key_secret).start().unwrap();
            Peer { breaker, guard }
        };
        let peers = [start(), start()];
        play(&peers[0].breaker.keyed(URL), "FFF");
        play(&peers[1].breaker.keyed(URL), "FF");
        eventually(|| peers.iter().all(|peer| peer.breaker.keyed(URL).state() == State::Open));
        peers[0].breaker.keyed(URL).set_mode_confirmed(Mode::ForcedClosed).unwrap();
        drop(peers);
        assert_eq!(mode(&start().breaker.keyed(URL)), Mode::ForcedClosed);

        for key in redis.run::<Vec<String>>(&["KEYS", "*"]) {
            let stored = format!("{key} {:?}", redis.run::<Option<String>>(&["GET", &key]));
            assert!(!stored.contains("hunter2") && !stored.contains("never sent"), "{stored}");
        }
    }
}

#[test]
#[ignore = "needs redis-server"]
fn failures_in_the_instant_after_a_reset_count() {
    let redis = Redis::start("");
    let peers = Peer::fleet(2, &redis.url(), || stated("db"));
    let all_are = |state| peers.iter().all(|peer| peer.breaker.state() == state);
    for _ in 0..20 {
        peers[0].breaker.reset_confirmed().unwrap();
        play(&peers[0].breaker, "FFFF");
        eventually(|| all_are(State::Closed));
        sleep(millis(100));
        play(&peers[1].breaker, "F");
        eventually(|| all_are(State::Open));
    }
}
