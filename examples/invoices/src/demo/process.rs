//! Child processes that end with the demo.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, bail};
use rustix::process::{Pid, Signal, kill_process};

/// Dropping it sends the process its signal, and waits for it to end.
pub struct Process {
    pub name: String,
    child: Child,
    stop_with: Signal,
}

impl Process {
    /// Starts `command`, and passes each line that it prints to `on_line`.
    pub fn start(
        name: &str,
        mut command: Command,
        stop_with: Signal,
        on_line: impl FnMut(String) + Send + 'static,
    ) -> anyhow::Result<Self> {
        let (output, writer) = std::io::pipe()?;
        command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
        let child = command.spawn().with_context(|| format!("can't start {name}"))?;
        std::thread::spawn(|| {
            BufReader::new(output).lines().map_while(Result::ok).for_each(on_line);
        });
        Ok(Self { name: name.to_owned(), child, stop_with })
    }

    pub fn has_succeeded(&mut self) -> anyhow::Result<bool> {
        match self.child.try_wait()? {
            Some(status) if !status.success() => bail!("{} ended with {status}", self.name),
            status => Ok(status.is_some()),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Once it has been waited for, its id may be another process's.
        if let Ok(None) = self.child.try_wait() {
            let _ = kill_process(Pid::from_child(&self.child), self.stop_with);
            let _ = self.child.wait();
        }
    }
}
