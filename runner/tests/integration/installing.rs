//! `runner install` and `runner uninstall`.

use std::fs;
use std::process::Command;

use crate::support::*;

fn install(setup: &Setup, client: &str, more: &[&str]) -> Ran {
    setup.run(&[&["install", "--client", client, "--file", "conf/client", "tools"], more].concat())
}

fn saved(setup: &Setup, name: &str) -> String {
    fs::read_to_string(setup.path("conf").join(name)).unwrap()
}

/// Elsewhere the home folder does not follow the environment, and this would change the real files.
#[cfg(target_os = "linux")]
#[test]
fn each_client_gets_its_own_form_in_its_own_place() {
    let setup = Setup::new("echo").env("PASSED", "x");
    for (client, path, parts) in [
        (
            "claude-desktop",
            ".config/Claude/claude_desktop_config.json",
            [r#""mcpServers""#, r#""command""#],
        ),
        ("claude-code", ".claude.json", [r#""mcpServers""#, r#""type": "stdio""#]),
        ("cursor", ".cursor/mcp.json", [r#""mcpServers""#, r#""type": "stdio""#]),
        ("vscode", ".config/Code/User/mcp.json", [r#""servers""#, r#""type": "stdio""#]),
        ("codex", ".codex/config.toml", ["[mcp_servers.runner]", r#"env_vars = ["PASSED"]"#]),
        ("gemini", ".gemini/settings.json", [r#""mcpServers""#, r#""PASSED": "${PASSED}""#]),
        ("copilot", ".copilot/mcp-config.json", [r#""tools": ["*"]"#, r#""PASSED": "${PASSED}""#]),
    ] {
        let arguments = ["install", "--client", client, "tools", "--env", "PASSED"];
        let shown = setup.run(&[&arguments[..], &["--print"]].concat()).out;
        assert!(!setup.path(path).exists());
        assert_eq!(setup.run(&arguments).code, Some(0));
        assert_eq!(fs::read_to_string(setup.path(path)).unwrap().trim_end(), shown.trim_end());
        assert_has(&shown, &parts);
    }
}

#[test]
fn the_entry_works_from_any_folder_with_its_grants_in_order_and_a_warm_cache() {
    let setup = Setup::cold("")
        .file("a.wasm", module(""))
        .file("b.wasm", module("(nop)"))
        .put("data/x", "")
        .put("key", "hunter2");
    install(
        &setup,
        "cursor",
        &["--no-prefix", "--for", "a", "--dir", "data::/d", "--for", "b", "--secret-file", "K=key"],
    );
    let entry = saved(&setup, "client").parse::<Value>().unwrap()["mcpServers"]["runner"].take();
    let args: Vec<String> = serde_json::from_value(entry["args"].clone()).unwrap();
    assert_eq!(
        [&args[2], &args[3], &args[5], &args[7], &args[9]],
        ["--no-prefix", "--for", "--dir", "--for", "--secret-file"]
    );
    let mut command = setup.at_home(Command::new(entry["command"].as_str().unwrap()));
    command.args(args).current_dir(setup.path("data"));
    let mut client = Client::new(command.spawn().unwrap()).speaking(MODERN);
    assert_eq!(client.ask("work"), "done");
    assert!(!client.finish().contains("compiled"));
}

#[test]
fn all_else_in_the_file_is_kept_and_uninstalling_gives_it_back() {
    let json = "\u{FEFF}// mine\r\n{\r\n\t\"servers\": {\r\n\t\t\"other\": { \"n\": 1.50 }, // keep\r\n\t},\r\n}\r\n";
    let toml = "# mine\r\nmodel = 'x'  # keep\r\n\r\n[mcp_servers.other]\r\nn = 1.50\r\n";
    for (client, before) in [("vscode", json), ("codex", toml)] {
        let setup = Setup::new("echo").put("conf/client", before);
        assert_has(&install(&setup, client, &[]).out, &["Put `runner` in"]);
        let installed = saved(&setup, "client");
        assert!(
            before.lines().all(|line| installed.contains(line))
                && !installed.replace("\r\n", "").contains('\n'),
            "{installed}"
        );
        assert_has(&install(&setup, client, &[]).out, &["already"]);
        assert_eq!(
            [saved(&setup, "client"), saved(&setup, "client.before-runner")],
            [&installed, before]
        );
        setup.run(&["uninstall", "--client", client, "--file", "conf/client"]);
        assert_eq!(saved(&setup, "client"), before);
    }
}

#[test]
fn what_the_user_added_to_our_entry_stays() {
    let setup = Setup::new("echo")
        .put("conf/client", r#"{"mcpServers":{"runner":{"command":"old","env":{"A":"1"}}}}"#);
    install(&setup, "claude-desktop", &[]);
    let entry = saved(&setup, "client").parse::<Value>().unwrap()["mcpServers"]["runner"].take();
    assert_eq!((&entry["env"]["A"], &entry["args"][0]), (&json!("1"), &json!("serve")));
}

#[test]
fn a_file_that_cannot_be_understood_or_a_broken_guest_changes_nothing() {
    for (client, before, cause) in [
        ("cursor", &b"{\n\"a\": 1\n\"b\": 2 }"[..], "line 2"),
        ("cursor", br#"{"mcpServers": []}"#, "`mcpServers` is not an object"),
        ("cursor", b"\xFF\xFE{\0}\0", "not UTF-8"),
        ("cursor", br#"{"mcpServers": {"runner": {"url": "x"}}}"#, "another --name"),
        ("codex", b"[broken", "line 1"),
    ] {
        let setup = Setup::new("echo").put("conf/client", before);
        assert_has(&install(&setup, client, &[]).err, &["was left as it is", cause]);
        assert_eq!(fs::read(setup.path("conf/client")).unwrap(), before);
    }
    let setup = Setup::cold("").file("bad.wasm", "text");
    assert_has(
        &install(&setup, "cursor", &[]).err,
        &["is not WebAssembly", "Nothing was installed"],
    );
    assert!(!setup.path("conf").exists());
}

#[cfg(unix)]
#[test]
fn a_link_stays_a_link_and_the_file_keeps_its_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let setup = Setup::new("echo").put("conf/real", "{}");
    fs::set_permissions(setup.path("conf/real"), fs::Permissions::from_mode(0o640)).unwrap();
    symlink("real", setup.path("conf/client")).unwrap();
    install(&setup, "cursor", &[]);
    assert!(setup.path("conf/client").is_symlink() && saved(&setup, "real").contains("serve"));
    assert_eq!(fs::metadata(setup.path("conf/real")).unwrap().permissions().mode() & 0o777, 0o640);
}

fn args(setup: &Setup, name: &str) -> String {
    let entry = saved(setup, "client").parse::<Value>().unwrap()["mcpServers"][name].take();
    let words: Vec<String> = serde_json::from_value(entry["args"].clone()).unwrap();
    words.join(" ").replace(setup.path("").to_str().unwrap(), "")
}

#[test]
fn guests_are_installed_by_name_and_one_that_the_client_has_already_is_pointed_out() {
    let setup = Setup::new("a=echo, b=echo, c=echo, d=echo");
    for name in ["a", "b", "c"] {
        setup.configure(&format!("add tools/{name}.wasm")).ok();
    }
    let install = |more: &str| {
        setup.configure(&format!("install --client=cursor --file=conf/client {more}")).ok()
    };
    let named = || args(&setup, "runner").matches("--guest").count();
    let slip = setup.configure("install --client=cursor --file=conf/client --guest=a --guest=bb");
    assert_has(&slip.err, &["there is no guest `bb`", "nothing was installed"]);
    assert!(slip.code == Some(2) && !setup.path("conf/client").exists());
    install("--name=own --guest=a");
    assert!(!install("--guest=b").contains("other names"));
    assert_has(&install("--guest=c"), &["It still serves b,"]);
    assert_has(&args(&setup, "runner"), &["--guest b --guest c"]);
    assert_has(&install("--replace"), &["The client has a under other names too"]);
    assert_eq!(named(), 0);
    assert_has(&install("--guest=c"), &["already", "It still serves a, b,"]);
    assert_eq!(named(), 0);

    install("--replace --guest=a --guest=b");
    let widened = setup.run(&["install", "--client=cursor", "--file=conf/client", "tools/d.wasm"]);
    assert_has(&widened.err, &["would serve `c` too"]);
    setup.configure("remove a").ok();
    let mut client =
        Client::new(setup.command(&["serve", CONFIG, "--guest=a", "--guest=b"]).spawn().unwrap())
            .speaking(MODERN);
    assert!(client.tool_names().contains(&"b__echo".into()));
    assert_has(&client.finish(), &["there is no guest `a`"]);
    install("--guest=c");
    assert_eq!(named(), 2);
}

#[test]
fn adding_adds_with_each_grant_kept_to_its_own_guests_and_replacing_says_what_went() {
    let setup = Setup::new("a=echo, b=echo").put("notes/x", "").put("new.wasm", module(""));
    install(&setup, "cursor", &["--dir=notes", "--for=b", "--env=KEY=hunter2"]).ok();
    let more = ["install", "--client=cursor", "--file=conf/client", "new.wasm", "--timeout=9s"];
    assert_has(&setup.run(&more).ok(), &["It still serves a, b"]);
    assert_has(
        &args(&setup, "runner"),
        &[
            "serve tools new.wasm ",
            " --for a --dir notes --for b --dir notes --env KEY=hunter2 --for new --timeout 9s",
        ],
    );
    assert_has(&setup.run(&more).ok(), &["already"]);

    let replaced = install(&setup, "cursor", &["--replace"]).ok();
    assert_has(
        &replaced,
        &["no longer has", "the guest `new`", "notes for `a`", "--env KEY=[secret] for `b`"],
    );
    assert!(!args(&setup, "runner").contains("--for"));
}

#[cfg(unix)]
#[test]
fn the_path_that_outlasts_an_upgrade_is_written() {
    let setup = Setup::new("echo").put("bin/x", "");
    let link = setup.path("bin/runner");
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_runner"), &link).unwrap();
    let setup = setup.env("PATH", link.parent().unwrap().to_str().unwrap());
    for program in ["runner".as_ref(), link.as_os_str()] {
        let mut command = setup
            .command_in(Command::new(program), &["install", "--client=cursor", "--print", "tools"]);
        assert_has(&Ran::of(&mut command).ok(), &[&format!(r#""command": "{}""#, link.display())]);
    }
}

#[test]
fn a_variable_that_is_passed_on_comes_and_goes_with_its_grant() {
    let config = |env| format!("version = 1\n[guests.a]\npath = 'tools/echo.wasm'\nenv = [{env}]");
    for (client, own) in [
        ("codex", "[mcp_servers.runner]\nenv_vars = ['UV_INDEX']"),
        ("gemini", r#"{"mcpServers":{"runner":{"env":{"UV_INDEX":"${UV_INDEX}"}}}}"#),
    ] {
        let mut setup = Setup::new("echo").env("PASSED", "x").put("conf/client", own);
        for (env, is_passed) in [("'PASSED'", true), ("", false)] {
            setup = setup.put("runner.toml", config(env));
            install(&setup, client, &["--config=runner.toml"]).ok();
            let text = saved(&setup, "client");
            assert_eq!(
                (text.contains("PASSED"), text.contains("UV_INDEX")),
                (is_passed, true),
                "{text}"
            );
        }
    }
}

#[cfg(target_os = "linux")]
#[test]
fn an_entry_goes_where_the_client_looks_or_is_refused() {
    let store = ".local/share/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude";
    let setup = Setup::new("echo").put(&format!("{store}/x"), "");
    let portable = setup.path("code/data").display().to_string();
    let setup = setup.env("VSCODE_PORTABLE", portable);
    for (client, file) in [
        ("claude-desktop", &*format!("{store}/claude_desktop_config.json")),
        ("vscode", "code/data/user-data/User/mcp.json"),
    ] {
        setup.run(&["install", "--client", client, "tools"]).ok();
        assert_has(&setup.read(file), &["serve"]);
    }
    assert_has(
        &install(&setup, "codex", &["--name=my tools"]).err,
        &["would ignore a server called `my tools`"],
    );
    assert!(!setup.path("conf/client").exists());
}

#[test]
fn installs_at_once_lose_no_entry() {
    let setup = Setup::new("echo");
    let names = ["a", "b", "c", "d", "e", "f", "g", "h"];
    let start = |name| {
        let words = ["install", "--client=cursor", "--file=conf/client", "tools", "--name", name];
        setup.command(&words).spawn().unwrap()
    };
    for install in names.map(start) {
        assert!(install.wait_with_output().unwrap().status.success());
    }
    assert!(names.iter().all(|name| args(&setup, name).starts_with("serve")));
}

/// Only root can give a file away, so for any other user there is only the backup to check.
#[cfg(unix)]
#[test]
fn the_file_keeps_its_owner_and_its_backup_is_private() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
    let setup = Setup::new("echo").put("conf/client", "{}");
    fs::set_permissions(setup.path("conf/client"), PermissionsExt::from_mode(0o644)).unwrap();
    let owner = |path| fs::metadata(setup.path(path)).map(|it| (it.uid(), it.gid())).unwrap();
    if owner("conf").0 == 0 {
        for path in ["conf", "conf/client"] {
            chown(setup.path(path), Some(1234), Some(56)).unwrap();
        }
    }
    install(&setup, "cursor", &[]).ok();
    setup.run(&["install", "--client=cursor", "--file=conf/new/client", "tools"]).ok();
    for path in ["conf/client", "conf/client.before-runner", "conf/new", "conf/new/client"] {
        assert_eq!(owner(path), owner("conf"), "{path}");
    }
    assert!(
        is_private(&setup.path("conf/client.before-runner"))
            && !is_private(&setup.path("conf/client"))
    );
    install(&setup, "cursor", &["--env=API_KEY=hunter2"]).ok();
    assert!(is_private(&setup.path("conf/client")));
}

#[test]
fn a_projects_file_has_nothing_of_this_machine_and_no_secret() {
    let setup = Setup::cold("").put("project/tools/a.wasm", module("")).put("project/docs/x", "");
    let run = |words: &str| {
        let words: Vec<_> = words.split(' ').collect();
        let mut command = setup.at_home(Command::new(env!("CARGO_BIN_EXE_runner")));
        Ran::of(command.args(words).env_remove("XDG_CACHE_HOME").current_dir(setup.path("project")))
    };
    assert_has(
        &run("install --client claude-code --project").err,
        &["a project's guests are its own"],
    );
    run("add tools/a.wasm --config runner.toml --dir ${project}").ok();
    for (client, file, expected) in [
        ("claude-code", ".mcp.json", r#"["serve", "--config", "./runner.toml"]"#),
        ("vscode", ".vscode/mcp.json", r#""${workspaceFolder}/runner.toml""#),
        ("codex", ".codex/config.toml", r#"command = "runner""#),
    ] {
        run(&format!("install --client {client} --project")).ok();
        assert_has(&run(&format!("install --client {client} --project")).ok(), &["already"]);
        assert_has(
            &setup
                .read(&format!("project/{file}"))
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
                .replace("[ ", "[")
                .replace(" ]", "]"),
            &[expected],
        );
    }
    run("install --client claude-code --project tools --dir docs --replace").ok();
    let home = setup.path("").display().to_string();
    assert!(
        !(setup.read("project/.mcp.json") + &setup.read("project/runner.toml")).contains(&home)
    );
    assert!(!setup.path("project/.mcp.json.before-runner").exists());
    for (more, cause) in [
        ("--env API_KEY=hunter2", "must hold no secret"),
        ("--dir /usr", "outside the project"),
        ("--dir ${project}", "a variable of its own"),
    ] {
        assert_has(&run(&format!("install --client cursor --project tools {more}")).err, &[cause]);
    }
    assert_has(&run("install --client claude-desktop --project").err, &["no file for a project"]);
    run("grant a --config runner.toml --env API_KEY=hunter2-typed").ok();
    assert_has(&run("install --client cursor --project").err, &["holds a secret of `a`"]);
}
