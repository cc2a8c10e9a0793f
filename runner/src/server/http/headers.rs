//! Holds a modern request's headers to its body, so that a proxy can trust either.

use std::borrow::Cow;

use axum::http::HeaderMap;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use tokio::time::timeout;

use crate::gateway::Gateway;
use crate::json::{Json, Object};
use crate::protocol::{List, Params, RpcError, code, meta};
use crate::supervisor::Policy;

pub(super) const VERSION: &str = "mcp-protocol-version";
pub(super) const SESSION: &str = "mcp-session-id";

pub(super) async fn check(
    headers: &HeaderMap,
    method: &str,
    params: &Params,
    gateway: &Gateway,
) -> Result<(), RpcError> {
    // A body with no version is refused for that, in the same way on every transport.
    let Some(version) = params.meta.get_as::<String>(meta::VERSION) else { return Ok(()) };
    expect(headers, VERSION, Some(&version.into()))?;
    expect(headers, "mcp-method", Some(&method.into()))?;
    let name: Option<Value> = match method {
        "tools/call" | "prompts/get" => params.fields.get_as("name"),
        "resources/read" => params.fields.get_as("uri"),
        _ => return Ok(()),
    };
    expect(headers, "mcp-name", name.as_ref())?;
    let Some(name) = name.as_ref().and_then(Value::as_str).filter(|_| method == "tools/call")
    else {
        return Ok(());
    };
    let mut catalog = gateway.catalog();
    let is_known = catalog.wait_for(|catalog| !catalog.could_come(List::Tools, name));
    let tool = match timeout(Policy::default().timeout, is_known).await {
        Ok(Ok(catalog)) => catalog.find(List::Tools, name).cloned(),
        _ => return Err(RpcError::new(code::INTERNAL, "Its guest is still starting; try again")),
    };
    // If it is unknown, the call is refused for that.
    let Some(tool) = tool else { return Ok(()) };
    for (header, path) in &tool.definition.headers {
        let header = format!("mcp-param-{header}");
        let value = argument_at(params, path).ok_or_else(|| {
            mismatch(&header, "cannot be checked: its argument is ambiguous, or past a limit")
        })?;
        expect(headers, &header, Some(&value).filter(|it| !it.is_null()))?;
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

fn expect(headers: &HeaderMap, name: &str, body: Option<&Value>) -> Result<(), RpcError> {
    let mut values = headers.get_all(name).into_iter().map(|it| decode(it.to_str().ok()?));
    let problem = match (values.next(), values.next(), body) {
        (None, _, None) => return Ok(()),
        (None, ..) => "is missing",
        (Some(None), ..) | (_, Some(_), _) => "is malformed",
        (Some(Some(text)), None, Some(value)) if agree(&text, value) => return Ok(()),
        _ => "does not match the body",
    };
    Err(mismatch(name, problem))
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
