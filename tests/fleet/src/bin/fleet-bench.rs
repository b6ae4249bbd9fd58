//! Measures what sharing costs a call, how fast a trip spreads, and the load on Redis.
//!
//! `cargo build --release -p cb-fleet && target/release/fleet-bench`

use std::hint::black_box;
use std::thread::sleep;
use std::time::{Duration, Instant};

use cb_core::{Sharing, circuit_breaker, registry};
use cb_fleet::protocol::Setup;
use cb_fleet::{Member, Redis, eventually};

const TRIPS: usize = 200;
const LOAD_FOR: Duration = Duration::from_secs(10);

#[circuit_breaker(name = "local")]
fn local(number: u64) -> Result<u64, String> {
    Ok(black_box(number))
}

#[circuit_breaker(name = "shared")]
fn shared(number: u64) -> Result<u64, String> {
    Ok(black_box(number))
}

fn main() {
    cost_of_a_call();
    spread_of_a_trip();
    println!(
        "\n| Processes | Traffic | Scripts a second | Redis CPU | Network | Record |\n|--:|---|--:|--:|--:|--:|"
    );
    for size in [8, 80] {
        load(size, "healthy", "SSSSSSSSSS");
        load(size, "10% failures", "SSSSFSSSSS");
    }
}

fn cost_of_a_call() {
    const CALLS: u32 = 50_000_000;

    let redis = Redis::start("");
    let _guard = cb_redis::Config::new(redis.url(), "bench").share("shared").start().unwrap();
    let time = |call: fn(u64) -> Result<u64, String>| {
        let started = Instant::now();
        assert!((0..CALLS).all(|number| call(number.into()).is_ok()));
        started.elapsed()
    };
    let (started, before) = (Instant::now(), scripts(&redis));
    // Each round is long enough to include the background thread's visits.
    let (mut locals, mut shareds): (Vec<_>, Vec<_>) =
        (0..15).map(|_| (time(local), time(shared))).unzip();
    let rate = (scripts(&redis) - before) / started.elapsed().as_secs_f64();
    assert_eq!(registry().get("shared").unwrap().snapshot().sharing, Sharing::InSync);
    let [local, shared] = [&mut locals, &mut shareds]
        .map(|times| percentile(times, 50).as_secs_f64() * 1e9 / f64::from(CALLS));
    println!(
        "A healthy call: {local:.2} ns local, {shared:.2} ns shared ({:.2}x), with {rate:.1} scripts a second",
        shared / local
    );
}

fn spread_of_a_trip() {
    let redis = Redis::start("");
    let members = fleet(8, &redis.setup());
    let mut times = Vec::new();
    for _ in 0..TRIPS {
        for member in &members[..4] {
            member.play("F");
        }
        sleep(Duration::from_millis(120));
        let failed = std::time::SystemTime::now();
        members[4].play("F");
        sleep(Duration::from_millis(60));
        eventually(|| members.iter().all(|member| member.look().state == "open"));
        let last = members.iter().filter_map(|member| member.look().opened).max().unwrap();
        times.push(last.duration_since(failed).unwrap());
        assert_eq!(members[0].steer("reset").error, None);
        eventually(|| members.iter().all(|member| member.look().state == "closed"));
    }
    let (median, p99) = (percentile(&mut times, 50), percentile(&mut times, 99));
    println!(
        "From the fifth failure until 8 processes are open: median {median:.1?}, 99th percentile {p99:.1?}"
    );
}

/// Each process makes ten calls every 50 ms.
fn load(size: usize, traffic: &str, outcomes: &str) {
    let redis = Redis::start("");
    let members = fleet(size, &Setup { rate_over: Some(100), ..redis.setup() });
    let read = || {
        let sum =
            |labels: [&str; 2]| labels.map(|label| redis.statistic(label)).iter().sum::<f64>();
        [
            scripts(&redis),
            sum(["used_cpu_sys:", "used_cpu_user:"]),
            sum(["total_net_input_bytes:", "total_net_output_bytes:"]),
        ]
    };
    let (started, before) = (Instant::now(), read());
    while started.elapsed() < LOAD_FOR {
        for member in &members {
            assert_eq!(member.play(outcomes).rejected, 0);
        }
        sleep(Duration::from_millis(50));
    }
    let (after, seconds) = (read(), started.elapsed().as_secs_f64());
    let [scripts, cpu, bytes] = [0, 1, 2].map(|index| (after[index] - before[index]) / seconds);
    let record: u32 = redis.run(&["MEMORY", "USAGE", "test:cb:{dependency}"]);
    println!(
        "| {size} | {traffic} | {scripts:.0} | {:.1}% | {:.0} kB/s | {record} B |",
        cpu * 100.0,
        bytes / 1000.0
    );
}

fn fleet(size: usize, setup: &Setup) -> Vec<Member> {
    let program = std::env::current_exe().unwrap().with_file_name("member");
    (0..size).map(|_| Member::start(program.to_str().unwrap(), setup)).collect()
}

fn scripts(redis: &Redis) -> f64 {
    redis.statistic("cmdstat_evalsha:calls=")
}

fn percentile(times: &mut [Duration], percent: usize) -> Duration {
    times.sort_unstable();
    times[(times.len() * percent).div_ceil(100) - 1]
}
