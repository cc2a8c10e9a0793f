//! `runner import`. `cargo xtask moving` does the same with the official servers and client.

use std::fs;
use std::process::Command;

use crate::support::importing::*;
use crate::support::*;

#[test]
fn what_can_move_does_so_with_its_names_its_grants_and_its_data_and_comes_back() {
    let (registry, web) = (Registry::start(), Web::start(|_| response("200 OK", &[], "brewed")));
    registry.probe("notes@1.0.0");
    registry.server(
        "tea@1.0.0",
        json!({}),
        &server_saying("const uses = ['Authorization', process.env.TEA_URL];"),
    );
    registry.server(
        "git@1.0.0",
        json!({}),
        "import { execSync } from 'node:child_process'; execSync('git');",
    );
    let setup = registry.setup().put("my notes/a.txt", "text");
    let mut tea = npx(&["tea"]);
    tea["env"] =
        json!({ "TEA_TOKEN": SECRET, "TEA_URL": web.url("/v1"), "CUPS": 2, "PATH": "/bin" });
    let servers = json!({
        "my notes": npx(&["notes@1", setup.path("my notes").to_str().unwrap()]),
        "tea": tea,
        "git": npx(&["git"]),
        "boxed": { "command": "docker", "args": ["run", "-e", format!("KEY={SECRET}")] },
        "far": { "url": "wss://a.example/mcp" },
    });
    let setup = setup.put(FILE, format!("{:#}", json!({ "mcpServers": servers })));
    let setup =
        setup.put(".npm/_npx/1/node_modules/notes/saved.jsonl", "remembered").put(".tea/state", "");
    let before = setup.read(FILE);

    let shown = import(&setup, "claude-desktop", "").ok();
    assert_has(
        &shown,
        &[
            "`my notes` can move, as the guest `my-notes`: npm:notes@1.0.0 starts in the sandbox, with 2 tools.",
            "reads and writes /",
            "gets a copy of what it saved in",
            &format!("has a stand-in for TEA_TOKEN, which goes to {}", web.host()),
            ".tea, which may be its data",
            "`git` stays, since it needs a child process (git)",
            "`boxed` stays, since it is started by docker",
            "`far` stays, since its",
            "2 of the 5",
        ],
    );
    assert!(setup.read(FILE) == before && !setup.path("conf").exists());
    assert!(setup.stored_secrets().is_empty());

    let shown = shown + &import(&setup, "claude-desktop", "--apply").ok();
    let moved = entries(&setup);
    for text in [
        shown,
        moved["tea"].to_string(),
        setup.read("conf/runner.toml"),
        setup.read("conf/runner.lock"),
    ] {
        assert!(!text.contains(SECRET), "{text}");
    }
    assert!(["git", "boxed", "far"].iter().all(|name| moved[name] == servers[name]));
    assert_eq!(moved["tea"]["env"], json!({ "PATH": "/bin" }));
    #[cfg(unix)]
    for folder in ["conf", "data/secrets-v1", "data/imports-v1"] {
        assert!(
            fs::read_dir(setup.path(folder)).unwrap().all(|file| is_private(&file.unwrap().path()))
        );
    }

    let mut notes = start(&setup, &moved["my notes"]);
    assert_eq!(notes.tool_names(), ["eval", "cases"]);
    let code = "const fs = require('fs'); fs.writeFileSync(process.argv[2] + '/b.txt', '');
        return fs.readFileSync(here + '/saved.jsonl', 'utf8')";
    assert_eq!(text(&eval(&mut notes, code)), "remembered");
    let code = "const { TEA_URL, TEA_TOKEN, CUPS } = process.env;
        return CUPS + await (await fetch(TEA_URL, { headers: { authorization: TEA_TOKEN } })).text()";
    assert_eq!(text(&eval(&mut start(&setup, &moved["tea"]), code)), "2brewed");
    assert_has(&web.requests()[0], &[SECRET]);
    assert_has(&import(&setup, "claude-desktop", "tea --apply").ok(), &["in the sandbox already"]);

    assert_has(
        &import(&setup, "claude-desktop", "--undo").ok(),
        &["`tea` is as it was", "is kept in"],
    );
    assert_eq!(setup.read(FILE), before);
    assert!(!setup.read("conf/runner.toml").contains("guests"));
    assert!(setup.stored_secrets().is_empty());
    assert_has(&import(&setup, "claude-desktop", "--undo").err, &["has been moved"]);
}

