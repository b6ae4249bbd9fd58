//! Commands that are late, or that change nothing.

use std::sync::mpsc;
use std::thread::sleep;

use cb_core::{Breaker, Mode, State};
use cb_fleet::{Peer, Redis, eventually, play, stated, throughout};

use crate::{A_WHILE, millis};

const LIST: &str = "test:cb:{db}:commands";

fn mode(breaker: &Breaker) -> Mode {
    breaker.snapshot().mode
}

#[test]
#[ignore = "needs redis-server"]
fn one_that_was_held_up_does_not_undo_a_later_one_that_a_record_brought() {
    let redis = Redis::start("");
    let peers = Peer::fleet(2, &redis.url(), || stated("db"));
    // The list can't be used, but the records and the channel can.
    redis.run::<()>(&["SET", LIST, r#"{"v":2}"#]);
    peers[0].breaker.set_mode(Mode::ForcedClosed);
    sleep(millis(600));
    let (seconds, micros): (u64, u64) = redis.run(&["TIME"]);
    let now = seconds * 1000 + micros / 1000;
    let record = format!(r#"{{"v":1,"mode":"forced_open","steered":{now}}}"#);
    redis.run::<()>(&["PUBLISH", "test:cb", &format!("changed 0a db {now} {record}")]);
    eventually(|| mode(&peers[1].breaker) == Mode::ForcedOpen);
    redis.run::<()>(&["DEL", LIST]);
    let are_open = || peers.iter().all(|peer| mode(&peer.breaker) == Mode::ForcedOpen);
    eventually(|| are_open() && peers.iter().all(Peer::is_in_sync));
    throughout(millis(500), are_open);
}

#[test]
#[ignore = "needs redis-server"]
fn one_that_was_not_confirmed_in_time_is_not_sent_later() {
    let redis = Redis::start("");
    let peers = Peer::fleet(2, &redis.url(), || stated("db"));
    // A listener holds up the thread that would send it.
    let (key, (tell, told)) = (peers[0].breaker.keyed("eu"), mpsc::channel());
    let _listening = peers[0].breaker.subscribe(move |transition| {
        if transition.key.is_none() {
            let _ = tell.send(key.set_mode_confirmed(Mode::ForcedClosed));
        }
    });
    play(&peers[1].breaker, "FFFFF");
    assert!(told.recv_timeout(millis(30_000)).unwrap().is_err());
    throughout(A_WHILE, || peers.iter().all(|peer| mode(&peer.breaker.keyed("eu")) == Mode::Auto));
}

#[test]
#[ignore = "needs redis-server"]
fn auto_for_a_name_closes_its_open_keys_only_if_it_ends_a_force() {
    let redis = Redis::start("");
    let peers = Peer::fleet(2, &redis.url(), || stated("db"));
    let all_are = |key, state| peers.iter().all(|peer| peer.breaker.keyed(key).state() == state);
    play(&peers[0].breaker.keyed("eu"), "FFFFF");
    peers[0].breaker.keyed("us").set_mode_confirmed(Mode::ForcedOpen).unwrap();
    eventually(|| all_are("eu", State::Open) && all_are("us", State::Open));
    peers[1].breaker.set_mode_confirmed(Mode::Auto).unwrap();
    eventually(|| all_are("us", State::Closed));
    throughout(A_WHILE, || all_are("eu", State::Open));

    peers[1].breaker.set_mode_confirmed(Mode::ForcedOpen).unwrap();
    peers[1].breaker.set_mode_confirmed(Mode::Auto).unwrap();
    eventually(|| all_are("eu", State::Closed));
    throughout(millis(500), || all_are("eu", State::Closed));
}

#[test]
#[ignore = "needs redis-server"]
fn an_early_force_on_a_key_with_credentials_holds_until_a_later_command() {
    const URLS: [&str; 2] = ["https://shop:one@api.example/", "https://shop:two@api.example/"];

    let redis = Redis::start("");
    let operator = Peer::start(redis.url(), stated("db"));
    operator.breaker.reset_confirmed().unwrap();
    sleep(millis(600));
    let breaker = stated("db").build().unwrap();
    let early = URLS.map(|url| breaker.keyed(url));
    for key in &early {
        key.set_mode(Mode::ForcedOpen);
    }
    let peer = Peer::share(redis.url(), breaker, false);
    eventually(|| peer.breaker.keyed("https://a:b@c/").key().is_some_and(|key| !key.contains('~')));

    assert_eq!(play(&peer.breaker.keyed(URLS[0]), "S"), 0);
    eventually(|| mode(&operator.breaker.keyed(URLS[0])) == Mode::ForcedOpen);
    assert!(early[0].reset_confirmed().unwrap_err().to_string().contains("secret"));

    operator.breaker.set_mode_confirmed(Mode::Auto).unwrap();
    eventually(|| early.iter().all(|key| mode(key) == Mode::Auto));
    eventually(|| URLS.iter().all(|url| mode(&peer.breaker.keyed(url)) == Mode::Auto));
}
