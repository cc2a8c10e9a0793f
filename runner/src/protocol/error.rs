//! JSON-RPC errors.

use std::fmt;

use serde_json::json;

use super::Revision;
use crate::json::{Json, Object};
use crate::text;

/// The error codes that JSON-RPC and MCP define, and our own.
pub(crate) mod code {
    pub(crate) const PARSE: i64 = -32700;
    pub(crate) const INVALID_REQUEST: i64 = -32600;
    pub(crate) const METHOD_NOT_FOUND: i64 = -32601;
    pub(crate) const INVALID_PARAMS: i64 = -32602;
    pub(crate) const INTERNAL: i64 = -32603;
    /// Legacy only.
    pub(crate) const RESOURCE_NOT_FOUND: i64 = -32002;
    /// Legacy only.
    pub(crate) const URL_ELICITATION_REQUIRED: i64 = -32042;
    pub(crate) const HEADER_MISMATCH: i64 = -32020;
    pub(crate) const MISSING_CAPABILITY: i64 = -32021;
    pub(crate) const UNSUPPORTED_VERSION: i64 = -32022;
    /// These are from the guest of a remote server. The message completes the sentence "the guest ...".
    pub(crate) const UNAVAILABLE: i64 = -31001;
    pub(crate) const SIGNED_OUT: i64 = -31002;
}

/// An error object with an integer `code` and a string `message`; a peer's other fields are kept.
#[derive(Clone, Debug)]
pub(crate) struct RpcError {
    code: i64,
    pub(super) object: Object,
}

impl RpcError {
    pub(crate) fn new(code: i64, message: impl fmt::Display) -> Self {
        let object = Object::default().with("code", Json::of(&code));
        Self { code, object: object.with("message", Json::of(&message.to_string())) }
    }

    pub(crate) fn invalid_params(message: impl fmt::Display) -> Self {
        Self::new(code::INVALID_PARAMS, message)
    }

    pub(crate) fn method_not_found(method: &str) -> Self {
        Self::new(
            code::METHOD_NOT_FOUND,
            format!("Method not found: {}", text::abridged(method, 200)),
        )
    }

    pub(crate) fn unsupported_version(requested: &str) -> Self {
        let supported = Revision::ALL.map(Revision::name);
        let data = json!({ "supported": supported, "requested": text::abridged(requested, 200) });
        Self::new(code::UNSUPPORTED_VERSION, "Unsupported protocol version")
            .with_data(Json::of(&data))
    }

    pub(crate) fn not_found(uri: &str) -> Self {
        let uri = text::abridged(uri, 1000);
        Self::new(code::RESOURCE_NOT_FOUND, "Resource not found")
            .with_data(Json::of(&json!({ "uri": uri })))
    }

    pub(super) fn parse(json: &Json) -> Option<Self> {
        let object = Object::parse(json).ok()?;
        let code = object.get_as("code")?;
        object.get("message")?.is_string().then_some(Self { code, object })
    }

    pub(crate) fn with_data(mut self, data: Json) -> Self {
        self.object.set("data", data);
        self
    }

    pub(super) fn with_note(mut self, note: &str) -> Self {
        if let Some(message) =
            self.object.get("message").filter(|it| !it.is_large()).and_then(Json::parse::<String>)
        {
            self.object.set("message", Json::of(&format!("{message}\n{note}")));
        }
        self
    }

    pub(crate) fn code(&self) -> i64 {
        self.code
    }

    pub(crate) fn object(&self) -> &Object {
        &self.object
    }

    /// Whether it says, in either era, that the resource which was asked for does not exist.
    pub(crate) fn is_not_found(&self) -> bool {
        let names_uri = || self.object.object("data").is_some_and(|data| data.get("uri").is_some());
        self.code == code::RESOURCE_NOT_FOUND || (self.code == code::INVALID_PARAMS && names_uri())
    }

    /// Replaces the codes that a modern server must not send.
    pub(crate) fn modernized(self) -> Self {
        match self.code {
            code::RESOURCE_NOT_FOUND => self.with_code(code::INVALID_PARAMS),
            code::URL_ELICITATION_REQUIRED => self.with_code(code::INTERNAL),
            _ => self,
        }
    }

    pub(crate) fn with_code(self, code: i64) -> Self {
        Self { code, object: self.object.with("code", Json::of(&code)) }
    }
}

impl fmt::Display for RpcError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = self.object.get_as::<String>("message").unwrap_or_default();
        write!(f, "{} (error {})", text::abridged(&message, 2000), self.code)
    }
}
