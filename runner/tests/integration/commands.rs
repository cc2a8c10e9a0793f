//! `runner list`, `runner call`, and the help of every command.

use crate::support::*;

#[test]
fn each_commands_help_begins_with_its_summary() {
    let help = |command: &[&str]| {
        let mut runner = std::process::Command::new(env!("CARGO_BIN_EXE_runner"));
        Ran::of(runner.args(command).arg("--help")).ok()
    };
    let overview = help(&[]);
    let rows = overview.lines().skip_while(|line| *line != "Commands:").skip(1);
    let summaries = rows.map(|row| row.trim().split_once(' ').unwrap());
    let summaries = Vec::from_iter(summaries.take_while(|(command, _)| *command != "help"));
    assert!(summaries.len() >= 20, "{overview}");
    for (command, summary) in summaries {
        assert_eq!(help(&[command]).lines().next(), Some(summary.trim()), "{command}");
    }
}

#[test]
fn list_is_readable_or_json_and_fails_if_a_guest_does() {
    let setup = Setup::new("echo");
    let ran = setup.run(&["list", "tools"]);
    assert!(
        ran.out.starts_with("echo__echo(text: string)\n    Returns the text it is given.\n"),
        "{}",
        ran.out
    );
    let listed: Value =
        serde_json::from_str(&setup.run(&["list", "tools", "--json", "--no-prefix"]).out).unwrap();
    assert_eq!((ran.code, &listed["tools"][1]["name"]), (Some(0), &json!("blob")));

    let ran = setup.file("bad.wasm", "text").run(&["list", "tools"]);
    assert_eq!((ran.code, ran.out.contains("echo__echo")), (Some(1), true));
    assert_eq!(ran.err.matches("bad.wasm is not WebAssembly").count(), 1, "{}", ran.err);
}

#[test]
fn call_takes_pairs_or_json() {
    let setup = Setup::new("echo");
    let call = |words: &[&str]| setup.run(&[&["call", "tools/echo.wasm"], words].concat());
    assert_eq!(call(&["echo", "text=42"]).out, "42\n");
    assert_eq!(call(&["echo", "text=a=b"]).out, "a=b\n");
    assert_eq!(call(&["echo__blob", "bytes=3"]).out, "abc\n");
    assert_eq!(call(&["blob", "{\n\"bytes\": 2}"]).out, "ab\n");
    let result: Value = serde_json::from_str(&call(&["blob", "bytes=1", "--json"]).out).unwrap();
    assert_eq!(result["content"][0]["text"], "a");
    for (words, code, cause) in [
        (&["echo"][..], 1, "missing field `text`"),
        (&["nope"], 2, "has no tool `nope`; it has: echo, blob"),
        (&["blob", "bytes=many"], 2, "`bytes` takes a JSON integer"),
        (&["blob", "{bytes}"], 2, "not valid JSON"),
        (&["echo", "hello"], 2, "neither KEY=VALUE nor a JSON object"),
        (&["echo", "--timeout", "5"], 2, "a time with a unit"),
    ] {
        let ran = call(words);
        assert_eq!((ran.code, &*ran.out), (Some(code), ""));
        assert_has(&ran.err, &[cause]);
    }
}

#[test]
fn call_saves_images_without_overwriting_and_shows_progress() {
    let setup = Setup::new("unruly");
    let image = r#"{"content":[{"type":"image","data":"AQID","mimeType":"image/png"}]}"#;
    for number in [1, 2] {
        let name = format!("unruly__result-{number}.png");
        assert_has(&setup.run(&["call", "tools", "result", image]).out, &[&name]);
        assert_eq!(std::fs::read(setup.path(&name)).unwrap(), [1, 2, 3]);
    }
    assert_has(
        &setup.run(&["call", "tools", "progress", "steps=2"]).err,
        &["1 unruly\n2 unruly\n"],
    );
    let ran = setup.run(&["call", "tools", "exit"]);
    assert_eq!(ran.code, Some(1));
    assert_has(&ran.err, &["the database is locked"]);
}
