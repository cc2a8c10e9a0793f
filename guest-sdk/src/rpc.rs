//! JSON-RPC messages, and the revisions of MCP.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde_json::value::RawValue;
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

/// One level of a JSON object, with its values left as text. Anything else has no members.
#[derive(Default)]
pub(crate) struct Object<'a>(Vec<(Cow<'a, str>, &'a str)>);

/// An error that the protocol has a code for.
#[derive(Debug)]
pub(crate) struct Refusal {
    pub code: i32,
    pub message: String,
    pub data: Value,
}

#[derive(Deserialize)]
struct Str<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> Object<'a> {
    pub(crate) fn parse(text: &'a str) -> serde_json::Result<Self> {
        serde_json::from_str(text)
    }

    pub(crate) fn get(&self, key: &str) -> Option<&'a str> {
        self.0
            .iter()
            .rfind(|(name, _)| name == key)
            .map(|(_, value)| *value)
            .filter(|it| *it != "null")
    }

    pub(crate) fn object(&self, key: &str) -> Self {
        self.get(key).and_then(|text| Self::parse(text).ok()).unwrap_or_default()
    }

    pub(crate) fn string(&self, key: &str) -> Option<Cow<'a, str>> {
        serde_json::from_str(self.get(key)?).ok().map(|Str(text)| text)
    }

    pub(crate) fn require(&self, key: &str) -> Result<Cow<'a, str>, Refusal> {
        self.string(key)
            .ok_or_else(|| Refusal::new(INVALID_PARAMS, format!("`{key}` must be a string")))
    }
}

impl<'de> Deserialize<'de> for Object<'de> {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self(Vec::with_capacity(4)))
    }
}

impl<'de> serde::de::Visitor<'de> for Object<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: serde::de::MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((Str(key), value)) = map.next_entry::<_, &RawValue>()? {
            self.0.push((key, value.get()));
        }
        Ok(self)
    }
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
