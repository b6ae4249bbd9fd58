use std::fmt;

/// Where Redis is. A URL converts to a single server.
///
/// URLs have the form `redis://[[user]:password@]host[:port][/database]`, or `rediss://` for TLS.
#[derive(Clone)]
pub struct Server {
    pub(crate) urls: Vec<String>,
    pub(crate) layout: Layout,
    #[cfg(feature = "tls")]
    pub(crate) certificates: redis::TlsCertificates,
}

#[derive(Clone)]
pub(crate) enum Layout {
    Single,
    Sentinel { master: String },
    Cluster,
}

impl Server {
    /// The master that these Sentinels agree on, followed through failovers.
    ///
    /// `master` is the master's URL with its name in place of a host, such as
    /// `redis://:password@mymaster/0`.
    pub fn sentinel(
        sentinels: impl IntoIterator<Item: Into<String>>,
        master: impl Into<String>,
    ) -> Self {
        Self::new(sentinels, Layout::Sentinel { master: master.into() })
    }

    /// A Redis Cluster, given some of its nodes.
    pub fn cluster(nodes: impl IntoIterator<Item: Into<String>>) -> Self {
        Self::new(nodes, Layout::Cluster)
    }

    /// Trusts these PEM certificates for `rediss://`, and not the system's.
    #[cfg(feature = "tls")]
    #[must_use]
    pub fn root_certificates(mut self, pem: impl Into<Vec<u8>>) -> Self {
        self.certificates.root_cert = Some(pem.into());
        self
    }

    /// Presents this PEM certificate and key, to a server that asks for one.
    #[cfg(feature = "tls")]
    #[must_use]
    pub fn client_certificate(
        mut self,
        certificate: impl Into<Vec<u8>>,
        key: impl Into<Vec<u8>>,
    ) -> Self {
        let (client_cert, client_key) = (certificate.into(), key.into());
        self.certificates.client_tls = Some(redis::ClientTlsConfig { client_cert, client_key });
        self
    }

    fn new(urls: impl IntoIterator<Item: Into<String>>, layout: Layout) -> Self {
        Self {
            urls: urls.into_iter().map(Into::into).collect(),
            layout,
            #[cfg(feature = "tls")]
            certificates: redis::TlsCertificates { client_tls: None, root_cert: None },
        }
    }
}

impl From<String> for Server {
    fn from(url: String) -> Self {
        Self::new([url], Layout::Single)
    }
}

impl From<&str> for Server {
    fn from(url: &str) -> Self {
        url.to_owned().into()
    }
}

impl From<&String> for Server {
    fn from(url: &String) -> Self {
        url.clone().into()
    }
}

/// Shows no URL, as any may hold a password.
impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").finish_non_exhaustive()
    }
}
