//! Measures what sharing costs a call, how fast a trip spreads, and the load on Redis.
//!
//! `cargo run --release -p cb-fleet --bin fleet-bench [cost] [idle] [MEMBERS]...`. A thousand
//! members need `ulimit -n 8192`.

use std::hint::black_box;
use std::thread::sleep;
use std::time::{Duration, Instant};

use cb_core::{Breaker, Sharing, State, circuit_breaker, registry};
use cb_fleet::{Peer, Redis, eventually, play, stated};
use cb_redis::Config;

const LOAD_FOR: Duration = Duration::from_secs(8);

#[circuit_breaker(name = "local")]
fn local(number: u64) -> Result<u64, String> {
    Ok(black_box(number))
}

#[circuit_breaker(name = "shared")]
fn shared(number: u64) -> Result<u64, String> {
    Ok(black_box(number))
}

fn main() {
    let mut parts: Vec<_> = std::env::args().skip(1).collect();
    if parts.is_empty() {
        parts = ["cost", "idle", "10", "100", "1000"].map(String::from).into();
    }
    for part in parts {
        match part.as_str() {
            "cost" => cost_of_a_call(),
            "idle" => idle_keys(),
            size => scale(size.parse().expect("give `cost`, `idle` or a number of members")),
        }
    }
}

fn cost_of_a_call() {
    const CALLS: u32 = 20_000_000;

    let redis = Redis::start("");
    let _guard = Config::new(redis.url(), "bench").share("shared").start().unwrap();
    let time = |call: fn(u64) -> Result<u64, String>| {
        let started = Instant::now();
        assert!((0..CALLS).all(|number| call(number.into()).is_ok()));
        started.elapsed()
    };
    let (started, before) = (Instant::now(), redis.scripts());
    // Each round is long enough to include the background thread's visits.
    let (mut locals, mut shareds): (Vec<_>, Vec<_>) =
        (0..25).map(|_| (time(local), time(shared))).unzip();
    let rate = (redis.scripts() - before) / started.elapsed().as_secs_f64();
    assert_eq!(registry().get("shared").unwrap().snapshot().sharing, Sharing::InSync);
    let [local, shared] = [&mut locals, &mut shareds]
        .map(|times| percentile(times, 50).as_secs_f64() * 1e9 / f64::from(CALLS));
    println!(
        "A healthy call: {local:.2} ns local, {shared:.2} ns shared ({:.2}x), with {rate:.1} scripts a second",
        shared / local
    );
}

/// Three members share one name with 10,000 keys that have tripped, and another name that trips now.
fn idle_keys() {
    const KEYS: u64 = 10_000;

    let redis = Redis::start("");
    let member = || {
        let keyed = Breaker::builder("keyed").threshold(1).cooldown(Duration::from_secs(1));
        let breakers = [keyed, stated("other")].map(|builder| builder.build().unwrap());
        let config = Config::new(redis.url(), "bench").share_breakers(breakers.clone());
        (breakers, config.start().unwrap())
    };
    let members = [(); 3].map(|()| member());
    let [keyed, other] =
        [0, 1].map(|index| members.each_ref().map(|member| member.0[index].clone()));
    for key in 0..KEYS {
        play(&keyed[0].keyed(&key.to_string()), "F");
    }
    eventually(|| keyed.iter().all(|name| name.snapshot().open_keys == KEYS));
    sleep(Duration::from_secs(2));
    let (started, before) = (Instant::now(), redis.scripts());
    sleep(LOAD_FOR);
    let rate = (redis.scripts() - before) / started.elapsed().as_secs_f64();

    let trip = |_| {
        play(&other[0], "FFFF");
        sleep(Duration::from_millis(250));
        let failed = Instant::now();
        play(&other[1], "F");
        eventually(|| other.iter().all(|breaker| breaker.state() == State::Open));
        let took = last_trip(&other) - failed;
        other[0].reset_confirmed().unwrap();
        eventually(|| other.iter().all(|breaker| breaker.state() == State::Closed));
        took
    };
    let mut times: Vec<_> = (0..50).map(trip).collect();
    let (median, worst) = (percentile(&mut times, 50), percentile(&mut times, 100));
    println!(
        "With 10,000 idle keys: {rate:.1} scripts a second. Another name's trip spreads in {median:.1?}, at worst {worst:.1?}"
    );
}

