use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use redis::FromRedisValue;
use tempfile::TempDir;

use crate::eventually;
use crate::protocol::Setup;

/// A loopback port that was free a moment ago, as was a cluster's bus port above it. Both are below
/// those that the system gives to outgoing connections.
#[must_use]
pub fn free_port() -> u16 {
    let is_free = |port| TcpListener::bind(("127.0.0.1", port)).is_ok();
    let mut ports = std::iter::repeat_with(|| fastrand::u16(12_000..22_000));
    ports.find(|&port| is_free(port) && is_free(port + 10_000)).unwrap()
}

/// A `redis-server` on a free loopback port. It is killed when this is dropped.
pub struct Redis {
    /// Its plain TCP port.
    pub port: u16,
    folder: TempDir,
    arguments: Vec<String>,
    process: Option<Child>,
}

#[expect(clippy::must_use_candidate)]
impl Redis {
    /// Starts one with these lines in its configuration, and waits until it listens.
    pub fn start(configuration: &str) -> Self {
        Self::start_with(configuration, &[])
    }

    /// Starts a Sentinel.
    pub fn sentinel(configuration: &str) -> Self {
        Self::start_with(configuration, &["--sentinel"])
    }

    fn start_with(configuration: &str, arguments: &[&str]) -> Self {
        let (port, folder) = (free_port(), TempDir::new().unwrap());
        let file = format!("bind 127.0.0.1\nport {port}\n{configuration}\n");
        std::fs::write(folder.path().join("redis.conf"), file).unwrap();
        let arguments = arguments.iter().map(ToString::to_string).collect();
        let mut redis = Self { port, folder, arguments, process: None };
        redis.restart();
        redis
    }

    /// Starts it again, empty, on the same port.
    pub fn restart(&mut self) {
        self.kill();
        let mut command = Command::new("redis-server");
        command
            .arg("./redis.conf")
            .args(&self.arguments)
            .current_dir(self.folder.path())
            .stdout(Stdio::null());
        self.process = Some(command.spawn().expect("install redis-server"));
        eventually(|| TcpStream::connect(("127.0.0.1", self.port)).is_ok());
    }

    /// Kills it, with no chance to save or say goodbye.
    pub fn kill(&mut self) {
        if let Some(mut process) = self.process.take() {
            let _ = (process.kill(), process.wait());
        }
    }

    /// Sends it a signal, such as `STOP` or `CONT`.
    pub fn signal(&self, name: &str) {
        let script = format!("kill -{name} {}", self.process.as_ref().unwrap().id());
        assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
    }

    /// Its URL.
    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.port)
    }

    /// A member's setup for this server, with five failures in a row and 30 s open.
    pub fn setup(&self) -> Setup {
        Setup { urls: vec![self.url()], ..Setup::default() }
    }

    /// Runs one command.
    #[track_caller]
    pub fn run<T: FromRedisValue>(&self, words: &[&str]) -> T {
        let mut connection = redis::Client::open(self.url()).unwrap().get_connection().unwrap();
        redis::cmd(words[0]).arg(&words[1..]).query(&mut connection).unwrap()
    }

    /// How many scripts it has run.
    pub fn scripts(&self) -> f64 {
        self.statistic("cmdstat_evalsha:calls=") + self.statistic("cmdstat_eval:calls=")
    }

    /// The number that follows `label` in `INFO everything`, or 0.
    pub fn statistic(&self, label: &str) -> f64 {
        let info: String = self.run(&["INFO", "everything"]);
        let after = info.split_once(label).map_or("0", |(_, after)| after);
        after.split([',', '\r']).next().unwrap().parse().unwrap()
    }
}

impl Drop for Redis {
    fn drop(&mut self) {
        self.kill();
    }
}
