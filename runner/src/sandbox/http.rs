//! Sends a guest's HTTP requests: check the name, resolve it, check the address, connect to that.

use std::net::SocketAddr;
use std::sync::{Arc, LazyLock, mpsc};
use std::time::Duration;

use http::uri::Scheme;
use http::{Request, Response, Uri};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpStream, lookup_host};
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName};
use tokio_rustls::rustls::{self, ClientConfig, RootCertStore};
use wasmtime_wasi_http::io::TokioIo;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpHooks};

use super::Settings;
use super::denials::Denials;
use super::timed_body::TimedBody;
use crate::blocking;
use crate::grants::{Grants, Target};
use crate::units::{KIB, Size};

const MAX_CONNECTIONS: usize = 16;

/// The most that a connection buffers in each direction, and so the longest head of a response.
pub(super) const BUFFER: usize = 64 * KIB;

/// For connecting, and for each wait on the server, unless the guest sets its own.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const READ_TIMEOUT: Duration = Duration::from_secs(600);

type Work<T> = Box<dyn Future<Output = Result<T, Error>> + Send>;

/// One instance's way out.
#[derive(Clone)]
pub(super) struct Network {
    grants: Arc<Grants>,
    denials: Arc<Denials>,
    connections: Arc<Semaphore>,
    max_body: u64,
    is_simulated: bool,
}

trait Connection: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Connection for T {}

impl WasiHttpHooks for Network {
    fn send_request(
        &mut self,
        request: Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Work<()>,
    ) -> Work<(Response<WasiBody>, Work<()>)> {
        Box::new(self.clone().send(request, options.unwrap_or_default()))
    }

    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        BUFFER
    }
}

impl Network {
    pub(super) fn new(settings: &Settings, denials: Arc<Denials>) -> Self {
        Self {
            grants: settings.grants.clone(),
            denials,
            connections: Arc::new(Semaphore::new(MAX_CONNECTIONS)),
            max_body: settings.max_http_body,
            is_simulated: settings.simulated.is_some(),
        }
    }

    /// Returns the response, and the work that keeps its body coming.
    async fn send(
        self,
        request: Request<WasiBody>,
        options: RequestOptions,
    ) -> Result<(Response<WasiBody>, Work<()>), Error> {
        let (mut head, body) = request.into_parts();
        let is_secure = head.uri.scheme() == Some(&Scheme::HTTPS);
        let target = target(&head.uri, is_secure).ok_or(Error::HttpRequestUriInvalid)?;
        if !target.is_allowed(&self.grants.hosts) {
            self.denials
                .record(format!("a request to {target}; allow it with --allow-host {target}"));
            return Err(Error::HttpRequestDenied);
        }
        let permit = self.connections.clone().try_acquire_owned().map_err(|_| {
            self.denials.record(format!("more than {MAX_CONNECTIONS} connections at a time"));
            Error::ConnectionLimitReached
        })?;
        let held = (permit, self.is_simulated.then(hold_clock));

        let connecting = timeout(
            options.connect_timeout.unwrap_or(CONNECT_TIMEOUT),
            self.connect(&target, is_secure),
        );
        let stream = connecting.await.map_err(|_| Error::ConnectionTimeout)??;
        let mut builder = hyper::client::conn::http1::Builder::new();
        let (mut sender, connection) =
            builder.max_buf_size(BUFFER).handshake(TokioIo::new(stream)).await?;
        let connection = wasmtime_wasi::runtime::spawn(async move {
            let _held = held;
            Ok(connection.await?)
        });

        head.uri = head.uri.path_and_query().cloned().map(Uri::from).unwrap_or_default();
        let sending = sender
            .send_request(Request::from_parts(head, self.limit(body, Error::HttpRequestBodySize)));
        let response = timeout(options.first_byte_timeout.unwrap_or(READ_TIMEOUT), sending).await;
        let response = response.map_err(|_| Error::ConnectionReadTimeout)??;
        let patience = options.between_bytes_timeout.unwrap_or(READ_TIMEOUT);
        let response = response.map(|body| {
            self.limit(TimedBody::new(body, patience).boxed_unsync(), Error::HttpResponseBodySize)
        });
        Ok((response, Box::new(connection)))
    }

    async fn connect(
        &self,
        target: &Target,
        is_secure: bool,
    ) -> Result<Box<dyn Connection>, Error> {
        let (name, port) = (
            target.address().map_or_else(|| target.host.to_string(), |it| it.to_string()),
            target.port,
        );
        let found = lookup_host((name.as_str(), port)).await;
        let found = found.map_err(|_| Error::DnsError { rcode: None, info_code: None })?;
        let (allowed, refused): (Vec<SocketAddr>, Vec<_>) =
            found.partition(|it| target.may_connect(it.ip(), &self.grants.hosts));
        if let ([], [address, ..]) = (&allowed[..], &refused[..]) {
            self.denials.record(format!("a request to {target}, whose address is not public; allow it with --allow-host {address}"));
            return Err(Error::DestinationIpProhibited);
        }
        let stream = TcpStream::connect(&allowed[..]).await.map_err(Error::Connect)?;
        stream.set_nodelay(true).map_err(Error::Connect)?;
        if !is_secure {
            return Ok(Box::new(stream));
        }
        let (grants, name) = (
            self.grants.clone(),
            ServerName::try_from(name).map_err(|_| Error::HttpRequestUriInvalid)?,
        );
        match blocking::run(move || tls(&grants)).await.connect(name, stream).await {
            Ok(stream) => Ok(Box::new(stream)),
            Err(error) => match error.get_ref().and_then(|cause| cause.downcast_ref()) {
                Some(rustls::Error::InvalidCertificate(why)) => {
                    self.denials.record(format!("a connection to {target}, whose certificate is not valid ({why}); trust another authority with --ca-file"));
                    Err(Error::TlsCertificateError)
                }
                _ => Err(Error::Tls(error)),
            },
        }
    }

    fn limit(&self, body: WasiBody, too_long: fn(Option<u64>) -> Error) -> WasiBody {
        let (denials, max) = (self.denials.clone(), self.max_body);
        let explain = move |error: Box<dyn std::error::Error + Send + Sync>| {
            if error.is::<LengthLimitError>() {
                denials.record(format!(
                    "an HTTP body over {}; raise it with --max-http-body",
                    Size(max)
                ));
            }
            error.downcast::<Error>().map_or(too_long(Some(max)), |error| *error)
        };
        Limited::new(body, Size(max).as_usize()).map_err(explain).boxed_unsync()
    }
}

/// `None` also if the authority has a user name, which would go out in the `Host` header.
fn target(uri: &Uri, is_secure: bool) -> Option<Target> {
    let authority = uri.authority()?;
    let port = match authority
        .as_str()
        .strip_prefix(authority.host())
        .filter(|rest| !rest.contains('@'))?
    {
        "" if is_secure => 443,
        "" => 80,
        _ => authority.port_u16()?,
    };
    Target::new(authority.host(), port)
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

/// Keeps a paused clock from running ahead of a real server, until the result is dropped: tokio
/// does not advance it while a blocking task runs.
fn hold_clock() -> mpsc::Sender<()> {
    let (hold, released) = mpsc::channel();
    tokio::task::spawn_blocking(move || released.recv_timeout(CONNECT_TIMEOUT));
    hold
}
