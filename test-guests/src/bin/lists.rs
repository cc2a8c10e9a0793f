//! Lists tools in the way that its name says. Every tool returns the name it was called by.

use serde_json::{Value, json};
use test_guests::*;

fn main() {
    let with_schema = |name: &str, schema: Value| json!({ "name": name, "inputSchema": schema });
    let mut tools: Vec<Value> = match name().as_str() {
        "a" => vec![tool("b__c")],
        "a__b" => vec![tool("c")],
        "many" => (0..300).map(|index| tool(&format!("t{index}"))).collect(),
        name if name.starts_with("hundred") => {
            (0..100).map(|index| tool(&format!("t{index}"))).collect()
        }
        "paged" | "endless" => ["z", "y", "x"].map(tool).into(),
        "mirror" => std::fs::read_dir("/data")
            .into_iter()
            .flatten()
            .flatten()
            .map(|it| tool(&it.file_name().to_string_lossy()))
            .collect(),
        "grows" => vec![tool("grow")],
        "huge" => vec![
            tool("small"),
            json!({ "name": "huge", "description": "x".repeat(20_000), "inputSchema": {} }),
        ],
        "schemas" => vec![
            with_schema("bare", json!(true)),
            with_schema("empty", json!({ "type": "object" })),
            with_schema(
                "nested",
                json!({ "type": "object", "properties": { "any": true, "list": { "items": true } } }),
            ),
            with_schema("array", json!({ "type": "array" })),
            json!({ "name": "fine", "x-unknown": 1, "inputSchema": { "required": [], "properties": { "b": { "default": true } }, "additionalProperties": true, "type": "object" } }),
            json!({ "name": "numbers", "inputSchema": {}, "outputSchema": { "type": "array" } }),
        ],
        _ => ["a.b", "a_b", "x/y", "résumé", &"long".repeat(18)[..70]].map(tool).into(),
    };
    loop {
        let request = read();
        let page: usize = request["params"]["cursor"]
            .as_str()
            .map_or(0, |cursor| cursor.parse().expect("our cursor"));
        match (name().as_str(), request["method"].as_str().unwrap_or_default()) {
            ("paged", "tools/list") => {
                reply(
                    &request,
                    json!({ "tools": [tools[page]], "nextCursor": (page < 2).then(|| (page + 1).to_string()) }),
                );
            }
            ("endless", "tools/list") => {
                reply(&request, json!({ "tools": [], "nextCursor": (page + 1).to_string() }));
            }
            (name, "tools/call") => {
                if name == "grows" {
                    tools.push(tool("grown"));
                    notify("notifications/tools/list_changed", json!({}));
                }
                reply(&request, text(request["params"]["name"].as_str().unwrap_or_default()));
            }
            _ => be_legacy(&request, LEGACY, &tools),
        }
    }
}
