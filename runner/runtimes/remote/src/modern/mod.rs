//! 2026-07-28, where each request stands alone.

mod headers;

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use serde_json::{Value, json};

use self::headers::ToolHeaders;
use crate::exchange::{answer_in, answer_in_refusal};
use crate::host::tell_runner;
use crate::message::{Message, VERSION_KEY};
use crate::server::Server;
use crate::trouble::{Result, Trouble};
use crate::web::{MAX_DOCUMENT, Response, sleep};

const METHOD_NOT_FOUND: i64 = -32601;
const HEADER_MISMATCH: i64 = -32020;
const UNSUPPORTED_VERSION: i64 = -32022;

/// The wait before a lost subscription is asked for again doubles from the first to the second.
const FIRST_BACKOFF: Duration = Duration::from_secs(1);
const MAX_BACKOFF: Duration = Duration::from_secs(60);

const MAX_PAGES: usize = 100;

pub(crate) struct Modern {
    server: Rc<Server>,
    tools: RefCell<ToolHeaders>,
}

impl Modern {
    pub(crate) fn new(server: Rc<Server>) -> Self {
        Self { server, tools: RefCell::default() }
    }

    pub(crate) async fn ask(&self, request: &Message) -> Result<Message> {
        match &*request.method {
            "server/discover" => self.discover(request).await,
            "subscriptions/listen" => self.listen(request).await,
            "tools/list" => {
                self.send(request).await.map(|page| self.tools.borrow_mut().learn(page))
            }
            "tools/call" => self.call(request).await,
            _ => self.send(request).await,
        }
    }

    /// A legacy server may refuse it in any way, and the runner then tries `initialize`.
    async fn discover(&self, request: &Message) -> Result<Message> {
        let not_modern = || Message::error(&request.id, METHOD_NOT_FOUND, "Method not found");
        let response = self.post(request).await?;
        let answer = self.read(response, request).await.unwrap_or_else(|_| not_modern());
        let own_version = request.at(&["params", "_meta", VERSION_KEY]);
        let supported = answer.at(&["error", "data", "supported"]);
        let is_offered = supported.as_array().is_some_and(|all| all.contains(&own_version));
        // It has refused a version that it lists, as one of several replicas may during an upgrade.
        if answer.at(&["error", "code"]) == UNSUPPORTED_VERSION && is_offered {
            return self.send(request).await;
        }
        Ok(answer)
    }

    /// A call that is refused for its headers has not run, and the tool may have changed.
    async fn call(&self, request: &Message) -> Result<Message> {
        let answer = self.send(request).await?;
        if answer.text.len() > MAX_DOCUMENT || answer.at(&["error", "code"]) != HEADER_MISMATCH {
            return Ok(answer);
        }
        let mut params = json!({ "_meta": request.at(&["params", "_meta"]) });
        for page in 0..MAX_PAGES {
            let id = format!("list-{page}-for-{}", request.id);
            let listing = Message::of(
                &json!({ "jsonrpc": "2.0", "id": id, "method": "tools/list", "params": params }),
            );
            let listed = self.send(&listing).await?;
            match self.tools.borrow_mut().learn(listed).at(&["result", "nextCursor"]) {
                Value::Null => break,
                cursor => params["cursor"] = cursor,
            }
        }
        self.send(request).await
    }

    /// It lasts until the server answers it. The lists may have changed during a break.
    async fn listen(&self, request: &Message) -> Result<Message> {
        let mut backoff = FIRST_BACKOFF;
        let mut was_broken = false;
        loop {
            if let Ok(response) = self.post(request).await {
                if response.status.is_success() && was_broken {
                    tell_runner(&Message::notification("notifications/tools/list_changed").text);
                }
                match self.read(response, request).await {
                    Err(Trouble::Refused { status, .. }) if status.is_server_error() => {}
                    Err(Trouble::Unavailable(_)) => {}
                    ended => return ended,
                }
            }
            was_broken = true;
            sleep(backoff).await;
            backoff = MAX_BACKOFF.min(backoff * 2);
        }
    }

    async fn send(&self, request: &Message) -> Result<Message> {
        self.read(self.post(request).await?, request).await
    }

    async fn post(&self, request: &Message) -> Result<Response> {
        let headers = self.tools.borrow().for_request(request);
        self.server.post(&self.server.settings.url, headers, request).await
    }

    async fn read(&self, response: Response, request: &Message) -> Result<Message> {
        match response.accepted().await {
            Ok(response) => answer_in(response, &request.id, &self.server, None).await,
            Err(refusal) => answer_in_refusal(&refusal, &request.id).ok_or(refusal),
        }
    }
}
