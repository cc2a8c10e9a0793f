//! Ids, progress, cancellation, and requests that make no sense.

use crate::support::*;

#[test]
fn ids_are_echoed_exactly_and_guests_see_small_integers() {
    let mut client = serve("unruly", "");
    let ids = [json!(0), json!(""), json!(7), json!("7"), json!(u64::MAX)];
    for id in &ids {
        client.send_as(id, "tools/call", json!({ "name": "unruly__request" }));
    }
    // Ids 1 to 3 were the probe, `initialize` and the listing.
    for (id, guests) in ids.iter().zip(4..) {
        let seen: Value = serde_json::from_str(text(&client.response_to(id))).unwrap();
        assert_eq!((&seen["id"], &seen["params"]["name"]), (&json!(guests), &json!("request")));
    }
}

#[test]
fn an_id_cannot_be_in_flight_twice() {
    let mut client = serve("unruly", "");
    let id = client.begin_running("unruly__sleep", json!({ "ms": 3_600_000 }));
    client.send_as(&id, "ping", json!({}));
    assert_eq!(client.response_to(&id)["error"]["code"], -32600);
}

#[test]
fn a_reply_that_nobody_is_waiting_for_is_logged_and_discarded() {
    let mut client = serve("unruly", "");
    let replies = ["999", "$ID", "$ID"]
        .map(|id| format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"result\":{{\"content\":[]}}}}\n"));
    client.call("unruly__raw", json!({ "text": replies.concat() }));
    assert_eq!(client.ask("unruly__count"), "2");
    assert_has(
        &client.finish(),
        &["nobody is waiting for (id 999)", "nobody is waiting for (id 4)"],
    );
}

#[test]
fn progress_reaches_only_its_own_call_and_none_comes_late() {
    let mut client = serve("one=unruly, two=unruly", "");
    for guest in ["one", "two"] {
        let params = json!({ "name": format!("{guest}__progress"), "arguments": { "steps": 3, "ms": 5 }, "_meta": { "progressToken": guest } });
        client.send("tools/call", params);
    }
    assert_eq!([text(&client.response()), text(&client.response())], ["done"; 2]);
    client.call("one__progress", json!({ "steps": 2 }));
    client.finish();
    for guest in ["one", "two"] {
        let own = client
            .notifications
            .iter()
            .map(|it| &it["params"])
            .filter(|it| it["progressToken"] == guest);
        let expected = [1, 2, 3]
            .map(|step| json!({ "progressToken": guest, "progress": step, "message": guest }));
        assert!(own.eq(&expected), "{:?}", client.notifications);
    }
    assert_eq!(client.notifications.len(), 6);
}

#[test]
fn a_cancel_overtakes_the_queue_and_keeps_the_guests_state() {
    let mut client = serve("unruly", "");
    let running = client.begin_running("unruly__tick", json!({ "ms": 3_600_000 }));
    let queued = client.begin("unruly__count", json!({}));
    let last = client.begin("unruly__count", json!({}));
    client.cancel(&queued);
    client.cancel(&running);
    assert_eq!(text(&client.response_to(&last)), "2");
    assert_has(&client.finish(), &["stderr: cancelled 4\n"]);
}

#[test]
fn the_late_reply_to_a_cancelled_call_is_not_passed_on() {
    let mut client = serve("unruly", "");
    let id = client.begin_running("unruly__sleep", json!({ "ms": 700 }));
    client.cancel(&id);
    assert_eq!(client.ask("unruly__count"), "2");
    client.cancel(&id);
    client.cancel(&json!("never sent"));
    assert!(!client.finish().contains("WARN"));
}

#[test]
fn a_guest_that_ignores_a_cancel_is_stopped_when_others_wait() {
    let mut client = serve("unruly", "");
    let id = client.begin_running("unruly__spin", json!({}));
    client.cancel(&id);
    assert_eq!(client.ask("unruly__count"), "1");
    assert_has(&client.finish(), &["kept working on a call that had ended; its state is lost"]);
}

#[test]
fn nonsense_gets_the_prescribed_error_and_the_connection_lives() {
    for (revision, unknown_id) in
        [("2024-11-05", Some(&Value::Null)), ("2025-11-25", None), (MODERN, None)]
    {
        let mut client = Setup::new("echo").connect_as(revision);
        for (line, code, id) in [
            ("not json", -32700, unknown_id),
            ("42", -32600, unknown_id),
            (r#"[{"jsonrpc":"2.0","id":1,"method":"ping"}]"#, -32600, unknown_id),
            (r#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#, -32600, unknown_id),
            (r#"{"jsonrpc":"2.0","id":5,"method":"ping","params":{"#, -32700, Some(&json!(5))),
            (r#"{"jsonrpc":"2.0","id":5,"method":7}"#, -32600, Some(&json!(5))),
            (r#"{"jsonrpc":"1.0","id":5,"method":"ping"}"#, -32600, Some(&json!(5))),
            (r#"{"id":5,"method":"ping"}"#, -32600, Some(&json!(5))),
        ] {
            client.write(format!("{line}\n"));
            let response = client.response();
            assert_eq!(
                (&response["error"]["code"], response.get("id")),
                (&json!(code), id),
                "{line}"
            );
        }
        assert_eq!(client.request("no/such", json!({}))["error"]["code"], -32601);
        assert_eq!(client.request("tools/call", json!({}))["error"]["code"], -32602);
        assert_eq!(client.call("echo__nope", json!({}))["error"]["code"], -32602);
        assert_eq!(text(&client.call("echo__echo", json!({ "text": "alive" }))), "alive");
    }
}

#[test]
fn the_one_revision_with_batches_gets_them() {
    let mut client = Setup::new("echo").connect_as("2025-03-26");
    let echo = json!({ "name": "echo__echo", "arguments": { "text": "hi" } });
    client.write_json(&json!([
        { "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": echo },
        { "jsonrpc": "2.0", "method": "notifications/whatever" },
        { "jsonrpc": "2.0", "id": 2, "method": "ping" },
        7,
    ]));
    let batch = client.receive();
    assert_eq!(
        (text(&batch[0]), &batch[1]["id"], &batch[2]["error"]["code"]),
        ("hi", &json!(2), &json!(-32600))
    );
    let ping = |id| json!({ "jsonrpc": "2.0", "id": id, "method": "ping" });
    for (count, allowed) in [(0, false), (64, true), (65, false)] {
        client.write_json(&(0..count).map(ping).collect());
        assert_eq!(client.receive().is_array(), allowed);
    }
}

#[test]
fn a_client_message_past_its_limit_is_refused_and_the_connection_lives() {
    let mut client = serve("echo", "");
    let ping = |len: usize| {
        let envelope = r#"{"jsonrpc":"2.0","id":1,"method":"ping","params":{"x":""}}"#;
        envelope.replace(r#""""#, &format!("\"{}\"", "x".repeat(len - envelope.len()))) + "\n"
    };
    client.write(ping((64 << 20) + 1));
    assert_has(
        &client.response_to(&json!(1)).to_string(),
        &["-32600", "longer than the limit of 64 MiB"],
    );
    client.write(ping(64 << 20));
    assert_eq!(client.response()["result"], json!({}));
}

#[test]
fn a_full_queue_says_busy_at_once() {
    let mut client = serve("unruly", "");
    client.begin_running("unruly__sleep", json!({ "ms": 3_600_000 }));
    for _ in 0..1024 {
        client.begin("unruly__count", json!({}));
    }
    assert_has(
        failure(&client.call("unruly__count", json!({}))),
        &["is busy", "The call was not run."],
    );
}
