//! Takes each message that the server sends, on whichever stream, to where it belongs.

use std::cell::RefCell;
use std::collections::HashMap;
use std::future::poll_fn;
use std::task::Poll;
use std::time::Duration;

use futures::channel::oneshot;
use futures::{Stream, TryStreamExt};
use serde_json::Value;
use sse_stream::Sse;

use crate::host::tell_runner;
use crate::message::Message;
use crate::trouble::{Result, Trouble, quoted};

/// By this the runner knows whose a question is, though several calls are in flight.
const RELATED_REQUEST: &str = "runner/relatedRequest";

/// The requests that wait for their answers, by the text of their ids.
#[derive(Default)]
pub(crate) struct Inbox(RefCell<HashMap<String, oneshot::Sender<Message>>>);

/// How far a stream has come, for taking it up again.
#[derive(Default)]
pub(crate) struct Position {
    pub last_event: Option<String>,
    /// How long the server wants us to wait before that.
    pub retry: Option<Duration>,
}

impl Inbox {
    pub(crate) fn expect(&self, id: &Value) -> oneshot::Receiver<Message> {
        let (sender, answer) = oneshot::channel();
        let mut waiting = self.0.borrow_mut();
        waiting.retain(|_, sender| !sender.is_canceled());
        waiting.insert(id.to_string(), sender);
        answer
    }

    pub(crate) fn is_expecting(&self, id: &Value) -> bool {
        self.0.borrow().contains_key(&id.to_string())
    }

    /// `cause` is the id of the request that it came in response to, or `null`.
    pub(crate) fn deliver(&self, text: String, cause: &Value) -> Result<()> {
        let beginning = quoted(&text);
        let messages = Message::parse_all(text).ok_or_else(|| {
            Trouble::Unavailable(format!(
                "got something that is not MCP ({beginning}); check its address"
            ))
        })?;
        messages.into_iter().for_each(|message| self.route(message, cause));
        Ok(())
    }

    /// Until the stream ends.
    pub(crate) async fn deliver_all(
        &self,
        mut events: impl Stream<Item = Result<Sse>> + Unpin,
        cause: &Value,
        position: &mut Position,
    ) -> Result<()> {
        while let Some(event) = events.try_next().await? {
            position.last_event = event.id.or(position.last_event.take());
            position.retry = event.retry.map(Duration::from_millis).or(position.retry);
            let is_message = event.event.is_none_or(|kind| kind == "message");
            if let Some(data) = event.data.filter(|data| is_message && !data.trim().is_empty()) {
                // One that is damaged may have been the answer, unless this stream is for no request.
                match self.deliver(data, cause) {
                    Err(trouble) if cause.is_null() => eprintln!("It {trouble}."),
                    delivered => delivered?,
                }
            }
            let_others_run().await;
        }
        Ok(())
    }

    fn route(&self, mut message: Message, cause: &Value) {
        if message.is_request() && !cause.is_null() {
            message = message.changed(|request| name_the_call(request, cause));
        }
        if !message.method.is_empty() {
            return tell_runner(&message.text);
        }
        if message.id.is_null() {
            message = message.changed(|response| response["id"] = cause.clone());
        }
        if let Some(waiting) = self.0.borrow_mut().remove(&message.id.to_string()) {
            let _ = waiting.send(message);
        }
    }
}

fn name_the_call(request: &mut Value, id: &Value) {
    let can_be_indexed = |value: &Value| value.is_object() || value.is_null();
    if can_be_indexed(&request["params"]) && can_be_indexed(&request["params"]["_meta"]) {
        request["params"]["_meta"][RELATED_REQUEST] = id.clone();
    }
}

/// A server that floods one stream must not keep a cancel from being read.
async fn let_others_run() {
    let mut has_yielded = false;
    poll_fn(|cx| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