#[test]
fn a_server_for_any_project_is_not_judged_by_the_folder_that_the_user_is_in() {
    let registry = Registry::start();
    registry.probe("tool@1.0.0");
    let setup = with_servers(&registry, json!({ "tool": npx(&["tool", "."]) }));
    let (file, config) = (setup.path(FILE), setup.path("conf/runner.toml"));
    fs::create_dir_all(setup.path("conf")).unwrap();
    let mut command = setup.at_home(Command::new(env!("CARGO_BIN_EXE_runner")));
    command.args(["import", "--client", "cursor", "--file"]).arg(file).arg("--config").arg(config);
    command.arg("--data-dir").arg(setup.data_dir()).current_dir(setup.path("conf"));
    assert_has(&Ran::of(&mut command).ok(), &["can move", "reads and writes the project"]);
}

#[test]
fn comments_order_and_unknown_keys_survive_and_undoing_gives_the_same_bytes() {
    let registry = Registry::start();
    registry.probe("tool@1.0.0");
    let json = "\u{FEFF}// mine\r\n{\r\n\t\"inputs\": [],\r\n\t\"servers\": {\r\n\t\t\"tool\": {\r\n\t\t\t\"args\": [\r\n\t\t\t\t// why\r\n\t\t\t\t\"tool\", \"${workspaceFolder}\"],\r\n\t\t\t\"n\": 1.50, // keep\r\n\t\t\t\"command\": \"npx\",\r\n\t\t\t\"env\": { \"A\": \"b\", \"KEY\": \"${input:key}\" },\r\n\t\t},\r\n\t},\r\n}\r\n";
    let toml = "# mine\r\n[mcp_servers.tool]\r\nargs = [\r\n  # why\r\n  'tool', '.',\r\n]\r\nn = 1.50 # keep\r\ncommand = 'npx'\r\nenv_vars = ['KEY']\r\n\r\n[mcp_servers.tool.env]\r\nA = 'b'\r\n\r\n[other]\r\n";
    for (client, before, passed) in
        [("vscode", json, "${input:key}"), ("codex", toml, "env_vars = ['KEY']")]
    {
        let setup = registry.setup().put(FILE, before);
        assert_has(
            &import(&setup, client, "tool --apply").ok(),
            &["the project that the client is in"],
        );
        let after = setup.read(FILE);
        let places =
            ["mine", "why", "--guest", "1.50", "keep", "command", passed].map(|it| after.find(it));
        assert!(places[0].is_some() && places.is_sorted(), "{after}");
        assert!(!after.replace("\r\n", "").contains('\n'), "{after}");
        assert_has(
            &setup.read("conf/runner.toml"),
            &["dir-rw = [\"${project}\"]", "\"A=b\", \"KEY\""],
        );
        import(&setup, client, "--undo").ok();
        assert_eq!(setup.read(FILE), before);
    }
}

#[test]
fn undoing_keeps_what_the_client_and_the_user_have_changed_since() {
    let registry = Registry::start();
    let mut first = with_env(npx(&["tool"]), json!({ "KEY": SECRET }));
    let setup =
        with_servers(registry.probe("tool@1.0.0"), json!({ "a": first, "b": npx(&["tool", "b"]) }));
    import(&setup, "cursor", "--apply").ok();
    let mut renamed = entries(&setup)["a"].take();
    renamed["disabled"] = json!(true);
    let changed =
        |entry| json!({ "mcpServers": { "c": entry, "b": { "command": "mine" } }, "new": 1 });
    let setup = setup.put(FILE, changed(renamed).to_string());

    assert_has(
        &import(&setup, "cursor", "--undo").ok(),
        &["`c` is as it was", "No entry starts the guest `b`"],
    );
    first["disabled"] = json!(true);
    assert_eq!(setup.read(FILE).parse::<Value>().unwrap(), changed(first));
    assert_has(&setup.read("conf/runner.toml"), &["[guests.b]"]);
}

#[test]
fn undoing_leaves_an_entry_from_install_that_names_the_same_guest() {
    let registry = Registry::start();
    let setup = with_servers(registry.probe("tool@1.0.0"), json!({ "a": npx(&["tool"]) }));
    import(&setup, "cursor", "--apply").ok();
    setup.configure(&format!("install --client cursor --file {FILE} --guest a")).ok();
    let installed = json!({ "runner": entries(&setup)["runner"] });
    let setup = setup.put(FILE, json!({ "mcpServers": installed }).to_string());

    assert_has(&import(&setup, "cursor", "--undo").ok(), &["No entry starts the guest `a`"]);
    assert_eq!(entries(&setup), installed);
}

