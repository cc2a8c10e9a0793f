//! `runner:system/sockets`.

use std::net::SocketAddr;
use std::sync::Arc;

use http::Request;
use wasmtime::Result;
use wasmtime::component::Resource;
use wasmtime_wasi_io::poll::DynPollable;

use super::connection::{Connection, Opened, failure_of};
use super::signal::{Background, Signal};
use super::view::NetworkView;
use crate::grants::{Target, may_look_up};
use crate::net::{self, BUFFER, ConnectError, Family, ListenError, QueryError, Record, RecordKind};
use crate::sandbox::host::access_log::AccessLog;
use crate::sandbox::host::bindings::system::sockets::{self as wit, Failure};

/// The outer error stops the guest, and the inner one is told to it.
type Reply<T> = Result<std::result::Result<T, Failure>>;

type Records = std::result::Result<Vec<Record>, Failure>;

const MONGODB: &str = "_mongodb._tcp.";
const MONGODB_PORT: u16 = 27017;

struct Listener {
    listener: net::Listener,
    signal: Arc<Signal>,
}

struct Query {
    /// `None` if it was refused at once.
    work: Option<Background<Records>>,
    signal: Arc<Signal>,
}

impl wit::Host for NetworkView<'_> {}

impl wit::HostConnection for NetworkView<'_> {
    fn open(&mut self, host: String, port: u16) -> Result<Resource<wit::Connection>> {
        let sockets = self.network.sockets.clone();
        let log = self.network.access_log.clone();
        let connection = match Target::new(&host, port) {
            None => Connection::settled(Err(Failure::Invalid)),
            Some(target) if !sockets.may_connect(&target) => {
                Connection::settled(Err(note(&ConnectError::NotGranted, &target, &log)))
            }
            Some(target) => Connection::opening(async move {
                let stream =
                    sockets.connect(&target).await.map_err(|error| note(&error, &target, &log))?;
                log.reached(&target);
                Ok(stream.into())
            }),
        };
        self.add(connection)
    }

    fn open_websocket(&mut self, handshake: wit::Handshake) -> Result<Resource<wit::Connection>> {
        let http = self.network.http.clone();
        let connection = match request_of(handshake) {
            None => Connection::settled(Err(Failure::Invalid)),
            Some(request) => Connection::opening(async move {
                let stream = http.open_websocket(request).await.map_err(failure_of_request)?;
                Ok(Opened { stream: Box::new(stream), addresses: None })
            }),
        };
        self.add(connection)
    }

    fn is_open(&mut self, handle: Resource<wit::Connection>) -> Reply<bool> {
        Ok(self.get::<Connection>(&handle)?.opened().map(|opened| opened.is_some()))
    }

    fn addresses(
        &mut self,
        handle: Resource<wit::Connection>,
    ) -> Result<Option<(wit::Address, wit::Address)>> {
        let opened = self.get::<Connection>(&handle)?.opened().ok().flatten();
        let spell = |address: SocketAddr| (address.ip().to_string(), address.port());
        Ok(opened
            .and_then(|opened| opened.addresses)
            .map(|(own, other)| (spell(own), spell(other))))
    }

    fn read(&mut self, handle: Resource<wit::Connection>) -> Reply<Option<Vec<u8>>> {
        Ok(self.get::<Connection>(&handle)?.read())
    }

    fn write(&mut self, handle: Resource<wit::Connection>, bytes: Vec<u8>) -> Reply<u32> {
        Ok(self.get::<Connection>(&handle)?.write(&bytes).map(|len| len as u32))
    }

    fn end(&mut self, handle: Resource<wit::Connection>) -> Result<()> {
        self.get::<Connection>(&handle).map(Connection::end)
    }

    fn subscribe_to_input(
        &mut self,
        handle: Resource<wit::Connection>,
    ) -> Result<Resource<DynPollable>> {
        self.get::<Connection>(&handle)?.input.clone().subscribe(self.table)
    }

    fn subscribe_to_room(
        &mut self,
        handle: Resource<wit::Connection>,
    ) -> Result<Resource<DynPollable>> {
        self.get::<Connection>(&handle)?.room.clone().subscribe(self.table)
    }

    fn drop(&mut self, handle: Resource<wit::Connection>) -> Result<()> {
        self.remove::<Connection>(&handle)
    }
}

impl wit::HostListener for NetworkView<'_> {
    fn open(&mut self, port: u16, family: wit::Family) -> Reply<Resource<wit::Listener>> {
        let family = match family {
            wit::Family::Ipv4 => Family::Ipv4,
            wit::Family::Ipv6 => Family::Ipv6,
            wit::Family::Both => Family::Both,
        };
        let log = &self.network.access_log;
        match self.network.sockets.listen(port, family) {
            Ok(listener) => self.add(Listener { listener, signal: Arc::default() }).map(Ok),
            Err(ListenError::NotGranted) => {
                log.deny_port(port);
                Ok(Err(Failure::NotGranted))
            }
            Err(ListenError::Failed(error)) => {
                let failure = failure_of(&error);
                if failure == Failure::InUse {
                    log.deny(format!("port {port}, since it is in use; stop the program that has it, which may be another copy of this server"));
                }
                Ok(Err(failure))
            }
        }
    }

    fn port(&mut self, handle: Resource<wit::Listener>) -> Result<u16> {
        Ok(self.get::<Listener>(&handle)?.listener.port())
    }

    fn accept(
        &mut self,
        handle: Resource<wit::Listener>,
    ) -> Result<Option<Resource<wit::Connection>>> {
        let Listener { listener, signal } = self.get(&handle)?;
        // A visitor that has left already is passed over, and the signal stays ready for the next.
        let accepted =
            signal.attempt(|cx| listener.poll_accept(cx)).and_then(|accepted| accepted.ok());
        accepted.map(|stream| self.add(Connection::settled(Ok(stream.into())))).transpose()
    }

    fn subscribe(&mut self, handle: Resource<wit::Listener>) -> Result<Resource<DynPollable>> {
        self.get::<Listener>(&handle)?.signal.clone().subscribe(self.table)
    }

    fn drop(&mut self, handle: Resource<wit::Listener>) -> Result<()> {
        self.remove::<Listener>(&handle)
    }
}

