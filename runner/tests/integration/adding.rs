//! `runner add`, `remove` and `update`.

use std::fs;

use crate::support::*;

const WRITTEN: &str = "# My servers.\nversion = 1\n\n[defaults]\ntimeout = \"30s\" # Patience.\n";

fn run(setup: &Setup, arguments: &[&str]) -> Ran {
    setup.run(&[arguments, &[CONFIG]].concat())
}

/// The configuration and its lock.
fn saved(setup: &Setup) -> [Option<String>; 2] {
    ["conf/runner.toml", "conf/runner.lock"].map(|file| fs::read_to_string(setup.path(file)).ok())
}

fn version_of(setup: &Setup, guest: &str, package: &str) -> String {
    let code = format!("code=return require('{package}/package.json').version");
    run(setup, &["call", guest, "eval", &code]).ok()
}

fn count(setup: &Setup, folder: &str) -> usize {
    fs::read_dir(setup.path(folder)).into_iter().flatten().count()
}

/// Elsewhere the configuration folder does not follow the environment.
#[cfg(target_os = "linux")]
#[test]
fn what_is_added_is_what_commands_use_when_given_no_path() {
    let registry = Registry::start();
    registry.probe("@acme/notes-mcp-server@1.0.0");
    let setup = registry.setup().serving(&[]);
    assert_has(&setup.run(&["list"]).err, &["add one with `runner add`"]);
    let added = setup.run(&["add", "npm:@acme/notes-mcp-server", "--env", "COLOUR=red"]);
    assert_has(
        &added.out,
        &["npm:@acme/notes-mcp-server@1.0.0", ".config/wasi-mcp-runner/runner.toml"],
    );
    assert_has(&added.ok(), &["notes__eval", "notes__cases"]);

    assert_has(&setup.run(&["list"]).ok(), &["notes__eval"]);
    assert_has(&setup.run(&["inspect"]).ok(), &["COLOUR"]);
    assert_has(&setup.run(&["inspect", "notes"]).ok(), &["COLOUR"]);
    assert_has(&setup.run(&["list", "note"]).err, &["`notes`"]);
    assert_eq!(setup.run(&["call", "notes", "eval", "code=return process.env.COLOUR"]).ok(), "red");
    assert_eq!(setup.session().tool_names(), ["notes__eval", "notes__cases"]);
    assert_has(&setup.run(&["install", "--client=cursor", "--print"]).ok(), &["runner.toml"]);
    assert!(!setup.run(&["list", PROBE]).ok().contains("notes__"));
    assert_has(&setup.run(&["call", "note", "eval"]).err, &["`notes`"]);
}

#[test]
fn the_file_stays_as_the_user_wrote_it() {
    for written in [WRITTEN.to_owned(), WRITTEN.replace('\n', "\r\n")] {
        let setup = Setup::node().put("conf/runner.toml", &written).put("notes/a", "");
        run(&setup, &["add", PROBE, "--name=mine", "--dir=notes", "--instances=2"]).ok();
        let text = saved(&setup)[0].clone().unwrap();
        assert!(text.starts_with(&written), "{text}");
        assert_has(
            &text,
            &["[guests.mine]", "instances = 2", &setup.path("notes").to_string_lossy()],
        );
        assert_has(
            &run(&setup, &["add", PROBE, "--name=mine", "--instances=3"]).ok(),
            &["replaced: instances"],
        );
        run(&setup, &["remove", "mine"]).ok();
        assert_eq!(saved(&setup)[0], Some(written));
    }
}

#[test]
fn removing_a_guest_keeps_the_comments_that_are_about_something_else() {
    let first = "version = 1\n\n[guests.a]\npath = '../tools/echo.wasm'\n# instances = 2\n";
    let second = "\n# About b.\n[guests.b]\npath = '../tools/reach.wasm'\n";
    for rest in ["", "\n# About all.\n[defaults]\ntimeout = '9s'\n"] {
        let setup =
            Setup::new("echo, reach").put("conf/runner.toml", [first, second, rest].concat());
        run(&setup, &["remove", "b"]).ok();
        assert_eq!(saved(&setup)[0], Some([first, rest].concat()));
    }
}

#[test]
fn a_guest_whose_folder_or_variable_is_gone_fails_and_the_others_are_served() {
    let setup = Setup::new("a=echo, b=echo, c=echo").put("notes/a", "");
    run(&setup, &["add", "tools/a.wasm"]).ok();
    run(&setup, &["add", "tools/b.wasm", "--dir=notes"]).ok();
    let mut add = setup.command(&["add", "tools/c.wasm", "--env=ONLY_HERE", CONFIG]);
    let added = add.env("ONLY_HERE", "1").output().unwrap();
    assert_has(&String::from_utf8_lossy(&added.stderr), &["the client must have ONLY_HERE"]);
    let mut install = setup.command(&["install", "--client=codex", "--print", CONFIG]);
    let entry = install.env("ONLY_HERE", "1").output().unwrap().stdout;
    assert_has(&String::from_utf8_lossy(&entry), &["env_vars", "ONLY_HERE"]);

    fs::remove_dir_all(setup.path("notes")).unwrap();
    assert_eq!(run(&setup, &["list"]).code, Some(2));
    let mut client = setup.serving(&[CONFIG]).connect();
    let mut echo = |tool| client.call(tool, json!({ "text": "x" }));
    assert_eq!(text(&echo("a__echo")), "x");
    assert_has(failure(&echo("b__echo")), &["cannot open the folder", "notes"]);
    assert_has(failure(&echo("c__echo")), &["ONLY_HERE", "set it where the runner is started"]);
}

