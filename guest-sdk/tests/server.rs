//! A server built natively, spoken to through buffers.

use guest_sdk::{Server, Tool};
use serde_json::{Value, json};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Add {
    /// How much to add.
    amount: u32,
}

fn converse(requests: &[Value]) -> Vec<Value> {
    let add = Tool::new("add", "Adds.", |total: &mut u32, context, Add { amount }| {
        context.progress(1, Some(1), "adding");
        *total = total.checked_add(amount).ok_or("too much")?;
        Ok(total.to_string())
    });
    let input: String = requests.iter().map(|request| format!("{request}\n")).collect();
    let mut output = Vec::new();
    Server::with_state("test", "1", 0).tool(add).serve(input.as_bytes(), &mut output).unwrap();
    serde_json::Deserializer::from_slice(&output).into_iter().map(Result::unwrap).collect()
}

fn request(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": "x", "method": method, "params": params })
}

fn add(amount: Value) -> Value {
    request("tools/call", json!({ "name": "add", "arguments": { "amount": amount } }))
}

#[test]
fn state_lasts_and_errors_reach_the_model() {
    let replies =
        converse(&[add(json!(2)), add(json!(u32::MAX)), add(json!("two")), add(json!(3))]);
    let text = |index: usize| replies[index]["result"]["content"][0]["text"].as_str().unwrap();
    assert_eq!([text(0), text(1), text(3)], ["2", "too much", "5"]);
    assert_eq!(text(2), "Invalid arguments: amount: invalid type: string \"two\", expected u32");
    assert_eq!(replies[1]["result"]["isError"], true);
}

#[test]
fn both_eras_get_their_own_form() {
    let meta = |version| json!({ "_meta": { "io.modelcontextprotocol/protocolVersion": version } });
    let replies = converse(&[
        request("tools/list", meta("2026-07-28")),
        request("tools/list", meta("1999-01-01")),
        request("initialize", json!({ "protocolVersion": "2025-03-26" })),
        request("tools/list", json!({})),
    ]);
    assert_eq!(replies[0]["result"]["resultType"], "complete");
    assert_eq!(replies[1]["error"]["code"], -32022);
    assert_eq!(replies[2]["result"]["protocolVersion"], "2025-03-26");
    let amount = json!({ "description": "How much to add.", "type": "integer", "minimum": 0 });
    let schema =
        json!({ "type": "object", "properties": { "amount": amount }, "required": ["amount"] });
    assert_eq!(
        replies[3]["result"],
        json!({ "tools": [{ "name": "add", "description": "Adds.", "inputSchema": schema }] })
    );
}

#[test]
fn progress_is_sent_only_when_asked_for() {
    let mut asking = add(json!(1));
    asking["params"]["_meta"] = json!({ "progressToken": 9 });
    let replies = converse(&[add(json!(1)), asking]);
    assert_eq!(replies.len(), 3);
    assert_eq!(
        replies[1]["params"],
        json!({ "progressToken": 9, "progress": 1, "total": 1, "message": "adding" })
    );
}

#[test]
fn a_malformed_request_is_answered_under_its_id() {
    let replies = converse(&[request("tools/call", json!({ "name": 7 }))]);
    assert_eq!((&replies[0]["id"], &replies[0]["error"]["code"]), (&json!("x"), &json!(-32600)));
}
