//! Redis and Postgres: those that the environment names, or the demo's own.
//!
//! Its own listen only on a socket in a private folder, so they need no port and no password.

use std::fs::Permissions;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, bail};
use rustix::process::{Signal, geteuid};
use tempfile::TempDir;

use super::process::Process;
use super::say;

/// Postgres refuses to run as root, so root runs it as `nobody`.
const NOBODY: u32 = 65534;

const READY_WITHIN: Duration = Duration::from_secs(60);

pub struct Server {
    pub url: String,
    /// In this order, so that the process ends before its folder goes.
    own: Option<(Process, TempDir)>,
}

impl Server {
    pub async fn redis() -> anyhow::Result<Self> {
        if let Some(server) = Self::borrow("redis", "REDIS_URL") {
            return Ok(server);
        }
        let program = find("redis-server", []).context(
            "redis-server is missing: install Redis (`apt install redis-server`), or set REDIS_URL",
        )?;
        let folder = private_folder()?;
        let socket = folder.path().join("redis.sock");
        let mut redis = Command::new(program);
        redis.current_dir(&folder).args(["--port", "0", "--save", "", "--unixsocket"]).arg(&socket);
        let process = run_until("redis", redis, Signal::KILL, |_| Ok(socket.exists())).await?;
        Ok(Self::own(format!("redis+unix://{}", socket.display()), process, folder))
    }

    pub async fn postgres() -> anyhow::Result<Self> {
        if let Some(server) = Self::borrow("postgres", "DATABASE_URL") {
            return Ok(server);
        }
        // Debian keeps the server's programs off the PATH.
        let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
        let initdb = find("initdb", versions.map(|version| version.path().join("bin"))).context(
            "initdb is missing: install PostgreSQL (`apt install postgresql`), or set DATABASE_URL",
        )?;
        let folder = private_folder()?;
        let data = folder.path().join("data");
        let user = geteuid().is_root().then_some(NOBODY);
        chown(&folder, user, user)?;
        let command = |program: &str| {
            let mut command = Command::new(initdb.with_file_name(program));
            command.current_dir(&folder).env("LC_ALL", "C").arg("-D").arg(&data);
            if let Some(user) = user {
                command.uid(user).gid(user);
            }
            command
        };

        let mut create = command("initdb");
        create.args(["--username=postgres", "--auth=trust", "--no-sync"]);
        run_until("initdb", create, Signal::TERM, Process::has_succeeded).await.with_context(
            || {
                let who = user.map_or("", |_| " as `nobody`");
                format!("can't create a database in {}{who}", data.display())
            },
        )?;

        let mut serve = command("postgres");
        serve.args(["-c", "listen_addresses=", "-c", "fsync=off", "-k"]).arg(folder.path());
        let status = || fs::read_to_string(data.join("postmaster.pid")).unwrap_or_default();
        let is_ready = |_: &mut _| Ok(status().lines().any(|line| line.trim() == "ready"));
        // SIGINT is its fast shutdown. SIGKILL would orphan its children and its shared memory.
        let process = run_until("postgres", serve, Signal::INT, is_ready).await?;
        let url = format!("postgres:///postgres?user=postgres&host={}", folder.path().display());
        Ok(Self::own(url, process, folder))
    }

    pub fn is_borrowed(&self) -> bool {
        self.own.is_none()
    }

    fn borrow(name: &str, variable: &str) -> Option<Self> {
        let url = env::var(variable).ok().filter(|url| !url.is_empty())?;
        say(name, format_args!("using {variable}"));
        Some(Self { url, own: None })
    }

    fn own(url: String, process: Process, folder: TempDir) -> Self {
        say(&process.name, format_args!("started in {}", folder.path().display()));
        Self { url, own: Some((process, folder)) }
    }
}

fn private_folder() -> std::io::Result<TempDir> {
    tempfile::Builder::new()
        .prefix("invoices-")
        .permissions(Permissions::from_mode(0o700))
        .tempdir()
}

fn find(program: &str, also_in: impl IntoIterator<Item = PathBuf>) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = env::split_paths(&path).chain(also_in);
    let found = folders.map(|folder| folder.join(program)).find(|file| file.is_file())?;
    std::path::absolute(found).ok()
}

/// Starts a program and waits until it `is_ready`. Its output is shown only if that fails.
async fn run_until(
    name: &str,
    command: Command,
    stop_with: Signal,
    is_ready: impl Fn(&mut Process) -> anyhow::Result<bool>,
) -> anyhow::Result<Process> {
    let (lines, output) = mpsc::channel();
    let mut process = Process::start(name, command, stop_with, move |line| _ = lines.send(line))?;
    let started = Instant::now();
    let problem = loop {
        match process.has_succeeded().and_then(|_| is_ready(&mut process)) {
            Ok(true) => return Ok(process),
            Ok(false) if started.elapsed() > READY_WITHIN => break format!("{name} is not ready"),
            Ok(false) => tokio::time::sleep(Duration::from_millis(20)).await,
            Err(error) => break error.to_string(),
        }
    };
    drop(process);
    bail!("{problem}:\n{}", Vec::from_iter(output).join("\n"))
}
