//! `rediss://`. The library's own TLS reads the system's roots even when it is given others, and
//! fails if it can't.

use std::cell::RefCell;
use std::error::Error;
use std::io;
use std::sync::Arc;

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, RedisConnectionInfo, RedisResult, TlsCertificates};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName};
use rustls::{ClientConfig, RootCertStore};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

thread_local! {
    /// The cluster client dials through a function that takes nothing of ours. Each guard has a
    /// thread to itself, so this is where its certificates can be found.
    static CONFIG: RefCell<Option<Arc<ClientConfig>>> = const { RefCell::new(None) };
}

pub(super) fn use_on_this_thread(config: Option<Arc<ClientConfig>>) {
    CONFIG.set(config);
}

pub(super) fn config(certificates: &TlsCertificates) -> Result<ClientConfig, Box<dyn Error>> {
    let chain = |pem| CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>();
    let mut roots = RootCertStore::empty();
    if let Some(pem) = &certificates.root_cert {
        chain(pem)?.into_iter().try_for_each(|root| roots.add(root))?;
        if roots.is_empty() {
            return Err("`root_certificates` was given no PEM certificate".into());
        }
    } else {
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    }
    // This fails if the program has chosen a provider, which is then the one to use.
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let provider = CryptoProvider::get_default().ok_or("rustls has no provider")?;
    let builder = ClientConfig::builder_with_provider(Arc::clone(provider))
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots);
    let Some(client) = &certificates.client_tls else { return Ok(builder.with_no_client_auth()) };
    // The parser's own message may quote a line of the key.
    let key = PrivateKeyDer::from_pem_slice(&client.client_key)
        .map_err(|_| "`client_certificate` was given no PEM private key")?;
    Ok(builder.with_client_auth_cert(chain(&client.client_cert)?, key)?)
}

pub(super) async fn dial(
    host: &str,
    port: u16,
    login: &RedisConnectionInfo,
    config: AsyncConnectionConfig,
) -> RedisResult<MultiplexedConnection> {
    let tls =
        CONFIG.with_borrow(Clone::clone).ok_or_else(|| io::Error::other("TLS is not set up"))?;
    let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
    let socket = TcpStream::connect((host, port)).await?;
    socket.set_nodelay(true)?;
    let stream = TlsConnector::from(tls).connect(name, socket).await?;
    let (connection, driver) =
        MultiplexedConnection::new_with_config(login, stream, config).await?;
    tokio::spawn(driver);
    Ok(connection)
}
