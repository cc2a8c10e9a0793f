//! Opens a connection: check the name, resolve it, check the address, and connect to that.

use std::net::SocketAddr;
use std::sync::{Arc, LazyLock};

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, lookup_host};
use tokio::sync::OnceCell;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName};
use tokio_rustls::rustls::{self, ClientConfig, RootCertStore};

use super::Error;
use crate::blocking;
use crate::grants::{Grants, Target};

pub(super) struct Connector {
    grants: Arc<Grants>,
    /// Made once, and so able to resume sessions.
    tls: OnceCell<TlsConnector>,
}

/// Somewhere that the grants allow by its name. Only [`Connector::check`] makes one.
#[derive(Clone, PartialEq)]
pub(super) struct Destination {
    target: Target,
    is_secure: bool,
}

pub(super) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

impl Connector {
    pub(super) fn new(grants: Arc<Grants>) -> Self {
        Self { grants, tls: OnceCell::new() }
    }

    pub(super) fn check(&self, target: Target, is_secure: bool) -> Result<Destination, Error> {
        if target.is_allowed(&self.grants.hosts) {
            Ok(Destination { target, is_secure })
        } else {
            Err(Error::NotGranted(target))
        }
    }

    pub(super) async fn connect(&self, to: &Destination) -> Result<Box<dyn Stream>, Error> {
        let target = &to.target;
        let name = target.address().map_or_else(|| target.host.to_string(), |ip| ip.to_string());
        let found = lookup_host((name.as_str(), target.port)).await;
        let (allowed, refused): (Vec<SocketAddr>, Vec<_>) = found
            .map_err(|_| Error::UnknownName)?
            .partition(|address| target.may_connect(address.ip(), &self.grants.hosts));
        if let ([], [address, ..]) = (&allowed[..], &refused[..]) {
            return Err(Error::NotPublic(target.clone(), *address));
        }
        let stream = TcpStream::connect(&allowed[..]).await.map_err(Error::Connect)?;
        stream.set_nodelay(true).map_err(Error::Connect)?;
        if !to.is_secure {
            return Ok(Box::new(stream));
        }
        let name = ServerName::try_from(name).map_err(|_| Error::InvalidAddress)?;
        let grants = self.grants.clone();
        let tls = self.tls.get_or_init(|| blocking::run(move || tls(&grants))).await;
        match tls.connect(name, stream).await {
            Ok(stream) => Ok(Box::new(stream)),
            Err(error) => match error.get_ref().and_then(|cause| cause.downcast_ref()) {
                Some(rustls::Error::InvalidCertificate(why)) => {
                    Err(Error::Certificate(target.clone(), why.clone()))
                }
                _ => Err(Error::Tls(error)),
            },
        }
    }
}

/// Blocks, the first time, to read the system's certificates.
fn tls(grants: &Grants) -> TlsConnector {
    static SYSTEM: LazyLock<RootCertStore> = LazyLock::new(|| {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
        roots
    });
    let mut roots = SYSTEM.clone();
    roots.add_parsable_certificates(
        grants.authorities.iter().map(|der| CertificateDer::from(&der[..])),
    );
    #[expect(
        deprecated,
        reason = "it lacks post-quantum key exchange, but builds with a C compiler alone"
    )]
    let provider = rustls::crypto::ring::default_provider();
    let versions =
        ClientConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions();
    let config = versions
        .expect("ring has the default versions")
        .with_root_certificates(roots)
        .with_no_client_auth();
    Arc::new(config).into()
}
