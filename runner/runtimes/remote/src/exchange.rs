//! One request and its answer, over Streamable HTTP in either era.

use std::rc::Rc;
use std::time::Duration;

use futures::future::{Either, select};
use http::HeaderMap;
use serde_json::Value;
use wstd::runtime::spawn;

use crate::inbox::Position;
use crate::message::Message;
use crate::server::Server;
use crate::trouble::{Result, Trouble};
use crate::web::{Response, sleep, within};

pub(crate) const VERSION_HEADER: &str = "mcp-protocol-version";
pub(crate) const LAST_EVENT_HEADER: &str = "last-event-id";

/// How long a stream is read on after the answer. Its connection is used again only if it ends.
const LINGER: Duration = Duration::from_secs(1);

/// Before a stream is taken up again, unless the server has said how long.
const PAUSE: Duration = Duration::from_secs(1);

/// So that a server which says zero is not asked without a break.
const MIN_PAUSE: Duration = Duration::from_millis(50);
const MAX_PAUSE: Duration = Duration::from_secs(60);

/// How many times in a row a stream is taken up and brings nothing new.
const MAX_IDLE_RESUMPTIONS: usize = 3;

/// Reads the response to the request `id`, and returns the answer. With `resumption`, a stream that
/// ends early is taken up again by a request with those headers.
pub(crate) async fn answer_in(
    response: Response,
    id: &Value,
    server: &Rc<Server>,
    resumption: Option<HeaderMap>,
) -> Result<Message> {
    let mut answer = server.inbox.expect(id);
    let unanswered = || {
        let host = server.host();
        Trouble::Unavailable(format!(
            "got no answer in the response from {host}; the request may have been carried out"
        ))
    };
    if !response.is_event_stream() {
        let text = response.text(usize::MAX).await?;
        if !text.trim().is_empty() {
            server.inbox.deliver(text, id)?;
        }
        return answer.try_recv().ok().flatten().ok_or_else(unanswered);
    }
    let reading = spawn(read_stream(response, id.clone(), server.clone(), resumption));
    match select(answer, reading).await {
        Either::Left((answer, reading)) => {
            spawn(within(LINGER, reading)).detach();
            answer.map_err(|_| unanswered())
        }
        Either::Right((outcome, _)) => Err(outcome.err().unwrap_or_else(unanswered)),
    }
}

/// The error that a refusal has in its body, as the answer to `id`.
pub(crate) fn answer_in_refusal(trouble: &Trouble, id: &Value) -> Option<Message> {
    let Trouble::Refused { body, .. } = trouble else { return None };
    let message =
        Message::parse(body.clone()).filter(|message| message.at(&["error", "code"]).is_i64())?;
    Some(message.changed(|answer| answer["id"] = id.clone()))
}

impl Position {
    pub(crate) async fn pause(&self) {
        sleep(self.retry.unwrap_or(PAUSE).clamp(MIN_PAUSE, MAX_PAUSE)).await;
    }

    pub(crate) fn add_to(&self, mut headers: HeaderMap) -> HeaderMap {
        if let Some(id) = self.last_event.as_ref().and_then(|id| id.parse().ok()) {
            headers.insert(LAST_EVENT_HEADER, id);
        }
        headers
    }
}

async fn read_stream(
    mut response: Response,
    id: Value,
    server: Rc<Server>,
    resumption: Option<HeaderMap>,
) -> Result<()> {
    let mut position = Position::default();
    let mut idle_resumptions = 0;
    loop {
        let before = position.last_event.clone();
        let outcome = server.inbox.deliver_all(response.events(), &id, &mut position).await;
        // A server that closes its streams on purpose may be polled for as long as the call lasts.
        let has_stalled = position.last_event == before && outcome.is_err();
        idle_resumptions = if has_stalled { idle_resumptions + 1 } else { 0 };
        let can_resume = position.last_event.is_some() && idle_resumptions < MAX_IDLE_RESUMPTIONS;
        let Some(headers) =
            resumption.clone().filter(|_| can_resume && server.inbox.is_expecting(&id))
        else {
            return outcome;
        };
        position.pause().await;
        response = match server.open_stream(position.add_to(headers)).await {
            Ok(response) => response,
            // The request was taken, so this must not pass for a failure to send it.
            Err(_) => return outcome,
        };
    }
}
