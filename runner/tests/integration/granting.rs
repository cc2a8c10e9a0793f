//! `runner grant`, `runner revoke` and `${project}`.

use crate::support::*;

const WRITTEN: &str = "version = 1\n\n[guests.a] # Mine.\npath = '../tools/a.wasm'\n";

fn configured(settings: &str) -> Setup {
    Setup::new("a=reach").put("conf/runner.toml", format!("{WRITTEN}{settings}")).put("notes/x", "")
}

/// Runs the command that a denial gives, as a shell would.
fn obey(setup: &Setup, denial: &str) {
    let words = shlex::split(denial.split('`').nth(1).unwrap()).unwrap();
    assert_eq!(words[..2], ["runner", "grant"]);
    setup.run(&words[1..].iter().map(String::as_str).collect::<Vec<_>>()).ok();
}

#[test]
fn a_denial_gives_the_command_that_allows_it_and_a_running_serve_takes_that_up() {
    let web = Web::start(|_| response("200 OK", &[], "x".repeat(2000)));
    let setup = configured("dir = ['../my $(notes)::/notes']\nmax-http-body = 1000\n")
        .put("my $(notes)/x", "");
    let get = ("a__request", json!({ "url": web.url("/") }));
    let write = ("a__file", json!({ "op": "write", "path": "/notes/new" }));
    let setup = setup.serving(&[CONFIG]);
    for (tool, arguments) in [&get, &get, &write] {
        let mut client = setup.session();
        obey(&setup, denial(&client.call(tool, arguments.clone())));
        client.wait_for_log("a: loaded");
    }
    let mut client = setup.session();
    assert_eq!(text(&client.call(get.0, get.1.clone())).len(), 2000);
    assert_eq!(text(&client.call(write.0, write.1)), "done");

    setup.configure(&format!("revoke a --allow-host {}", web.host())).ok();
    client.wait_for_log("stopped, since a grant or a tool was revoked");
    let refused = client.call(get.0, get.1.clone());
    obey(&setup, denial(&refused));
    client.wait_for_log("a: loaded");
    assert_eq!(text(&client.call(get.0, get.1)).len(), 2000);
}

#[test]
fn what_is_granted_adds_up_and_what_is_revoked_leaves_the_file_as_it_was() {
    let setup = configured("allow-host = ['a.example'] # Kept.\n");
    let before = setup.read("conf/runner.toml");
    let granted = setup
        .configure("grant a --allow-host b.example --allow-host B.example --dir notes --env A=1");
    let reads = format!("reads {}", dunce::canonicalize(setup.path("notes")).unwrap().display());
    assert_has(
        &granted.ok(),
        &["sends HTTP to a.example", "sends HTTP to b.example", &reads, "variable A"],
    );
    setup.configure("grant a --dir-rw ./notes/ --env A=2 --timeout 9s").ok();
    let text = setup.read("conf/runner.toml");
    assert_has(
        &text,
        &["'a.example', \"B.example\"] # Kept.", "dir-rw = [", "env = [\"A=2\"]", "timeout"],
    );
    assert!(!text.contains("dir = "), "{text}");

    setup.configure("revoke a --allow-host b.example --dir notes --env A --timeout 9s").ok();
    assert_eq!(setup.read("conf/runner.toml"), before);
}

#[test]
fn a_change_that_cannot_be_made_names_the_cause_and_changes_nothing() {
    let setup = configured("allow-tool = 'count'\n[defaults]\nallow-host = ['a.example']\n");
    let before = setup.read("conf/runner.toml");
    for (line, cause) in [
        ("grant b --dir notes", "has no guest `b`"),
        ("grant a", "name a setting"),
        ("grant a --dir nowhere", "cannot open the folder"),
        ("grant a --dir-rw conf/runner.toml", "may not write to"),
        ("grant a --allow-tcp localhost", "one host and its port"),
        ("grant a --allow-tcp *.example", "one host and its port"),
        ("grant a --secret-host KEY=public", "for one host"),
        ("grant a --proxy socks5://me:hunter2@localhost", "the address of an HTTP proxy"),
        ("revoke a --dir notes", "has no such dir"),
        ("revoke a --allow-host a.example", "[defaults]"),
        ("revoke a --allow-tool count", "all of its tools would be allowed"),
    ] {
        let ran = setup.configure(line);
        assert_eq!(ran.code, Some(2), "{line}");
        assert_has(&ran.err, &[cause]);
        assert!(!ran.err.contains("hunter2"));
        assert_eq!(setup.read("conf/runner.toml"), before);
    }
}

#[cfg(unix)]
#[test]
fn a_secret_that_is_typed_is_not_printed_and_makes_the_file_private() {
    use std::os::unix::fs::PermissionsExt;
    for (setting, is_secret) in [
        ("--env COLOUR=red", false),
        ("--env API_KEY=hunter2", true),
        ("--arg postgres://me:hunter2@db", true),
        ("--proxy http://me:hunter2@localhost:1", true),
    ] {
        let (setup, file) = (configured(""), "conf/runner.toml");
        std::fs::set_permissions(setup.path(file), std::fs::Permissions::from_mode(0o644)).unwrap();
        let said = setup.configure(&format!("grant a {setting}")).ok()
            + &setup.configure("status").ok()
            + &setup.configure("inspect").ok();
        assert!(!said.contains("hunter2"), "{said}");
        assert_eq!(is_private(&setup.path(file)), is_secret, "{setting}");
    }
}

