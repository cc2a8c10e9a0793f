//! Reads the runner's messages, and has each carried out while the others go on.

use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use serde_json::Value;
use wstd::runtime::{Task, spawn};

use crate::host::tell_runner;
use crate::legacy::Legacy;
use crate::message::{Message, VERSION_KEY};
use crate::modern::Modern;
use crate::server::Server;
use crate::trouble::Trouble;
use crate::web::within;

const READ_SIZE: usize = 64 << 10;

/// JSON-RPC has no code for it. The runner waits for some answer, and passes it to nobody.
const CANCELLED: i64 = -32800;

const INTERNAL_ERROR: i64 = -32603;

/// A server that keeps asking, and does not take the answers, gets no more than this many at once.
const MAX_UNSENT: usize = 32;

/// For ending the session. The runner allows a guest 2 s to exit.
const FAREWELL: Duration = Duration::from_millis(500);

struct Relay {
    legacy: Rc<Legacy>,
    modern: Rc<Modern>,
    /// By the text of their ids. Dropping one closes its stream.
    requests: HashMap<String, Request>,
    unsent: Rc<Cell<usize>>,
}

struct Request {
    task: Task<()>,
    is_modern: bool,
}

/// Until stdin ends.
pub(crate) async fn run(server: Rc<Server>) {
    let mut relay = Relay {
        legacy: Legacy::new(server.clone()).into(),
        modern: Modern::new(server.clone()).into(),
        requests: HashMap::new(),
        unsent: Rc::default(),
    };
    let input = wstd::io::stdin().into_inner();
    let mut buffer = vec![0; READ_SIZE];
    let mut line = Vec::new();
    while let Ok(len @ 1..) = input.read(&mut buffer).await {
        for piece in buffer[..len].split_inclusive(|byte| *byte == b'\n') {
            line.extend_from_slice(piece);
            if line.ends_with(b"\n") {
                let text = String::from_utf8(std::mem::take(&mut line)).ok();
                relay
                    .handle(text.and_then(Message::parse).expect("the runner sends only messages"))
                    .await;
            }
        }
    }
    server.account.finish_renewing().await;
    within(FAREWELL, relay.legacy.end()).await;
}

impl Relay {
    async fn handle(&mut self, message: Message) {
        match &*message.method {
            _ if message.is_request() => self.begin(message),
            "notifications/cancelled" => self.cancel(message),
            // It must arrive before the requests that follow it.
            "notifications/initialized" => self.legacy.finish_greeting().await,
            _ => self.pass_on(message),
        }
    }

    fn begin(&mut self, request: Message) {
        let key = request.id.to_string();
        let is_modern = request.at(&["params", "_meta", VERSION_KEY]).is_string();
        let (legacy, modern) = (self.legacy.clone(), self.modern.clone());
        let task = spawn(async move {
            let answer =
                if is_modern { modern.ask(&request).await } else { legacy.ask(&request).await };
            let answer = answer.map(in_its_own_voice).unwrap_or_else(|trouble| {
                Message::error(&request.id, trouble.code(), &trouble.to_string())
            });
            tell_runner(&answer.text);
        });
        self.requests.retain(|_, request| !request.task.is_finished());
        self.requests.insert(key, Request { task, is_modern });
    }

    /// To a modern server, closing the stream is the whole of it.
    fn cancel(&mut self, notification: Message) {
        let id: Value = notification.at(&["params", "requestId"]);
        let request = self.requests.remove(&id.to_string());
        let Some(request) = request.filter(|request| !request.task.is_finished()) else { return };
        tell_runner(&Message::error(&id, CANCELLED, "The request was cancelled").text);
        if !request.is_modern {
            self.pass_on(notification);
        }
    }

    /// For a notification, or the answer to a question. Only the legacy era has those over HTTP.
    fn pass_on(&self, message: Message) {
        let (legacy, unsent) = (self.legacy.clone(), self.unsent.clone());
        if unsent.get() == MAX_UNSENT {
            return eprintln!("It dropped a message, since the server is not taking them.");
        }
        unsent.update(|count| count + 1);
        spawn(async move {
            if let Err(trouble) = legacy.tell(&message).await {
                eprintln!("It {trouble}.");
            }
            unsent.update(|count| count - 1);
        })
        .detach();
    }
}

fn in_its_own_voice(answer: Message) -> Message {
    if !answer.is_error || !answer.at(&["error", "code"]).as_i64().is_some_and(Trouble::has_code) {
        return answer;
    }
    let text = answer.at(&["error", "message"]);
    Message::error(&answer.id, INTERNAL_ERROR, text.as_str().unwrap_or_default())
}
