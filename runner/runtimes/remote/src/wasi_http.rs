//! One request over `wasi:http`.
//!
//! wstd's own client gives up once it cannot write the body. That happens whenever a server answers
//! before it has read it all, as with a 401, and the answer is then what matters.

use std::pin::pin;

use futures::future::{Either, select};
use futures::{Stream, stream};
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use url::{Position, Url};
use wasip2::http::outgoing_handler::handle;
pub(crate) use wasip2::http::types::ErrorCode;
use wasip2::http::types::{self, Fields, IncomingBody, OutgoingBody, OutgoingRequest, Scheme};
use wstd::io::{AsyncInputStream, AsyncOutputStream};
use wstd::runtime::AsyncPollable;

const READ_SIZE: usize = 64 << 10;

/// The stream is the body's child, and so is dropped first.
pub(crate) struct Body {
    stream: AsyncInputStream,
    _parent: IncomingBody,
}

/// Likewise. A body that is dropped unfinished has its request broken off.
struct Upload {
    stream: AsyncOutputStream,
    parent: OutgoingBody,
}

pub(crate) async fn send(
    method: &Method,
    url: &Url,
    headers: &HeaderMap,
    body: &[u8],
) -> Result<(StatusCode, HeaderMap, Body), ErrorCode> {
    let request = request_for(method, url, headers).ok_or(ErrorCode::HttpRequestUriInvalid)?;
    let parent = request.body().expect("it is taken once");
    let stream = AsyncOutputStream::new(parent.write().expect("it is taken once"));
    let pending = handle(request, None)?;
    let arrival = AsyncPollable::new(pending.subscribe());
    let sending = pin!(Upload { stream, parent }.send(body));
    if let Either::Left(((), arrival)) = select(sending, pin!(arrival.wait_for())).await {
        arrival.await;
    }
    let response = pending.get().expect("it has come").expect("it is taken once")?;
    let status = StatusCode::from_u16(response.status()).or(Err(ErrorCode::HttpProtocolError))?;
    let headers = response.headers().entries().into_iter().filter_map(|(name, value)| {
        Some((HeaderName::try_from(name).ok()?, HeaderValue::try_from(value).ok()?))
    });
    let parent = response.consume().expect("it is taken once");
    let stream = AsyncInputStream::new(parent.stream().expect("it is taken once"));
    Ok((status, headers.collect(), Body { stream, _parent: parent }))
}

impl Body {
    pub(crate) fn into_pieces(self) -> impl Stream<Item = std::io::Result<bytes::Bytes>> + Unpin {
        Box::pin(stream::try_unfold((self, vec![0; READ_SIZE]), async |(body, mut buffer)| {
            let len = body.stream.read(&mut buffer).await?;
            Ok((len > 0).then(|| (buffer[..len].to_vec().into(), (body, buffer))))
        }))
    }
}

impl Upload {
    /// If that fails, the response or the lack of one says why.
    async fn send(self, bytes: &[u8]) {
        if bytes.is_empty() || self.stream.write_all(bytes).await.is_ok() {
            drop(self.stream);
            let _ = OutgoingBody::finish(self.parent, None);
        }
    }
}

fn request_for(method: &Method, url: &Url, headers: &HeaderMap) -> Option<OutgoingRequest> {
    let fields = headers.iter().map(|(name, value)| (name.to_string(), value.as_bytes().to_vec()));
    let request = OutgoingRequest::new(Fields::from_list(&fields.collect::<Vec<_>>()).ok()?);
    let scheme = if url.scheme() == "https" { Scheme::Https } else { Scheme::Http };
    request.set_method(&types::Method::Other(method.to_string())).ok()?;
    request.set_scheme(Some(&scheme)).ok()?;
    request.set_authority(Some(&url[Position::BeforeHost..Position::AfterPort])).ok()?;
    request.set_path_with_query(Some(&url[Position::BeforePath..Position::AfterQuery])).ok()?;
    Some(request)
}
