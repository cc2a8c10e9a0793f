//! JSON-RPC messages, and the revisions of MCP.

use std::fmt;

use serde_json::{Value, json};

/// Newest first. The first is modern, and the rest begin with `initialize`. They compare as text.
pub(crate) const REVISIONS: [&str; 5] =
    [MODERN, "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
pub(crate) const MODERN: &str = "2026-07-28";

pub(crate) const PARSE_ERROR: i32 = -32700;
pub(crate) const INVALID_REQUEST: i32 = -32600;
pub(crate) const METHOD_NOT_FOUND: i32 = -32601;
pub(crate) const INVALID_PARAMS: i32 = -32602;
pub(crate) const INTERNAL: i32 = -32603;
pub(crate) const RESOURCE_NOT_FOUND: i32 = -32002;
pub(crate) const MISSING_CAPABILITY: i32 = -32021;
pub(crate) const UNSUPPORTED_VERSION: i32 = -32022;

/// An error that the protocol has a code for.
#[derive(Debug)]
pub(crate) struct Refusal {
    pub code: i32,
    pub message: String,
    pub data: Value,
}

impl Refusal {
    pub(crate) fn new(code: i32, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: Value::Null }
    }

    pub(crate) fn not_found(uri: &str) -> Self {
        Self { data: json!({ "uri": uri }), ..Self::new(RESOURCE_NOT_FOUND, "Resource not found") }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Refusal {}
