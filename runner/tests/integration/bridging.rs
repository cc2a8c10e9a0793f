//! Elicitation, sampling and roots, between clients and guests of either era.

use crate::support::*;

const LEGACY: &str = "2025-11-25";

fn able(guests: &str, flags: &str, revision: &str) -> Client {
    let capabilities =
        json!({ "elicitation": { "form": {}, "url": {} }, "sampling": {}, "roots": {} });
    Setup::new(guests).flags(&format!("--no-prefix {flags}")).connect_with(revision, capabilities)
}

fn answer_to(question: &Value) -> Value {
    match question["method"].as_str().unwrap() {
        "elicitation/create" => {
            json!({ "action": "accept", "content": { "name": "Ada", "color": "red" } })
        }
        "sampling/createMessage" => {
            json!({ "role": "assistant", "content": { "type": "text", "text": "Paris" }, "model": "m" })
        }
        _ => json!({ "roots": [{ "uri": "file:///work" }] }),
    }
}

fn ask(method: &str) -> Value {
    json!({ "name": "ask", "arguments": { "method": method, "params": { "message": "?" } } })
}

/// The retry that answers an `input_required`.
fn retry(mut params: Value, interim: &Value) -> Value {
    assert_eq!(interim["result"]["resultType"], "input_required", "{interim}");
    let questions = interim["result"]["inputRequests"].as_object().unwrap();
    params["inputResponses"] =
        questions.iter().map(|(key, it)| (key.clone(), answer_to(it))).collect();
    params["requestState"] = interim["result"]["requestState"].clone();
    params
}

/// Calls, and answers whatever is asked in either way. Returns the text, and how many were asked.
fn converse(client: &mut Client, params: Value) -> (String, usize) {
    client.send("tools/call", params.clone());
    let mut asked = 0;
    loop {
        let message = client.receive();
        if message["method"].is_string() {
            asked += 1;
            client.write_json(
                &json!({ "jsonrpc": "2.0", "id": message["id"], "result": answer_to(&message) }),
            );
        } else if let Some(questions) = message["result"]["inputRequests"].as_object() {
            asked += questions.len();
            client.send("tools/call", retry(params.clone(), &message));
        } else {
            return (text(&message).into(), asked);
        }
    }
}

#[test]
fn all_three_questions_work_in_all_four_pairings() {
    for revision in [LEGACY, MODERN] {
        let mut client = able("legacy, conformance", "", revision);
        for (method, expected) in [
            ("elicitation/create", "Ada"),
            ("sampling/createMessage", "Paris"),
            ("roots/list", "file:///work"),
        ] {
            let (said, asked) = converse(&mut client, ask(method));
            assert!(said.contains(expected) && asked == 1, "{said}");
        }
        let mut modern = |name| {
            converse(&mut client, json!({ "name": format!("test_input_required_result_{name}") }))
        };
        assert_eq!(
            modern("multiple_inputs"),
            ("Hello, Ada! LLM response: Paris file:///work".into(), 3)
        );
        assert_eq!(modern("multi_round"), ("Ada likes red".into(), 2));
    }
}

#[test]
fn a_client_that_lacks_the_capability_is_never_asked() {
    let mut client = Setup::new("legacy, conformance").flags("--no-prefix").connect_as(MODERN);
    for params in [ask("sampling/createMessage"), json!({ "name": "test_missing_capability" })] {
        let error = client.request("tools/call", params)["error"].take();
        assert_eq!(
            (&error["code"], &error["data"]),
            (&json!(-32021), &json!({ "requiredCapabilities": { "sampling": {} } }))
        );
    }
    assert_eq!(client.ask("log"), "null");

    let mut client = serve("legacy, conformance", "--no-prefix");
    assert_has(text(&client.request("tools/call", ask("sampling/createMessage"))), &["-32601"]);
    assert_eq!(client.call("test_missing_capability", json!({}))["error"]["code"], -32021);
    assert!(client.notifications.is_empty());
}

#[test]
fn state_cannot_be_forged_moved_to_another_request_or_taken_to_another_client() {
    let modern = json!({ "name": "test_input_required_result_elicitation", "arguments": { "a": 1, "b": 2 } });
    for params in [ask("roots/list"), modern] {
        let [mut client, mut other] = [(); 2].map(|()| able("legacy, conformance", "", MODERN));
        let honest = retry(params.clone(), &client.request("tools/call", params));
        let altered = |key: &str, value: Value| {
            let mut params = honest.clone();
            params[key] = value;
            params
        };
        let state = honest["requestState"].as_str().unwrap();
        for forged in [
            altered("requestState", json!(format!("X{}", &state[1..]))),
            altered("name", json!("log")),
            altered("arguments", json!({ "a": 2 })),
        ] {
            assert_eq!(client.request("tools/call", forged)["error"]["code"], -32602);
        }
        assert_eq!(other.request("tools/call", honest.clone())["error"]["code"], -32602);
        let mut respelled = honest.clone();
        respelled["arguments"] =
            honest["arguments"].as_object().unwrap().clone().into_iter().rev().collect();
        text(&client.request("tools/call", respelled));
    }
}