#[test]
fn no_client_and_no_guest_can_grant() {
    let setup = configured("").serving(&[CONFIG]);
    let (before, notes) = (setup.read("conf/runner.toml"), setup.path("notes/x"));
    let mut client = setup.connect_with("2025-11-25", json!({ "roots": {}, "elicitation": {} }));
    assert!(client.tool_names().iter().all(|name| name.starts_with("a__")));
    client.write_json(&json!({ "jsonrpc": "2.0", "method": "notifications/roots/list_changed" }));
    failure(&client.call("a__file", json!({ "op": "read", "path": notes })));
    // A denial asks the client nothing: the next message is the answer.
    client.begin("a__request", json!({ "url": "http://127.0.0.1:1/" }));
    assert_has(denial(&client.receive()), &["the user can allow it"]);
    assert_eq!(client.setup().read("conf/runner.toml"), before);
}

#[cfg(unix)]
#[test]
fn the_project_is_where_the_runner_starts_and_never_the_home_folder_or_above() {
    let setup = configured("").put("project/src/x", "text");
    setup.configure("grant a --dir ${project} --arg=--root=${project}").ok();
    assert_has(&setup.read("conf/runner.toml"), &["dir = [\"${project}\"]"]);
    let config = format!("--config={}", setup.path("conf/runner.toml").display());
    let within = |folder: &std::path::Path, words: &[&str]| {
        Ran::of(setup.command(&[&["call", "a"], words, &[&config]].concat()).current_dir(folder))
    };
    let (project, home) = (setup.path("project").canonicalize().unwrap(), setup.path(""));
    let read = format!("path={}/src/x", project.display());
    assert_eq!(within(&project, &["file", "op=read", &read]).ok(), "text");
    assert_eq!(within(&project, &["surroundings"]).ok(), format!("a --root={}", project.display()));
    let wide = [&home, home.parent().unwrap(), "/".as_ref()];
    for folder in wide {
        assert_has(
            &within(folder, &["surroundings"]).err,
            &["it names ${project}, and there is none"],
        );
    }
    setup.configure("revoke a --arg=--root=${project}").ok();
    for folder in wide {
        assert_has(
            &within(folder, &["file", "op=read", &read]).err,
            &["gets nothing for ${project}", "no folder"],
        );
    }

    std::os::unix::fs::symlink("../notes", project.join("docs")).unwrap();
    assert_has(
        &within(&project, &["count", "--dir=${project}/docs"]).err,
        &["leads out of the project"],
    );
}

#[test]
fn serve_can_take_one_guest_of_the_file() {
    let setup = configured("[guests.b]\npath = '../tools/a.wasm'\ndir = ['missing']\n");
    assert_has(&setup.configure("serve --guest c").err, &["there is no guest `c`"]);
    let mut client = setup.serving(&[CONFIG, "--guest=a", "--no-prefix"]).connect();
    assert_eq!(client.ask("surroundings"), "a");
    assert!(!client.finish().contains("missing"));
}

#[cfg(unix)]
#[test]
fn a_guest_that_is_served_alone_is_still_guarded_from_the_others() {
    let other = "[guests.b]\npath = '../tools/a.wasm'\ndir-rw = ['../notes', '../notes/x']\n";
    for (own, cause) in [
        ("dir = ['../notes/link']", "is a symbolic link"),
        ("secret-file = ['K=../notes/x']", "b may not write"),
    ] {
        let setup = configured(&format!("{own}\n{other}"));
        std::os::unix::fs::symlink("../conf", setup.path("notes/link")).unwrap();
        for line in ["serve --guest a", "call a count"] {
            assert_has(&setup.configure(line).err, &[cause]);
        }
    }
}

/// Elsewhere the configuration folder does not follow the environment.
#[cfg(target_os = "linux")]
#[test]
fn a_configuration_that_is_away_for_a_moment_costs_no_guest() {
    let setup = Setup::new("a=reach").serving(&[]);
    setup.run(&["add", "tools/a.wasm"]).ok();
    let (file, mut client) = (setup.path(".config/wasi-mcp-runner/runner.toml"), setup.session());
    assert_eq!(client.ask("a__count"), "1");
    std::fs::rename(&file, setup.path("away")).unwrap();
    client.wait_for_log("nothing was reloaded");
    assert_eq!(client.ask("a__count"), "2");
    std::fs::rename(setup.path("away"), &file).unwrap();
    setup.run(&["grant", "a", "--allow-host=a.example"]).ok();
    client.wait_for_log("a: loaded");
}

#[test]
fn a_tool_is_denied_or_allowed_by_the_name_that_list_prints() {
    for (rule, is_count_offered, is_file_offered) in [
        ("--deny-tool a__count", false, true),
        ("--deny-tool a__cou*", false, true),
        ("--allow-tool a__count", true, false),
    ] {
        let setup = configured("").serving(&[CONFIG]);
        setup.configure(&format!("grant a {rule}")).ok();
        let mut client = setup.connect();
        let names = client.tool_names();
        let offered = ["a__count", "a__file"].map(|tool| names.iter().any(|name| name == tool));
        assert_eq!(offered, [is_count_offered, is_file_offered], "{rule}");
        assert_eq!(client.call("a__count", json!({}))["result"].is_object(), is_count_offered);
        assert!(!client.finish().contains("has no tool that matches"), "{rule}");
    }
}
