//! Sends HTTP requests over checked connections, and uses those again.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use http::header::{
    CONNECTION, CONTENT_LENGTH, HOST, SEC_WEBSOCKET_EXTENSIONS, TRANSFER_ENCODING, UPGRADE,
};
use http::uri::Scheme;
use http::{HeaderName, HeaderValue, Method, Request, Response, StatusCode, Uri};
use hyper::body::Incoming;
use hyper::client::conn::http1;
use hyper::ext::ReasonPhrase;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::io::{DuplexStream, duplex};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_util::task::AbortOnDropHandle;

use super::body::{Place, ResponseBody};
use super::connector::{Connector, Destination, Stream};
use super::pool::{Connection, Pool, RequestBody};
use super::secrets::{Exchange, Withheld};
use super::{Error, websocket};
use crate::grants::{Grants, Proxies, Target};
use crate::units::KIB;

/// How many may be under way at once. Each has a connection. The rest wait for their turn, and
/// each of those holds one of the guest's handles, which bounds them.
pub(crate) const MAX_REQUESTS: usize = 64;

/// The most that a connection buffers in each direction, and so the longest head of a response.
pub(crate) const BUFFER: usize = 64 * KIB;

/// As many as Node.js keeps.
const MAX_HEADERS: usize = 2000;

/// It has a server's own words for its status, if they are not the usual ones. WASI has no other
/// place for them, and as a header they are searched for secrets like the rest.
pub(crate) const REASON_PHRASE: HeaderName = HeaderName::from_static("runner-reason-phrase");

pub(super) const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
const READ_TIMEOUT: Duration = Duration::from_secs(600);

/// One instance's requests. No connection is shared with another, or outlives this.
pub(crate) struct Client {
    grants: Arc<Grants>,
    connector: Connector,
    /// Is told of each host as a request goes out to it.
    on_sending: Box<dyn Fn(&Target) + Send + Sync>,
    pool: Arc<Pool>,
    requests: Arc<Semaphore>,
    /// Each holds a connection until all of its response has come.
    receiving: Mutex<JoinSet<()>>,
    is_simulated: bool,
}

/// Each has a default.
pub(crate) struct Timeouts {
    pub connect: Option<Duration>,
    pub first_byte: Option<Duration>,
    pub between_bytes: Option<Duration>,
}

impl Client {
    /// `is_simulated` says that tokio's clock is paused. No connection is then kept, since whether
    /// one could be used again would depend on the real time.
    pub(crate) fn new(
        grants: Arc<Grants>,
        is_simulated: bool,
        on_sending: impl Fn(&Target) + Send + Sync + 'static,
    ) -> Self {
        Self {
            connector: Connector::new(grants.clone()),
            grants,
            on_sending: Box::new(on_sending),
            pool: Arc::default(),
            receiving: Mutex::default(),
            requests: Arc::new(Semaphore::new(MAX_REQUESTS)),
            is_simulated,
        }
    }

    pub(super) fn unrestricted(proxies: Proxies) -> Self {
        let grants = Grants { proxies: Some(proxies), ..Grants::default() };
        let mut client = Self::new(grants.into(), false, |_| {});
        client.connector.is_unrestricted = true;
        client
    }

    /// The request has a whole address.
    pub(crate) async fn send(
        &self,
        mut request: Request<RequestBody>,
        timeouts: Timeouts,
    ) -> Result<Response<ResponseBody>, Error> {
        let is_secure = request.uri().scheme() == Some(&Scheme::HTTPS);
        let target = target_of(request.uri()).ok_or(Error::InvalidAddress)?;
        let destination = self.connector.check(target, is_secure)?;
        let place = Place::new(self.take_turn(timeouts.connect.unwrap_or(CONNECT_TIMEOUT)).await?);
        let clock = self.is_simulated.then(hold_clock);

        let path = request.uri().path_and_query().cloned();
        *request.uri_mut() = path.map(Uri::from).unwrap_or_default();
        let target = destination.target();
        let secrets = Exchange::begin(&mut request, &self.grants.held, target, is_secure);
        if let Some(proxy) = destination.forwarder() {
            proxy.address(&mut request, target)?;
        }
        let (mut response, mut connection) = self.exchange(request, destination, &timeouts).await?;
        keep_reason_phrase(&mut response);
        let scrubber = secrets.finish(&mut response)?;
        let pool = (!self.is_simulated).then(|| self.pool.clone());
        let mut receiving = self.receiving.lock();
        while receiving.try_join_next().is_some() {}
        let held = (place.clone(), clock);
        receiving.spawn(async move {
            let _held = held;
            if let (Ok(()), Some(pool)) = (connection.sender.ready().await, pool) {
                pool.put(connection);
            }
        });
        let stall_timeout = timeouts.between_bytes.unwrap_or(READ_TIMEOUT);
        Ok(response.map(|body| ResponseBody::new(body, stall_timeout, place, scrubber)))
    }

