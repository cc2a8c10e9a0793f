//! From the messages about one request to an HTTP response.

use std::io;
use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures::stream::{self, Stream, StreamExt};
use tokio::time::timeout;

use crate::blocking;
use crate::gateway::{Kind, Messages, Outgoing};
use crate::json::Json;
use crate::protocol::{self, Id, RpcError, code};

/// Keeps proxies from closing a quiet stream, and finds out a client that has vanished.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

const JSON: HeaderValue = HeaderValue::from_static("application/json");

/// A request that never got as far as the gateway.
pub(super) struct Refusal(StatusCode, Json);

impl Refusal {
    pub(super) fn new(status: StatusCode, message: &str) -> Self {
        Self(status, protocol::response(None, &Err(RpcError::new(code::INVALID_REQUEST, message))))
    }

    pub(super) fn bad_request(id: Option<&Id>, error: RpcError) -> Self {
        Self(StatusCode::BAD_REQUEST, protocol::response(id, &Err(error)))
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response =
            (self.0, [(header::CONTENT_TYPE, JSON)], self.1.load().unwrap_or_default())
                .into_response();
        if self.0 == StatusCode::UNAUTHORIZED {
            response
                .headers_mut()
                .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

/// The head waits for the first message, since some errors must be told by the status.
pub(super) async fn respond(mut messages: Messages, is_modern: bool) -> Response {
    let answer = match messages.next().await {
        Some(answer) if answer.kind != Kind::Interim => answer,
        first => return events(messages, first),
    };
    let status = match answer.kind {
        Kind::Refusal(code::INTERNAL) => StatusCode::SERVICE_UNAVAILABLE,
        Kind::Refusal(_) => StatusCode::BAD_REQUEST,
        Kind::Answer(Some(code::METHOD_NOT_FOUND)) if is_modern => StatusCode::NOT_FOUND,
        Kind::Answer(Some(
            code::HEADER_MISMATCH | code::MISSING_CAPABILITY | code::UNSUPPORTED_VERSION,
        )) if is_modern => StatusCode::BAD_REQUEST,
        Kind::Answer(_) | Kind::Interim => StatusCode::OK,
    };
    let headers =
        [(header::CONTENT_TYPE, JSON), (header::CONTENT_LENGTH, answer.json.len().into())];
    let body = match answer.json {
        Json::Memory(bytes) => Body::from(bytes),
        _ => Body::from_stream(chunks(answer)),
    };
    (status, headers, body).into_response()
}

/// A stream of server-sent events.
pub(super) fn events(messages: Messages, first: Option<Outgoing>) -> Response {
    let text = |text: &'static str| stream::iter([Ok(Bytes::from_static(text.as_bytes()))]);
    let rest = stream::unfold(messages, async |mut messages| {
        match timeout(KEEP_ALIVE, messages.next()).await {
            Ok(message) => Some((Some(message?), messages)),
            Err(_) => Some((None, messages)),
        }
    });
    let events = stream::iter([first]).chain(rest).flat_map(move |message| match message {
        Some(message) => {
            text("event: message\ndata: ").chain(chunks(message)).chain(text("\n\n")).left_stream()
        }
        None => text(":\n\n").right_stream(),
    });
    let headers = [
        ("content-type", "text/event-stream"),
        ("cache-control", "no-cache"),
        ("x-accel-buffering", "no"),
    ];
    (headers, Body::from_stream(events)).into_response()
}

/// The message counts as undelivered until its last piece has been taken.
fn chunks(message: Outgoing) -> impl Stream<Item = io::Result<Bytes>> {
    stream::try_unfold((message, 0), async |(message, offset)| {
        let json = message.json.clone();
        let chunk = blocking::run_if(json.is_spilled(), move || json.chunk(offset)).await?;
        let next = offset + chunk.len() as u64;
        Ok((next > offset).then_some((chunk, (message, next))))
    })
}
