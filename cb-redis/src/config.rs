use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use cb_core::{Breaker, Sharing, registry};

use crate::connect::Endpoint;
use crate::store::Namespace;
use crate::sync::Hub;
use crate::{Error, Guard, Server};

const MAX_NAMESPACE_BYTES: usize = 200;

/// A record must outlast the time between a busy breaker's reports.
const MIN_IDLE: Duration = Duration::from_secs(2);

/// Which breakers to share, and where.
#[derive(Clone, Debug)]
#[must_use]
pub struct Config {
    server: Server,
    namespace: String,
    names: Vec<String>,
    breakers: Vec<Breaker>,
    idle: Duration,
    key_secret: Option<Secret>,
}

#[derive(Clone)]
struct Secret(Vec<u8>);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("***")
    }
}

impl Config {
    /// Processes that give the same `namespace` share the breakers that they give the same name.
    /// Use one for each service and environment.
    pub fn new(server: impl Into<Server>, namespace: impl Into<String>) -> Self {
        let (server, namespace) = (server.into(), namespace.into());
        Self {
            server,
            namespace,
            names: Vec::new(),
            breakers: Vec::new(),
            idle: Duration::from_secs(600),
            key_secret: None,
        }
    }

    /// Shares the registry's breaker called `name`, and all its keys.
    pub fn share(mut self, name: impl Into<String>) -> Self {
        self.names.push(name.into());
        self
    }

    /// Shares these breakers and all their keys: `registry().breakers()` for every one.
    pub fn share_breakers(mut self, breakers: impl IntoIterator<Item = Breaker>) -> Self {
        self.breakers.extend(breakers.into_iter().filter(|breaker| breaker.key().is_none()));
        self
    }

    /// How long Redis keeps the calls of a breaker that no process uses and that is not open.
    /// Default: 10 minutes. At least 2 s. A forced mode is kept until an operator ends it.
    pub fn expire_after(mut self, idle: Duration) -> Self {
        self.idle = idle.max(MIN_IDLE);
        self
    }

    /// The secret that masks a URL's credentials in keys. Give every process the same. It is never
    /// sent to Redis. Default: a random one that is kept there.
    pub fn key_secret(mut self, secret: impl Into<Vec<u8>>) -> Self {
        self.key_secret = Some(Secret(secret.into()));
        self
    }

    /// Starts the background thread, and waits up to 1 s for the fleet's circuits and forced modes.
    /// It needs no runtime.
    ///
    /// If Redis can't be reached, the breakers start alone and join the fleet when it can.
    ///
    /// # Errors
    /// The namespace, a URL, a certificate or a breaker's name is wrong.
    pub fn start(self) -> Result<Guard, Error> {
        if !(1..=MAX_NAMESPACE_BYTES).contains(&self.namespace.len()) {
            return Err(Error::Namespace);
        }
        let endpoint = Endpoint::new(&self.server)?;
        let mut breakers = BTreeMap::new();
        for breaker in self.names.into_iter().map(find).chain(self.breakers.into_iter().map(Ok)) {
            let breaker = breaker?;
            if breaker.snapshot().sharing != Sharing::Local {
                return Err(Error::AlreadyShared(breaker.name().to_owned()));
            }
            breakers.insert(breaker.name().to_owned(), breaker);
        }
        if breakers.is_empty() {
            return Err(Error::NothingToShare);
        }
        if let Some(Secret(secret)) = &self.key_secret {
            for breaker in breakers.values() {
                breaker.set_key_secret(secret);
            }
        }
        let (namespace, passwords) = (Namespace::new(&self.namespace), endpoint.passwords.clone());
        let hub = Hub::new(namespace, breakers, self.idle, passwords, self.key_secret.is_some());
        Guard::start(hub, endpoint)
    }
}

fn find(name: String) -> Result<Breaker, Error> {
    registry().get(&name).ok_or_else(|| {
        let known = registry().breakers().iter().map(|breaker| breaker.name().to_owned()).collect();
        Error::UnknownBreaker { name, known }
    })
}
