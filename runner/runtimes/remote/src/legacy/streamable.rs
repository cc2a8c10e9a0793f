//! A session over Streamable HTTP, from 2025-03-26 to 2025-11-25.

use std::cell::Cell;
use std::rc::Rc;
use std::time::{Duration, Instant};

use http::{HeaderMap, Method, StatusCode};
use serde_json::Value;
use wstd::runtime::{Task, spawn};

use crate::exchange::{VERSION_HEADER, answer_in};
use crate::host::tell_runner;
use crate::inbox::Position;
use crate::message::Message;
use crate::server::Server;
use crate::trouble::{Result, Trouble};
use crate::web::{Response, sleep};

const SESSION_HEADER: &str = "mcp-session-id";

/// What is added to the pause for each stream in a row that has not lasted, and the most that it comes to.
const BACKOFF: Duration = Duration::from_secs(2);
const MAX_BACKOFF: Duration = Duration::from_secs(60);

/// Refusals of a stream that do not last. A conflict is with the one that has just been lost.
const PASSING: [StatusCode; 3] =
    [StatusCode::CONFLICT, StatusCode::REQUEST_TIMEOUT, StatusCode::TOO_MANY_REQUESTS];

pub(super) struct Streamable {
    server: Rc<Server>,
    /// The version and the session's id, if it has one.
    headers: HeaderMap,
    is_forgotten: Rc<Cell<bool>>,
    /// It reads what the server says outside any request.
    listening: Cell<Option<Task<()>>>,
}

impl Streamable {
    pub(super) async fn begin(server: &Rc<Server>, greeting: &Message) -> Result<(Self, Message)> {
        let response =
            server.post(&server.settings.url, HeaderMap::new(), greeting).await?.accepted().await?;
        let mut headers = HeaderMap::new();
        if let Some(id) = response.headers.get(SESSION_HEADER) {
            headers.insert(SESSION_HEADER, id.clone());
        }
        let answer = answer_in(response, &greeting.id, server, Some(headers.clone())).await?;
        let version = answer.at(&["result", "protocolVersion"]);
        if let Some(version) = version.as_str().and_then(|version| version.parse().ok()) {
            headers.insert(VERSION_HEADER, version);
        }
        let session = Self {
            server: server.clone(),
            headers,
            is_forgotten: Rc::default(),
            listening: Cell::default(),
        };
        Ok((session, answer))
    }

    pub(super) async fn ask(&self, request: &Message) -> Result<Message> {
        let response = self.post(request).await?;
        answer_in(response, &request.id, &self.server, Some(self.headers.clone())).await
    }

    pub(super) async fn post(&self, message: &Message) -> Result<Response> {
        let response =
            self.server.post(&self.server.settings.url, self.headers.clone(), message).await?;
        response.accepted().await.inspect_err(|refusal| {
            if self.headers.contains_key(SESSION_HEADER) && refusal.says_session_is_forgotten() {
                self.is_forgotten.set(true);
            }
        })
    }

    pub(super) fn listen(&self) {
        let listening =
            listen(self.server.clone(), self.headers.clone(), self.is_forgotten.clone());
        self.listening.set(Some(spawn(listening)));
    }

    pub(super) fn is_forgotten(&self) -> bool {
        self.is_forgotten.get()
    }

    pub(super) async fn end(&self) {
        if self.headers.contains_key(SESSION_HEADER) {
            let _ = self
                .server
                .send(Method::DELETE, &self.server.settings.url, self.headers.clone(), &[])
                .await;
        }
    }
}

/// Until the server says that it has no such stream.
async fn listen(server: Rc<Server>, headers: HeaderMap, is_forgotten: Rc<Cell<bool>>) {
    let mut has_worked = false;
    let mut position = Position::default();
    let mut backoff = Duration::ZERO;
    loop {
        let began = Instant::now();
        match server.open_stream(position.add_to(headers.clone())).await {
            Ok(stream) => {
                has_worked = true;
                let _ =
                    server.inbox.deliver_all(stream.events(), &Value::Null, &mut position).await;
            }
            // The runner then reads the lists, and so a new session is begun though no call comes.
            Err(refusal) if has_worked && refusal.says_session_is_forgotten() => {
                is_forgotten.set(true);
                return tell_runner(
                    &Message::notification("notifications/tools/list_changed").text,
                );
            }
            Err(Trouble::Refused { status, .. })
                if !status.is_server_error() && !PASSING.contains(&status) =>
            {
                return;
            }
            Err(_) => {}
        }
        if began.elapsed() > MAX_BACKOFF {
            backoff = Duration::ZERO;
        }
        position.pause().await;
        sleep(backoff).await;
        backoff = MAX_BACKOFF.min(backoff + BACKOFF);
    }
}
