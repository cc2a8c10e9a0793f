//! `runner log` and `runner status`.

use std::fs;

use crate::support::*;

fn column(entries: &[Value], key: &str) -> Vec<Value> {
    entries.iter().map(|entry| entry[key].clone()).collect()
}

#[test]
fn each_call_of_every_runner_is_recorded_with_how_it_ended_and_what_it_reached() {
    let web = Web::start(|_| response("200 OK", &[], "hello"));
    let setup = Setup::new("echo, reach, unruly").flags(&format!("--allow-host {}", web.host()));
    setup.run(&["call", "tools/echo.wasm", "echo", "text=\u{1b}[2Jone"]).ok();
    let mut client = setup.session();
    client.call("reach__request", json!({ "url": web.url("/") }));
    client.call("reach__request", json!({ "url": "http://127.0.0.1:1/" }));
    client.call("unruly__exit", json!({}));
    let napping = client.begin_running("reach__nap", json!({ "path": "/never" }));
    client.cancel(&napping);
    client.finish();

    let all = setup.history(&[]);
    assert_eq!(column(&all, "guest"), ["echo", "reach", "reach", "unruly", "reach"]);
    assert_eq!(column(&all, "name"), ["echo", "request", "request", "exit", "nap"]);
    assert_eq!(column(&all, "outcome"), ["ok", "ok", "error", "failed", "cancelled"]);
    assert_eq!(all[1]["arguments"], json!({ "url": web.url("/") }).to_string());
    assert_eq!((&all[1]["hosts"], &all[2]["hosts"]), (&json!([web.host()]), &Value::Null));
    assert_has(&all[2]["denials"].to_string(), &["--allow-host 127.0.0.1:1"]);
    assert_has(&all[3]["reason"].to_string(), &["exited", "the database is locked"]);
    assert!(all.iter().all(|entry| entry["duration_ms"].as_f64() > Some(0.0)));

    assert_eq!(column(&setup.history(&["reach", "--failed"]), "outcome"), ["error", "cancelled"]);
    assert_eq!(column(&setup.history(&["--last=1"]), "name"), ["nap"]);
    let count = |since| setup.history(&["--since", since]).len();
    assert_eq!(["1h", "2020-01-01", "2999-01-01T09:30"].map(count), [5, 5, 0]);
    let shown = setup.flags("").run(&["log"]).ok();
    assert_has(
        &shown,
        &["  reach  request {", "  error in ", "\n    reached 127.0.0.1", "\n    denied a request"],
    );
    assert!(!shown.contains('\u{1b}'));
}

#[test]
fn calls_that_wait_for_their_guests_to_start_are_shown_in_the_order_in_which_they_arrived() {
    let setup = Setup::new("a=echo, b=echo");
    let mut client = setup.spawn();
    let guests = ["a", "b"].repeat(10);
    let request = |(id, guest)| {
        let mut body = modern("tools/call", json!({ "name": format!("{guest}__echo") })).body;
        (body["id"], body["params"]["arguments"]) = (json!(id), json!({ "text": "hi" }));
        format!("{body}\n")
    };
    client.write(guests.iter().enumerate().map(request).collect::<String>());
    for _ in &guests {
        assert_eq!(text(&client.receive()), "hi");
    }
    client.finish();
    assert_eq!(column(&setup.history(&[]), "guest"), guests);
}

#[test]
fn a_host_that_is_granted_and_does_not_answer_is_named_with_the_cause() {
    let closed = closed_address();
    let setup = Setup::new("reach").flags(&format!("--allow-host {closed}"));
    let mut client = setup.session();
    let url = format!("http://{closed}/?api_key=hunter2");
    let cause = format!("{closed} (cannot connect");
    assert_has(
        denial(&client.call("reach__request", json!({ "url": url }))),
        &["could not reach", &cause],
    );
    client.finish();
    let entry = &setup.history(&["--failed"])[0];
    assert_has(&entry["unreached"].to_string(), &[&cause]);
    assert_has(&entry["arguments"].to_string(), &["api_key=[secret]"]);
    assert_has(&setup.flags("").run(&["log", "raech"]).err, &["There are calls to reach."]);
}

