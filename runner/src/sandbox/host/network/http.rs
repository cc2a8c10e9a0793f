//! Hands a guest's HTTP requests to `net`, bounds their bodies, and notes what is denied.

use std::fmt::Display;
use std::sync::Arc;

use bytes::Bytes;
use futures::{FutureExt, StreamExt, stream};
use http::{Method, Request, Response};
use http_body_util::{BodyExt, BodyStream, LengthLimitError, Limited, StreamBody};
use hyper::body::Body;
use tokio::io::DuplexStream;
use tokio_rustls::rustls::CertificateError;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpHooks};

use crate::grants::Target;
use crate::net::{self, BUFFER, Client, MAX_REQUESTS, REASON_PHRASE, Timeouts, Withheld};
use crate::sandbox::Settings;
use crate::sandbox::host::access_log::AccessLog;
use crate::sandbox::host::witness::{Exchange, Witness};
use crate::telemetry::traces::OutgoingRequest;
use crate::units::Size;

type Work<T> = Box<dyn Future<Output = Result<T, Error>> + Send>;

/// One instance's HTTP.
#[derive(Clone)]
pub(crate) struct Network {
    client: Arc<Client>,
    access_log: Arc<AccessLog>,
    max_body: u64,
    has_proxy: bool,
    /// Only the runtimes know what to make of [`REASON_PHRASE`].
    is_runtime: bool,
}

impl WasiHttpHooks for Network {
    fn send_request(
        &mut self,
        request: Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Work<()>,
    ) -> Work<(Response<WasiBody>, Work<()>)> {
        let network = self.clone();
        let (exchange, request) = match self.access_log.witness.as_ref().and_then(Witness::recorder)
        {
            Some(recorder) => {
                let (exchange, request) = Exchange::begin(recorder, request);
                (Some(exchange), request)
            }
            None => (None, request),
        };
        Box::new(async move {
            let response = match network.access_log.stage() {
                Some(stage) => stage.clone().respond(request).await,
                None => network.send(request, options.unwrap_or_default()).await,
            };
            let response = match exchange {
                Some(exchange) => exchange.end(response)?,
                None => response?,
            };
            // The client drives the connection, so there is nothing else to keep running.
            let nothing: Work<()> = Box::new(async { Ok(()) });
            Ok((response, nothing))
        })
    }

    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        BUFFER
    }
}

impl Network {
    pub(crate) fn new(settings: &Settings, access_log: Arc<AccessLog>, is_runtime: bool) -> Self {
        let log = access_log.clone();
        let on_sending = move |target: &Target| log.reached(target);
        let client = Client::new(settings.grants.clone(), settings.simulated.is_some(), on_sending);
        let has_proxy = settings.grants.proxies.is_some();
        Self {
            client: client.into(),
            access_log,
            max_body: settings.max_http_body,
            has_proxy,
            is_runtime,
        }
    }

    /// On a machine that seems to need a proxy, that is suggested.
    pub(crate) fn note_unreached(&self, target: &Target, failure: impl Display) {
        let variable =
            ["HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"].into_iter().find_map(net::proxy_variable);
        if let Some((name, _)) = variable.filter(|_| !self.has_proxy && !target.is_loopback()) {
            let host = &target.host;
            let what = format!(
                "the use of the proxy in {name}, and {host} cannot be reached directly ({failure})"
            );
            self.access_log.deny_without("proxy", "env", what);
        } else {
            self.access_log.unreached(target, failure);
        }
    }

    pub(super) async fn open_websocket(
        &self,
        request: Request<net::RequestBody>,
    ) -> Result<DuplexStream, net::Error> {
        if let Some(stage) = self.access_log.stage() {
            stage.lack(format!("a WebSocket to {}", request.uri()));
            return Err(net::Error::InvalidAddress);
        }
        let opened = self.client.open_websocket(request).await;
        let (stream, withheld) = opened.inspect_err(|error| self.note(error))?;
        if let Some(withheld) = withheld {
            self.note_withheld(&withheld);
        }
        Ok(stream)
    }

    async fn send(
        &self,
        request: Request<WasiBody>,
        options: RequestOptions,
    ) -> Result<Response<WasiBody>, Error> {
        let timeouts = Timeouts {
            connect: options.connect_timeout,
            first_byte: options.first_byte_timeout,
            between_bytes: options.between_bytes_timeout,
        };
        let request = without_empty_body(request).map(|body| {
            self.limit(body, Error::HttpRequestBodySize).map_err(Into::into).boxed_unsync()
        });
        let noted = net::target_of(request.uri())
            .map(|target| Arc::new(OutgoingRequest::begin(request.method(), target)));
        noted.iter().for_each(|request| self.access_log.note_request(request));
        let response = self.client.send(request, timeouts).await;
        if let Some(noted) = noted {
            noted.end(
                response
                    .as_ref()
                    .map(|response| response.status().as_u16())
                    .map_err(net::Error::kind),
            );
        }
        let mut response = response.inspect_err(|error| self.note(error)).map_err(for_guest)?;
        if !self.is_runtime {
            response.headers_mut().remove(REASON_PHRASE);
        }
        if let Some(withheld) = response.extensions().get() {
            self.note_withheld(withheld);
        }
        Ok(response.map(|body| self.limit(body.map_err(for_guest), Error::HttpResponseBodySize)))
    }

