use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;
use std::{fmt, thread};

use crate::connect::Endpoint;
use crate::sync::Hub;
use crate::{Error, lock};

const FIRST_SYNC_WITHIN: Duration = Duration::from_secs(1);
const FLUSH_WITHIN: Duration = Duration::from_secs(1);

/// Keeps breakers shared. Dropping it sends what is left to report, waiting up to 1 s, and makes
/// them local again.
///
/// Its thread does not survive a `fork`. The child's breakers go on alone, until it drops the guard
/// and starts another.
#[must_use = "the breakers are shared only until this is dropped"]
pub struct Guard {
    hub: Arc<Hub>,
    /// Disconnects when the thread has flushed. The lock is only there to make the guard `Sync`.
    flushed: Mutex<mpsc::Receiver<()>>,
}

impl Guard {
    pub(crate) fn start(hub: Hub, endpoint: Endpoint) -> Result<Self, Error> {
        let hub = Arc::new(hub);
        let (flushing, flushed) = mpsc::channel();
        let (starting, started) = mpsc::channel();
        let guard = Self { hub: Arc::clone(&hub), flushed: Mutex::new(flushed) };
        hub.start_sharing();
        // The runtime lives and dies on its own thread, as the caller's may be inside another.
        thread::Builder::new().name("cb-redis".to_owned()).spawn(move || {
            let runtime = match tokio::runtime::Builder::new_current_thread().enable_all().build() {
                Ok(runtime) => runtime,
                Err(error) => return drop(starting.send(error)),
            };
            runtime.block_on(hub.run(endpoint, starting, FLUSH_WITHIN));
            runtime.shutdown_background();
            drop(flushing);
        })?;
        // If all is well nothing is sent: each task drops its end after its first try.
        match started.recv_timeout(FIRST_SYNC_WITHIN) {
            Ok(error) => Err(error.into()),
            Err(_) => Ok(guard),
        }
    }

    /// Why some or all of the breakers can't be shared now, if any can't. It holds no password.
    #[must_use]
    pub fn problem(&self) -> Option<String> {
        self.hub.problem()
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        if self.hub.is_running() {
            self.hub.stop();
            let _ = lock(&self.flushed).recv_timeout(FLUSH_WITHIN);
        }
        self.hub.stop_sharing();
    }
}

impl fmt::Debug for Guard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Guard").field("problem", &self.problem()).finish_non_exhaustive()
    }
}
