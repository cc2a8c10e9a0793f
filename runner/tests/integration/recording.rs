//! `--record`: what is kept, what is never in it, and that it changes no result.

use std::fs;

use crate::support::*;

fn holds(recording: &std::path::Path, text: &str) -> bool {
    frames_of(recording).iter().any(|frame| memchr::memmem::find(frame, text.as_bytes()).is_some())
}

#[test]
fn nothing_is_recorded_unless_it_is_asked_for_and_a_guest_is_served_or_called() {
    let setup = Setup::new("echo");
    setup.run(&["call", "tools/echo.wasm", "echo", "text=a"]).ok();
    setup.run(&["list", "tools", RECORD]).ok();
    assert!(setup.recordings().is_empty());
    setup.run(&["call", "tools/echo.wasm", "echo", "text=a", RECORD]).ok();
    #[cfg(unix)]
    assert!(is_private(&setup.only_recording()) && is_private(&setup.path("recordings")));
    assert_eq!(setup.replayed_results(&setup.only_recording())[0]["content"][0]["text"], "a");
}

#[test]
fn with_record_keep_failed_only_an_instance_with_a_failed_call_is_kept_and_the_log_points_to_it() {
    let settings = "version = 1\n[guests.reach]\npath = '../tools/reach.wasm'\nrecord = '../recordings'\nrecord-keep = 'failed'";
    let setup = Setup::new("reach").put("conf/runner.toml", settings).serving(&[CONFIG]);
    let mut client = setup.session();
    client.ask("reach__count");
    client.finish();
    assert_eq!(fs::read_dir(setup.path("recordings")).unwrap().count(), 0);

    for (tool, arguments) in
        [("reach__file", json!({ "op": "read", "path": "/none" })), ("reach__leak", json!({}))]
    {
        let mut client = setup.session();
        client.ask("reach__count");
        client.call(tool, arguments);
        client.finish();
        let failed = setup.history(&["--failed"]).pop().unwrap();
        let results = setup.replayed_results(failed["recording"].as_str().unwrap().as_ref());
        assert_eq!((results.len(), &results[0]["content"][0]["text"]), (2, &json!("1")));
    }
    assert_eq!(setup.recordings().len(), 2);
    assert_has(&setup.run(&["log", "--failed"]).ok(), &["replay it with `runner replay "]);
}

#[test]
fn a_held_secret_is_never_in_a_recording_and_inspect_names_those_that_are() {
    let (held, plain) = ("held-0123456789abcdef", "plain-0123456789abcdef");
    let web = Web::start(|request| response("200 OK", &[], request));
    let setup = Setup::new("reach").put("held", held).put("plain", plain).put("work/copy", held);
    let setup = setup.put("work/notes", "ghp_0123456789abcdefghij0123456789abcdef").flags(&format!(
        "{RECORD} --secret-file KEY=held --secret-host KEY={} --secret-file OTHER=plain --dir work::/work",
        web.host()
    ));
    let mut client = setup.session();
    text(&client.call("reach__get_with_key", json!({ "url": web.url("/a"), "scheme": "Bearer" })));
    client.call("reach__surroundings", json!({ "password": "hunter2" }));
    for path in ["/work/notes", "/work/copy"] {
        text(&client.call("reach__file", json!({ "op": "read", "path": path })));
    }
    client.finish();
    assert!(web.requests()[0].contains(held));

    let recording = setup.only_recording();
    assert_eq!([held, plain].map(|secret| holds(&recording, secret)), [false, true]);
    let replayed = setup.replay(&recording, &[]).ok();
    assert_has(&replayed, &["came upon a secret that is held back from it", "Replayed exactly"]);
    assert!(!replayed.contains(plain));
    assert_has(
        &setup.replay(&recording, &["--inspect"]).ok(),
        &[
            "Secrets that are in it:\n    the variable OTHER\n",
            "a key or a password, in call 2",
            "a key or a password, in /work/notes",
            "Held secrets, which are not in it:\n    KEY\n",
            "/work/notes: read 40",
            &format!("received:\n    {}\n", web.host()),
        ],
    );
}

#[test]
fn no_guest_reaches_a_recording_even_of_another_runner() {
    let setup = Setup::new("reach");
    setup.run(&["call", "tools/reach.wasm", "count", RECORD]).ok();
    let recording = setup.only_recording();
    let path = format!("/r/{}", recording.file_name().unwrap().display());
    let mut client = setup.flags("--dir-rw recordings::/r").connect();
    for op in ["read", "write", "remove", "rename", "hardlink"] {
        let refused =
            client.call("reach__file", json!({ "op": op, "path": path, "other": "/r/a" }));
        assert_has(denial(&refused), &["no guest may see a recording"]);
    }
}

#[test]
fn at_the_limit_the_recording_is_cut_and_the_calls_go_on() {
    let setup = Setup::new("echo").flags(&format!("{RECORD} --record-limit 64KiB"));
    let (mut client, long) = (setup.session(), "x".repeat(20_000));
    for _ in 0..5 {
        assert_eq!(text(&client.call("echo__echo", json!({ "text": long }))), long);
    }
    client.call("echo__echo", json!({}));
    assert_has(&client.finish(), &["echo: goes on unrecorded, since it reached"]);
    assert!(setup.history(&["--failed"])[0]["recording"].is_null());
    let replayed = setup.replay(&setup.only_recording(), &[]).ok();
    assert_has(
        &replayed,
        &["1. echo", "it reached the --record-limit of 64 KiB", "Replayed exactly"],
    );
    assert!(!replayed.contains("3. echo"));
}

#[test]
fn a_folder_that_cannot_be_written_is_logged_and_changes_no_result() {
    let mut client = Setup::new("reach").put("recordings", "a file").flags(RECORD).connect();
    assert_eq!(client.ask("reach__count"), "1");
    client.wait_for_log("reach: goes on unrecorded, since");
    assert_eq!(client.ask("reach__count"), "2");
    let called = client.setup().run(&["call", "tools/reach.wasm", "count"]);
    assert_has(&called.err, &["reach goes on unrecorded, since"]);
}

#[test]
fn the_recording_of_a_runner_that_was_killed_replays_as_far_as_it_goes() {
    let setup = Setup::new("reach").flags(RECORD);
    let mut client = setup.session();
    client.ask("reach__count");
    client.wait_for_log("reach: is recorded in");
    let recording = setup.only_recording();
    while !setup.replay(&recording, &[]).out.contains("1. count {}\n    1") {}
    client.child.kill().unwrap();
    client.child.wait().unwrap();
    assert_has(
        &setup.replay(&recording, &[]).ok(),
        &["is cut after", "the runner was killed", "Replayed exactly"],
    );
}
