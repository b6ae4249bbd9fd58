//! Runs the example as a user would.

use std::process::Command;

#[test]
fn answers_stream_within_the_quota_and_a_stalled_one_is_finished_by_the_backup() {
    let run = Command::new(env!("CARGO_BIN_EXE_assistant")).output().unwrap();
    let output = String::from_utf8(run.stdout).unwrap();
    assert!(run.status.success(), "{output}{}", String::from_utf8_lossy(&run.stderr));

    let story = [
        "A: It stops calling a failing service until that has recovered. (primary)",
        "user 8 has an answer (primary)",
        "Requests over the quota: 0",
        "A: It stops calling a \n",
        "[breaker `providers`, key `primary`: the call timed out]",
        "   failing service until that has recovered. (backup)",
        "primary          10         1",
        "backup            2         0",
    ];
    story.iter().fold(output.as_str(), |rest, step| {
        rest.split_once(step).unwrap_or_else(|| panic!("no `{step}` in its place in:\n{output}")).1
    });
}