impl wit::HostQuery for NetworkView<'_> {
    fn new(&mut self, name: String, kind: wit::RecordKind) -> Result<Resource<wit::Query>> {
        let grants = self.network.grants.clone();
        let log = self.network.access_log.clone();
        let signal = Arc::<Signal>::default();
        if !may_look_up(&name, &grants.tcp) {
            deny_query(&name, &log);
            return self.add(Query { work: None, signal });
        }
        let kind = match kind {
            wit::RecordKind::Service => RecordKind::Service,
            wit::RecordKind::Text => RecordKind::Text,
        };
        let work = async move {
            net::query(&name, kind, &grants).await.map_err(|error| match error {
                QueryError::NotGranted => Failure::NotGranted,
                QueryError::UnknownName => Failure::UnknownName,
                QueryError::NoRecords => Failure::NoRecords,
                QueryError::Failed(_) => {
                    log.unreached(&name, error);
                    Failure::TimedOut
                }
            })
        };
        self.add(Query { work: Some(Background::start(work, vec![signal.clone()])), signal })
    }

    fn records(&mut self, handle: Resource<wit::Query>) -> Reply<Option<Vec<wit::NameRecord>>> {
        let Some(work) = &mut self.get::<Query>(&handle)?.work else {
            return Ok(Err(Failure::NotGranted));
        };
        let convert = |record| match record {
            Record::Service { priority, weight, port, host } => {
                wit::NameRecord::Service(wit::Service { priority, weight, port, host })
            }
            Record::Text(pieces) => wit::NameRecord::Text(pieces),
        };
        let outcome = work.take().map(|records| Ok(records?.into_iter().map(convert).collect()));
        Ok(outcome.transpose())
    }

    fn subscribe(&mut self, handle: Resource<wit::Query>) -> Result<Resource<DynPollable>> {
        self.get::<Query>(&handle)?.signal.clone().subscribe(self.table)
    }

    fn drop(&mut self, handle: Resource<wit::Query>) -> Result<()> {
        self.remove::<Query>(&handle)
    }
}

/// The guest gets only a code. The user is told the cause, or what would allow the connection.
fn note(error: &ConnectError, target: &Target, log: &AccessLog) -> Failure {
    match error {
        ConnectError::NotGranted => log.deny_connection(target),
        ConnectError::NotPublic(_) => {
            let what = format!("a TCP connection to {target}, whose address is not public");
            log.deny_without("allow-tcp", target, what);
        }
        _ => log.unreached(target, error),
    }
    match error {
        ConnectError::NotGranted | ConnectError::NotPublic(_) => Failure::NotGranted,
        ConnectError::UnknownName => Failure::UnknownName,
        ConnectError::Failed(error) => failure_of(error),
        ConnectError::Timeout => Failure::TimedOut,
    }
}

/// The hosts of a `mongodb+srv` address are beside its own name, in one domain.
fn deny_query(name: &str, log: &AccessLog) {
    let Some(Target { host, .. }) = Target::new(name, 0) else { return };
    let name = host.to_string();
    let domain = name.strip_prefix(MONGODB).and_then(|cluster| cluster.split_once('.'));
    let rule =
        domain.map_or("*.DOMAIN:PORT".into(), |(_, domain)| format!("*.{domain}:{MONGODB_PORT}"));
    log.deny_without("allow-tcp", rule, format!("a lookup of the records of {name}"));
}

/// `None` if it is not valid, or is longer than the head of any other request may be.
fn request_of<B: Default>(handshake: wit::Handshake) -> Option<Request<B>> {
    let wit::Handshake { is_secure, authority, path, headers } = handshake;
    let len: usize = headers.iter().map(|(name, value)| name.len() + value.len()).sum();
    if len + authority.len() + path.len() > BUFFER {
        return None;
    }
    let scheme = if is_secure { "https" } else { "http" };
    let address = http::Uri::builder().scheme(scheme).authority(authority).path_and_query(path);
    let request = Request::get(address.build().ok()?);
    let request =
        headers.into_iter().fold(request, |request, (name, value)| request.header(name, value));
    request.body(B::default()).ok()
}

fn failure_of_request(error: net::Error) -> Failure {
    match error {
        net::Error::InvalidAddress => Failure::Invalid,
        net::Error::NotGranted(_) | net::Error::NotPublic(..) | net::Error::TooManyRequests => {
            Failure::NotGranted
        }
        net::Error::UnknownName(_) => Failure::UnknownName,
        net::Error::Connect(_, error) => failure_of(&error),
        net::Error::ConnectTimeout(_) | net::Error::ReadTimeout => Failure::TimedOut,
        net::Error::Certificate(..) => Failure::BadCertificate,
        net::Error::ProxyUnreachable(..) | net::Error::ProxyRefused(..) => Failure::Unreachable,
        net::Error::Tls(_) | net::Error::Compressed(_) | net::Error::Http(_) => Failure::Reset,
    }
}
