//! A legacy server that works as those on async SDKs do: its calls overlap, and it never answers one
//! that is cancelled. It quotes `API_KEY` wherever a careless server might.

use serde_json::{Value, json};
use test_guests::*;
use wasip2::cli::stdin::get_stdin;
use wasip2::clocks::monotonic_clock::subscribe_duration;

#[derive(Default)]
struct Input {
    unread: Vec<u8>,
    /// With a timer running, it does not look idle.
    has_timer: bool,
}

fn main() {
    let key = std::env::var("API_KEY").unwrap_or_default();
    // The call that waits for the answer to our question, and the resources that are subscribed to.
    let (mut asker, mut subscribed, mut is_stuck) = (Value::Null, 0, false);
    let mut names = vec!["hold", "ask", "raw", "stick", "subscribed", "stray", "busy", "add"];
    let mut input = Input::default();
    loop {
        let request = input.next();
        let params = &request["params"];
        let result = match (request["method"].as_str(), params["name"].as_str()) {
            (Some("initialize"), _) => {
                let capabilities =
                    json!({ "tools": {}, "prompts": {}, "resources": { "subscribe": true } });
                json!({ "protocolVersion": LEGACY, "capabilities": capabilities })
            }
            (Some("tools/list"), _) => {
                let mut tools = names.iter().map(|name| tool(name)).collect::<Vec<_>>();
                tools.push(json!({ "name": format!("bad {key}"), "description": 1 }));
                json!({ "tools": tools })
            }
            (Some("prompts/list"), _) => {
                // The runner cuts the message in the middle of the second.
                let message = format!("{key} is wrong{}{key}", ".".repeat(1982 - key.len()));
                let error = json!({ "code": 1, "message": message });
                send(json!({ "id": request["id"], "error": error }));
                continue;
            }
            (Some("resources/list"), _) if is_stuck => {
                std::thread::sleep(std::time::Duration::from_secs(3600));
                continue;
            }
            (Some("resources/list"), _) => json!({ "resources": [] }),
            (Some("resources/subscribe"), _) => {
                subscribed += 1;
                json!({})
            }
            (Some("resources/unsubscribe"), _) => {
                subscribed -= 1;
                json!({})
            }
            (Some("tools/call"), Some("hold")) => {
                let token = &params["_meta"]["progressToken"];
                notify("notifications/progress", json!({ "progressToken": token, "progress": 0 }));
                input.has_timer = true;
                continue;
            }
            (Some("tools/call"), Some("ask")) => {
                notify("notifications/message", json!({ "level": "error", "data": "asking" }));
                send(json!({ "id": "question", "method": "roots/list" }));
                asker = request;
                continue;
            }
            (Some("tools/call"), Some("raw")) => text(params),
            (Some("tools/call"), Some("stick")) => {
                is_stuck = true;
                text("stuck")
            }
            (Some("tools/call"), Some("subscribed")) => text(subscribed),
            (Some("tools/call"), Some("stray")) => {
                send(json!({ "id": key, "result": {} }));
                text("sent")
            }
            (Some("tools/call"), Some("add")) => {
                names.push("added");
                notify("notifications/tools/list_changed", json!({}));
                text("added")
            }
            // It answers, and then works for ever, looking at its input between short steps.
            (Some("tools/call"), Some("busy")) => {
                reply(&request, text("begun"));
                loop {
                    let step = std::time::Instant::now();
                    while step.elapsed().as_micros() < 300 {}
                    let (stdin, timer) = (get_stdin(), subscribe_duration(0));
                    wasip2::io::poll::poll(&[&stdin.subscribe(), &timer]);
                }
            }
            (Some("notifications/cancelled"), _) => {
                input.has_timer = false;
                continue;
            }
            (None, _) => {
                reply(&asker, text(request));
                continue;
            }
            _ => {
                be_legacy(&request, LEGACY, &[]);
                continue;
            }
        };
        reply(&request, result);
    }
}

fn send(mut message: Value) {
    message["jsonrpc"] = json!("2.0");
    emit(message.to_string() + "\n");
}

impl Input {
    fn next(&mut self) -> Value {
        let stdin = get_stdin();
        loop {
            if let Some(end) = self.unread.iter().position(|&byte| byte == b'\n') {
                let line: Vec<u8> = self.unread.drain(..=end).collect();
                return serde_json::from_slice(&line).unwrap();
            }
            if self.has_timer {
                wasip2::io::poll::poll(&[
                    &stdin.subscribe(),
                    &subscribe_duration(3_600_000_000_000),
                ]);
            }
            self.unread.extend(stdin.blocking_read(4096).unwrap_or_else(|_| std::process::exit(0)));
        }
    }
}
