//! The runner as a library.

use std::ffi::OsString;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use clap::Parser;
use futures::future::BoxFuture;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::broadcast::error::RecvError;
use tokio::sync::broadcast::{self};

use super::{Guests, Role};
use crate::config::Selection;
use crate::gateway::{Gateway, Kind, Messages, Session};
use crate::guest::GuestLine;
use crate::json::Json;
use crate::protocol::{Incoming, Revision, meta};

/// How many lines of the log may wait for a reader.
const MAX_LINES: usize = 256;

/// Guests, running in this process. Dropping it stops them.
///
/// It needs a tokio runtime with time enabled. What the runner itself has to say goes to `tracing`.
///
/// ```no_run
/// # async fn example() -> Result<(), runner::Error> {
/// let runner = runner::Runner::start(["tools", "--timeout", "10s"]).await?;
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

/// A request in progress. Await it for its result; drop it to cancel it.
#[must_use = "dropping a call cancels it"]
pub struct Call {
    messages: Messages,
    answer: Option<Result<Value, Error>>,
}

/// What guests write to their logs. A reader that falls behind loses lines, and delays nothing.
pub struct Logs(broadcast::Receiver<GuestLine>);

/// One line of a guest's log.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LogLine {
    /// The name of the guest.
    pub guest: String,
    /// Up to 64 KiB, with secrets masked. It may hold control characters.
    pub text: String,
    /// How many lines were lost just before this one.
    pub dropped: u64,
}

/// The arguments were wrong, or a request was answered with a JSON-RPC error.
///
/// A tool that fails, traps or times out is not this: it gives a result with `isError`.
#[derive(Clone, Debug)]
pub struct Error {
    code: Option<i64>,
    message: String,
}

#[derive(Parser)]
#[command(no_binary_name = true, name = "Runner::start")]
struct Arguments {
    #[command(flatten)]
    guests: Guests,
}

impl Runner {
    /// Takes the arguments of `runner serve`, except those for HTTP, logging and `--watch`.
    ///
    /// It returns once they have been checked. The guests load in the background.
    pub async fn start(arguments: impl IntoIterator<Item: Into<OsString>>) -> Result<Self, Error> {
        let Arguments { guests } =
            Arguments::try_parse_from(arguments.into_iter().map(Into::into)).map_err(Error::new)?;
        if guests.options.directs_log() {
            return Err(Error::new(
                "an app reads the log with `Runner::logs` and `tracing`, not with the --log flags",
            ));
        }
        let plan = guests.options.plan(Selection::All(&guests.paths)).map_err(Error::new)?;
        plan.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        let role = Role::Server { prefixed: !guests.no_prefix, watches: false };
        let (mut services, settings) = guests.options.prepare(role).map_err(Error::new)?;
        let lines = services.lines.insert(broadcast::Sender::new(MAX_LINES)).clone();
        let gateway = Gateway::start(
            plan.specs.into_iter().map(Into::into).collect(),
            services.into(),
            settings,
        );
        Ok(Self { session: Session::new(gateway.clone()), gateway, last_id: 0.into(), lines })
    }

    /// The definitions of all tools, as MCP has them.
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

impl Call {
    /// The next notification about it, such as `notifications/progress`; `None` once it has ended.
    pub async fn notification(&mut self) -> Option<Value> {
        if self.answer.is_some() {
            return None;
        }
        let Some(message) = self.messages.next().await else {
            self.answer = Some(Err(Error::new("the runner has shut down")));
            return None;
        };
        let parsed =
            message.json.load().and_then(|text| Ok(serde_json::from_slice::<Value>(&text)?));
        self.answer = Some(match parsed {
            Ok(notification) if message.kind == Kind::Interim => return Some(notification),
            Ok(mut response) if response["error"].is_null() => Ok(response["result"].take()),
            Ok(response) => Err(Error {
                code: response["error"]["code"].as_i64(),
                ..Error::new(response["error"]["message"].as_str().unwrap_or_default())
            }),
            Err(error) => Err(Error::new(error)),
        });
        None
    }
}

impl IntoFuture for Call {
    type Output = Result<Value, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(mut self) -> Self::IntoFuture {
        Box::pin(async move {
            loop {
                match self.answer.take() {
                    Some(answer) => return answer,
                    None => drop(self.notification().await),
                }
            }
        })
    }
}

impl Logs {
    /// `None` once the runner and its calls are gone.
    pub async fn next(&mut self) -> Option<LogLine> {
        let mut dropped = 0;
        loop {
            match self.0.recv().await {
                Ok((guest, text)) => return Some(LogLine { guest, text, dropped }),
                Err(RecvError::Lagged(count)) => dropped += count,
                Err(RecvError::Closed) => return None,
            }
        }
    }
}

impl Error {
    /// The JSON-RPC error code, if there is one.
    pub fn code(&self) -> Option<i64> {
        self.code
    }

    fn new(message: impl fmt::Display) -> Self {
        Self { code: None, message: message.to_string() }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
