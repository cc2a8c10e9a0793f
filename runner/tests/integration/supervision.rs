//! Guests that fail during a call.

use crate::support::*;

#[test]
fn each_way_of_dying_fails_the_call_with_its_cause_and_the_next_call_works() {
    let mut client = serve("unruly", "--timeout 2s --memory 64MiB");
    client.tools();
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

#[test]
fn a_guest_that_works_for_ever_between_looks_at_its_input_is_stopped() {
    let mut client = serve("overlapping", "--no-prefix --max-time 1s");
    client.tools();
    client.ask("busy");
    client.wait_for_log("went on computing for --max-time with no call to answer");
}

#[test]
fn one_deadline_covers_every_round_of_a_call() {
    let mut client = serve("legacy", "--no-prefix --max-time 1s");
    client.tools();
    let again = client.call("result", json!({ "resultType": "input_required" }));
    assert_has(failure(&again), &["no answer in 1 s", "--max-time"]);
}

#[test]
fn state_that_is_lost_to_a_listing_is_told_of() {
    let mut client = serve("overlapping", "--no-prefix --timeout 2s");
    client.ask("stick");
    client.request("resources/list", json!({}));
    client.wait_for_log("did not list its resources");
    let timed_out = client.call("hold", json!({}));
    assert_has(failure(&timed_out), &["Before this call", "did not list its resources"]);
}

#[cfg(unix)]
#[test]
fn time_that_the_runner_is_stopped_for_counts_against_no_call() {
    let setup = Setup::new("reach").put("data/x", "");
    let mut client = setup.flags("--no-prefix --dir data::/data --timeout 3s").connect();
    client.tools();
    let napping = client.begin_running("nap", json!({ "path": "/data/wake" }));
    let pause = format!("kill -STOP {0}; sleep 4; kill -CONT {0}", client.child.id());
    assert!(std::process::Command::new("sh").args(["-c", &pause]).status().unwrap().success());
    client.request("ping", json!({}));
    std::fs::write(client.setup().path("data/wake"), "").unwrap();
    assert_eq!(text(&client.response_to(&napping)), "woke");
}

#[test]
fn a_guest_that_could_not_be_loaded_for_a_moment_is_tried_again() {
    let setup = Setup::new("reach");
    setup.session().tools();
    let mut client = setup.session();
    client.tools();
    std::fs::remove_dir_all(setup.path("cache/entries")).unwrap();
    std::fs::rename(setup.path("tools/reach.wasm"), setup.path("away")).unwrap();
    assert_has(failure(&client.call("reach__count", json!({}))), &["cannot be read"]);
    std::fs::rename(setup.path("away"), setup.path("tools/reach.wasm")).unwrap();
    client.wait_for_log("compiled in");
    assert_eq!(client.ask("reach__count"), "1");
}
