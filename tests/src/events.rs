//! Records what listeners and `tracing` are told.

use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use cb_core::{Breaker, Subscription};

/// A breaker's transitions, each as `key from>to reason`, less the key if there is none.
#[derive(Debug)]
pub struct Heard {
    lines: Arc<Mutex<Vec<String>>>,
    _subscription: Subscription,
}

#[expect(clippy::missing_panics_doc)]
impl Heard {
    /// Starts listening to `breaker`.
    #[must_use]
    pub fn from(breaker: &Breaker) -> Self {
        let lines = Arc::<Mutex<Vec<_>>>::default();
        let sink = Arc::clone(&lines);
        let subscription = breaker.subscribe(move |t| {
            let key = t.key.as_ref().map(|key| format!("{key} ")).unwrap_or_default();
            sink.lock().unwrap().push(format!("{key}{}>{} {}", t.from, t.to, t.reason));
        });
        Self { lines, _subscription: subscription }
    }

    /// Everything so far.
    #[must_use]
    pub fn lines(&self) -> Vec<String> {
        self.lines.lock().unwrap().clone()
    }
}

/// The lines that `action` logs on this thread.
#[expect(clippy::missing_panics_doc)]
pub fn logged(action: impl FnOnce()) -> Vec<String> {
    #[derive(Clone, Default)]
    struct Log(Arc<Mutex<Vec<u8>>>);

    impl Write for Log {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.lock().unwrap().write(bytes)
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    // While only one subscriber exists, tracing lets whichever thread first meets an event decide
    // for all whether it is enabled, and a parallel test's thread would say no.
    let _second = tracing::Dispatch::new(tracing_subscriber::registry());
    let log = Log::default();
    let writer = log.clone();
    let subscriber = tracing_subscriber::fmt()
        .without_time()
        .with_ansi(false)
        .with_writer(move || writer.clone());
    tracing::subscriber::with_default(subscriber.finish(), action);
    let bytes = log.0.lock().unwrap();
    String::from_utf8_lossy(&bytes).lines().map(|line| line.trim().to_owned()).collect()
}