    /// The guest gets only a code. The user is told what would allow the request.
    pub(crate) fn note(&self, error: &net::Error) {
        let log = &self.access_log;
        match error {
            net::Error::NotGranted(target) => {
                log.deny_without("allow-host", target, format!("a request to {target}"));
            }
            net::Error::NotPublic(target, address) => {
                let what = format!("a request to {target}, whose address is not public");
                log.deny_without("allow-host", address, what);
            }
            net::Error::Certificate(target, CertificateError::NotValidForNameContext { .. }) => {
                log.deny(format!(
                    "a connection to {target}, whose certificate is for another name; use the name that it is for"
                ));
            }
            net::Error::Certificate(target, why) => {
                let what =
                    format!("a connection to {target}, whose certificate is not valid ({why})");
                match why {
                    CertificateError::ExpiredContext { .. } => log.deny(what),
                    _ => log.deny_without("ca-file", "FILE", what),
                }
            }
            net::Error::TooManyRequests => {
                log.deny(format!("more than {MAX_REQUESTS} connections at a time"));
            }
            net::Error::UnknownName(target)
            | net::Error::Connect(target, _)
            | net::Error::ConnectTimeout(target) => self.note_unreached(target, error),
            net::Error::ProxyUnreachable(proxy, cause) => {
                log.unreached(proxy, format!("the proxy: {cause}"));
            }
            net::Error::ProxyRefused(target, status) => {
                log.unreached(target, format!("the proxy refused a tunnel: {status}"));
            }
            net::Error::Compressed(_) => log.deny(format!(
                "a response, since {error}; the user can give the guest the secret itself by {}",
                log.advice.revoke("secret-host", "NAME")
            )),
            _ => {}
        }
    }

    fn note_withheld(&self, withheld: &Withheld) {
        let log = &self.access_log;
        match withheld {
            // The guest chose the host, so the user is not handed a command that has it.
            Withheld::OtherHost(name, target) => {
                let what = format!("the secret {name} to {target}, which it is not for");
                log.deny_without("secret-host", format!("{name}=HOST"), what);
            }
            Withheld::Unencrypted(name, target) => {
                log.deny(format!(
                    "the secret {name} to {target}, since the request was not over HTTPS"
                ));
            }
            Withheld::NotInHeaders(name, target) => log.deny(format!(
                "the secret {name} to {target}, since no header had its stand-in; if the server \
                 sends it in another way, the user can give it the secret itself by {}",
                log.advice.revoke("secret-host", name)
            )),
        }
    }

    fn limit(
        &self,
        body: impl Body<Data = Bytes, Error = Error> + Send + 'static,
        too_long: fn(Option<u64>) -> Error,
    ) -> WasiBody {
        let (access_log, max) = (self.access_log.clone(), self.max_body);
        let explain = move |error: Box<dyn std::error::Error + Send + Sync>| {
            if error.is::<LengthLimitError>() {
                let what = format!("an HTTP body over {}", Size(max));
                access_log.deny_without("max-http-body", Size(max).doubled(), what);
            }
            error.downcast::<Error>().map_or(too_long(Some(max)), |error| *error)
        };
        Limited::new(body, Size(max).as_usize()).map_err(explain).boxed_unsync()
    }
}

/// WASI does not say whether a request has a body, so hyper would send a `DELETE` in chunks.
fn without_empty_body(request: Request<WasiBody>) -> Request<WasiBody> {
    if [Method::POST, Method::PUT, Method::PATCH].contains(request.method()) {
        return request;
    }
    request.map(|mut body| match body.frame().now_or_never() {
        None => body,
        Some(None) => WasiBody::default(),
        Some(Some(first)) => {
            StreamBody::new(stream::iter([first]).chain(BodyStream::new(body))).boxed_unsync()
        }
    })
}

fn for_guest(error: net::Error) -> Error {
    match error {
        net::Error::InvalidAddress => Error::HttpRequestUriInvalid,
        net::Error::NotGranted(_) => Error::HttpRequestDenied,
        net::Error::NotPublic(..) => Error::DestinationIpProhibited,
        net::Error::TooManyRequests => Error::ConnectionLimitReached,
        net::Error::UnknownName(_) => Error::DnsError { rcode: None, info_code: None },
        net::Error::Connect(_, error) => Error::Connect(error),
        net::Error::ConnectTimeout(_) => Error::ConnectionTimeout,
        net::Error::Certificate(..) => Error::TlsCertificateError,
        net::Error::Tls(error) => Error::Tls(error),
        net::Error::ProxyUnreachable(..) | net::Error::ProxyRefused(..) => {
            Error::DestinationUnavailable
        }
        net::Error::Compressed(_) => Error::HttpResponseContentCoding(None),
        net::Error::Http(error) => error.into(),
        net::Error::ReadTimeout => Error::ConnectionReadTimeout,
    }
}
