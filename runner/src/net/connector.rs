//! Opens a connection: check the name, resolve it, check the address, and connect to that.

use std::net::SocketAddr;
use std::sync::Arc;

use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, ToSocketAddrs, lookup_host};
use tokio::sync::OnceCell;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls;
use tokio_rustls::rustls::pki_types::ServerName;

use super::proxy::{Proxy, Routes};
use super::{Error, tls};
use crate::blocking;
use crate::grants::{Grants, Target};

pub(super) struct Connector {
    grants: Arc<Grants>,
    /// Whether the connections are the runner's own, which need no grant.
    pub is_unrestricted: bool,
    routes: Routes,
    /// Made once, and so able to resume sessions.
    tls: OnceCell<TlsConnector>,
}

/// Somewhere that the grants allow by its name. Only [`Connector::check`] makes one.
#[derive(Clone, PartialEq)]
pub(super) struct Destination {
    target: Target,
    is_secure: bool,
    proxy: Option<Proxy>,
}

pub(crate) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

impl Destination {
    pub(super) fn target(&self) -> &Target {
        &self.target
    }

    /// The proxy that is sent its requests as they are, with no tunnel.
    pub(super) fn forwarder(&self) -> Option<&Proxy> {
        self.proxy.as_ref().filter(|_| !self.is_secure)
    }
}

impl Connector {
    pub(super) fn new(grants: Arc<Grants>) -> Self {
        let routes = Routes::new(grants.proxies.as_ref());
        Self { grants, is_unrestricted: false, routes, tls: OnceCell::new() }
    }

    pub(super) fn check(&self, target: Target, is_secure: bool) -> Result<Destination, Error> {
        if !self.is_unrestricted && !target.is_allowed(&self.grants.hosts) {
            return Err(Error::NotGranted(target));
        }
        Ok(Destination { proxy: self.routes.proxy_for(&target, is_secure), target, is_secure })
    }

    /// For requests, with TLS if they are secure.
    pub(super) async fn connect(&self, to: &Destination) -> Result<Box<dyn Stream>, Error> {
        match to.forwarder() {
            Some(proxy) => self.reach_proxy(proxy, to).await,
            None => self.connect_through(to).await,
        }
    }

    /// The same, but a proxy is asked for a tunnel whether or not they are secure.
    pub(super) async fn connect_through(&self, to: &Destination) -> Result<Box<dyn Stream>, Error> {
        let stream = self.tunnel(to).await?;
        if to.is_secure { self.secure(stream, &to.target).await } else { Ok(stream) }
    }

    /// What is written to it reaches the host as it is.
    pub(super) async fn tunnel(&self, to: &Destination) -> Result<Box<dyn Stream>, Error> {
        match &to.proxy {
            Some(proxy) => {
                Ok(Box::new(proxy.tunnel(self.reach_proxy(proxy, to).await?, &to.target).await?))
            }
            None => open(&to.target, &self.resolve(&to.target).await?[..]).await,
        }
    }

    /// Returns the addresses that it may be reached at.
    async fn resolve(&self, target: &Target) -> Result<Vec<SocketAddr>, Error> {
        let found = lookup_host((target.bare_name(), target.port)).await;
        let (allowed, refused): (Vec<SocketAddr>, Vec<_>) =
            found.map_err(|_| Error::UnknownName(target.clone()))?.partition(|address| {
                self.is_unrestricted || target.may_connect(address.ip(), &self.grants.hosts)
            });
        match (&allowed[..], &refused[..]) {
            ([], [address, ..]) => Err(Error::NotPublic(target.clone(), *address)),
            _ => Ok(allowed),
        }
    }

    /// The proxy resolves the name, and may be the only one that can. But a name that the guest
    /// was free to choose is refused if we can see that it is not public.
    async fn reach_proxy(&self, proxy: &Proxy, to: &Destination) -> Result<Box<dyn Stream>, Error> {
        let is_named = self.grants.hosts.iter().any(|rule| rule.names(&to.target.host));
        if !is_named && let Err(error @ Error::NotPublic(..)) = self.resolve(&to.target).await {
            return Err(error);
        }
        let reach = async {
            let stream = open(&proxy.target, (proxy.target.bare_name(), proxy.target.port)).await?;
            if proxy.is_secure { self.secure(stream, &proxy.target).await } else { Ok(stream) }
        };
        let unreachable =
            |error: Error| Error::ProxyUnreachable(proxy.target.clone(), error.to_string());
        reach.await.map_err(unreachable)
    }

    async fn secure(
        &self,
        stream: Box<dyn Stream>,
        target: &Target,
    ) -> Result<Box<dyn Stream>, Error> {
        let name = ServerName::try_from(target.bare_name()).map_err(|_| Error::InvalidAddress)?;
        let grants = self.grants.clone();
        let tls = self
            .tls
            .get_or_init(|| blocking::run(move || tls::connector(&grants.authorities)))
            .await;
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

async fn open(target: &Target, addresses: impl ToSocketAddrs) -> Result<Box<dyn Stream>, Error> {
    let failed = |error| Error::Connect(target.clone(), error);
    let stream = TcpStream::connect(addresses).await.map_err(failed)?;
    stream.set_nodelay(true).map_err(failed)?;
    Ok(Box::new(stream))
}
