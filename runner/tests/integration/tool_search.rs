//! `--tool-search`.

use crate::support::*;

fn searching(flags: &str) -> Client {
    let setup = Setup::new("echo, fetch, files, reach")
        .flags(&format!("--tool-search --for files --dir tools {flags}"));
    setup.connect_with(MODERN, json!({ "elicitation": {} }))
}

fn find(client: &mut Client, search: Value) -> Vec<Value> {
    let found = client.call("runner__find_tools", search);
    text(&found).lines().filter_map(|line| line.parse().ok()).collect()
}

#[test]
fn two_tools_find_and_call_all_the_others() {
    let mut client = searching("");
    assert_eq!(client.tool_names(), ["runner__find_tools", "runner__call_tool"]);
    let found = find(&mut client, json!({ "query": "show what is in a folder" }));
    assert!(
        found.len() <= 5 && found.iter().any(|tool| tool["name"] == "files__list"),
        "{found:?}"
    );
    let found = find(&mut client, json!({ "query": "echo", "limit": 1 }));
    assert_eq!((found.len(), &found[0]["name"]), (1, &json!("echo__echo")));
    assert!(found[0]["inputSchema"]["properties"]["text"].is_object());
    let call = json!({ "name": found[0]["name"], "arguments": { "text": "hello" } });
    assert_eq!(text(&client.call("runner__call_tool", call)), "hello");
    assert_has(
        text(&client.call("runner__find_tools", json!({ "query": "zyzzyva" }))),
        &["No tool matches"],
    );
}

#[test]
fn a_models_mistake_is_told_to_the_model() {
    let mut client = searching("");
    client.tools();
    for (tool, arguments, problem) in [
        ("runner__find_tools", json!({}), "Give `query`"),
        ("runner__call_tool", json!({}), "Give the tool's `name`"),
        ("runner__call_tool", json!({ "name": "runner__call_tool" }), "There is no tool"),
        ("runner__call_tool", json!({ "name": "echo__echo", "arguments": "{}" }), "as an object"),
    ] {
        assert_has(failure(&client.call(tool, arguments)), &[problem]);
    }
}

#[test]
fn what_is_found_and_called_is_under_the_same_rules() {
    let mut client = searching("--for echo --deny-tool blob --for reach --ask-tool count");
    assert!(
        find(&mut client, json!({ "query": "echo__blob", "limit": 25 }))
            .iter()
            .all(|tool| tool["name"] != "echo__blob")
    );
    assert_has(
        failure(&client.call("runner__call_tool", json!({ "name": "echo__blob" }))),
        &["There is no tool"],
    );

    // Whatever a model puts among the arguments, it is no answer.
    let mut inner = json!({ "name": "reach__count" });
    let held = client.call("runner__call_tool", inner.clone())["result"].take();
    assert_has(&held["inputRequests"].to_string(), &["Tool: count"]);
    let answer = json!({ "approval": { "action": "accept" } });
    (inner["requestState"], inner["inputResponses"]) =
        (held["requestState"].clone(), answer.clone());
    assert_eq!(client.call("runner__call_tool", inner)["result"]["resultType"], "input_required");
    let retry = json!({ "name": "runner__call_tool", "arguments": { "name": "reach__count" }, "requestState": held["requestState"], "inputResponses": answer });
    assert_eq!(text(&client.request("tools/call", retry)), "1");
}

#[test]
fn it_is_off_by_default() {
    let mut client = serve("echo", "");
    assert_eq!(
        client.call("runner__find_tools", json!({ "query": "echo" }))["error"]["code"],
        -32602
    );
}
