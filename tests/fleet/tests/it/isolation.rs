//! One breaker's trouble, or one process's, stays its own.

use std::process::Command;
use std::thread::sleep;
use std::time::Instant;

use cb_core::{Breaker, Sharing, State};
use cb_fleet::{Peer, Redis, eventually, free_port, play, stated, throughout};
use cb_redis::Config;

use crate::{A_WHILE, millis};

#[test]
#[ignore = "needs redis-server"]
fn keys_that_tripped_and_have_no_calls_cost_redis_nothing() {
    const KEYS: u64 = 1000;

    let redis = Redis::start("");
    let peers =
        Peer::fleet(3, &redis.url(), || Breaker::builder("db").threshold(1).cooldown(millis(500)));
    for key in 0..KEYS {
        play(&peers[0].breaker.keyed(&key.to_string()), "F");
    }
    eventually(|| peers.iter().all(|peer| peer.breaker.snapshot().open_keys == KEYS));
    sleep(millis(600));
    let (started, before) = (Instant::now(), redis.scripts());
    sleep(2 * A_WHILE);
    let scripts = (redis.scripts() - before) / started.elapsed().as_secs_f64();
    assert!(scripts < 6.0, "{scripts} scripts a second, and the name's own ticks are 3.6");

    // Such a key still recovers with its fleet.
    eventually(|| play(&peers[1].breaker.keyed("7"), "S") == 1);
    eventually(|| peers.iter().all(|peer| peer.breaker.keyed("7").state() == State::Closed));
}

#[test]
#[ignore = "needs redis-server"]
fn an_open_key_with_no_calls_is_put_back_after_a_flush() {
    let redis = Redis::start("");
    let peers = Peer::fleet(2, &redis.url(), || stated("db"));
    play(&peers[0].breaker.keyed("eu"), "FFFFF");
    eventually(|| peers[1].breaker.snapshot().open_keys == 1);
    redis.run::<()>(&["FLUSHALL"]);
    let is_stored =
        |record: Option<String>| record.is_some_and(|text| text.contains("opens_until"));
    eventually(|| is_stored(redis.run(&["GET", "test:cb:{db:eu}"])));
}

#[test]
#[ignore = "needs redis-server"]
fn a_peer_with_a_small_window_does_not_shorten_the_others() {
    let redis = Redis::start("");
    let rate = |percent, window: u32, min_calls| {
        Breaker::builder("db")
            .failure_rate(percent)
            .window(window)
            .min_calls(min_calls)
            .cooldown(millis(30_000))
    };
    let small = Peer::start(redis.url(), rate(100.0, 20, 20));
    let large = Peer::fleet(4, &redis.url(), || rate(50.0, 1000, 100));
    let round = || {
        for peer in large.iter().chain([&small]) {
            play(&peer.breaker, "SFF");
        }
        sleep(millis(120));
    };
    (0..6).for_each(|_| round());
    assert_eq!(small.breaker.state(), State::Closed, "90 calls are too few");
    (0..3).for_each(|_| round());
    eventually(|| large.iter().all(|peer| peer.breaker.state() == State::Open));
}

#[test]
#[ignore = "needs redis-server"]
fn a_breaker_in_shadow_follows_the_fleet_but_never_opens_it_or_takes_its_probe() {
    let redis = Redis::start("");
    let builder = || Breaker::builder("db").threshold(5).cooldown(millis(500));
    let shadows = Peer::fleet(2, &redis.url(), || builder().shadow(true));
    let enforcing = Peer::fleet(2, &redis.url(), builder);
    let all_are = |peers: &[Peer], state| peers.iter().all(|peer| peer.breaker.state() == state);
    let fail_in_shadow = || shadows.iter().all(|peer| play(&peer.breaker, "FFF") == 3);
    play(&enforcing[0].breaker, "F");
    throughout(A_WHILE, || fail_in_shadow() && all_are(&enforcing, State::Closed));

    enforcing[0].breaker.reset_confirmed().unwrap();
    eventually(|| all_are(&shadows, State::Closed));
    play(&enforcing[0].breaker, "FFFFF");
    eventually(|| {
        shadows.iter().chain(&enforcing).all(|peer| peer.breaker.state() != State::Closed)
    });
    eventually(|| all_are(&enforcing, State::HalfOpen));
    throughout(A_WHILE, || fail_in_shadow() && all_are(&enforcing, State::HalfOpen));
}

#[test]
fn there_is_no_limit_to_the_names_that_are_shared() {
    let breakers: Vec<_> =
        (0..50_001).map(|name| stated(&name.to_string()).build().unwrap()).collect();
    let nowhere = format!("redis://127.0.0.1:{}", free_port());
    let guard = Config::new(nowhere, "test").share_breakers(breakers.clone()).start().unwrap();
    assert!(breakers.iter().all(|breaker| breaker.snapshot().sharing == Sharing::CutOff));
    assert_eq!(breakers[0].keyed("eu").snapshot().sharing, Sharing::CutOff);
    assert!(guard.problem().is_some());
}

#[test]
#[cfg(unix)]
#[ignore = "needs redis-server"]
fn a_forked_child_goes_on_alone_and_says_so() {
    let redis = Redis::start("");
    let output =
        Command::new(env!("CARGO_BIN_EXE_forking-member")).arg(redis.url()).output().unwrap();
    let [printed, log] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{printed}{log}");
    let lines: Vec<_> = printed.lines().collect();
    assert_eq!((lines[0], lines[4]), ("child: cut_off", "parent: in_sync"));
    assert!(lines[1].contains("forked") && lines[2].contains("forked"));
    assert_eq!(log.matches("forked").count(), 1);
}