#[test]
fn the_history_is_private_and_holds_no_secret_and_no_long_argument() {
    let setup = Setup::new("echo, reach").flags("--for reach --env API_KEY=hunter2-known");
    let mut client = setup.session();
    client.call("echo__echo", json!({ "text": "hunter2-known", "password": "hunter2-other" }));
    client.call("echo__echo", json!({ "text": "é".repeat(2_000_000) }));
    client.call("reach__leak", json!({}));
    client.finish();
    let all = setup.history(&[]);
    assert_eq!(all[0]["arguments"], r#"{"text":"[secret]","password":"[secret]"}"#);
    assert!(all[1]["arguments"].as_str().is_some_and(|it| it.len() < 1100 && it.ends_with("é...")));
    assert_has(&all[2]["reason"].to_string(), &["API_KEY is [secret]"]);
    let folder = setup.data_dir().join("history-v1");
    assert!(!fs::read_to_string(folder.join("1.jsonl")).unwrap().contains("hunter2"));
    #[cfg(unix)]
    assert!(is_private(&folder) && is_private(&folder.join("1.jsonl")));
    for own in ["history-v1", "secrets-v1", "imports-v1"] {
        let folder = setup.data_dir().join(own);
        fs::create_dir_all(&folder).unwrap();
        let grant = format!("--dir-rw={}", folder.display());
        assert_has(&setup.run(&["list", "tools", &grant]).err, &["may not write"]);
    }
}

#[test]
fn it_can_be_turned_off_for_one_guest_or_for_all() {
    for (flags, expected) in [("--for a --history off", 1), ("--history off", 0)] {
        let setup = Setup::new("a=reach, b=reach").flags(flags);
        let mut client = setup.session();
        assert_eq!([client.ask("a__count"), client.ask("b__count")], ["1", "1"]);
        client.finish();
        assert_eq!(setup.history(&[]).len(), expected);
        assert_eq!(setup.data_dir().join("history-v1").exists(), expected > 0);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_runner_that_is_killed_leaves_its_calls_and_the_one_that_it_was_in() {
    let setup = Setup::new("echo, reach");
    let mut follower = Client::new(setup.command(&["log", "--follow"]).spawn().unwrap());
    let mut client = setup.session();
    client.begin_running("reach__nap", json!({ "path": "/never" }));
    client.call("echo__echo", json!({ "text": "last words" }));
    follower.wait_for_output(r#""last words"}  ok in "#);
    client.child.kill().unwrap();
    assert_eq!(column(&setup.history(&[]), "outcome"), ["unfinished", "ok"]);
}

#[cfg(unix)]
#[test]
fn a_history_that_cannot_be_written_delays_no_call_and_no_exit() {
    let setup = Setup::new("echo");
    let folder = setup.data_dir().join("history-v1");
    fs::create_dir(&folder).unwrap();
    // Opening it blocks for ever, as a dead disk would.
    assert!(
        std::process::Command::new("mkfifo")
            .arg(folder.join("1.jsonl"))
            .status()
            .unwrap()
            .success()
    );
    let mut client = setup.session();
    for _ in 0..5000 {
        assert_eq!(text(&client.call("echo__echo", json!({ "text": "a" }))), "a");
    }
    client.finish();
}

#[test]
fn status_shows_each_guests_version_grants_last_use_and_what_is_wrong() {
    let registry = Registry::start();
    let setup = registry.probe("tool@1.2.3").setup().put("notes/x", "");
    setup.configure("add npm:tool --allow-host a.example --env API_KEY=hunter2").ok();
    setup.configure("add npm:tool --name other --dir notes").ok();
    setup.configure("call tool eval code=1").ok();
    assert_has(
        &setup.configure("status").ok(),
        &[
            "tool: npm:tool@1.2.3, with 2 tools",
            "grants     has the variable API_KEY\n             sends HTTP to a.example",
            " ago: eval, ok",
            "last used  no call is recorded",
        ],
    );
    setup.configure(r"call tool eval code=throw(JSON.stringify({error:404},null,2))");
    assert_has(&setup.configure("status tool").out, &[r#"{ "error": 404 }"#]);
    fs::remove_dir_all(setup.path("notes")).unwrap();
    let ran = setup.configure("status --json");
    let guests = ran.out.parse::<Value>().unwrap()["guests"].take();
    assert_eq!((ran.code, &guests[1]["problems"]), (Some(1), &json!([])));
    assert_has(&guests[0]["problems"].to_string(), &["cannot open the folder"]);
    assert!(!setup.configure("status tool").ok().contains("other"));

    let mut client = setup.serving(&[CONFIG]).connect();
    client.tools();
    failure(&client.call("other__eval", json!({})));
    client.finish();
    let failed = client.setup().history(&["other"]);
    assert_eq!(column(&failed, "method"), ["start", "tools/call"]);
    assert_has(&failed[1]["reason"].to_string(), &["cannot open the folder"]);
}
