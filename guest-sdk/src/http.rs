//! Outbound HTTP and HTTPS, with the types of the `http` crate.
//!
//! In the runner, a guest reaches only the hosts that `--allow-host` grants. Redirects are not
//! followed, and a status such as 404 is a response, not an error.
//!
//! ```no_run
//! # fn status() -> guest_sdk::Result<String> {
//! use guest_sdk::http::{self, Request};
//!
//! let page = http::get("https://example.com/")?.into_body().text()?;
//! let request = Request::post("https://example.com/notes").header("content-type", "text/html");
//! Ok(http::send(request.body(page)?)?.status().to_string())
//! # }
//! ```

use std::io::{self, Read};

pub use http::{Method, Request, Response, StatusCode, header};

use crate::Result;

/// The body of a response, read as it arrives.
pub struct Body(Box<dyn Read>);

/// Sends a `GET`.
pub fn get(url: &str) -> Result<Response<Body>> {
    send(Request::get(url).body([])?)
}

/// Sends a request, and returns once the head of the response has come.
pub fn send(request: Request<impl AsRef<[u8]>>) -> Result<Response<Body>> {
    let (head, body) = request.into_parts();
    if !matches!(head.uri.scheme_str(), Some("http" | "https")) {
        return Err(format!("{} is not an http or https URL", head.uri).into());
    }
    let host = head.uri.host().unwrap_or_default().to_owned();
    host::send(head, body.as_ref())
        .map_err(|error| format!("The request to {host} failed: {error}").into())
}

impl Body {
    /// All of it, which must be UTF-8.
    pub fn text(self) -> io::Result<String> {
        io::read_to_string(self)
    }

    /// All of it, as JSON.
    pub fn json<T: serde::de::DeserializeOwned>(self) -> Result<T> {
        Ok(serde_json::from_str(&self.text()?)?)
    }
}

impl Read for Body {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

#[cfg(target_os = "wasi")]
mod host {
    use wasip2::http::outgoing_handler::handle;
    use wasip2::http::types::{
        ErrorCode, Fields, IncomingBody, Method, OutgoingBody, OutgoingRequest, Scheme,
        http_error_code,
    };
    use wasip2::io::streams::{InputStream, StreamError};

    use super::{Body, Read, Response, Result, io};

    /// The stream must be dropped before its body.
    struct Incoming {
        stream: InputStream,
        _body: IncomingBody,
    }

    pub(super) fn send(mut head: http::request::Parts, bytes: &[u8]) -> Result<Response<Body>> {
        if !bytes.is_empty() || !head.method.is_safe() {
            head.headers.insert(http::header::CONTENT_LENGTH, bytes.len().into());
        }
        let headers: Vec<_> = head
            .headers
            .iter()
            .map(|(name, value)| (name.to_string(), value.as_bytes().into()))
            .collect();
        let request = OutgoingRequest::new(Fields::from_list(&headers)?);
        let scheme =
            if head.uri.scheme_str() == Some("http") { Scheme::Http } else { Scheme::Https };
        let body = request
            .set_method(&Method::Other(head.method.to_string()))
            .and(request.set_scheme(Some(&scheme)))
            .and(request.set_authority(head.uri.authority().map(|it| it.as_str())))
            .and(request.set_path_with_query(head.uri.path_and_query().map(|it| it.as_str())))
            .and(request.body())
            .map_err(|()| "the host does not take its method or URL")?;
        let pending = handle(request, None).map_err(describe)?;
        // If sending fails, the response says why.
        if body.write().is_ok_and(|stream| {
            bytes.is_empty() || crate::wire::host::write_all(&stream, bytes).is_ok()
        }) {
            let _ = OutgoingBody::finish(body, None);
        }
        pending.subscribe().block();
        let incoming =
            pending.get().and_then(Result::ok).ok_or("no response came")?.map_err(describe)?;
        let response = Response::builder().status(incoming.status());
        let response = incoming
            .headers()
            .entries()
            .into_iter()
            .fold(response, |it, (name, value)| it.header(name, value));
        let body = incoming
            .consume()
            .and_then(|body| Ok(Incoming { stream: body.stream()?, _body: body }));
        Ok(response.body(Body(Box::new(body.map_err(|()| "the response has no body")?)))?)
    }

    impl Read for Incoming {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            loop {
                return match self.stream.blocking_read(buffer.len() as u64) {
                    Ok(bytes) if bytes.is_empty() && !buffer.is_empty() => continue,
                    Ok(bytes) => bytes.as_slice().read(buffer),
                    Err(StreamError::Closed) => Ok(0),
                    Err(StreamError::LastOperationFailed(error)) => Err(io::Error::other(
                        http_error_code(&error).map_or_else(|| error.to_debug_string(), describe),
                    )),
                };
            }
        }
    }

    fn describe(code: ErrorCode) -> String {
        match code {
            ErrorCode::HttpRequestDenied | ErrorCode::DestinationIpProhibited => {
                "that host is not granted".into()
            }
            ErrorCode::DnsError(_) => "the name cannot be resolved".into(),
            ErrorCode::ConnectionRefused => "the connection was refused".into(),
            ErrorCode::TlsCertificateError => "its certificate is not trusted".into(),
            ErrorCode::HttpResponseBodySize(_) => "the response is too large".into(),
            other => other.to_string().replace("ErrorCode::", ""),
        }
    }
}

#[cfg(not(target_os = "wasi"))]
mod host {
    use super::{Body, Request, Response, Result};

    pub(super) fn send(head: http::request::Parts, bytes: &[u8]) -> Result<Response<Body>> {
        #[allow(deprecated, reason = "the other provider adds a minute to a tool's first build")]
        let provider = rustls::crypto::ring::default_provider().into();
        let tls = ureq::tls::TlsConfig::builder().unversioned_rustls_crypto_provider(provider);
        let agent = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .max_redirects(0)
            .http_status_as_error(false)
            .build()
            .new_agent();
        let response = match bytes {
            [] => agent.run(Request::from_parts(head, ())),
            _ => agent.run(Request::from_parts(head, bytes)),
        };
        Ok(response?.map(|body| Body(Box::new(body.into_reader()))))
    }
}
