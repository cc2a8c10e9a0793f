//! From the messages about one request to an HTTP response.

use std::io;
use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::response::{AppendHeaders, IntoResponse, Response};
use bytes::Bytes;
use futures::stream::{self, Stream, StreamExt};
use tokio::time::timeout;

use crate::blocking;
use crate::gateway::{Kind, Messages, Outgoing};
use crate::json::Json;
use crate::protocol::{self, Id, RpcError, code};

/// Keeps proxies from closing a quiet stream, and finds out a client that has vanished.
const KEEP_ALIVE: Duration = Duration::from_secs(10);

const JSON: HeaderValue = HeaderValue::from_static("application/json");

/// The forms of response that a client takes.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Accepts {
    Json,
    Events,
    Both,
}

/// A request that never got as far as the gateway.
pub(super) struct Refusal {
    status: StatusCode,
    body: Json,
    /// For `WWW-Authenticate`.
    challenge: Option<Box<str>>,
    /// For the log. It completes the sentence "refused a request from this address ...".
    pub reason: Option<Box<str>>,
}

impl Refusal {
    pub(super) fn new(status: StatusCode, message: &str) -> Self {
        Self { status, ..Self::bad_request(None, RpcError::new(code::INVALID_REQUEST, message)) }
    }

    pub(super) fn bad_request(id: Option<&Id>, error: RpcError) -> Self {
        let body = protocol::response(id, &Err(error));
        Self { status: StatusCode::BAD_REQUEST, body, challenge: None, reason: None }
    }

    pub(super) fn challenging(self, challenge: String) -> Self {
        Self { challenge: Some(challenge.into()), ..self }
    }

    pub(super) fn logged(self, reason: String) -> Self {
        Self { reason: Some(reason.into()), ..self }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let challenge = AppendHeaders(
            self.challenge.map(|text| (header::WWW_AUTHENTICATE, String::from(text))),
        );
        let body = self.body.load().unwrap_or_default();
        (self.status, [(header::CONTENT_TYPE, JSON)], challenge, body).into_response()
    }
}

impl Accepts {
    /// With no header, it accepts both. One that accepts neither is sent JSON all the same.
    pub(super) fn of(headers: &HeaderMap) -> Self {
        if headers
            .get(header::ACCEPT)
            .is_some_and(|usual| usual == "application/json, text/event-stream")
        {
            return Self::Both;
        }
        let values = headers.get_all(header::ACCEPT).iter().filter_map(|value| value.to_str().ok());
        let ranges: Vec<_> = values.flat_map(|value| value.split(',')).map(media_range).collect();
        // The first of `names` that is mentioned decides.
        let accepts = |names: [&str; 3]| {
            let mention = |name| ranges.iter().find(|(range, _)| range.eq_ignore_ascii_case(name));
            names
                .into_iter()
                .find_map(mention)
                .map_or(ranges.is_empty(), |(_, is_wanted)| *is_wanted)
        };
        match (
            accepts(["application/json", "application/*", "*/*"]),
            accepts(["text/event-stream", "text/*", "*/*"]),
        ) {
            (true, true) => Self::Both,
            (false, true) => Self::Events,
            (_, false) => Self::Json,
        }
    }
}

/// Its name, and whether its weight is more than nothing.
fn media_range(text: &str) -> (&str, bool) {
    let mut parts = text.split(';').map(str::trim);
    let name = parts.next().unwrap_or_default();
    let weight = parts.find_map(|part| part.strip_prefix("q=")?.parse::<f32>().ok());
    (name, weight != Some(0.0))
}

/// The head waits a while for the first message, since some errors must be told by the status.
pub(super) async fn respond(mut messages: Messages, is_modern: bool, accepts: Accepts) -> Response {
    let answer = match timeout(KEEP_ALIVE, messages.next()).await {
        Ok(Some(answer)) if answer.kind != Kind::Interim => answer,
        // It was cancelled, and JSON has no way to say nothing.
        Ok(None) if accepts == Accepts::Json => return StatusCode::ACCEPTED.into_response(),
        _ if accepts == Accepts::Json => return late_json(messages),
        first => return events(messages, first.ok().flatten()),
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
    if accepts == Accepts::Events && status == StatusCode::OK {
        return events(messages, Some(answer));
    }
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
    let events =
        stream::iter([first]).chain(with_pauses(messages)).flat_map(|message| match message {
            Some(message) => text("event: message\ndata: ")
                .chain(chunks(message))
                .chain(text("\n\n"))
                .left_stream(),
            None => text(":\n\n").right_stream(),
        });
    let headers = [
        ("content-type", "text/event-stream"),
        ("cache-control", "no-cache"),
        ("x-accel-buffering", "no"),
    ];
    (headers, Body::from_stream(events)).into_response()
}

/// The answer, when it comes. Until then, white space keeps the connection alive.
fn late_json(messages: Messages) -> Response {
    let body =
        stream::iter([None]).chain(with_pauses(messages)).flat_map(|message| match message {
            Some(answer) => chunks(answer).left_stream(),
            None => text("\n").right_stream(),
        });
    let headers = [("content-type", "application/json"), ("x-accel-buffering", "no")];
    (headers, Body::from_stream(body)).into_response()
}

/// The messages, and `None` whenever there has been none for a while.
fn with_pauses(messages: Messages) -> impl Stream<Item = Option<Outgoing>> {
    stream::unfold(messages, async |mut messages| {
        match timeout(KEEP_ALIVE, messages.next()).await {
            Ok(message) => Some((Some(message?), messages)),
            Err(_) => Some((None, messages)),
        }
    })
}

fn text(text: &'static str) -> impl Stream<Item = io::Result<Bytes>> {
    stream::iter([Ok(Bytes::from_static(text.as_bytes()))])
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
