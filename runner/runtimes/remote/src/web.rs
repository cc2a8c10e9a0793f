//! HTTP, with failures in the user's words.

use std::time::Duration;

use futures::future::{Either, select};
use futures::{Stream, StreamExt, TryStreamExt};
use http::header::{CONTENT_LENGTH, CONTENT_TYPE, LOCATION};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use sse_stream::{Sse, SseByteStream};
use url::{Host, Url};

use crate::trouble::{Result, Trouble, quoted};
use crate::wasi_http::{self, Body, ErrorCode};

pub(crate) const OWN_NAME: HeaderValue =
    HeaderValue::from_static(concat!("runner/", env!("CARGO_PKG_VERSION")));

const MAX_REDIRECTS: usize = 5;

/// For a body that is not a message of MCP's, such as a document about signing in.
pub(crate) const MAX_DOCUMENT: usize = 1 << 20;

pub(crate) struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    host: String,
    body: Body,
}

/// It follows a redirect only within the origin, since the headers have secrets.
pub(crate) async fn send(
    method: Method,
    url: &Url,
    headers: &HeaderMap,
    body: &[u8],
) -> Result<Response> {
    let mut place = url.clone();
    for _ in 0..=MAX_REDIRECTS {
        let response = send_once(method.clone(), &place, headers, body).await?;
        let location = response.headers.get(LOCATION).and_then(|value| value.to_str().ok());
        let Some(next) = location
            .filter(|_| response.status.is_redirection())
            .and_then(|it| place.join(it).ok())
        else {
            return Ok(response);
        };
        if next.origin() != url.origin()
            || (method != Method::GET && response.status == StatusCode::SEE_OTHER)
        {
            let (host, next) = (&response.host, quoted(&next[..url::Position::AfterPath]));
            return Err(Trouble::Unavailable(format!(
                "was sent on by {host} to {next}; if that is the server, use that address"
            )));
        }
        place = next;
    }
    Err(Trouble::Unavailable(format!(
        "was redirected more than {MAX_REDIRECTS} times by {}",
        host_of(url)
    )))
}

/// With its port, if that is not the usual one.
pub(crate) fn host_of(url: &Url) -> String {
    url[url::Position::BeforeHost..url::Position::AfterPort].into()
}

/// Whether nobody between here and there could read what is sent to it.
pub(crate) fn is_private_to_reach(url: &Url) -> bool {
    let is_loopback = match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    url.scheme() == "https" || (url.scheme() == "http" && is_loopback)
}

pub(crate) async fn sleep(time: Duration) {
    wstd::task::sleep(time.into()).await;
}

/// `None` if it has not ended by then.
pub(crate) async fn within<T>(time: Duration, work: impl Future<Output = T>) -> Option<T> {
    match select(std::pin::pin!(work), std::pin::pin!(sleep(time))).await {
        Either::Left((outcome, _)) => Some(outcome),
        Either::Right(_) => None,
    }
}

impl Response {
    pub(crate) fn is_event_stream(&self) -> bool {
        let kind = self.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        kind.is_some_and(|kind| kind.to_ascii_lowercase().starts_with("text/event-stream"))
    }

    /// It gives up after `max` bytes. The runner has a limit of its own.
    pub(crate) async fn text(self, max: usize) -> Result<String> {
        let host = self.host;
        let mut pieces = self.body.into_pieces();
        let mut bytes = Vec::new();
        while let Some(piece) = pieces.try_next().await.map_err(|_| broken_off(&host))? {
            bytes.extend_from_slice(&piece);
            if bytes.len() > max {
                return Err(Trouble::Unavailable(format!(
                    "got a response of over {max} bytes from {host}"
                )));
            }
        }
        Ok(String::from_utf8(bytes)
            .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into()))
    }

    pub(crate) fn events(self) -> impl Stream<Item = Result<Sse>> + Unpin {
        let host = self.host;
        let pieces = self.body.into_pieces();
        SseByteStream::new(pieces).map(move |event| {
            event.map_err(|error| match error {
                sse_stream::Error::Body(_) => broken_off(&host),
                other => Trouble::Unavailable(format!(
                    "got a stream from {host} that cannot be read ({other})"
                )),
            })
        })
    }

    /// An error unless its status is a success.
    pub(crate) async fn accepted(self) -> Result<Self> {
        if self.status.is_success() { Ok(self) } else { Err(self.into_refusal().await) }
    }

    pub(crate) async fn into_refusal(self) -> Trouble {
        let (host, status) = (self.host.clone(), self.status);
        Trouble::Refused { host, status, body: self.text(MAX_DOCUMENT).await.unwrap_or_default() }
    }
}

async fn send_once(
    method: Method,
    url: &Url,
    headers: &HeaderMap,
    body: &[u8],
) -> Result<Response> {
    let host = host_of(url);
    let mut headers = headers.clone();
    if method == Method::POST {
        headers.insert(CONTENT_LENGTH, body.len().into());
    }
    match wasi_http::send(&method, url, &headers, body).await {
        Ok((status, headers, body)) => Ok(Response { status, headers, host, body }),
        Err(code) => {
            Err(Trouble::Unavailable(format!("got no response from {host}: {}", cause(&code, url))))
        }
    }
}

/// The runner adds what the user can do about those that it has caused.
fn cause(code: &ErrorCode, url: &Url) -> &'static str {
    match code {
        ErrorCode::ConnectionRefused => "the connection was refused; check that it is running",
        ErrorCode::ConnectionTimeout | ErrorCode::ConnectionReadTimeout => {
            "that took too long; try again later"
        }
        ErrorCode::DnsError(_) => "its name was not found; check the address and the network",
        ErrorCode::HttpRequestDenied | ErrorCode::DestinationIpProhibited => "it is not granted",
        ErrorCode::HttpRequestUriInvalid => "its address or one of its headers cannot be sent",
        ErrorCode::HttpRequestBodySize(_) => "the request is too long",
        ErrorCode::TlsCertificateError => "its certificate is not valid",
        ErrorCode::TlsProtocolError | ErrorCode::TlsAlertReceived(_) => {
            "TLS failed; check that it speaks HTTPS"
        }
        _ if url.scheme() == "http" => {
            "the connection failed, perhaps after the request had arrived; if that port speaks HTTPS, write https://"
        }
        _ => "the connection failed; try again, bearing in mind that the request may have arrived",
    }
}

fn broken_off(host: &str) -> Trouble {
    Trouble::Unavailable(format!(
        "got only part of a response from {host}; the request may have been carried out"
    ))
}
