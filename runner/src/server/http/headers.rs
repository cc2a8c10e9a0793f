//! Holds a request's headers to its body, so that a proxy can trust either.

use std::borrow::Cow;

use axum::http::HeaderMap;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::gateway::Gateway;
use crate::json::{Json, Object};
use crate::protocol::{Incoming, List, Message, Params, Revision, RpcError, code, meta};
use crate::supervisor::Policy;
use crate::telemetry::traces::{TRACE_PARENT, TRACE_STATE};

pub(super) const VERSION: &str = "mcp-protocol-version";
pub(super) const SESSION: &str = "mcp-session-id";

const METHOD: &str = "mcp-method";
const NAME: &str = "mcp-name";
const PARAM: &str = "mcp-param-";

/// Whether the headers say anything of the body. A legacy client's do not.
pub(super) fn mirror_body(headers: &HeaderMap) -> bool {
    is_modern(headers)
        || headers
            .keys()
            .any(|name| name == METHOD || name == NAME || name.as_str().starts_with(PARAM))
}

/// Whether they name a revision that is modern, or that we do not know.
pub(super) fn is_modern(headers: &HeaderMap) -> bool {
    headers.get_all(VERSION).iter().any(|value| !value.to_str().is_ok_and(Revision::is_legacy_name))
}

/// A modern request must have every header. Of any other message, those that it has must be true.
pub(super) async fn check(
    headers: &HeaderMap,
    line: &Incoming,
    gateway: &Gateway,
) -> Result<(), RpcError> {
    match line {
        Incoming::Message { message: Message::Request { method, params, .. }, .. } => {
            check_request(headers, method, params, gateway).await
        }
        Incoming::Message { message: Message::Notification { method, .. }, .. } => {
            Mirror { headers, is_required: false }.expect(METHOD, Some(&json!(method)))
        }
        Incoming::Other { json, .. } if json.is_array() => {
            Err(mismatch(METHOD, "cannot describe a batch"))
        }
        _ => Ok(()),
    }
}

/// Gives a request the trace that its headers name, unless its `_meta` names one.
pub(super) fn adopt_trace(headers: &HeaderMap, line: &mut Incoming) {
    let Incoming::Message { message: Message::Request { params, .. }, .. } = line else { return };
    if params.meta.get(TRACE_PARENT).is_some() {
        return;
    }
    for key in [TRACE_PARENT, TRACE_STATE] {
        if let Some(value) = headers.get(key).and_then(|value| value.to_str().ok()) {
            params.meta.set(key, Json::of(value));
        }
    }
}

struct Mirror<'a> {
    headers: &'a HeaderMap,
    is_required: bool,
}

async fn check_request(
    headers: &HeaderMap,
    method: &str,
    params: &Params,
    gateway: &Gateway,
) -> Result<(), RpcError> {
    let version = params.meta.get_as::<String>(meta::VERSION);
    let is_modern_body = version.as_deref().is_some_and(|it| !Revision::is_legacy_name(it));
    // A client that has fallen back to `initialize` may not have changed its header yet.
    let is_required = method != "initialize" && (is_modern_body || is_modern(headers));
    let mirror = Mirror { headers, is_required };
    if let Some(version) = version.filter(|_| is_required) {
        mirror.expect(VERSION, Some(&version.into()))?;
    }
    mirror.expect(METHOD, Some(&method.into()))?;
    let name: Option<Value> = match method {
        "tools/call" | "prompts/get" => params.fields.get_as("name"),
        "resources/read" => params.fields.get_as("uri"),
        _ => return Ok(()),
    };
    mirror.expect(NAME, name.as_ref())?;
    let Some(name) = name.as_ref().and_then(Value::as_str).filter(|_| method == "tools/call")
    else {
        return Ok(());
    };
    if !is_required && !headers.keys().any(|name| name.as_str().starts_with(PARAM)) {
        return Ok(());
    }
    let mut catalog = gateway.catalog();
    let is_known = catalog.wait_for(|catalog| !catalog.could_come(List::Tools, name));
    let tool = match timeout(Policy::default().timeout, is_known).await {
        Ok(Ok(catalog)) => catalog.find(List::Tools, name).cloned(),
        _ => return Err(RpcError::new(code::INTERNAL, "Its guest is still starting; try again")),
    };
    // If it is unknown, the call is refused for that.
    let Some(tool) = tool else { return Ok(()) };
    for (header, path) in &tool.definition.headers {
        let header = format!("{PARAM}{header}");
        let value = argument_at(params, path).ok_or_else(|| {
            mismatch(&header, "cannot be checked: its argument is ambiguous, or past a limit")
        })?;
        mirror.expect(&header, Some(&value).filter(|it| !it.is_null()))?;
    }
    Ok(())
}

/// It is null if it is absent, and `None` if there is no telling what the guest would find there.
fn argument_at(params: &Params, path: &[String]) -> Option<Value> {
    let mut value = params.fields.get("arguments").cloned();
    for key in path {
        let Some(parent) = value.filter(Json::is_object) else { return Some(Value::Null) };
        let parent = Object::parse(&parent).ok().filter(|it| !it.is_ambiguous(key))?;
        value = parent.get(key).cloned();
    }
    value.map_or(Some(Value::Null), |it| it.parse())
}

fn mismatch(header: &str, problem: &str) -> RpcError {
    RpcError::new(code::HEADER_MISMATCH, format!("The header {header} {problem}"))
}

impl Mirror<'_> {
    fn expect(&self, name: &str, body: Option<&Value>) -> Result<(), RpcError> {
        // A proxy compares the others as they stand.
        let may_be_encoded = name == NAME || name.starts_with(PARAM);
        let mut values = self.headers.get_all(name).into_iter().map(|value| {
            let text = value.to_str().ok()?;
            if may_be_encoded { decode(text) } else { Some(text.into()) }
        });
        let problem = match (values.next(), values.next(), body) {
            (None, ..) if body.is_none() || !self.is_required => return Ok(()),
            (None, ..) => "is missing",
            (Some(None), ..) | (_, Some(_), _) => "is malformed",
            (Some(Some(text)), None, Some(value)) if agree(&text, value) => return Ok(()),
            _ => "does not match the body",
        };
        Err(mismatch(name, problem))
    }
}

fn decode(value: &str) -> Option<Cow<'_, str>> {
    match value.strip_prefix("=?base64?").and_then(|it| it.strip_suffix("?=")) {
        Some(encoded) => {
            Some(String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()?.into())
        }
        None => Some(value.into()),
    }
}

fn agree(text: &str, value: &Value) -> bool {
    match value {
        Value::String(string) => string == text,
        Value::Number(number) => text.parse().ok() == number.as_f64(),
        other => text.parse::<bool>().is_ok_and(|flag| *other == flag),
    }
}
