//! Checks that no case allocates, and prints the bytes that a breaker takes.
//!
//! It is a program of its own, as a counting allocator would slow the peers that allocate.

use std::time::Duration;

use allocation_counter::measure;
use benches::Bench;
use benches::cases::peers;
use cb_core::{Breaker, Builder, Outcome};

fn main() {
    benches::cases::all(&mut Bench::forbidding_allocations(|calls| measure(calls).count_total));

    let bare = || Breaker::builder("sized");
    let streak = || bare().threshold(5).cooldown(Duration::from_secs(30));
    let counted = || bare().failure_rate(50.0);
    let timed = || counted().window(Duration::from_secs(60));
    println!("\n| Breaker | Bytes |\n|---|--:|");
    for (name, builder) in [
        ("no options", bare()),
        ("streak", streak()),
        ("window of 100", counted()),
        ("time window", timed()),
    ] {
        println!("| {name}, used by one thread | {} |", bytes(|| used(build(builder.clone()))));
        let breaker = build(builder);
        let keys = || {
            (0..10_000).for_each(|key| drop(used(breaker.keyed(&format!("host-{key}.example")))));
        };
        println!("| {name}, each of 10,000 keys | {} |", bytes(keys) / 10_000);
    }
    println!("| failsafe, streak | {} |", bytes(peers::failsafe));
    println!("| recloser, window of 100 | {} |", bytes(|| Box::new(peers::recloser())));
}

fn build(builder: Builder) -> Breaker {
    builder.build().expect("valid settings")
}

fn used(breaker: Breaker) -> Breaker {
    breaker.try_acquire().expect("a closed circuit").record(Outcome::Success);
    breaker
}

/// The heap that `make`'s result holds on to.
fn bytes<T>(make: impl FnOnce() -> T) -> i64 {
    let mut kept = None;
    measure(|| kept = Some(make())).bytes_current
}
