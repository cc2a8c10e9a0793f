//! Guests that fail during a call.

use crate::support::*;

#[test]
fn each_way_of_dying_fails_the_call_with_its_cause_and_the_next_call_works() {
    let mut client = serve("unruly", "--timeout 2s --memory 64MiB");
    for (tool, arguments, expected) in [
        (
            "exit",
            json!({}),
            &["unruly: exited with status 1.", "End of its log:\n  fatal: the database is locked"]
                [..],
        ),
        ("trap", json!({}), &["trapped: wasm `unreachable`", "index out of range"]),
        (
            "hog",
            json!({ "mib": 64 }),
            &["stopped at its 64 MiB memory limit; raise it with --memory"],
        ),
        (
            "spin",
            json!({}),
            &[
                "no answer or progress in 2 s; raise it with --timeout",
                "It was computing.",
                "spinning",
            ],
        ),
        ("sleep", json!({ "ms": 3_600_000 }), &["--timeout", "It was sleeping"]),
    ] {
        let response = client.call(&format!("unruly__{tool}"), arguments);
        assert_has(failure(&response), expected);
        assert_has(failure(&response), &["Its state was lost"]);
        assert_eq!(client.ask("unruly__count"), "1");
    }
    assert_eq!(text(&client.call("unruly__hog", json!({ "mib": 60 }))), "done");
}

#[test]
fn progress_extends_the_timeout_but_not_the_ceiling() {
    let mut client = serve("unruly", "--timeout 1500ms --max-time 4s");
    assert_eq!(text(&client.call("unruly__progress", json!({ "steps": 8, "ms": 250 }))), "done");
    assert_has(
        failure(&client.call("unruly__progress", json!({ "steps": 1000, "ms": 250 }))),
        &["no answer in 4 s; raise it with --max-time"],
    );
}

#[test]
fn a_guest_that_can_never_answer_is_caught_without_waiting() {
    let mut client = serve("unruly", "--timeout 1h --max-time 1h");
    assert_has(
        failure(&client.call("unruly__forget", json!({}))),
        &["can never answer", "flush", "its state was kept"],
    );
    let unended =
        client.call("unruly__raw", json!({ "text": r#"{"jsonrpc":"2.0","id":$ID,"result":{}}"# }));
    assert_has(failure(&unended), &["wrote 36 bytes of a line", "newline"]);
    assert_eq!(client.ask("unruly__count"), "3");
}

#[test]
fn a_guest_that_waits_on_a_timer_is_never_accused() {
    let mut client = serve("unruly", "");
    for tool in ["unruly__sleep", "unruly__tick"] {
        assert_eq!(text(&client.call(tool, json!({ "ms": 1200 }))), "done");
    }
}

#[test]
fn a_healthy_guest_answers_beside_more_spinners_than_cores() {
    let count = std::thread::available_parallelism().unwrap().get() + 2;
    let spinners: Vec<_> = (0..count).map(|index| format!("s{index}=unruly")).collect();
    let mut client = serve(&format!("echo, {}", spinners.join(", ")), "--timeout 1h");
    for index in 0..count {
        client.begin_running(&format!("s{index}__spin"), json!({}));
    }
    for _ in 0..200 {
        assert_eq!(text(&client.call("echo__echo", json!({ "text": "hi" }))), "hi");
    }
}

#[test]
fn a_guest_has_no_files_environment_or_network() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let response = serve("unruly", "")
        .call("unruly__probe", json!({ "port": listener.local_addr().unwrap().port() }));
    assert_eq!(text(&response), "[true,true,true,true]");
}