#[test]
fn state_is_bound_to_arguments_that_no_float_can_hold() {
    let mut client = able("legacy", "", MODERN);
    let mut call = |mut params: Value, number: &str| {
        params["arguments"]["amount"] = json!("NUMBER");
        params["_meta"]["io.modelcontextprotocol/protocolVersion"] = json!(MODERN);
        params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({ "roots": {} });
        let request =
            json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params });
        client.write(request.to_string().replace("\"NUMBER\"", number) + "\n");
        client.response()
    };
    for (asked, other) in [("1e999", "2e999"), ("100000000000000000001", "100000000000000000002")] {
        let honest = retry(ask("roots/list"), &call(ask("roots/list"), asked));
        assert_eq!(call(honest.clone(), other)["error"]["code"], -32602);
        text(&call(honest, asked));
    }
}

#[test]
fn a_parked_question_is_asked_again_until_it_is_answered_and_then_never() {
    let mut client = able("legacy", "", MODERN);
    let mut silent = retry(ask("roots/list"), &client.request("tools/call", ask("roots/list")));
    silent["inputResponses"] = json!({});
    let answered = retry(ask("roots/list"), &client.request("tools/call", silent));
    assert_has(text(&client.request("tools/call", answered.clone())), &["file:///work"]);
    assert_has(&client.request("tools/call", answered).to_string(), &["answered already"]);
}

#[test]
fn an_abandoned_question_expires_and_frees_its_guest_with_its_state() {
    let mut client = able("legacy", "--timeout 2s", MODERN);
    client.call("add", json!({ "uri": "legacy://kept" }));
    let late = retry(ask("roots/list"), &client.request("tools/call", ask("roots/list")));
    assert_eq!(client.ask("log"), "null");
    assert_has(
        failure(&client.request("tools/call", late)),
        &["asked a question that expired", "state was kept"],
    );
    assert_has(&client.request("resources/list", json!({})).to_string(), &["legacy://kept"]);
}

#[test]
fn a_legacy_client_is_told_when_its_question_is_void() {
    for params in [ask("roots/list"), json!({ "name": "test_input_required_result_list_roots" })] {
        let mut client =
            able("legacy, conformance", "--timeout 1s --answer-timeout 1500ms", LEGACY);
        client.tools();
        let id = client.send("tools/call", params.clone());
        let question = client.receive();
        assert_has(failure(&client.response_to(&id)), &["asked a question that expired"]);
        assert_eq!(client.notification()["params"]["requestId"], question["id"]);

        let id = client.send("tools/call", params);
        let question = client.receive();
        client.cancel(&id);
        assert_eq!(client.receive()["params"]["requestId"], question["id"]);
        assert_eq!(client.ask("first_roots"), r#"{"roots":[]}"#);
    }
}

#[test]
fn a_legacy_clients_refusal_reaches_the_guest_as_it_is() {
    let mut client = able("legacy", "", LEGACY);
    let id = client.send("tools/call", ask("sampling/createMessage"));
    let question = client.receive();
    client.write_json(&json!({ "jsonrpc": "2.0", "id": question["id"], "error": { "code": -1, "message": "User rejected" } }));
    assert_has(
        text(&client.response_to(&id)),
        &[r#""error":{"code":-1,"message":"User rejected"}"#],
    );
}

#[test]
fn the_error_that_asks_for_a_visit_becomes_a_question_for_a_modern_client() {
    let page = json!({ "mode": "url", "message": "Sign in", "url": "https://a.example/", "elicitationId": "e" });
    let error =
        json!({ "code": -32042, "message": "Sign in first", "data": { "elicitations": [page] } });
    assert_eq!(able("legacy", "", LEGACY).call("fail", error.clone())["error"], error);
    let asked =
        able("legacy", "", MODERN).call("fail", error)["result"]["inputRequests"]["0"].take();
    assert_eq!(
        asked["params"],
        json!({ "mode": "url", "message": "Sign in", "url": "https://a.example/" })
    );
}

#[test]
fn a_guest_that_asks_for_roots_as_it_starts_gets_its_granted_folders() {
    let mut client =
        Setup::new("legacy").put("data/x", "").flags("--no-prefix --dir data::/50%").connect();
    assert_eq!(client.ask("first_roots"), r#"{"roots":[{"uri":"file:///50%25"}]}"#);
}

/// A debug build panics if it reads spilled text on its I/O thread.
#[test]
fn an_enormous_request_for_input_is_refused_without_being_opened_on_the_io_thread() {
    let question =
        json!({ "method": "elicitation/create", "params": { "message": "x".repeat(3 << 20) } });
    let huge = json!({ "resultType": "input_required", "inputRequests": { "a": question } });
    for revision in [MODERN, "2025-11-25"] {
        let mut client = able("legacy", "", revision);
        failure(&client.call("result", huge.clone()));
        assert!(!client.finish().contains("panicked"));
    }
}
