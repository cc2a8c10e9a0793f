//! A server of the whole protocol as it was before 2026-07-28, with no SDK. Its URIs begin with its name.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use test_guests::*;

#[derive(Default)]
struct State {
    subscribed: BTreeSet<String>,
    added: Vec<String>,
    level: Value,
    /// The client's reply to the question that it asks as it starts.
    first_roots: Value,
}

fn main() {
    let (mut state, name) = (State::default(), name());
    loop {
        let request = read();
        let (params, uri) =
            (&request["params"], request["params"]["uri"].as_str().unwrap_or_default());
        let result = match request["method"].as_str().unwrap_or_default() {
            "initialize" => {
                let capabilities = json!({ "tools": {}, "prompts": {}, "resources": { "subscribe": true }, "logging": {} });
                json!({ "protocolVersion": LEGACY, "capabilities": capabilities, "serverInfo": { "name": name, "version": "0" }, "instructions": format!("Use {name} well.") })
            }
            "notifications/initialized" => {
                emit("{\"jsonrpc\":\"2.0\",\"id\":\"first\",\"method\":\"roots/list\"}\n");
                continue;
            }
            "" if request["id"] == "first" => {
                state.first_roots = request;
                continue;
            }
            "tools/list" => {
                let mut tools =
                    ["ask", "touch", "add", "log", "exit", "first_roots", "result", "fail"]
                        .map(tool);
                tools[6]["inputSchema"]["properties"] =
                    json!({ "region": { "type": "string", "x-mcp-header": "Region" } });
                json!({ "tools": tools })
            }
            "prompts/list" => {
                json!({ "prompts": [{ "name": "say", "icons": [{ "src": "data:," }], "x-own": 1 }] })
            }
            "resources/list" => {
                let uris = [format!("{name}://A/../%7e"), "shared://one".into()]
                    .into_iter()
                    .chain(state.added.clone());
                json!({ "resources": uris.map(|uri| json!({ "uri": uri, "name": "r" })).collect::<Vec<_>>() })
            }
            "resources/templates/list" => {
                json!({ "resourceTemplates": [{ "uriTemplate": format!("{name}://size/{{bytes}}"), "name": "t" }] })
            }
            "resources/read"
                if uri.starts_with(&format!("{name}:")) || uri.starts_with("shared:") =>
            {
                let size = uri.rsplit_once("size/").and_then(|(_, size)| size.parse().ok());
                json!({ "contents": [{ "uri": uri, "text": size.map_or(name.clone(), |it| "x".repeat(it)) }], "x-own": 1 })
            }
            "resources/read" => {
                refuse(&request, -32002);
                continue;
            }
            "prompts/get" => {
                let size = params["arguments"]["bytes"].as_str().and_then(|it| it.parse().ok());
                let blocks = [
                    json!({ "type": "text", "text": size.map_or(params["name"].to_string(), |it| "x".repeat(it)) }),
                    json!({ "type": "audio", "data": "AA==", "mimeType": "audio/wav" }),
                    json!({ "type": "resource_link", "uri": "a://b", "name": "b" }),
                ];
                json!({ "messages": blocks.map(|block| json!({ "role": "assistant", "content": block })) })
            }
            "resources/subscribe" => json!({ "new": state.subscribed.insert(uri.into()) }),
            "resources/unsubscribe" => json!({ "known": state.subscribed.remove(uri) }),
            "logging/setLevel" => {
                json!({ "was": std::mem::replace(&mut state.level, params["level"].clone()) })
            }
            "tools/call" => match call(&mut state, &request) {
                Some(result) => result,
                None => continue,
            },
            _ => {
                be_legacy(&request, LEGACY, &[]);
                continue;
            }
        };
        reply(&request, result);
    }
}

fn call(state: &mut State, request: &Value) -> Option<Value> {
    let arguments = &request["params"]["arguments"];
    Some(match request["params"]["name"].as_str()? {
        // It blocks until it has an answer, deaf to all but a ping, and returns that as it came.
        "ask" => {
            let question = json!({ "jsonrpc": "2.0", "id": 0, "method": arguments["method"], "params": arguments["params"] });
            emit(question.to_string() + "\n");
            loop {
                match read() {
                    answer if answer["id"] == 0 && answer["method"].is_null() => {
                        break text(answer);
                    }
                    other => be_legacy(&other, LEGACY, &[]),
                }
            }
        }
        "touch" => {
            state
                .subscribed
                .iter()
                .for_each(|uri| notify("notifications/resources/updated", json!({ "uri": uri })));
            text(state.subscribed.len())
        }
        "add" => {
            state.added.push(arguments["uri"].as_str()?.into());
            text("done")
        }
        "log" => {
            for level in ["debug", "error"] {
                let data = json!({ "secret": std::env::var("API_KEY").ok() });
                notify(
                    "notifications/message",
                    json!({ "level": level, "logger": "own", "data": data }),
                );
            }
            text(&state.level)
        }
        "first_roots" => text(&state.first_roots["result"]),
        "result" => {
            let mut result = arguments.clone();
            result["_meta"] = request["params"]["_meta"].clone();
            result
        }
        "fail" => {
            emit(
                json!({ "jsonrpc": "2.0", "id": request["id"], "error": arguments }).to_string()
                    + "\n",
            );
            return None;
        }
        _ => std::process::exit(1),
    })
}