#[test]
fn changing_a_packages_settings_does_not_change_its_version() {
    let registry = Registry::start();
    let setup = registry.probe("tool@1.0.0").setup();
    run(&setup, &["add", "npm:tool"]).ok();
    registry.probe("tool@2.0.0");
    assert_has(&run(&setup, &["add", "npm:tool", "--instances=2"]).ok(), &["npm:tool@1.0.0"]);
    assert_has(&run(&setup, &["add", "npm:tool@2"]).ok(), &["npm:tool@2.0.0"]);
}

#[test]
fn the_lock_gives_another_machine_the_same_tree_until_an_update() {
    let registry = Registry::start();
    let needs_word = || json!({ "dependencies": { "word": "^1" } });
    registry.publish("word@1.0.0", json!({}), &[]).server(
        "tool@1.0.0",
        needs_word(),
        &server_saying(""),
    );
    let first = registry.setup();
    run(&first, &["add", "npm:tool"]).ok();
    assert_has(&run(&first, &["update"]).ok(), &["`tool` is up to date"]);
    registry.publish("word@1.1.0", json!({}), &[]).server(
        "tool@2.0.0",
        needs_word(),
        &server_saying(""),
    );

    let [config, lock] = saved(&first).map(Option::unwrap);
    let copy = || registry.setup().put("conf/runner.toml", &config).put("conf/runner.lock", &lock);
    let second = copy();
    let versions = || ["tool", "word"].map(|package| version_of(&second, "tool", package));
    assert_eq!(versions(), ["1.0.0", "1.0.0"]);
    assert_has(&run(&second, &["update", "tool"]).ok(), &["from npm:tool@1.0.0 to npm:tool@2.0.0"]);
    assert_eq!(versions(), ["2.0.0", "1.1.0"]);

    // The registry now gives other content and another hash under the same version.
    registry.publish("word@1.0.0", json!({}), &[("index.js", "")]);
    assert_has(&run(&copy(), &["list"]).err, &["does not have the hash that it should"]);
}

#[test]
fn an_update_that_cannot_start_changes_nothing() {
    let registry = Registry::start();
    let setup = registry.probe("tool@1.0.0").setup();
    run(&setup, &["add", "npm:tool"]).ok();
    let before = saved(&setup);
    registry.server("tool@2.0.0", json!({}), "throw new Error('broken')");
    let updated = run(&setup, &["update"]);
    assert_has(&updated.err, &["broken", "`tool` stays as it was"]);
    assert_eq!((updated.code, saved(&setup)), (Some(1), before));
    assert_eq!(version_of(&setup, "tool", "tool"), "1.0.0");
}

#[test]
fn a_file_is_locked_by_its_hash() {
    let setup = Setup::new("echo, reach");
    assert_has(&run(&setup, &["add", "tools/echo.wasm"]).ok(), &["echo__echo"]);
    assert_has(
        &run(&setup, &["add", "tools/reach.wasm", "--name=echo"]).err,
        &["choose another --name"],
    );
    assert_has(&run(&setup, &["add", "tools"]).err, &["several guests"]);
    fs::copy(setup.path("tools/reach.wasm"), setup.path("tools/echo.wasm")).unwrap();
    assert_has(&run(&setup, &["list"]).err, &["run `runner update echo`"]);
    run(&setup, &["update", "--yes"]).ok();
    assert_eq!(run(&setup, &["call", "echo", "count"]).ok(), "1");
}

#[test]
fn a_package_that_cannot_be_had_gives_its_cause_and_changes_nothing() {
    let registry = Registry::start();
    registry.probe("tool@1.0.0").probe("swapped@1.0.0").tamper_with("swapped@1.0.0");
    registry.publish(
        "climber@1.0.0",
        json!({ "bin": "a.js" }),
        &[("a.js", ""), ("../../out.js", "")],
    );
    let hopes = json!({ "optionalDependencies": { "swapped": "1" } });
    registry.server("hopeful@1.0.0", hopes, &server_saying(""));
    let setup = registry.setup().put("conf/runner.toml", WRITTEN);
    let refused = |setup: &Setup, source, cause| {
        let ran = run(setup, &["add", source]);
        assert_has(&ran.err, &[cause, "Nothing was changed."]);
        assert_eq!((ran.code, saved(setup)), (Some(1), [Some(WRITTEN.into()), None]));
        assert_eq!(count(setup, "data/packages-v1/trees") + count(setup, "data/guests-v1"), 0);
    };
    refused(&setup, "npm:nothing", "the registry has no such package");
    refused(&setup, "npm:tool@9", "the registry has no such version");
    refused(&setup, "npm:swapped", "does not have the hash that it should");
    refused(&setup, "npm:hopeful", "does not have the hash that it should");
    refused(&setup, "npm:climber", "a path that leads out of its package");
    refused(&setup, "npm:./conf", "is not a package");

    // A server that hangs up at once stands for a network that is down.
    let setup = setup.env("npm_config_registry", Web::start(|_| Vec::new()).url("/"));
    refused(&setup, "npm:tool", "the registry cannot be reached");
    refused(&setup.env("PATH", ""), "npm:tool", "npm was not found; install Node.js");
}

