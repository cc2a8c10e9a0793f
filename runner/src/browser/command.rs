//! One command of a guest's, and why one may be refused.
//!
//! It is written afresh from the parts that were judged, so the two parsers cannot differ on it.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::framing::{frame, parse};
use crate::json::{Json, Object};
use crate::text;

/// The runner's own commands have this, and no guest's may.
pub(super) const OWN_ID: i32 = i32::MIN + 1;

pub(super) struct Command {
    pub id: i32,
    pub session: Option<String>,
    pub method: String,
    /// No key is there twice.
    pub params: Object,
}

/// Each follows "the runner denied the browser's command NAME, since".
#[derive(Debug, PartialEq, thiserror::Error)]
pub(super) enum Refusal {
    #[error("it is not among those that a guest may give")]
    NotListed,
    #[error("its `{0}` cannot be read")]
    Unreadable(&'static str),
    #[error(
        "only http:, https:, data: and about:blank can be opened; serve a file of yours on localhost"
    )]
    NotWeb,
    #[error("that page is closed, or is one of the browser's own")]
    HiddenTarget,
    #[error("the runner makes the browser's connections; give a proxy with --proxy")]
    OwnProxy,
    #[error("a file must come as its content, not as a path")]
    Path,
    #[error("only the browser itself can be traced")]
    SystemTrace,
    #[error("that permission reaches a device or the clipboard")]
    Device,
    #[error("a browser with a window would paste from the user's own clipboard")]
    Paste,
    #[error("{0}")]
    Upload(String),
}

impl Command {
    /// `None` if it is so malformed that it cannot be answered.
    pub(super) fn parse(message: &Object) -> Option<Self> {
        let params = match message.get("params") {
            Some(params) => Object::parse(params).ok()?,
            None => Object::default(),
        };
        let unique: BTreeMap<Bytes, Json> = params.members().cloned().collect();
        Some(Self {
            id: message.get_as("id").filter(|id| *id != OWN_ID)?,
            session: message.string("sessionId").filter(|session| !session.is_empty()),
            method: text::abridged(&message.string("method")?, 100).into(),
            params: unique.into_iter().collect(),
        })
    }

    pub(super) fn to_frame(&self) -> Bytes {
        let message = self.envelope().with("method", Json::of(&self.method));
        frame(&message.with("params", self.params.to_json()).to_json())
    }

    pub(super) fn refused(&self, code: i32, sentence: &str) -> Bytes {
        let error = json!({ "code": code, "message": sentence });
        frame(&self.envelope().with("error", Json::of(&error)).to_json())
    }

    /// `None` if it is absent.
    pub(super) fn param<T: DeserializeOwned>(
        &self,
        key: &'static str,
    ) -> Result<Option<T>, Refusal> {
        self.params.get(key).map(|value| parse(value).ok_or(Refusal::Unreadable(key))).transpose()
    }

    fn envelope(&self) -> Object {
        let envelope = Object::default().with("id", Json::of(&self.id));
        match &self.session {
            Some(session) => envelope.with("sessionId", Json::of(session)),
            None => envelope,
        }
    }
}
