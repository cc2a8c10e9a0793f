//! `runner check`.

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