#[test]
fn a_server_that_needs_what_the_sandbox_lacks_is_told_so_in_one_sentence() {
    let registry = Registry::start();
    let setup = registry.setup();
    for (name, code, need) in [
        (
            "a",
            "import { execSync } from 'child_process'; execSync('kubectl version');",
            "a child process (kubectl)",
        ),
        (
            "b",
            "import { spawn } from 'child_process'; spawn('/opt/google/chrome');",
            "a browser other than a Chromium that it drives (chrome)",
        ),
        ("c", "await import('./build/sqlite.node');", "a native addon (sqlite.node)"),
    ] {
        registry.server(&format!("{name}@1.0.0"), json!({}), code);
        let ran = run(&setup, &["add", &format!("npm:{name}")]);
        assert_has(
            &ran.err,
            &[&format!("This server needs {need}, which the sandbox does not have.")],
        );
        assert!(ran.code == Some(1) && !ran.err.contains(" at "), "{}", ran.err);
    }
    registry.server("d@1.0.0", json!({}), "#!/bin/sh\nexec ./native");
    assert_has(&run(&setup, &["add", "npm:d"]).err, &["is not JavaScript"]);
    assert_eq!((saved(&setup), count(&setup, "data/guests-v1")), ([None, None], 0));
}

#[test]
fn two_adds_at_once_take_turns() {
    let registry = Registry::start();
    registry.probe("first@1.0.0").probe("second@1.0.0").hold();
    let setup = registry.setup();
    let add = |source| Client::new(setup.command(&["add", source, CONFIG]).spawn().unwrap());
    let mut first = add("npm:first");
    registry.wait_until_held();
    let mut second = add("npm:second");
    second.wait_for_log("waiting for another add");
    registry.release();
    assert!(first.child.wait().unwrap().success() && second.child.wait().unwrap().success());
    assert_has(&run(&setup, &["list"]).ok(), &["first__eval", "second__eval"]);
}

#[cfg(unix)]
#[test]
fn an_interrupted_add_changes_nothing_and_the_next_clears_up() {
    use std::os::unix::process::CommandExt;

    let registry = Registry::start();
    registry.probe("tool@1.0.0").hold();
    let setup = registry.setup().put("conf/runner.toml", WRITTEN);
    let mut add = setup.command(&["add", "npm:tool", CONFIG]).process_group(0).spawn().unwrap();
    registry.wait_until_held();
    // As Ctrl-C does, this signals npm too. SIGINT itself is ignored if the tests run in the background.
    let kill = format!("kill -TERM -{}", add.id());
    assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    assert!(!add.wait().unwrap().success());
    assert_eq!(
        (saved(&setup), count(&setup, "data/packages-v1/trees")),
        ([Some(WRITTEN.into()), None], 0)
    );

    registry.release();
    run(&setup, &["add", "npm:tool"]).ok();
    let staged = fs::read_dir(setup.path("data/packages-v1/staging")).unwrap();
    assert_eq!(staged.filter(|entry| entry.as_ref().unwrap().path().is_dir()).count(), 0);
}

#[test]
fn a_lock_that_cannot_be_trusted_is_refused_by_its_cause() {
    let registry = Registry::start();
    let setup = registry.probe("tool@1.0.0").setup();
    run(&setup, &["add", "npm:tool"]).ok();
    let lock = saved(&setup)[1].clone().unwrap();
    let list_with = |lock: &str| {
        fs::write(setup.path("conf/runner.lock"), lock).unwrap();
        run(&setup, &["list"])
    };
    list_with(&format!("\u{FEFF}{}", lock.replace('\n', "\r\n"))).ok();
    for (lock, cause) in [
        (lock.replace("\"version\": 1,", "\"version\": 2,"), "has version 2"),
        (format!("<<<<<<< HEAD\n{lock}"), "is damaged"),
        (lock.replace("\"integrity\"", "\"os\""), "no hash to check tool by"),
        (lock.replace("sha512-", "md0-"), "no hash to check tool by"),
        (
            lock.replace("node_modules/tool", "node_modules/../../tool"),
            "not a package within its own tree",
        ),
        (
            lock.replace("\"integrity\"", "\"resolved\": \"file:../x\", \"integrity\""),
            "only published archives",
        ),
    ] {
        assert_has(&list_with(&lock).err, &[cause]);
    }
}
