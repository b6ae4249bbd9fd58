/// Why sharing could not start. Redis being down is not among the reasons.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A URL or a certificate cannot be used. The message never quotes either.
    #[error("the Redis server's address or certificate cannot be used: {0}")]
    Server(String),
    /// The namespace is empty or too long.
    #[error("the namespace must be 1 to 200 bytes: name the service, such as \"shop\"")]
    Namespace,
    /// No breaker was named.
    #[error("there is no breaker to share: name one with `share`")]
    NothingToShare,
    /// The registry has no breaker of this name.
    #[error("there is no breaker called `{name}`: the registry has {known:?}")]
    UnknownBreaker {
        /// The name that was given.
        name: String,
        /// The names that there are.
        known: Vec<String>,
    },
    /// Another guard is sharing this breaker.
    #[error("breaker `{0}` is already shared: drop the other guard first")]
    AlreadyShared(String),
    /// The background thread could not be started.
    #[error("the thread that syncs with Redis could not start")]
    Thread(#[from] std::io::Error),
}
