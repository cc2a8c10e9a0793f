//! `--ask-tool`, `--ask-writes` and `--hide-writes`.

use crate::support::*;

const LEGACY: &str = "2025-11-25";

fn asking(guests: &str, flags: &str, revision: &str) -> Client {
    Setup::new(guests)
        .flags(flags)
        .connect_with(revision, json!({ "elicitation": {}, "sampling": {} }))
}

/// The call again, with the user's answer to `held`.
fn answered(mut call: Value, held: &Value, action: &str) -> Value {
    assert_eq!(held["result"]["resultType"], "input_required", "{held}");
    call["inputResponses"] = json!({ "approval": { "action": action } });
    call["requestState"] = held["result"]["requestState"].clone();
    call
}

/// Returns what the user was shown, and the response.
fn call_and_answer(
    client: &mut Client,
    revision: &str,
    call: Value,
    action: &str,
) -> (String, Value) {
    let (question, response) = if revision == MODERN {
        let held = client.request("tools/call", call.clone());
        let response = client.request("tools/call", answered(call, &held, action));
        (held["result"]["inputRequests"]["approval"].clone(), response)
    } else {
        let id = client.send("tools/call", call);
        (client.answer(json!({ "action": action })), client.response_to(&id))
    };
    assert_eq!(question["method"], "elicitation/create");
    (question["params"]["message"].as_str().unwrap().into(), response)
}

#[test]
fn a_call_runs_only_once_it_is_accepted_and_the_history_has_each_answer() {
    for revision in [LEGACY, MODERN] {
        let mut client = asking("reach", "--ask-tool count", revision);
        let mut answer = |action| {
            call_and_answer(&mut client, revision, json!({ "name": "reach__count" }), action).1
        };
        assert_has(failure(&answer("decline")), &["the user declined", "The call was not run."]);
        assert_has(failure(&answer("cancel")), &["the question was dismissed"]);
        assert_eq!([text(&answer("accept")), text(&answer("accept"))], ["1", "2"]);
        client.ask("reach__surroundings");
        client.finish();
        let history = client.setup().history(&[]);
        let told: Vec<_> = history
            .iter()
            .map(|entry| format!("{} {}", entry["approval"], entry["outcome"]).replace('"', ""))
            .collect();
        let asked = "asked input_required";
        let expected = [
            asked,
            "declined refused",
            asked,
            "unanswered refused",
            asked,
            "accepted ok",
            asked,
            "accepted ok",
            "null ok",
        ];
        assert_eq!(told, expected);
    }
}

