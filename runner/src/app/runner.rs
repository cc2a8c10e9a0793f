//! The runner as a library.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::broadcast;

use super::start::{Role, prepare};
use super::{Call, Error, Logs};
use crate::flags::Guests;
use crate::gateway::{Gateway, Messages, Session};
use crate::guest::GuestLine;
use crate::json::Json;
use crate::plan::{Planner, Selection};
use crate::protocol::{Incoming, Revision, meta};

/// How many lines of the log may wait for a reader.
const MAX_LINES: usize = 256;

/// Guests, running in this process. Dropping it stops them.
///
/// It needs a tokio runtime with time enabled. What the runner itself has to say goes to `tracing`.
///
/// ```no_run
/// # async fn example() -> Result<(), runner::Error> {
/// let echo = runner::GuestConfig::new("tools/echo.wasm");
/// let runner = runner::Runner::builder().guest(echo).start().await?;
/// let result = runner.call("echo__echo", serde_json::json!({ "text": "hello" })).await?;
/// assert_eq!(result["content"][0]["text"], "hello");
/// # Ok(())
/// # }
/// ```
pub struct Runner {
    gateway: Arc<Gateway>,
    session: Session,
    last_id: AtomicU64,
    lines: broadcast::Sender<GuestLine>,
}

impl Runner {
    /// Returns once the settings have been checked. The guests load in the background.
    pub(super) fn new(guests: &Guests) -> Result<Self, Error> {
        let resolved = Planner::new(&guests.config).resolve(Selection::All(&guests.paths));
        let plan = resolved.map_err(Error::new)?.require_all().map_err(Error::new)?;
        for warning in &plan.warnings {
            tracing::warn!("{warning}");
        }
        let role =
            Role::Server { prefixed: !guests.no_prefix, watches: false, searches_tools: false };
        let (mut services, settings) = prepare(&guests.config, role).map_err(Error::new)?;
        let lines = services.lines.insert(broadcast::Sender::new(MAX_LINES)).clone();
        let wanted = plan.specs.into_iter().map(Into::into).collect();
        let gateway = Gateway::start(wanted, services.into(), settings);
        Ok(Self { session: Session::new(gateway.clone()), gateway, last_id: 0.into(), lines })
    }

    /// The definitions of the tools, as MCP has them.
    ///
    /// It waits for guests until 25 s after the start. It leaves out those that are slower, as a
    /// first fetch may be, and those that cannot start; `tracing` is told of both.
    pub async fn tools(&self) -> Result<Vec<Value>, Error> {
        let (mut tools, mut cursor) = (Vec::new(), Value::Null);
        loop {
            let mut page = self.request("tools/list", json!({ "cursor": cursor })).await?;
            tools.append(page["tools"].as_array_mut().unwrap_or(&mut Vec::new()));
            cursor = page["nextCursor"].take();
            if cursor.is_null() {
                return Ok(tools);
            }
        }
    }

    /// Calls a tool by its published name. The call begins at once.
    pub fn call(&self, tool: &str, arguments: impl Serialize) -> Call {
        match serde_json::to_value(arguments) {
            Ok(arguments) => {
                self.request("tools/call", json!({ "name": tool, "arguments": arguments }))
            }
            Err(error) => {
                Call { messages: Messages::new().1, answer: Some(Err(Error::new(error))) }
            }
        }
    }

    /// Makes any request of MCP 2026-07-28. What `_meta` must have is added where it is missing.
    pub fn request(&self, method: &str, mut params: Value) -> Call {
        let id = self.last_id.fetch_add(1, Ordering::Relaxed) + 1;
        if let Some(Value::Object(given)) =
            params.as_object_mut().map(|it| it.entry("_meta").or_insert(json!({})))
        {
            for (key, default) in [
                (meta::VERSION, Revision::MODERN.name().into()),
                (meta::CAPABILITIES, json!({})),
                (meta::PROGRESS_TOKEN, id.into()),
            ] {
                given.entry(key).or_insert(default);
            }
        }
        let request =
            Json::of(&json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }));
        let (outbox, mut messages) = Messages::new();
        messages.work = self.session.handle(Incoming::from_json(request, false), &outbox);
        Call { messages, answer: None }
    }

    /// The lines that guests log from now on.
    pub fn logs(&self) -> Logs {
        Logs(self.lines.subscribe())
    }

    /// Fails the calls in flight, and gives the guests a moment to exit by themselves.
    pub async fn shut_down(self) {
        self.gateway.shut_down().await;
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        self.gateway.stop();
    }
}
