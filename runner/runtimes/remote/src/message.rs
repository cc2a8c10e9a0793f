//! One JSON-RPC message. Its content stays text, so that it is passed on as it came.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use serde_json::{Value, json};

pub(crate) const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";

#[derive(Clone)]
pub(crate) struct Message {
    /// It is one line.
    pub text: String,
    /// `null` if it has none.
    pub id: Value,
    /// Empty in a response.
    pub method: String,
    pub is_error: bool,
}

#[derive(Deserialize)]
struct Envelope {
    #[serde(default)]
    id: Value,
    #[serde(default)]
    method: String,
    result: Option<IgnoredAny>,
    error: Option<IgnoredAny>,
}

impl Message {
    pub(crate) fn parse(mut text: String) -> Option<Self> {
        let Envelope { id, method, result, error } = serde_json::from_str(&text).ok()?;
        // In valid JSON these stand only between its tokens.
        text.retain(|letter| letter != '\n' && letter != '\r');
        let is_a_message = !method.is_empty() || result.is_some() || error.is_some();
        // serde would take an array for the envelope too.
        let is_object = text.trim_start().starts_with('{');
        (is_a_message && is_object).then_some(Self { text, id, method, is_error: error.is_some() })
    }

    /// The text is one message or, in 2025-03-26, may be several.
    pub(crate) fn parse_all(text: String) -> Option<Vec<Self>> {
        if !text.trim_start().starts_with('[') {
            return Some(vec![Self::parse(text)?]);
        }
        let batch: Vec<&RawValue> = serde_json::from_str(&text).ok()?;
        batch.into_iter().map(|one| Self::parse(one.get().into())).collect()
    }

    pub(crate) fn of(value: &Value) -> Self {
        Self::parse(value.to_string()).expect("it is a message")
    }

    pub(crate) fn notification(method: &str) -> Self {
        Self::of(&json!({ "jsonrpc": "2.0", "method": method }))
    }

    pub(crate) fn error(id: &Value, code: i64, message: &str) -> Self {
        Self::of(
            &json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } }),
        )
    }

    pub(crate) fn is_request(&self) -> bool {
        !self.method.is_empty() && !self.id.is_null()
    }

    /// The value at the end of these keys. Only that value is built, since the rest may be large.
    pub(crate) fn at(&self, keys: &[&str]) -> Value {
        let inner = keys.iter().try_fold(&*self.text, |text, key| {
            let members: std::collections::BTreeMap<String, &RawValue> =
                serde_json::from_str(text).ok()?;
            Some(members.get(*key).copied()?.get())
        });
        inner.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    /// For a small one. It stays as it is if it is too deep to take apart.
    pub(crate) fn changed(self, change: impl FnOnce(&mut Value)) -> Self {
        let Ok(mut value) = serde_json::from_str(&self.text) else { return self };
        change(&mut value);
        Self::parse(value.to_string()).unwrap_or(self)
    }
}