    /// `request` has a whole address. The stream has the server's response, and then its frames. It
    /// comes with the reason why a secret was not sent, if the server has refused it.
    pub(crate) async fn open_websocket(
        &self,
        mut request: Request<RequestBody>,
    ) -> Result<(DuplexStream, Option<Withheld>), Error> {
        let is_secure = request.uri().scheme() == Some(&Scheme::HTTPS);
        let target = target_of(request.uri()).ok_or(Error::InvalidAddress)?;
        let destination = self.connector.check(target.clone(), is_secure)?;
        let turn = self.take_turn(CONNECT_TIMEOUT).await?;
        let _clock = self.is_simulated.then(hold_clock);
        make_handshake(&mut request)?;
        let secrets = Exchange::begin(&mut request, &self.grants.held, &target, is_secure);
        if secrets.is_scrubbed() {
            // An echo that was compressed would not be recognised.
            request.headers_mut().remove(SEC_WEBSOCKET_EXTENSIONS);
        }
        let opening =
            async { start(self.connector.connect_through(&destination).await?, destination).await };
        let opened = timeout(CONNECT_TIMEOUT, opening).await;
        let mut connection = opened.map_err(|_| Error::ConnectTimeout(target.clone()))??;
        (self.on_sending)(&target);
        let sent = timeout(READ_TIMEOUT, connection.sender.send_request(request)).await;
        let mut response = sent.map_err(|_| Error::ReadTimeout)??;
        let scrubber = secrets.finish(&mut response)?;
        let withheld = response.extensions_mut().remove();
        let (ours, guests) = duplex(BUFFER);
        let mut receiving = self.receiving.lock();
        while receiving.try_join_next().is_some() {}
        // However it ends, the guest sees that the connection has closed.
        receiving.spawn(async move {
            let (_connection, place) = (connection, Place::new(turn));
            let _ = if response.status() == StatusCode::SWITCHING_PROTOCOLS {
                websocket::carry(response, ours, scrubber).await
            } else {
                let refusal =
                    response.map(|body| ResponseBody::new(body, READ_TIMEOUT, place, scrubber));
                websocket::pass_on_refusal(refusal, ours).await
            };
        });
        Ok((guests, withheld))
    }

    async fn take_turn(&self, patience: Duration) -> Result<OwnedSemaphorePermit, Error> {
        match timeout(patience, self.requests.clone().acquire_owned()).await {
            Ok(Ok(turn)) => Ok(turn),
            _ => Err(Error::TooManyRequests),
        }
    }

    /// A server may close a kept connection just as a request goes out on it. The request is then
    /// sent on a new one, if none of it was written or it only reads.
    async fn exchange(
        &self,
        mut request: Request<RequestBody>,
        destination: Destination,
        timeouts: &Timeouts,
    ) -> Result<(Response<Incoming>, Connection), Error> {
        let mut first_byte = timeouts.first_byte.unwrap_or(READ_TIMEOUT);
        if let Some(mut kept) = self.pool.take(&destination) {
            (self.on_sending)(destination.target());
            let (copy, began) = (copy_if_harmless(&request), Instant::now());
            let sent = timeout(first_byte, kept.sender.try_send_request(request)).await;
            match sent.map_err(|_| Error::ReadTimeout)? {
                Ok(response) => return Ok((response, kept)),
                Err(mut failed) => {
                    // What cannot be parsed is an answer all the same.
                    let copy = copy.filter(|_| !failed.error().is_parse());
                    first_byte = first_byte.saturating_sub(began.elapsed());
                    request = failed.take_message().or(copy).ok_or_else(|| failed.into_error())?;
                }
            }
        }
        let too_slow = Error::ConnectTimeout(destination.target().clone());
        let opening = timeout(timeouts.connect.unwrap_or(CONNECT_TIMEOUT), self.open(destination));
        let mut fresh = opening.await.map_err(|_| too_slow)??;
        (self.on_sending)(fresh.destination.target());
        let sent = timeout(first_byte, fresh.sender.send_request(request)).await;
        Ok((sent.map_err(|_| Error::ReadTimeout)??, fresh))
    }

