//! Runs the example as a user would.

use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process, test_kill_process_group};
use tempfile::TempDir;

/// The demo, in a process group and a temporary folder of its own.
struct Demo {
    child: Child,
    folder: TempDir,
}

impl Demo {
    fn start(variables: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        // Under root, PostgreSQL runs as another user.
        fs::set_permissions(&folder, Permissions::from_mode(0o755)).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_invoices"));
        command.env_remove("REDIS_URL").env_remove("DATABASE_URL").env("TMPDIR", folder.path());
        command.envs(variables.iter().copied()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Self { child: command.process_group(0).spawn().unwrap(), folder }
    }

    /// Checks that it ends as expected and leaves nothing behind, and returns all that it printed.
    fn finish(self, succeeds: bool) -> String {
        let group = Pid::from_child(&self.child);
        let run = self.child.wait_with_output().unwrap();
        let output = String::from_utf8([run.stdout, run.stderr].concat()).unwrap();
        assert_eq!(run.status.success(), succeeds, "{output}");
        assert!(test_kill_process_group(group).is_err(), "a process is left:\n{output}");
        assert_eq!(fs::read_dir(&self.folder).unwrap().count(), 0, "a file is left:\n{output}");
        output
    }
}

/// The numbers in the row that starts with `label`.
fn row<const N: usize>(output: &str, label: &str) -> [u32; N] {
    let row = output.lines().find_map(|line| line.strip_prefix(label)).expect(label);
    let numbers: Vec<u32> = row.split_whitespace().map(|word| word.parse().unwrap()).collect();
    numbers.try_into().unwrap()
}

#[test]
#[ignore = "needs redis-server and PostgreSQL"]
fn every_sale_is_invoiced_once_and_the_dead_api_is_spared() {
    let output = Demo::start(&[]).finish(true);

    for label in
        ["sales in PostgreSQL", "invoices that the API issued", "sales that hold their invoice"]
    {
        assert_eq!(row(&output, label), [250], "{output}");
    }
    assert_ne!(row(&output, "repeats stopped by their key"), [0], "{output}");
    let (_, after_kill) = output.split_once("KILLED").unwrap();
    assert!(after_kill.contains("found a sale whose job was lost"), "{output}");

    for label in ["calls to the dead API", "job attempts spent"] {
        let [with_breaker, without] = row(&output, label);
        assert!(with_breaker > 0 && with_breaker * 5 <= without, "{label}:\n{output}");
    }
}

#[test]
#[ignore = "needs redis-server and PostgreSQL"]
fn an_interrupted_demo_leaves_nothing_behind() {
    let mut demo = Demo::start(&[]);
    let mut lines = BufReader::new(demo.child.stdout.as_mut().unwrap()).lines();
    if lines.any(|line| line.unwrap().contains("DOWN")) {
        // To the demo alone, so that it has to stop the others itself.
        kill_process(Pid::from_child(&demo.child), Signal::INT).unwrap();
    }
    let output = demo.finish(false);
    assert!(output.contains("interrupted"), "{output}");
}

#[test]
fn a_missing_program_is_named_with_what_to_install() {
    let output = Demo::start(&[("PATH", "/nonexistent")]).finish(false);
    assert!(output.contains("apt install redis-server"), "{output}");
}
