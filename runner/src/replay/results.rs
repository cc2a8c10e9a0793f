//! Calls, results and requests as lines of text.

use serde_json::Value;

use crate::lab::to_value;
use crate::protocol::{Answer, RpcError};
use crate::recording::{Call, Header, Request};
use crate::text;
use crate::units::{Count, Size};

/// A result with more parts is not taken apart, which would take many times its size in memory.
const MAX_PARTS: usize = 4_000_000;

const MAX_ARGUMENTS: usize = 400;

pub(super) fn title(header: &Header) -> String {
    let package = header.package.as_ref().map(|(title, _)| format!(" ({title})"));
    let started = humantime::format_rfc3339_seconds(std::time::UNIX_EPOCH + header.started());
    let Header { guest, runner, .. } = header;
    format!("{guest}{}, recorded at {started} by runner {runner}", package.unwrap_or_default())
}

/// `index` counts from zero.
pub(super) fn heading(index: usize, call: &Call) -> String {
    let arguments = call.params.fields.get("arguments").map(|it| it.head(MAX_ARGUMENTS + 4));
    let arguments = String::from_utf8_lossy(arguments.as_deref().unwrap_or_default());
    let arguments = text::abridged(&arguments, MAX_ARGUMENTS);
    format!("{}. {} {arguments}", index + 1, call.subject()).trim_end().into()
}

/// Null if it was never answered.
pub(super) fn result_of(call: &Call) -> Value {
    let small = |answer: &Answer| {
        let text =
            answer.as_ref().unwrap_or_else(RpcError::object).to_json().load().unwrap_or_default();
        match memchr::memchr2_iter(b',', b'[', &text).count() {
            parts if parts > MAX_PARTS => {
                format!("a result of {}, in too many parts to show", Size(text.len() as u64)).into()
            }
            _ => to_value(answer),
        }
    };
    call.answer.as_ref().map(|(_, answer)| small(answer)).unwrap_or_default()
}

/// Text is given as text, and all else as JSON. `_meta` is left out, since it names the server's version.
pub(super) fn lines_of(result: &Value) -> Vec<String> {
    let Some(fields) = result.as_object() else {
        return vec![result.as_str().unwrap_or("(no reply)").into()];
    };
    let mut lines = Vec::from_iter((result["isError"] == true).then(|| "(an error)".to_owned()));
    for (name, value) in fields {
        match (name.as_str(), value) {
            ("_meta" | "isError", _) => {}
            ("resultType", kind) if kind == "complete" => {}
            ("content", Value::Array(blocks)) => {
                lines.extend(blocks.iter().flat_map(lines_of_block))
            }
            _ => lines.push(format!("{name}: {value}")),
        }
    }
    lines
}

fn lines_of_block(block: &Value) -> Vec<String> {
    match (block["text"].as_str(), block.as_object().map(|fields| fields.len())) {
        (Some(text), Some(2)) => text.split('\n').map(String::from).collect(),
        _ => vec![block.to_string()],
    }
}

pub(super) fn describe(request: &Request) -> String {
    let Request { method, url, status, received, error, .. } = request;
    let outcome = match (status, error) {
        (_, Some(error)) => format!("failed: {}", in_words(error)),
        (Some(status), None) => format!("{status}, {}", Size(received.len() as u64)),
        (None, None) => "no response".into(),
    };
    format!("{method} {}: {outcome}", text::abridged(url, MAX_ARGUMENTS))
}

/// `error` is a name such as `ConnectionRefused`.
fn in_words(error: &str) -> String {
    let error = if error == "Hyper" { "ConnectionBroken" } else { error };
    let spaced =
        error.chars().flat_map(|it| it.is_uppercase().then_some(' ').into_iter().chain([it]));
    spaced.collect::<String>().trim_start().to_lowercase()
}

pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", Count(count as u64), if count == 1 { "" } else { "s" })
}
