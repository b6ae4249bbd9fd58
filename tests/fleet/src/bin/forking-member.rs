//! Forks while the fleet's circuit is open, and prints how the child's breaker fares.

#[cfg(unix)]
fn main() -> std::io::Result<()> {
    use std::io::Write;
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
    use std::time::Duration;

    use cb_core::{Breaker, Mode, Reason, State};
    use cb_fleet::{Peer, eventually, play};
    use fork::Fork;

    // The warning comes from a thread of its own, which the child must not outrun.
    static HAS_WARNED: AtomicBool = AtomicBool::new(false);

    struct Log;

    impl Write for Log {
        fn write(&mut self, line: &[u8]) -> std::io::Result<usize> {
            std::io::stderr().write_all(line)?;
            HAS_WARNED.fetch_or(String::from_utf8_lossy(line).contains("forked"), Relaxed);
            Ok(line.len())
        }

        fn flush(&mut self) -> std::io::Result<()> {
            std::io::stderr().flush()
        }
    }

    tracing_subscriber::fmt().with_writer(|| Log).init();
    let url = std::env::args().nth(1).expect("give Redis's URL");
    let builder = || Breaker::builder("db").threshold(1).cooldown(Duration::from_millis(300));
    let (peer, failing) = (Peer::start(&url, builder()), Peer::start(&url, builder()));
    play(&failing.breaker, "F");
    eventually(|| peer.breaker.snapshot().last_trip == Some(Reason::Fleet));
    drop(failing);

    if let Fork::Parent(child) = fork::fork()? {
        assert_eq!(fork::waitpid(child)?, 0);
        println!("parent: {}", peer.breaker.snapshot().sharing.as_str());
        return Ok(());
    }
    let Peer { breaker, guard } = peer;
    println!("child: {}", breaker.snapshot().sharing.as_str());
    println!("problem: {}", guard.problem().unwrap_or_default());
    println!("refused: {}", breaker.set_mode_confirmed(Mode::ForcedOpen).unwrap_err());
    eventually(|| play(&breaker, "S") == 1 && breaker.state() == State::Closed);
    eventually(|| HAS_WARNED.load(Relaxed));
    drop(guard);
    let again = Peer::share(&url, breaker, false);
    eventually(|| again.is_in_sync());
    println!("the child recovered alone, and then shared again");
    Ok(())
}

#[cfg(not(unix))]
fn main() {
    panic!("this system has no `fork`");
}
