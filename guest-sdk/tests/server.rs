//! A server built natively, spoken to through buffers.

use guest_sdk::{Context, Level, Message, Result, prompt, resource, server, tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Deserialize, Serialize, JsonSchema)]
struct Tree {
    label: Option<u8>,
    children: Vec<Tree>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Tone {
    Warm,
    Wry,
    Cold,
}

#[derive(Deserialize, JsonSchema)]
struct Name {
    name: String,
}

/// Adds.
///
/// It remembers.
#[tool(idempotent = false, title = "Add")]
fn add(
    total: &mut u32,
    context: &mut Context,
    /// How much to add.
    amount: u32,
) -> Result<u32> {
    context.progress(1, Some(1), "adding");
    context.log(Level::Info, "added");
    *total = total.checked_add(amount).ok_or("too much")?;
    context.resource_updated("total://now");
    context.set_visible("secret", true);
    Ok(*total)
}

/// Takes awkward types.
#[tool(name = "awk.ward")]
fn awkward(r#type: Option<Tone>, any: Value, list: &[Value], pair: (f32, i8), tree: Tree) -> Tree {
    drop((r#type, any, list, pair));
    tree
}

/// Asks twice.
#[tool]
fn interview(context: &mut Context) -> Result<String> {
    let Name { name } = context.elicit("name", "Who?")?.ok_or("declined")?;
    Ok(format!("{name}: {}", context.sample("joke", &name, 10)?))
}

/// Panics, or says whether it was cancelled.
#[tool(hidden)]
fn secret(context: &mut Context, boom: bool) -> String {
    assert!(!boom, "boom");
    context.is_cancelled().to_string()
}

/// Greets.
#[prompt]
fn greet(
    total: &u32,
    #[complete(names)] name: &str,
    times: usize,
    tone: Option<Tone>,
) -> Vec<Message> {
    vec![name.repeat(times).into(), Message::assistant(format!("{total} {}", tone.is_some()))]
}

fn names(total: &u32, typed: &str) -> Vec<String> {
    vec![format!("{typed}{total}")]
}

/// The total.
#[resource("total://now", media_type = "text/plain")]
fn total(total: &u32) -> String {
    total.to_string()
}

/// Bytes.
#[resource("bytes://{count}/of/{+text}")]
fn bytes(count: usize, text: &str) -> Option<Vec<u8>> {
    (count > 0).then(|| text.repeat(count).into())
}

fn converse(messages: &[Value]) -> Vec<Value> {
    let input: String = messages.iter().map(|message| format!("{message}\n")).collect();
    let mut output = Vec::new();
    let server = server![0 => add, awkward, interview, secret, greet, total, bytes];
    server.serve(input.as_bytes(), &mut output).unwrap();
    serde_json::Deserializer::from_slice(&output).into_iter().map(Result::unwrap).collect()
}

fn request(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": "x", "method": method, "params": params })
}

fn ask(method: &str, params: Value) -> Value {
    converse(&[request(method, params)]).remove(0)
}

fn call(name: &str, arguments: Value) -> Value {
    request("tools/call", json!({ "name": name, "arguments": arguments }))
}

fn modern(mut request: Value, capabilities: Value) -> Value {
    let meta = &mut request["params"]["_meta"];
    meta["io.modelcontextprotocol/protocolVersion"] = json!("2026-07-28");
    meta["io.modelcontextprotocol/clientCapabilities"] = capabilities;
    request
}

fn initialize(capabilities: Value) -> Value {
    request("initialize", json!({ "protocolVersion": "2025-06-18", "capabilities": capabilities }))
}

fn text(reply: &Value) -> &str {
    reply["result"]["content"][0]["text"].as_str().unwrap()
}

fn methods(replies: &[Value]) -> Vec<&str> {
    replies
        .iter()
        .map(|it| it["method"].as_str().unwrap_or("reply").trim_start_matches("notifications/"))
        .collect()
}

#[test]
fn state_lasts_and_errors_reach_the_model() {
    let replies = converse(
        &[json!(2), json!(u32::MAX), json!("two"), json!(3)]
            .map(|amount| call("add", json!({ "amount": amount }))),
    );
    assert_eq!([0, 1, 3].map(|index| text(&replies[index])), ["2", "too much", "5"]);
    assert_eq!(
        text(&replies[2]),
        "Invalid arguments: amount: invalid type: string \"two\", expected u32"
    );
    assert_eq!(replies[1]["result"]["isError"], true);
    assert_eq!(replies[3]["result"]["structuredContent"], json!({ "result": 5 }));
}

#[test]
fn a_signature_becomes_plain_schemas() {
    let tools = ask("tools/list", json!({}))["result"]["tools"].take();
    let number = json!({ "type": "integer", "minimum": 0 });
    let amount = json!({ "description": "How much to add.", "type": "integer", "minimum": 0 });
    let expected = json!({
        "name": "add",
        "title": "Add",
        "description": "Adds.\n\nIt remembers.",
        "annotations": { "idempotentHint": false },
        "inputSchema": { "type": "object", "properties": { "amount": amount }, "required": ["amount"] },
        "outputSchema": { "type": "object", "properties": { "result": number }, "required": ["result"] },
    });
    assert_eq!(tools[0], expected);
    let awkward = &tools[1]["inputSchema"]["properties"];
    assert_eq!(awkward["type"], json!({ "type": "string", "enum": ["warm", "wry", "cold"] }));
    assert_eq!(
        [&awkward["any"], &awkward["list"]["items"], &awkward["pair"]["items"]],
        [&json!({}); 3]
    );
    assert_eq!(awkward["tree"]["properties"]["children"]["items"]["$ref"], "#/$defs/Tree");
    assert_eq!(tools[1]["outputSchema"]["properties"]["label"]["type"], json!(["integer", "null"]));
    assert!(!tools.to_string().contains("format") && !tools.to_string().contains(":true"));
}

#[test]
fn both_eras_get_their_own_form() {
    let mut unknown = request("tools/list", json!({}));
    unknown["params"]["_meta"] = json!({ "io.modelcontextprotocol/protocolVersion": "1999-01-01" });
    let replies = converse(&[
        modern(request("tools/list", json!({})), json!({})),
        unknown,
        initialize(json!({})),
        request("tools/list", json!({})),
    ]);
    assert_eq!(
        (&replies[0]["result"]["resultType"], &replies[0]["result"]["ttlMs"]),
        (&json!("complete"), &json!(0))
    );
    assert_eq!(replies[1]["error"]["code"], -32022);
    assert_eq!(replies[2]["result"]["protocolVersion"], "2025-06-18");
    assert_eq!(replies[3]["result"].as_object().unwrap().len(), 1);
}

#[test]
fn notifications_go_only_to_those_who_asked() {
    let add = || call("add", json!({ "amount": 1 }));
    assert_eq!(methods(&converse(&[modern(add(), json!({}))])), ["reply"]);

    let mut asking = modern(add(), json!({}));
    asking["params"]["_meta"]["progressToken"] = json!(9);
    asking["params"]["_meta"]["io.modelcontextprotocol/logLevel"] = json!("info");
    let filter = json!({ "notifications": { "toolsListChanged": true, "resourceSubscriptions": ["total://now"] } });
    let replies = converse(&[modern(request("subscriptions/listen", filter), json!({})), asking]);
    assert_eq!(
        methods(&replies),
        [
            "subscriptions/acknowledged",
            "progress",
            "message",
            "resources/updated",
            "tools/list_changed",
            "reply"
        ]
    );
    assert_eq!(
        replies[1]["params"],
        json!({ "progressToken": 9, "progress": 1, "total": 1, "message": "adding" })
    );
    assert_eq!(replies[4]["params"]["_meta"]["io.modelcontextprotocol/subscriptionId"], "x");

    let subscribe = request("resources/subscribe", json!({ "uri": "total://now" }));
    let replies = converse(&[
        initialize(json!({})),
        request("logging/setLevel", json!({ "level": "error" })),
        subscribe,
        add(),
    ]);
    assert_eq!(methods(&replies[3..]), ["resources/updated", "tools/list_changed", "reply"]);
}

#[test]
fn questions_work_alike_in_both_eras() {
    let able = json!({ "elicitation": {}, "sampling": {} });
    let answers = [
        ("name", json!({ "action": "accept", "content": { "name": "A" } })),
        ("joke", json!({ "content": { "type": "text", "text": "B" } })),
    ];
    let mut retry = modern(call("interview", json!({})), able.clone());
    for (key, answer) in &answers {
        let asked = converse(&[retry.clone()]).remove(0)["result"].take();
        assert!(asked["resultType"] == "input_required" && asked["inputRequests"][key].is_object());
        retry["params"]["requestState"] = asked["requestState"].clone();
        retry["params"]["inputResponses"] = json!({ *key: answer });
    }
    assert_eq!(text(&converse(&[retry])[0]), "A: B");

    let answer = |id: usize| json!({ "jsonrpc": "2.0", "id": id, "result": answers[id - 1].1 });
    let replies = converse(&[
        initialize(able),
        call("interview", json!({})),
        request("ping", json!({})),
        answer(1),
        answer(2),
    ]);
    assert_eq!(
        methods(&replies),
        ["reply", "elicitation/create", "sampling/createMessage", "reply", "reply"]
    );
    assert_eq!(text(&replies[3]), "A: B");

    let unable = converse(&[modern(call("interview", json!({})), json!({}))]).remove(0);
    assert_eq!(unable["error"]["data"]["requiredCapabilities"], json!({ "elicitation": {} }));
}

#[test]
fn a_panic_reaches_the_caller_and_a_cancel_the_tool() {
    let cancel = json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": "x" } });
    let [boom, calm] = [true, false].map(|boom| call("secret", json!({ "boom": boom })));
    let replies = converse(&[
        calm.clone(),
        call("add", json!({ "amount": 1 })),
        boom,
        calm.clone(),
        cancel,
        calm,
    ]);
    assert_eq!(replies[0]["error"]["message"], "Unknown tool: secret");
    assert!(text(&replies[2]).contains("tests/server.rs:") || cfg!(windows));
    assert!(text(&replies[2]).ends_with(": boom"));
    assert_eq!((replies.len(), text(&replies[3])), (4, "false"));
}

#[test]
fn prompts_take_typed_arguments_and_complete_them() {
    let listed = ask("prompts/list", json!({}));
    assert_eq!(
        listed["result"]["prompts"][0]["arguments"][2],
        json!({ "name": "tone", "required": false })
    );
    let got =
        ask("prompts/get", json!({ "name": "greet", "arguments": { "name": "7", "times": "2" } }));
    let message = |role, text| json!({ "role": role, "content": { "type": "text", "text": text } });
    assert_eq!(
        got["result"]["messages"],
        json!([message("user", "77"), message("assistant", "0 false")])
    );
    assert_eq!(ask("prompts/get", json!({ "name": "greet" }))["error"]["code"], -32602);
    for (name, expected) in [("name", json!(["w0"])), ("tone", json!(["warm", "wry"]))] {
        let params = json!({ "ref": { "type": "ref/prompt", "name": "greet" }, "argument": { "name": name, "value": "w" } });
        assert_eq!(ask("completion/complete", params)["result"]["completion"]["values"], expected);
    }
}

#[test]
fn resources_are_found_by_uri_or_template() {
    let read = |uri| ask("resources/read", json!({ "uri": uri }));
    assert_eq!(
        read("total://now")["result"]["contents"],
        json!([{ "uri": "total://now", "mimeType": "text/plain", "text": "0" }])
    );
    assert_eq!(read("bytes://2/of/a/%20")["result"]["contents"][0]["blob"], "YS8gYS8g");
    for missing in ["bytes://0/of/a", "bytes://1/2/of/a", "total://nowhere"] {
        assert_eq!(read(missing)["error"]["code"], -32002);
    }
}

#[test]
fn a_malformed_request_is_answered_under_its_id() {
    let reply = ask("tools/call", json!({ "name": 7 }));
    assert_eq!((&reply["id"], &reply["error"]["code"]), (&json!("x"), &json!(-32602)));
}
