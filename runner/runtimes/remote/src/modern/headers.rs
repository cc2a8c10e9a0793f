//! The headers that repeat parts of a modern request, for whatever routes it.

use std::collections::HashMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;

use crate::exchange::VERSION_HEADER;
use crate::message::{Message, VERSION_KEY};
use crate::trouble::quoted;

const ANNOTATION: &str = "x-mcp-header";

const ENCODED_START: &str = "=?base64?";
const ENCODED_END: &str = "?=";

/// Their values are data, in which the annotation's name means nothing.
const DATA_KEYWORDS: [&str; 4] = ["const", "default", "enum", "examples"];

/// The arguments that each tool wants in headers too, by the tool's name.
#[derive(Default)]
pub(super) struct ToolHeaders(HashMap<String, Vec<Mirrored>>);

struct Mirrored {
    header: HeaderName,
    /// The keys that lead to it among the arguments.
    path: Vec<String>,
}

impl ToolHeaders {
    /// Returns the page without the tools whose annotations are not valid, as MCP requires.
    pub(super) fn learn(&mut self, page: Message) -> Message {
        if self.0.is_empty() && !page.text.contains(ANNOTATION) {
            return page;
        }
        page.changed(|page| {
            if let Some(tools) = page.pointer_mut("/result/tools").and_then(Value::as_array_mut) {
                tools.retain(|tool| self.learn_tool(tool));
            }
        })
    }

    pub(super) fn for_request(&self, request: &Message) -> HeaderMap {
        let mut headers = HeaderMap::new();
        let version = request.at(&["params", "_meta", VERSION_KEY]);
        headers.insert(VERSION_HEADER, encoded(version.as_str().unwrap_or_default()));
        headers.insert("mcp-method", encoded(&request.method));
        let subject = match &*request.method {
            "tools/call" | "prompts/get" => request.at(&["params", "name"]),
            "resources/read" => request.at(&["params", "uri"]),
            _ => Value::Null,
        };
        let Some(subject) = subject.as_str() else { return headers };
        headers.insert("mcp-name", encoded(subject));
        for Mirrored { header, path } in
            self.0.get(subject).filter(|_| request.method == "tools/call").into_iter().flatten()
        {
            let keys: Vec<_> = ["params", "arguments"]
                .into_iter()
                .chain(path.iter().map(String::as_str))
                .collect();
            match request.at(&keys) {
                Value::String(text) => headers.insert(header, encoded(&text)),
                value @ (Value::Bool(_) | Value::Number(_)) => {
                    headers.insert(header, encoded(&value.to_string()))
                }
                _ => None,
            };
        }
        headers
    }

    /// Returns whether it is valid.
    fn learn_tool(&mut self, tool: &Value) -> bool {
        let name = tool["name"].as_str().unwrap_or_default();
        let mut found = Vec::new();
        self.0.remove(name);
        if let Err(fault) = gather(&tool["inputSchema"], Some(Vec::new()), &mut found) {
            eprintln!(
                "It withheld the tool {}, since one {ANNOTATION} in it {fault}.",
                quoted(name)
            );
            return false;
        }
        self.0.extend((!found.is_empty()).then(|| (name.into(), found)));
        true
    }
}

/// `path` leads to `schema` through `properties` alone, or else is `None`. The error completes the
/// sentence "an annotation ...".
fn gather(
    schema: &Value,
    path: Option<Vec<String>>,
    found: &mut Vec<Mirrored>,
) -> Result<(), &'static str> {
    if let Some(items) = schema.as_array() {
        return items.iter().try_for_each(|item| gather(item, None, found));
    }
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        match &**keyword {
            ANNOTATION => found.push(mirrored(schema, path.clone(), found)?),
            "properties" => {
                for (name, inner) in value.as_object().into_iter().flatten() {
                    let path = path.clone().map(|path| [path, vec![name.clone()]].concat());
                    gather(inner, path, found)?;
                }
            }
            _ if DATA_KEYWORDS.contains(&&**keyword) => {}
            _ => gather(value, None, found)?,
        }
    }
    Ok(())
}

fn mirrored(
    schema: &Value,
    path: Option<Vec<String>>,
    others: &[Mirrored],
) -> Result<Mirrored, &'static str> {
    let path = path.filter(|path| !path.is_empty()).ok_or("is not on a plain property")?;
    let name = schema[ANNOTATION].as_str().filter(|name| !name.is_empty()).ok_or("has no name")?;
    let header: HeaderName =
        format!("mcp-param-{name}").parse().map_err(|_| "has a name that no header can have")?;
    let kinds = schema["type"].as_array().cloned().unwrap_or(vec![schema["type"].clone()]);
    let is_simple =
        |kind: &Value| ["boolean", "integer", "null", "string"].iter().any(|simple| kind == simple);
    if !kinds.iter().all(is_simple) || schema["type"] == "null" {
        return Err("is on something other than a string, an integer or a boolean");
    } else if others.iter().any(|other| other.header == header) {
        return Err("has the name of another");
    }
    Ok(Mirrored { header, path })
}

fn encoded(text: &str) -> HeaderValue {
    let is_plain = text.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic())
        && text.trim() == text
        && !(text.starts_with(ENCODED_START) && text.ends_with(ENCODED_END));
    let value = if is_plain {
        text.into()
    } else {
        format!("{ENCODED_START}{}{ENCODED_END}", BASE64_STANDARD.encode(text))
    };
    value.parse().expect("it is printable ASCII")
}