fn scale(size: usize) {
    let redis = Redis::start("");
    // A stated cooldown keeps each trip in place until all have been seen open.
    let builder = || Breaker::builder("db").cooldown(Duration::from_secs(30));
    let peers = Peer::fleet(size, &redis.url(), builder);
    let breakers: Vec<_> = peers.iter().map(|peer| peer.breaker.clone()).collect();
    for errors in [0, 10] {
        load(&redis, &breakers, errors);
    }
    std::thread::scope(|threads| {
        for peer in peers {
            threads.spawn(|| drop(peer));
        }
    });
}

/// Prints the load while `errors` percent of calls fail, and then the time from the start of an
/// outage until the last member is open. That one makes no calls, so only the fleet can open it.
fn load(redis: &Redis, breakers: &[Breaker], errors: u32) {
    let read = || {
        let sum =
            |labels: [&str; 2]| labels.map(|label| redis.statistic(label)).iter().sum::<f64>();
        let cpu = sum(["used_cpu_sys:", "used_cpu_user:"]);
        [redis.scripts(), cpu, sum(["total_net_input_bytes:", "total_net_output_bytes:"])]
    };
    let callers = &breakers[1..];
    traffic(callers, errors, |time| time > LOAD_FOR / 2);
    let (started, before) = (Instant::now(), read());
    let refused = traffic(callers, errors, |time| time > LOAD_FOR);
    let (after, seconds) = (read(), started.elapsed().as_secs_f64());
    let [scripts, cpu, bytes] = [0, 1, 2].map(|index| (after[index] - before[index]) / seconds);
    let record: u32 = redis.run(&["STRLEN", "test:cb:{db}"]);

    println!(
        "{} members, {errors}% errors: {scripts:.0} scripts a second, {:.1}% of a core, {:.0} kB/s, a record of {record} B, {refused} calls refused, {} cut off",
        breakers.len(),
        cpu * 100.0,
        bytes / 1000.0,
        breakers.iter().filter(|breaker| breaker.snapshot().sharing != Sharing::InSync).count(),
    );

    let outage = |_| {
        let started = Instant::now();
        traffic(callers, 100, |time| time > LOAD_FOR || breakers[0].state() == State::Open);
        eventually(|| breakers.iter().all(|breaker| breaker.state() == State::Open));
        let took = last_trip(breakers).saturating_duration_since(started);
        breakers[0].reset_confirmed().unwrap();
        eventually(|| breakers.iter().all(|breaker| breaker.state() == State::Closed));
        traffic(callers, errors, |time| time > LOAD_FOR / 2);
        took
    };
    let mut times: Vec<_> = (0..5).map(outage).collect();
    times.sort_unstable();
    println!("  From the start of an outage until all are open: {times:.0?}");
}

/// Each breaker gets ten calls a second, until `is_done` with the time so far. Returns those refused.
fn traffic(breakers: &[Breaker], errors: u32, is_done: impl Fn(Duration) -> bool) -> usize {
    let gap = Duration::from_millis(100) / u32::try_from(breakers.len()).unwrap();
    let (started, mut refused) = (Instant::now(), 0);
    for (number, breaker) in (0..).zip(breakers.iter().cycle()) {
        sleep((gap * number).saturating_sub(started.elapsed()));
        if is_done(started.elapsed()) {
            break;
        }
        refused += 1 - play(breaker, if fastrand::u32(..100) < errors { "F" } else { "S" });
    }
    refused
}

fn last_trip(breakers: &[Breaker]) -> Instant {
    breakers.iter().filter_map(|breaker| breaker.snapshot().unhealthy_since).max().unwrap()
}

fn percentile(times: &mut [Duration], percent: usize) -> Duration {
    times.sort_unstable();
    times[(times.len() * percent).div_ceil(100) - 1]
}
