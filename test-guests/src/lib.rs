//! The least that an MCP server needs, with no SDK, so that each guest can break one rule.

use std::io::{self, Write};

use serde_json::{Value, json};

/// The next message, or the end of the program.
pub fn read() -> Value {
    let mut line = String::new();
    if io::stdin().read_line(&mut line).expect("stdin is readable") == 0 {
        eprintln!("end of input");
        std::process::exit(0);
    }
    // One test sends a number that is too large for a `Value`.
    serde_json::from_str(&line.replace("e999", "e9")).expect("the runner sends only JSON")
}

/// Writes to stdout, and flushes.
pub fn emit(bytes: impl AsRef<[u8]>) {
    io::stdout()
        .write_all(bytes.as_ref())
        .and_then(|()| io::stdout().flush())
        .expect("stdout is open");
}

/// The reply to `request`, without a line ending.
pub fn reply_line(request: &Value, result: Value) -> String {
    json!({ "jsonrpc": "2.0", "id": request["id"], "result": result }).to_string()
}

/// Answers `request`.
pub fn reply(request: &Value, result: Value) {
    emit(reply_line(request, result) + "\n");
}

/// Answers `request` with an error.
pub fn refuse(request: &Value, code: i64) {
    emit(json!({ "jsonrpc": "2.0", "id": request["id"], "error": { "code": code, "message": "refused" } }).to_string() + "\n");
}

/// Sends a notification.
pub fn notify(method: &str, params: Value) {
    emit(json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string() + "\n");
}

/// A result of one text block.
pub fn text(text: impl ToString) -> Value {
    json!({ "content": [{ "type": "text", "text": text.to_string() }] })
}

/// A tool that takes anything.
pub fn tool(name: &str) -> Value {
    json!({ "name": name, "inputSchema": { "type": "object", "properties": {} } })
}

/// The name that the guest was given.
pub fn name() -> String {
    std::env::args().next().unwrap_or_default()
}

/// What a legacy server does with anything but a call.
pub fn be_legacy(request: &Value, revision: &str, tools: &[Value]) {
    match request["method"].as_str() {
        _ if request["id"].is_null() => {}
        Some("initialize") => {
            let about = json!({ "name": "test", "version": "0" });
            reply(
                request,
                json!({ "protocolVersion": revision, "capabilities": { "tools": {} }, "serverInfo": about }),
            );
        }
        Some("tools/list") => reply(request, json!({ "tools": tools })),
        Some("ping") => reply(request, json!({})),
        Some(_) => refuse(request, -32601),
        None => {}
    }
}

/// The newest legacy revision.
pub const LEGACY: &str = "2025-11-25";
