use std::cell::RefCell;
use std::io::{BufRead, BufReader, Write};
use std::net::SocketAddr;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use serde::Serialize;
use tempfile::NamedTempFile;

use crate::protocol::{Ask, Seen, Setup};

/// A member process. It is killed when this is dropped.
pub struct Member {
    process: RefCell<(Child, BufReader<ChildStdout>)>,
    log: NamedTempFile,
}

#[expect(clippy::must_use_candidate, reason = "each request has its effect too")]
impl Member {
    /// Starts the `member` program at `program`, and waits for its first sync.
    pub fn start(program: &str, setup: &Setup) -> Self {
        let log = NamedTempFile::new().unwrap();
        let mut command = Command::new(program);
        let mut child = command
            .envs(setup.environment.iter().cloned())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(log.reopen().unwrap())
            .spawn()
            .unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        let member = Self { process: RefCell::new((child, output)), log };
        member.send(setup);
        member.look();
        member
    }

    /// Sends one request, and waits for the answer.
    pub fn ask(&self, ask: &Ask) -> Seen {
        self.send(ask);
        let mut line = String::new();
        self.process.borrow_mut().1.read_line(&mut line).unwrap();
        serde_json::from_str(&line).unwrap_or_else(|_| panic!("the member died:\n{}", self.log()))
    }

    /// Makes one call for each letter: `S` succeeds and `F` fails.
    pub fn play(&self, outcomes: &str) -> Seen {
        self.ask(&Ask::Play { key: None, outcomes: outcomes.to_owned() })
    }

    /// As [`play`](Self::play), for one key.
    pub fn play_key(&self, key: &str, outcomes: &str) -> Seen {
        self.ask(&Ask::Play { key: Some(key.to_owned()), outcomes: outcomes.to_owned() })
    }

    /// See [`Ask::KeepCalling`].
    pub fn keep_calling(&self, dependency: Option<SocketAddr>, pause: Duration) {
        self.ask(&Ask::KeepCalling { dependency, pause });
    }

    /// How the breaker stands.
    pub fn look(&self) -> Seen {
        self.ask(&Ask::Look { key: None })
    }

    /// Gives an operator's command, and waits for the fleet to confirm it.
    pub fn steer(&self, command: &str) -> Seen {
        self.ask(&Ask::Steer { key: None, command: command.to_owned(), confirmed: true })
    }

    /// As [`steer`](Self::steer), for one key.
    pub fn steer_key(&self, key: &str, command: &str) -> Seen {
        let (key, command) = (Some(key.to_owned()), command.to_owned());
        self.ask(&Ask::Steer { key, command, confirmed: true })
    }

    /// Gives an operator's command, and does not wait.
    pub fn steer_unconfirmed(&self, command: &str) -> Seen {
        self.ask(&Ask::Steer { key: None, command: command.to_owned(), confirmed: false })
    }

    /// Everything that it has logged.
    pub fn log(&self) -> String {
        std::fs::read_to_string(self.log.path()).unwrap()
    }

    /// Lets the process end by itself, and waits for that.
    pub fn shut_down(self) {
        let child = &mut self.process.borrow_mut().0;
        child.stdin = None;
        assert!(child.wait().unwrap().success());
    }

    fn send(&self, message: &impl Serialize) {
        let line = serde_json::to_string(message).unwrap() + "\n";
        self.process.borrow_mut().0.stdin.as_mut().unwrap().write_all(line.as_bytes()).unwrap();
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("a member's log:\n{}", self.log());
        }
        let child = &mut self.process.get_mut().0;
        let _ = (child.kill(), child.wait());
    }
}
