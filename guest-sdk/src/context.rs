//! The call that is being answered, and what can be said to its caller.

use std::io;

use serde_json::{Map, Value, json};

use crate::arguments::Unknown;
use crate::object::Object;
use crate::rpc::{MODERN, REVISIONS};
use crate::wire::{Blocking, Wire};

/// The call that a tool, prompt or resource is answering.
///
/// `Context::default()` is connected to nobody, for tests.
pub struct Context<'a> {
    pub(crate) wire: Wire<'a>,
    pub(crate) unknown: Unknown,
    /// What `initialize` said, for requests that do not say for themselves.
    pub(crate) session: Session,
    pub(crate) listeners: Vec<Listener>,
    pub(crate) call: Call,
}

/// How much a message in the client's log matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Level {
    /// Detail for whoever is debugging.
    Debug,
    /// The normal course of things.
    Info,
    /// Something may be wrong.
    Warning,
    /// Something has failed.
    Error,
}

pub(crate) struct Session {
    pub revision: &'static str,
    pub capabilities: String,
    pub log_level: Option<String>,
}

/// A `subscriptions/listen`, or with no id a legacy session.
pub(crate) struct Listener {
    pub id: Option<String>,
    pub filter: Value,
}

/// Ids and `meta` are JSON text.
#[derive(Default)]
pub(crate) struct Call {
    pub id: String,
    pub revision: &'static str,
    pub meta: String,
    pub is_cancelled: bool,
    /// The client's answers so far, and the questions that it has yet to answer, by key.
    pub answers: Map<String, Value>,
    pub questions: Map<String, Value>,
    /// Names to show or hide when the call ends.
    pub shown: Vec<(String, bool)>,
}

impl Call {
    /// Makes it another call, in the same memory.
    pub(crate) fn begin(&mut self, id: &str, revision: &'static str, meta: &str) {
        id.clone_into(&mut self.id);
        meta.clone_into(&mut self.meta);
        (self.revision, self.is_cancelled) = (revision, false);
        self.answers.clear();
        self.questions.clear();
        self.shown.clear();
    }
}

impl Context<'_> {
    /// Reports that `done` of `total` steps are finished, if the caller asked to be told.
    ///
    /// `done` must grow from one report to the next. In the runner, each restarts the call's timeout.
    pub fn progress(&mut self, done: u64, total: Option<u64>, message: &str) {
        let Some(token) = self.raw_meta().get("progressToken") else { return };
        let total = total.map(|total| format!(r#","total":{total}"#)).unwrap_or_default();
        let members = format!(
            r#""progressToken":{token},"progress":{done}{total},"message":{}"#,
            json!(message)
        );
        self.wire.notify("progress", &members);
    }

    /// Whether the caller has given up. Long work should ask now and then, and return if so.
    pub fn is_cancelled(&mut self) -> bool {
        let Call { id, is_cancelled, .. } = &mut self.call;
        *is_cancelled = *is_cancelled || self.wire.find(false, &|line| cancels(line, id)).is_some();
        *is_cancelled
    }

    /// Writes to the client's log, if it asked for messages of this level.
    pub fn log(&mut self, level: Level, message: &str) {
        const LEVELS: [&str; 5] = ["debug", "info", "notice", "warning", "error"];
        let rank = match level {
            Level::Debug => 0,
            Level::Info => 1,
            Level::Warning => 3,
            Level::Error => 4,
        };
        let least = match self.call.revision {
            MODERN => self.raw_meta().string("io.modelcontextprotocol/logLevel").map(String::from),
            _ => self.session.log_level.clone(),
        };
        if least.is_some_and(|least| LEVELS[..=rank].contains(&&*least)) {
            self.wire.notify(
                "message",
                &format!(r#""level":"{}","data":{}"#, LEVELS[rank], json!(message)),
            );
        }
    }

    /// A member of the request's `_meta`, such as `traceparent`.
    pub fn meta(&self, key: &str) -> Option<Value> {
        serde_json::from_str(self.raw_meta().get(key)?).ok()
    }

    /// Tells those who subscribe to the resource that it has changed.
    pub fn resource_updated(&mut self, uri: &str) {
        let subscribes = |filter: &Value| {
            filter["resourceSubscriptions"]
                .as_array()
                .is_some_and(|all| all.iter().any(|it| it == uri))
        };
        self.announce("resources/updated", &format!(r#""uri":{}"#, json!(uri)), &subscribes);
    }

    /// Offers or withdraws the tools, prompts and resources of that name when this call ends, and
    /// tells the client that the list has changed.
    pub fn set_visible(&mut self, name: &str, visible: bool) {
        self.call.shown.push((name.into(), visible));
    }

    pub(crate) fn announce(
        &mut self,
        method: &str,
        members: &str,
        is_wanted: &dyn Fn(&Value) -> bool,
    ) {
        for Listener { id, .. } in self.listeners.iter().filter(|it| is_wanted(&it.filter)) {
            let comma = if members.is_empty() { "" } else { "," };
            let tag = id.as_ref().map(|id| {
                format!(r#"{comma}"_meta":{{"io.modelcontextprotocol/subscriptionId":{id}}}"#)
            });
            self.wire.notify(method, &[members, tag.as_deref().unwrap_or_default()].concat());
        }
    }

    fn raw_meta(&self) -> Object<'_> {
        Object::parse(&self.call.meta).unwrap_or_default()
    }
}

impl<'a> Context<'a> {
    pub(crate) fn new(wire: Wire<'a>) -> Self {
        let session =
            Session { revision: REVISIONS[1], capabilities: String::new(), log_level: None };
        Self {
            wire,
            unknown: Unknown::default(),
            session,
            listeners: Vec::new(),
            call: Call::default(),
        }
    }
}

impl Default for Context<'_> {
    fn default() -> Self {
        Self::new(Wire::new(Blocking(io::empty(), io::sink())))
    }
}

/// Whether `message` cancels the request `id`.
pub(crate) fn cancels(message: &Object<'_>, id: &str) -> bool {
    message.string("method").as_deref() == Some("notifications/cancelled")
        && message.object("params").get("requestId") == Some(id)
}
