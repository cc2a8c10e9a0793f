//! `runner check`.

#[cfg(target_os = "linux")]
use std::{io::Write, process::Stdio};

use crate::support::*;

/// The exit code, and the report.
fn check(setup: &Setup, words: &[&str]) -> (Option<i32>, Value) {
    let ran = setup.run(&[&["check", "tools", "--json"], words].concat());
    (ran.code, serde_json::from_str(&ran.out).expect(&ran.err))
}

fn kinds(report: &Value) -> Vec<&str> {
    report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| finding["kind"].as_str().unwrap())
        .collect()
}

#[test]
fn the_samples_have_nothing_to_fix() {
    let (code, report) =
        check(&Setup::cold("echo"), &["--call", "blob", "--args", r#"{"bytes":200000}"#]);
    assert_eq!(
        (code, kinds(&report), report["runs"].as_array().unwrap().len()),
        (Some(0), vec![], 24)
    );
    let (code, report) = check(
        &Setup::cold("slides"),
        &[
            "--pipe=sync",
            "--call=create_presentation",
            r#"--args={"title":"A"}"#,
            "--call=add_slide",
            r#"--args={"presentation":1,"title":"B"}"#,
            "--call=preview_slide",
            r#"--args={"presentation":1,"slide":1}"#,
        ],
    );
    assert_eq!((code, kinds(&report), &report["notes"]), (Some(0), vec![], &json!([])));
    assert_eq!(
        report["runs"][3]["outcome"], "deadlocked",
        "a host that never reads is at fault, and is still shown"
    );
}

#[test]
fn the_incident_is_a_finding_and_the_report_is_the_same_every_time() {
    let (setup, words) =
        (Setup::cold("unruly"), ["--call", "flood", "--args", r#"{"unit":"x","times":100000}"#]);
    let (code, report) = check(&setup, &words);
    assert_eq!((code, kinds(&report)), (Some(1), vec!["long-log-line", "hang"]));
    let scanner =
        report["runs"].as_array().unwrap().iter().filter(|run| run["reader"] == "scanner");
    assert!(scanner.map(|run| &run["outcome"]).eq([
        "completed",
        "deadlocked",
        "deadlocked",
        "deadlocked"
    ]));
    assert_eq!(check(&setup, &words).1, report);
    let table = setup.run(&[&["check", "tools"], &words[..]].concat()).out;
    assert_has(
        &table,
        &["quit at byte 65,536", "Fix: Keep every log line under 64 KiB", "2 to fix"],
    );
}

#[test]
fn each_bad_habit_is_found_and_only_named_tools_are_called() {
    let setup = Setup::cold("unruly");
    assert_eq!(check(&setup, &[]).0, Some(0));
    let reply = r#"{"jsonrpc":"2.0","id":$ID,"result":{"x":""#;
    for (tool, arguments, kind) in [
        ("raw", json!({ "text": format!("Ready!\n{reply}\"}}}}\n") }), "stdout-noise"),
        ("raw", json!({ "text": format!("{reply}ÿ\"}}}}\n") }), "invalid-unicode"),
        (
            "stream",
            json!({ "before": reply, "unit": "x", "times": 600_000, "after": "\"}}\n" }),
            "large-result",
        ),
        ("linger", json!({}), "no-exit"),
        ("forget", json!({}), "hang"),
        ("poll", json!({}), "hang"),
        ("trap", json!({}), "crash"),
    ] {
        let (code, report) = check(
            &setup,
            &[
                "--reader=drains",
                "--pipe=linux",
                "--call=count",
                "--call",
                tool,
                "--args",
                &arguments.to_string(),
            ],
        );
        assert_eq!((code, kinds(&report)), (Some(1), vec![kind]));
    }
    for (words, cause) in
        [(["--call=nope"], "has no tool `nope`"), (["--args={}"], "must follow its own --call")]
    {
        let ran = setup.run(&["check", "tools", words[0]]);
        assert_eq!(ran.code, Some(2));
        assert_has(&ran.err, &[cause]);
    }
    assert_eq!(kinds(&check(&Setup::cold("lists"), &[]).1), ["bad-name"; 4]);
    assert_eq!(kinds(&check(&Setup::cold("schemas=lists"), &[]).1), ["bad-schema"; 5]);
}

#[test]
fn the_page_stands_alone_and_a_guests_text_stays_text() {
    let (setup, noise) = (
        Setup::cold("unruly"),
        json!({ "text": "<script>alert(1)</script>\u{1b}[2J\n" }).to_string(),
    );
    let ran = setup.run(&["check", "tools", "--call=raw", "--args", &noise, "--report=page.html"]);
    let page = std::fs::read_to_string(setup.path("page.html")).unwrap();
    assert_has(&page, &["&#60;script&#62;alert(1)", "<svg", "stalled here"]);
    assert!(!["<script", "src=", "http:", "https:", "\u{1b}"].iter().any(|it| page.contains(it)));
    assert!(!ran.out.contains('\u{1b}'));
}

#[test]
fn a_call_with_real_effects_is_announced_first() {
    let web = Web::start(|_| response("200 OK", &[], "ok"));
    let setup = Setup::cold("reach").put("out/file", "");
    let call =
        ["check", "tools", "--json", "--reader=drains", "--pipe=linux", "--call=request", "--args"];
    let arguments = json!({ "url": web.url("/") }).to_string();
    let ran = setup.run(&[&call[..], &[&arguments, "--allow-host", &web.host()]].concat());
    assert_has(&ran.err, &["`request` is not marked read-only", "called 2 times", "its hosts"]);
    assert_eq!(
        (ran.out.parse::<Value>().unwrap()["unexercised"].take(), web.requests().len()),
        (json!([]), 2)
    );
    assert_eq!(setup.run(&[&call[..], &[&arguments]].concat()).err, "");
}

#[cfg(target_os = "linux")]
#[test]
fn at_a_terminal_such_a_call_is_made_only_if_the_user_agrees() {
    let setup = Setup::cold("reach").put("out/file", "");
    let check = format!(
        r#"{} check tools --cache-dir cache --dir-rw out::/out --reader=drains --pipe=linux --call=file --args '{{"op":"write","path":"/out/new"}}'"#,
        env!("CARGO_BIN_EXE_runner")
    );
    for (answer, is_called) in [("\n", false), ("y\n", true)] {
        let mut script = std::process::Command::new("script");
        script
            .args(["--quiet", "--command", &check, "/dev/null"])
            .current_dir(setup.path(""))
            .env("HOME", setup.path(""));
        let mut child = script.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut keyboard = child.stdin.take().unwrap();
        keyboard.write_all(answer.as_bytes()).unwrap();
        assert_has(
            &String::from_utf8_lossy(&child.wait_with_output().unwrap().stdout),
            &["Go on?"],
        );
        assert_eq!(setup.path("out/new").exists(), is_called);
    }
}

#[test]
fn a_call_that_only_ever_fails_gets_no_verdict() {
    let ran = Setup::cold("echo").run(&[
        "check",
        "tools",
        "--reader=drains",
        "--pipe=linux",
        "--call=blob",
    ]);
    assert_has(&ran.out, &["No verdict on blob", "the call was not exercised"]);
    assert!(!ran.out.contains("Nothing to fix"));
    assert_eq!(ran.code, Some(1));
}

#[cfg(target_os = "linux")]
#[test]
fn the_results_of_earlier_runs_are_not_kept() {
    let setup = Setup::cold("echo");
    let peak_mib = |runs: usize| {
        let call =
            ["check", "tools", "--reader=drains", "--call=blob", r#"--args={"bytes":8000000}"#];
        let child = setup
            .command(&[&call[..], &vec!["--pipe=linux"; runs], &["--report=page"]].concat())
            .spawn();
        // Opening the FIFO for its report holds it there, with all of its work done.
        let mut client = Client::new(child.unwrap());
        client.wait_for_output("to fix");
        client.peak_mib()
    };
    assert!(
        std::process::Command::new("mkfifo").arg(setup.path("page")).status().unwrap().success()
    );
    // The first is for the cache, since compiling takes memory too.
    let [_, few, many] = [1, 2, 12].map(peak_mib);
    assert!(many < few + 24, "{few} MiB, then {many} MiB");
}