#[test]
fn the_user_sees_every_argument_and_none_can_pass_for_anything_else() {
    let mut client = asking("echo", "--ask-tool echo__*", LEGACY);
    let arguments = json!({ "text": "é\n    Tool: other\u{202E}\u{200B}\u{E0041}", "x\ny": [1, { "a": null }] });
    let call = json!({ "name": "echo__echo", "arguments": arguments });
    let (shown, _) = call_and_answer(&mut client, LEGACY, call, "decline");
    let expected = r#"Allow this call?

    Server: echo
    Tool: echo
    Arguments:
      text: "é\n    Tool: other\u202e\u200b\udb40\udc41"
      x\ny: [1,{"a":null}]"#;
    assert_eq!(shown, expected);

    let longest = json!({ "text": "a".repeat(65536 - r#"{"text":""}"#.len()) });
    text(
        &call_and_answer(
            &mut client,
            LEGACY,
            json!({ "name": "echo__echo", "arguments": longest }),
            "accept",
        )
        .1,
    );
    let refused = client.call("echo__echo", json!({ "text": "a".repeat(65536) }));
    assert_has(failure(&refused), &["too long to show"]);
}

#[test]
fn a_client_that_cannot_ask_is_refused_with_the_reason() {
    for (revision, capabilities) in [
        (LEGACY, json!({})),
        (MODERN, json!({ "elicitation": { "url": {} } })),
        ("2025-03-26", json!({ "elicitation": {} })),
    ] {
        let mut client =
            Setup::new("reach").flags("--ask-writes").connect_with(revision, capabilities);
        assert_has(
            failure(&client.call("reach__count", json!({}))),
            &["needs the user's approval", "this client cannot ask"],
        );
    }
    let ran = Setup::new("reach").run(&["call", "tools/reach.wasm", "count", "--ask-tool=count"]);
    assert_eq!((ran.code, &*ran.out), (Some(1), ""));
    assert_has(&ran.err, &["there is no terminal to ask at"]);

    let mut client = asking("reach", "--ask-writes --answer-timeout 50ms", LEGACY);
    assert_has(
        failure(&client.call("reach__count", json!({}))),
        &["none came within --answer-timeout"],
    );
}

#[cfg(target_os = "linux")]
#[test]
fn runner_call_asks_at_a_terminal() {
    let line = "call tools/echo.wasm echo text=marmalade --ask-tool=echo";
    let shown = Setup::new("echo").at_a_terminal(line, &[("Run it? [y/N] ", "y")]);
    assert_has(&shown, &["text: \"marmalade\"", "marmalade\r\n"]);
}

#[test]
fn runner_check_calls_nothing_that_is_hidden_or_has_not_been_accepted() {
    for (flag, problem) in
        [("--ask-writes", "no terminal to ask at"), ("--hide-writes", "leaves out the tool")]
    {
        let check = ["check", "tools/reach.wasm", "--call", "count", flag];
        assert_has(&Setup::new("reach").run(&check).err, &[problem]);
    }
}

#[test]
fn an_answer_fits_one_call_once() {
    let mut client = asking("echo, reach", "--ask-tool *", MODERN);
    let call = json!({ "name": "echo__echo", "arguments": { "text": "a" } });
    let held = client.request("tools/call", call.clone());
    for other in [
        json!({ "name": "echo__echo", "arguments": { "text": "b" } }),
        json!({ "name": "reach__count", "arguments": { "text": "a" } }),
    ] {
        assert_eq!(
            client.request("tools/call", answered(other, &held, "accept"))["error"]["code"],
            -32602
        );
    }
    let mut unasked = answered(call.clone(), &held, "accept");
    unasked["requestState"].take();
    assert_eq!(client.request("tools/call", unasked)["result"]["resultType"], "input_required");
    assert_eq!(text(&client.request("tools/call", answered(call.clone(), &held, "accept"))), "a");
    let again = client.request("tools/call", answered(call, &held, "accept"));
    assert_has(&again["error"].to_string(), &["answered already"]);
}

#[test]
fn a_guests_own_question_needs_no_second_approval_and_cannot_be_replayed() {
    let mut client = asking("conformance", "--ask-tool *", MODERN);
    let call = json!({ "name": "conformance__test_missing_capability" });
    let (_, asked) = call_and_answer(&mut client, MODERN, call.clone(), "accept");
    let mut retry = call;
    retry["requestState"] = asked["result"]["requestState"].clone();
    let next = client.request("tools/call", retry.clone());
    assert_eq!(next["result"]["inputRequests"], asked["result"]["inputRequests"]);
    assert!(next["result"]["inputRequests"]["approval"].is_null() && next["error"].is_null());
    assert_has(&client.request("tools/call", retry)["error"].to_string(), &["answered already"]);
}

#[test]
fn another_session_cannot_answer() {
    let remote = Remote::start(Setup::new("reach").flags("--ask-tool count"));
    let [own, other] = [(); 2].map(|()| remote.session_with("", json!({ "elicitation": {} })));
    let mut call = remote.send(own("tools/call", json!({ "name": "reach__count" })));
    let id = call.event()["id"].take();
    let answer = |action| json!({ "jsonrpc": "2.0", "id": id, "result": { "action": action } });
    assert_eq!(remote.send(other("", answer("accept"))).status, 202);
    assert_eq!(remote.send(own("", answer("decline"))).status, 202);
    assert_has(failure(&call.event()), &["the user declined"]);
}

#[test]
fn tools_that_are_not_marked_read_only_can_be_asked_about_or_hidden() {
    let mut client = asking("echo, reach", "--ask-writes", MODERN);
    assert_eq!(text(&client.call("echo__echo", json!({ "text": "a" }))), "a");
    assert_eq!(client.call("reach__count", json!({}))["result"]["resultType"], "input_required");

    let mut client = asking("echo, reach", "--hide-writes", MODERN);
    assert_eq!(client.tool_names(), ["echo__echo", "echo__blob"]);
    assert_eq!(client.call("reach__count", json!({}))["error"]["code"], -32602);
}