    async fn open(&self, destination: Destination) -> Result<Connection, Error> {
        start(self.connector.connect(&destination).await?, destination).await
    }
}

async fn start(stream: Box<dyn Stream>, destination: Destination) -> Result<Connection, Error> {
    let (mut sender, driver) = http1::Builder::new()
        .max_buf_size(BUFFER)
        .max_headers(MAX_HEADERS)
        .handshake(TokioIo::new(stream))
        .await?;
    // Whatever goes wrong with it is told to the request or the response that it concerns.
    let task = AbortOnDropHandle::new(tokio::spawn(async { drop(driver.with_upgrades().await) }));
    // A request that overtook this would leave it looking ready while the response still came.
    sender.ready().await?;
    Ok(Connection { destination, sender, _task: task })
}

/// It asks for a WebSocket and for nothing else, since another protocol could carry requests past the grants.
fn make_handshake(request: &mut Request<RequestBody>) -> Result<(), Error> {
    let whole = std::mem::take(request.uri_mut());
    let host = whole.authority().and_then(|authority| authority.as_str().parse().ok());
    *request.uri_mut() = whole.path_and_query().cloned().map(Uri::from).unwrap_or_default();
    let headers = request.headers_mut();
    headers.remove(CONTENT_LENGTH);
    headers.remove(TRANSFER_ENCODING);
    headers.insert(HOST, host.ok_or(Error::InvalidAddress)?);
    headers.insert(CONNECTION, HeaderValue::from_static("Upgrade"));
    headers.insert(UPGRADE, HeaderValue::from_static("websocket"));
    Ok(())
}

fn keep_reason_phrase(response: &mut Response<Incoming>) {
    let phrase = response.extensions_mut().remove::<ReasonPhrase>();
    match phrase.and_then(|phrase| HeaderValue::from_bytes(phrase.as_bytes()).ok()) {
        Some(phrase) => response.headers_mut().insert(REASON_PHRASE, phrase),
        None => response.headers_mut().remove(REASON_PHRASE),
    };
}

/// A `GET` or a `HEAD` that declares no body is sent with none, and may be sent twice.
fn copy_if_harmless(request: &Request<RequestBody>) -> Option<Request<RequestBody>> {
    let headers = request.headers();
    let has_body = headers.contains_key(CONTENT_LENGTH) || headers.contains_key(TRANSFER_ENCODING);
    if has_body || ![Method::GET, Method::HEAD].contains(request.method()) {
        return None;
    }
    let mut copy = Request::new(RequestBody::default());
    *copy.method_mut() = request.method().clone();
    *copy.uri_mut() = request.uri().clone();
    *copy.headers_mut() = headers.clone();
    Some(copy)
}

/// `None` also if the authority has a user name, which would go out in the `Host` header.
pub(crate) fn target_of(uri: &Uri) -> Option<Target> {
    let authority = uri.authority()?;
    let port = match authority
        .as_str()
        .strip_prefix(authority.host())
        .filter(|rest| !rest.contains('@'))?
    {
        "" if uri.scheme() == Some(&Scheme::HTTPS) => 443,
        "" => 80,
        _ => authority.port_u16()?,
    };
    Target::new(authority.host(), port)
}

/// Keeps a paused clock from running ahead of a real server, until the result is dropped: tokio
/// does not advance it while a blocking task runs.
pub(super) fn hold_clock() -> mpsc::Sender<()> {
    let (hold, released) = mpsc::channel();
    tokio::task::spawn_blocking(move || released.recv_timeout(CONNECT_TIMEOUT));
    hold
}
