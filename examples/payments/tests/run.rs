//! Runs the example as a user would.

use std::process::Command;

#[test]
fn the_circuit_opens_and_recovers_and_every_order_is_charged_once() {
    let run = Command::new(env!("CARGO_BIN_EXE_payments")).output().unwrap();
    let output = String::from_utf8(run.stdout).unwrap();
    assert!(run.status.success(), "{output}{}", String::from_utf8_lossy(&run.stderr));

    let story = [
        "order 1   charged",
        "closed -> open",
        "queued by the fallback",
        "open -> half_open",
        "half_open -> closed",
        "charged from the queue",
        "orders [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12]",
        "payments  closed",
    ];
    let mut lines = output.lines();
    for step in story {
        assert!(lines.any(|line| line.contains(step)), "no `{step}` in its place in:\n{output}");
    }
}
