use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::Duration;
use std::{fmt, thread};

use cb_core::Breaker;
use tokio::sync::oneshot;

use crate::Error;
use crate::store::{Endpoint, Namespace};
use crate::sync::{Hub, stay_connected};

const FIRST_SYNC_WITHIN: Duration = Duration::from_secs(1);
const FLUSH_WITHIN: Duration = Duration::from_secs(1);

/// Keeps breakers shared. Dropping it sends what is left to report, waiting up to 1 s, and makes
/// them local again.
#[must_use = "the breakers are shared only until this is dropped"]
pub struct Guard {
    hub: Arc<Hub>,
    stop: Option<oneshot::Sender<()>>,
    /// Disconnects when the thread has flushed. The lock is only there to make the guard `Sync`.
    flushed: Mutex<mpsc::Receiver<()>>,
}

impl Guard {
    pub(crate) fn start(
        endpoint: Endpoint,
        namespace: Namespace,
        breakers: BTreeMap<String, Breaker>,
        idle: Duration,
    ) -> Result<Self, Error> {
        let (stop, stopped) = oneshot::channel();
        let (flushing, flushed) = mpsc::channel();
        let (started, hub) = mpsc::channel();
        let (syncing, synced) = mpsc::channel();
        // The runtime lives and dies on its own thread, as the caller's may be inside another.
        thread::Builder::new().name("cb-redis".to_owned()).spawn(move || {
            let runtime = match tokio::runtime::Builder::new_current_thread().enable_all().build() {
                Ok(runtime) => runtime,
                Err(error) => return drop(started.send(Err(error))),
            };
            let hub = Hub::start(runtime.handle().clone(), namespace, breakers, idle, syncing);
            let _ = started.send(Ok(Arc::clone(&hub)));
            runtime.block_on(async {
                tokio::spawn(stay_connected(Arc::clone(&hub), endpoint));
                let _ = stopped.await;
                let _ = tokio::time::timeout(FLUSH_WITHIN, hub.flush()).await;
            });
            runtime.shutdown_background();
            drop(flushing);
        })?;
        let hub = hub.recv().map_err(std::io::Error::other)??;
        // Nothing is ever sent: each breaker drops its end after its first try.
        let _ = synced.recv_timeout(FIRST_SYNC_WITHIN);
        Ok(Self { hub, stop: Some(stop), flushed: Mutex::new(flushed) })
    }

    /// Why Redis can't be used now, if it can't. It holds no password.
    #[must_use]
    pub fn problem(&self) -> Option<String> {
        self.hub.line.problem()
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        self.stop = None;
        let _ = self
            .flushed
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner)
            .recv_timeout(FLUSH_WITHIN);
        self.hub.stop_sharing();
    }
}

impl fmt::Debug for Guard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Guard").field("problem", &self.problem()).finish_non_exhaustive()
    }
}
