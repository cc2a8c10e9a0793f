//! From the messages about one request to an HTTP response.

use std::io;
use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures::stream::{self, Stream, StreamExt};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::timeout;

use crate::blocking;
use crate::gateway::{Kind, Outbox, Outgoing, Work};
use crate::json::Json;
use crate::protocol::{self, Id, RpcError, code};
use crate::units::MIB;

/// For one response. Notifications are dropped from an eighth of it.
const MAX_UNDELIVERED: usize = 8 * MIB;

/// Keeps proxies from closing a quiet stream, and finds out a client that has vanished.
const KEEP_ALIVE: Duration = Duration::from_secs(15);

const JSON: HeaderValue = HeaderValue::from_static("application/json");

/// A request that never got as far as the gateway.
pub(super) struct Refusal(StatusCode, Json);

/// The messages for one response.
pub(super) struct Messages {
    outgoing: UnboundedReceiver<Outgoing>,
    /// The work, if it is to be cancelled when the client goes away.
    pub work: Option<Work>,
}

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

impl Messages {
    /// They end once the outbox and its clones are dropped.
    pub(super) fn new() -> (Outbox, Self) {
        let (outbox, outgoing) = Outbox::new(MAX_UNDELIVERED);
        (outbox, Self { outgoing, work: None })
    }

    /// The head waits for the first message, since some errors must be told by the status.
    pub(super) async fn into_response(mut self, is_modern: bool) -> Response {
        let first = self.next().await;
        let status = match first.as_ref().map(|first| first.kind) {
            None | Some(Kind::Interim) => return self.into_events(first),
            Some(Kind::Refusal(code::INTERNAL)) => StatusCode::SERVICE_UNAVAILABLE,
            Some(Kind::Refusal(_)) => StatusCode::BAD_REQUEST,
            Some(Kind::Answer(Some(code::METHOD_NOT_FOUND))) if is_modern => StatusCode::NOT_FOUND,
            Some(Kind::Answer(Some(
                code::HEADER_MISMATCH | code::MISSING_CAPABILITY | code::UNSUPPORTED_VERSION,
            ))) if is_modern => StatusCode::BAD_REQUEST,
            Some(Kind::Answer(_)) => StatusCode::OK,
        };
        let (len, body) = match first {
            Some(Outgoing { json: Json::Memory(bytes), .. }) => {
                (bytes.len() as u64, Body::from(bytes))
            }
            first => (
                first.as_ref().map_or(0, |it| it.json.len()),
                Body::from_stream(stream::iter(first).flat_map(chunks)),
            ),
        };
        (status, [(header::CONTENT_TYPE, JSON), (header::CONTENT_LENGTH, len.into())], body)
            .into_response()
    }

    /// A stream of server-sent events.
    pub(super) fn into_events(self, first: Option<Outgoing>) -> Response {
        let text = |text: &'static str| stream::iter([Ok(Bytes::from_static(text.as_bytes()))]);
        let rest =
            stream::unfold(self, async |mut this| match timeout(KEEP_ALIVE, this.next()).await {
                Ok(message) => Some((Some(message?), this)),
                Err(_) => Some((None, this)),
            });
        let events = stream::iter([first]).chain(rest).flat_map(move |message| match message {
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

    async fn next(&mut self) -> Option<Outgoing> {
        if let Some(work) = &mut self.work {
            tokio::select! {
                biased;
                () = work => self.work = None,
                message = self.outgoing.recv() => return message,
            }
        }
        self.outgoing.recv().await
    }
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
