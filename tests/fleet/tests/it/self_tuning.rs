//! A breaker with no options, shared.

use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::thread::{scope, sleep};

use cb_core::{Breaker, State};
use cb_fleet::{Peer, Redis, eventually, play, throughout};

use crate::{A_WHILE, millis};

fn peers(size: usize, redis: &Redis) -> Vec<Peer> {
    Peer::fleet(size, &redis.url(), || Breaker::builder("db"))
}

fn all_are(peers: &[Peer], state: State) -> bool {
    peers.iter().all(|peer| peer.breaker.state() == state)
}

/// Makes fifty calls a second, to each breaker in turn: healthy, then dead for 4 s, then healthy.
/// Returns the calls that were wasted on the dead dependency, and the good ones that were refused.
fn outage(breakers: &[&Breaker]) -> (usize, usize) {
    let mut breakers = breakers.iter().cycle();
    let mut admitted = |outcome, calls| {
        let call = |_| {
            sleep(millis(20));
            play(breakers.next().unwrap(), outcome)
        };
        (0..calls).map(call).sum::<usize>()
    };
    assert_eq!(admitted("S", 75), 75);
    (admitted("F", 200), 75 - admitted("S", 75))
}

#[test]
#[ignore = "needs redis-server"]
fn fifty_slow_processes_pay_for_an_outage_about_what_one_busy_one_does() {
    let redis = Redis::start("");
    let (peers, alone) = (peers(50, &redis), Breaker::builder("db").build().unwrap());
    let (shared, alone) = scope(|threads| {
        let alone = threads.spawn(|| outage(&[&alone]));
        (outage(&peers.iter().map(|peer| &peer.breaker).collect::<Vec<_>>()), alone.join().unwrap())
    });
    println!("wasted and refused: {shared:?} shared, {alone:?} alone");
    // Unshared, the fifty would waste all 200. A lone one's refusals depend on when its probe falls.
    assert!(shared.0 <= alone.0 * 3 / 2 && shared.1 <= 40, "{shared:?} against {alone:?}");
    assert!(all_are(&peers, State::Closed));
}

#[test]
#[ignore = "needs redis-server"]
fn five_failures_over_five_processes_open_them_and_one_probe_closes_them() {
    let redis = Redis::start("");
    let peers = peers(5, &redis);
    for peer in &peers[..4] {
        play(&peer.breaker, "F");
    }
    throughout(millis(500), || all_are(&peers, State::Closed));
    play(&peers[4].breaker, "F");
    eventually(|| all_are(&peers, State::HalfOpen));
    eventually(|| play(&peers[0].breaker, "S") == 1);
    eventually(|| all_are(&peers, State::Closed));
}

#[test]
#[ignore = "needs redis-server"]
fn scattered_errors_are_left_alone() {
    for (percent, most_refused) in [(10, 0), (30, 100)] {
        let redis = Redis::start("");
        let (peers, mut rng) = (peers(20, &redis), fastrand::Rng::with_seed(7));
        let call = |_| {
            sleep(millis(1));
            let peer = &peers[rng.usize(..peers.len())];
            play(&peer.breaker, if rng.u32(..100) < percent { "F" } else { "S" })
        };
        let refused = 3000 - (0..3000).map(call).sum::<usize>();
        assert!(refused <= most_refused, "{refused} refused at {percent}% errors");
    }
}

#[test]
#[ignore = "needs redis-server"]
fn one_sick_process_opens_only_itself() {
    let redis = Redis::start("");
    let peers = peers(5, &redis);
    let (sick, healthy) = peers.split_first().unwrap();
    let mut calls = healthy.iter().cycle().zip("SSSSF".chars().cycle());
    play(&healthy[0].breaker, "S");
    sleep(millis(200));
    throughout(2 * A_WHILE, || {
        play(&sick.breaker, "FFFFFFFFFF");
        let (peer, outcome) = calls.next().unwrap();
        sleep(millis(80));
        play(&peer.breaker, &outcome.to_string()) == 1 && sick.breaker.state() != State::Closed
    });
    assert!(healthy.iter().all(|peer| peer.breaker.snapshot().last_trip.is_none()));
}

#[test]
#[ignore = "needs redis-server"]
fn quick_failures_do_not_outvote_calls_that_are_still_running_elsewhere() {
    let redis = Redis::start("");
    let peers = peers(10, &redis);
    let (started, may_end, ended) = (Barrier::new(100), AtomicBool::new(false), AtomicU32::new(0));
    scope(|threads| {
        for (index, peer) in (0..100).zip(peers.iter().cycle()) {
            let body = |fails| {
                started.wait();
                eventually(|| fails || may_end.load(SeqCst));
                ended.fetch_add(1, SeqCst);
                if fails { Err(()) } else { Ok(()) }
            };
            threads.spawn(move || peer.breaker.call(|| body(index < 10)));
        }
        eventually(|| ended.load(SeqCst) == 10);
        sleep(millis(300));
        may_end.store(true, SeqCst);
    });
    assert!(peers.iter().all(|peer| peer.breaker.snapshot().last_trip.is_none()));
}
