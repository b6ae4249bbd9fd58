use std::io::Write;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::thread;
use std::time::Duration;

/// A TCP server that takes 40 ms a call, and notes how many calls it has at once.
#[derive(Debug)]
pub struct Dependency {
    /// Where it listens.
    pub address: SocketAddr,
    /// Whether calls succeed.
    pub is_up: AtomicBool,
    /// Whether calls hang.
    pub hangs: AtomicBool,
    /// Calls so far.
    pub calls: AtomicU32,
    /// The most calls that were in flight at once.
    pub most_at_once: AtomicU32,
    in_flight: AtomicU32,
}

impl Dependency {
    /// Starts one that is down.
    #[must_use]
    pub fn start() -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (is_up, hangs, calls, most_at_once, in_flight) = Default::default();
        let dependency = Arc::new(Self {
            address: listener.local_addr().unwrap(),
            is_up,
            hangs,
            calls,
            most_at_once,
            in_flight,
        });
        let server = Arc::clone(&dependency);
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let server = Arc::clone(&server);
                thread::spawn(move || {
                    if server.serve() {
                        let _ = stream.write_all(b"!");
                    }
                });
            }
        });
        dependency
    }

    fn serve(&self) -> bool {
        self.calls.fetch_add(1, SeqCst);
        self.most_at_once.fetch_max(self.in_flight.fetch_add(1, SeqCst) + 1, SeqCst);
        thread::sleep(Duration::from_millis(if self.hangs.load(SeqCst) { 600_000 } else { 40 }));
        self.in_flight.fetch_sub(1, SeqCst);
        self.is_up.load(SeqCst)
    }
}
