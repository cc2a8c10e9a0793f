//! Environment, arguments and secrets.

use crate::support::*;

#[test]
fn a_guest_sees_only_the_variables_and_arguments_that_are_its_own() {
    let setup = Setup::new("a=reach, b=reach").env("PASSED", "yes").env("WITHHELD", "no");
    let mut client = setup.flags("--env ALL=1 --for a --env PASSED --arg --verbose").connect();
    assert_eq!(client.ask("a__surroundings"), "a --verbose ALL=1 PASSED=yes");
    assert_eq!(client.ask("b__surroundings"), "b ALL=1");
}

#[test]
fn secrets_are_masked_in_logs_and_in_errors() {
    let setup = Setup::new("reach")
        .env("FROM_ENV", "hunter2-env")
        .put("key.txt", "\u{FEFF}hunter2-file\r\n");
    let mut client = setup.flags("--env FROM_ENV --secret-file FROM_FILE=key.txt --env API_TOKEN=hunter2-typed --env MODE=plain").connect();
    assert_has(&client.ask("reach__surroundings"), &["FROM_FILE=hunter2-file API_TOKEN"]);
    let error = failure(&client.call("reach__leak", json!({}))).to_owned();
    let inspected = client.setup().run(&["inspect", "tools"]).out;
    for shown in [&error, &client.finish()] {
        assert_has(
            shown,
            &[
                "FROM_ENV is [secret]",
                "FROM_FILE is [secret]",
                "API_TOKEN is [secret]",
                "MODE is plain",
            ],
        );
        assert!(!shown.contains("hunter2"));
    }
    assert!(inspected.contains("FROM_FILE") && !inspected.contains("hunter2"));
}

#[test]
fn secrets_are_masked_in_what_the_runner_says_of_a_guests_messages() {
    let mut client = serve("overlapping", "--no-prefix --env API_KEY=hunter2-and-more");
    client.ask("stray");
    let log = client.finish();
    assert_has(&log, &["its prompts: [secret] is wrong", "bad [secret]", "(id \"[secret]\")"]);
    assert!(!log.contains("hunter2"), "{log}");
}

#[test]
fn a_secret_that_is_missing_is_an_error_at_the_start() {
    for (flags, cause) in
        [("--env NOT_SET_ANYWHERE", "NOT_SET_ANYWHERE"), ("--secret-file K=nowhere", "cannot read")]
    {
        let ran = Setup::new("echo").flags(flags).run(&["serve", "tools"]);
        assert_eq!(ran.code, Some(2));
        assert_has(&ran.err, &[cause]);
    }
}

#[test]
fn a_guest_is_told_of_a_granted_folder_by_a_path_that_it_can_open() {
    let setup = Setup::new("reach").put("notes/a.txt", "inside");
    let file = std::path::absolute(setup.path("notes/a.txt")).unwrap().display().to_string();
    let setup = setup.flags("--no-prefix --dir notes").flag(format!("--arg=--in={file}"));
    let mut client = setup.flag(format!("--env=FILE={file}")).connect();
    let told = client.ask("surroundings");
    let (argument, variable) = told.split_once(" FILE=").unwrap();
    for path in [argument.split_once("--in=").unwrap().1, variable] {
        assert_eq!(text(&client.call("file", json!({ "op": "read", "path": path }))), "inside");
    }
}

#[cfg(windows)]
#[test]
fn a_windows_path_is_respelled_by_the_folder_that_it_is_in() {
    let setup = Setup::new("reach").put("notes/a.txt", "");
    let inside = setup.path("NOTES").join("new.txt").display().to_string();
    let outside = setup.path("other").display().to_string();
    let setup = setup.flags("--no-prefix --dir notes::/notes").flag(format!("--env=IN={inside}"));
    let told = setup.flag(format!("--env=OUT={outside}")).connect().ask("surroundings");
    assert_has(&told, &["IN=/notes/new.txt", &format!("OUT={outside}")]);
}

#[test]
fn a_guest_is_stopped_when_its_secrets_file_is_deleted_and_starts_when_that_is_back() {
    const FILE: &str =
        "version = 1\n[guests.a]\npath = 'tools/a.wasm'\nsecret-file = ['KEY=keys/key']";
    for arguments in [
        &["--config=runner.toml"][..],
        &["--config=runner.toml", "--secret-host=KEY=localhost"],
        &["tools", "--secret-file=KEY=keys/key"],
    ] {
        let setup = Setup::new("a=reach").put("runner.toml", FILE).put("keys/key", "hunter2-file");
        let mut client =
            setup.put("data/x", "").flag("--dir=data::/data").serving(arguments).connect();
        assert_eq!(client.ask("a__count"), "1");
        let napping = client.begin_running("a__nap", json!({ "path": "/data/wake" }));
        std::fs::remove_file(client.setup().path("keys/key")).unwrap();
        assert_has(failure(&client.response_to(&napping)), &["was stopped"]);
        assert_has(failure(&client.call("a__count", json!({}))), &["cannot read", "key"]);

        client.forget_log();
        std::fs::write(client.setup().path("keys/key"), "hunter2-again").unwrap();
        client.wait_for_log("a: loaded");
        assert_eq!(client.ask("a__count"), "1");
    }
}
