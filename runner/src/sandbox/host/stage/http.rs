//! Answers a request as the same one was answered when it was recorded.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use futures::{StreamExt, stream};
use http::{Request, Response};
use http_body_util::{BodyExt, Limited, StreamBody};
use hyper::body::Frame;
use wasmtime_wasi_http::{Error, WasiBody};

use super::Stage;
use crate::recording::{self, MAX_JOURNAL};
use crate::sandbox::host::witness::name_of;

impl Stage {
    /// Requests are the same if their methods, addresses and bodies are.
    pub(in crate::sandbox::host) async fn respond(
        self: Arc<Self>,
        request: Request<WasiBody>,
    ) -> Result<Response<WasiBody>, Error> {
        let (head, body) = request.into_parts();
        let body = Limited::new(body, MAX_JOURNAL as usize).collect().await;
        let body = body.map_err(|_| Error::HttpRequestBodySize(None))?.to_bytes();
        let (method, url) = (head.method.as_str(), head.uri.to_string());
        let recorded = self.find(method, &url, &body).ok_or(Error::HttpRequestDenied)?;
        let Some(status) = recorded.status else {
            return match &recorded.error {
                Some(name) => Err(error_named(name)),
                None => std::future::pending().await,
            };
        };
        let (stage, error, is_over) = (self.clone(), recorded.error.clone(), recorded.is_over());
        let what = format!("more of the response to {} {url}", recorded.method);
        let end = stream::once(async move {
            if !is_over {
                stage.lack(what);
                return Some(Err(Error::HttpResponseIncomplete));
            }
            error.map(|name| Err(error_named(&name)))
        });
        let data = Some(Bytes::from(recorded.received.clone())).filter(|data| !data.is_empty());
        let frames =
            stream::iter(data.map(Frame::data).map(Ok)).chain(end.filter_map(std::future::ready));
        let headers = recorded.headers.iter();
        let response = headers
            .fold(Response::builder().status(status), |response, (name, value)| {
                response.header(name, &value[..])
            });
        response.body(StreamBody::new(frames).boxed_unsync()).map_err(|_| Error::HttpProtocolError)
    }

    /// Of several, the first that has not been made again, or else the last.
    fn find(&self, method: &str, url: &str, body: &[u8]) -> Option<&recording::Request> {
        let all = self.past.account.requests.iter();
        let alike: Vec<_> = all.filter(|(_, it)| it.method == method && it.url == url).collect();
        let is_known = alike.iter().any(|(_, it)| it.sent == body);
        let is_same = |it: &recording::Request| match is_known {
            true => it.sent == body,
            // One that got no response may not have been sent in full.
            false => it.status.is_none() && body.starts_with(&it.sent),
        };
        let mut same = alike.iter().filter(|(_, it)| is_same(it));
        let mut state = self.state.lock();
        let found =
            same.clone().find(|(number, _)| state.repeated.insert(**number)).or(same.next_back());
        drop(state);
        if found.is_none() {
            let detail = if alike.is_empty() { "" } else { " with another body" };
            self.lack(format!("{method} {url}{detail}"));
        }
        found.map(|(_, request)| *request)
    }
}

fn error_named(name: &str) -> Error {
    let known = [
        Error::Connect(io::ErrorKind::ConnectionRefused.into()),
        Error::Connect(io::ErrorKind::AddrNotAvailable.into()),
        Error::ConnectionLimitReached,
        Error::ConnectionReadTimeout,
        Error::ConnectionTimeout,
        Error::DestinationIpProhibited,
        Error::DestinationUnavailable,
        Error::DnsError { rcode: None, info_code: None },
        Error::HttpRequestBodySize(None),
        Error::HttpRequestDenied,
        Error::HttpRequestUriInvalid,
        Error::HttpResponseBodySize(None),
        Error::HttpResponseContentCoding(None),
        Error::TlsCertificateError,
    ];
    known.into_iter().find(|error| name_of(error) == name).unwrap_or(Error::HttpProtocolError)
}