#[test]
fn a_python_server_that_may_be_for_the_older_sdk_stays_with_advice_that_lets_it_move() {
    let index = Index::start();
    index.publish("mcp@1.0", &Wheel { files: &[("older_sdk.py", "")], ..Wheel::default() });
    index.publish("mcp@2.0", &Wheel::default());
    index.server("notes@1.0", &["Requires-Dist: mcp"], "import older_sdk");
    let file = |args: &[&str]| {
        json!({ "mcpServers": { "notes": { "command": "uvx", "args": args } } }).to_string()
    };
    let setup = index.setup().put(FILE, file(&["notes"]));
    assert_has(
        &import(&setup, "cursor", "").ok(),
        &["`notes` stays", "import it with --with 'mcp<2'"],
    );
    assert_has(&setup.configure("add pypi:notes").err, &["add it with --with 'mcp<2'"]);

    assert_has(&import(&setup, "cursor", "--with mcp<2").ok(), &["`notes` can move"]);
}

#[test]
fn a_second_client_shares_a_guest_that_is_the_same_and_not_one_that_only_has_its_name() {
    let registry = Registry::start();
    let setup = with_servers(
        registry.probe("tool@1.0.0"),
        json!({ "a": npx(&["tool"]), "b": npx(&["tool", "1"]) }),
    );
    let second = json!({ "mcpServers": { "a": npx(&["tool"]), "b": npx(&["tool", "2"]) },
        "projects": { "/work": { "mcpServers": { "b": npx(&["tool", "3"]) } } } });
    let setup = setup.put("second", second.to_string());
    import(&setup, "cursor", "--apply").ok();
    assert_has(
        &setup.configure("import --client claude-code --file second --apply").ok(),
        &[
            "It is the guest `a`",
            "as the guest `b-claude-code`",
            "`b` of /work can move, as the guest `b-2`",
        ],
    );
    let setup = setup.put("third", json!({ "mcpServers": { "a": npx(&["tool"]) } }).to_string());
    let narrowed = setup.configure("import --client gemini --file third --deny-tool cases").ok();
    assert_has(&narrowed, &["as the guest `a-gemini`"]);
    import(&setup, "cursor", "--undo").ok();
    let config = setup.read("conf/runner.toml");
    assert!(config.contains("[guests.a]") && !config.contains("[guests.b]"), "{config}");
}

#[test]
fn a_server_in_doubt_moves_only_by_name_and_a_try_changes_none_of_the_users_files() {
    let registry = Registry::start();
    registry.server("spawner@1.0.0", json!({}), &server_saying("import 'node:child_process';"));
    let writes = "(await import('node:fs')).writeFileSync(process.argv[2], '');";
    registry.server("writer@1.0.0", json!({}), &server_saying(writes)).probe("plain@1.0.0");
    let setup = registry.setup().put("db/x", "").put(".ssh/id", "");
    let [database, home, loose, hosts] = ["db/new.db", "", "loose.db", ".ssh/hosts.txt"]
        .map(|it| setup.path(it).display().to_string());
    let servers = json!({ "spawner": npx(&["spawner"]), "writer": npx(&["writer", &database]),
        "wide": npx(&["plain", &home]), "loose": npx(&["plain", &loose]), "absent": npx(&["absent"]),
        "keyed": npx(&["plain", setup.path(".ssh/id").to_str().unwrap(), &hosts]),
        "private": { "command": "npx", "args": ["plain"], "env": { "npm_config_registry": "http://127.0.0.1:1" } } });
    let setup = setup.put(FILE, json!({ "mcpServers": servers }).to_string());
    assert_has(
        &import(&setup, "cursor", "").ok(),
        &[
            "`spawner` stays, since its code starts other programs",
            "`writer` can move",
            "`wide` stays, since it could only read",
            &format!("reads and writes {loose}"),
            &format!("reads and writes {hosts}"),
            "`absent` stays, since ",
            &format!("reads {}", setup.path(".ssh/id").display()),
            "`private` stays, since npm_config_registry gives it a registry of its own",
        ],
    );
    assert!(!setup.path("db/new.db").exists());
    assert_has(
        &import(&setup, "cursor", "spawner writer --apply").ok(),
        &["Moved 2 of the 2", "may not work"],
    );
}

#[test]
fn a_file_that_cannot_be_understood_is_left_alone_with_the_line_and_the_cause() {
    for (client, before, cause) in [
        ("cursor", &b"{\n\"KEY\": \"hunter2\"\n\"b\": 2 }"[..], "Expected comma on line 2"),
        ("codex", b"\nKEY = \"hunter2", "on line 2"),
        ("gemini", br#"{"mcpServers": []}"#, "`mcpServers` is not an object"),
        ("copilot", b"\xFF\xFE{\0}\0", "not UTF-8"),
        ("vscode", br#"{"mcpServers": {"a": {}}}"#, "has no servers"),
    ] {
        let setup = Setup::cold("").put(FILE, before);
        let ran = import(&setup, client, "--apply");
        assert_has(&ran.err, &[cause]);
        assert!(ran.code == Some(2) && !ran.err.contains("hunter2"), "{}", ran.err);
        assert_eq!(fs::read(setup.path(FILE)).unwrap(), before);
    }
}
