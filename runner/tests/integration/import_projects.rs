//! `runner import` of local servers and projects' files, and what other commands know of a move.

use std::fs;

use crate::support::importing::*;
use crate::support::*;

const PROJECT: &str = "import --client claude-code --project";

/// Puts the probe's two files into `folder`.
fn with_probe(mut setup: Setup, folder: &str) -> Setup {
    for file in ["server.js", "cases.js"] {
        setup =
            setup.put(&format!("{folder}/{file}"), fs::read(probe_folder().join(file)).unwrap());
    }
    setup.put(&format!("{folder}/package.json"), r#"{ "type": "module" }"#)
}

fn project_entries(setup: &Setup, folder: &str) -> Value {
    setup.read(&format!("{folder}/.mcp.json")).parse::<Value>().unwrap()["mcpServers"].take()
}

#[test]
fn a_projects_own_servers_move_and_work_in_another_checkout_and_from_a_subfolder() {
    let servers = json!({ "mcpServers": {
        "plain": with_env(json!({ "command": "node", "args": ["tools/server.js", "./notes"] }), json!({ "TEA_TOKEN": SECRET })),
        "typed": { "command": "npx", "args": ["tsx", "main.ts"], "cwd": "tools" },
        "gone": { "command": "node", "args": ["gone.js"] },
    } });
    let setup =
        with_probe(Setup::node(), "first/tools").put("first/.mcp.json", servers.to_string());
    let setup = setup.put("first/notes/a", "note").put("first/.env", "").put("first/src/b", "");
    let setup =
        setup.put("first/tools/main.ts", "const tea: string = 'green';\nimport './server.js';");
    let shown = setup.run_in("first/src", &format!("{PROJECT} plain typed --apply")).ok();
    assert_has(
        &shown,
        &["reads tools in the project (from your entry)", "reads and writes notes in the project"],
    );
    let gone = setup.run_in("first", &format!("{PROJECT} gone"));
    assert_has(&gone.out, &["gone.js, is not there"]);
    assert_eq!(gone.code, Some(1));
    let committed = setup.read("first/.mcp.json") + &setup.read("first/runner.toml");
    assert!(!committed.contains("first") && !committed.contains(SECRET), "{committed}");

    fs::rename(setup.path("first"), setup.path("second")).unwrap();
    let moved = project_entries(&setup, "second");
    let code = "const fs = require('fs');
        return [here, fs.readFileSync(process.argv[2] + '/a'), fs.existsSync(here + '/../.env')].join(' ')";
    let seen = eval(&mut start_in(&setup, &moved["plain"], "second/src"), code);
    assert_has(text(&seen), &["/second/tools note false"]);
    let seen = eval(&mut start_in(&setup, &moved["typed"], "second"), "return process.cwd()");
    assert!(text(&seen).ends_with("/second/tools"), "{seen}");
}

#[test]
fn each_way_to_start_a_python_server_of_ones_own_moves() {
    let index = Index::start();
    index
        .server("notes@1.0", &[], "")
        .publish("helper@1.0", &Wheel { files: &[("helper.py", "")], ..Wheel::default() });
    let manifest = "[project]\nname = 'tea'\nversion = '1'\ndependencies = ['helper']\nscripts = { brew = 'tea.probe:main' }";
    let main = "import helper\nfrom tea.probe import main\nmain()";
    let site = "work/.venv/lib/python3.12/site-packages";
    let servers = json!({ "mcpServers": {
        "file": { "command": "python3", "args": ["alone.py"] },
        "module": { "command": "python", "args": ["-m", "tea"], "cwd": "tea", "env": { "PYTHONPATH": "src" } },
        "command": { "command": "uv", "args": ["--directory", "tea", "run", "brew"] },
        "script": { "command": "uv", "args": ["run", "--project", "tea", "tea/src/tea/__main__.py"] },
        "installed": { "command": ".venv/bin/python", "args": ["-m", "probe"] },
    } });
    let setup = index
        .setup()
        .put("work/.mcp.json", servers.to_string())
        .put("work/alone.py", python_probe_source());
    let setup =
        setup.put("work/tea/pyproject.toml", manifest).put("work/tea/src/tea/__init__.py", "");
    let setup = setup
        .put("work/tea/src/tea/probe.py", python_probe_source())
        .put("work/tea/src/tea/__main__.py", main);
    let setup = setup.put("work/.venv/bin/python", "").put("work/.venv/pyvenv.cfg", "");
    let setup = setup.put(&format!("{site}/notes-1.0.dist-info/RECORD"), "probe.py,,\n");
    let shown = setup
        .run_in("work", &format!("{PROJECT} file module command script installed --apply"))
        .ok();
    assert_has(&shown, &["pypi:notes@1.0 starts", "Moved 5 of the 5"]);
    for entry in project_entries(&setup, "work").as_object().unwrap().values() {
        assert!(start_in(&setup, entry, "work").tool_names().contains(&"eval".into()), "{entry}");
    }
}

#[test]
fn each_clients_own_file_is_found_changed_and_put_back() {
    let registry = Registry::start();
    registry.probe("tool@1.0.0");
    let entry = with_env(npx(&["tool"]), json!({ "KEY": SECRET }));
    let off = json!({ "command": "npx", "args": ["tool"], "disabled": true });
    let usual = json!({ "mcpServers": { "tool": entry, "off": off } });
    let open_code = json!({ "mcp": {
        "tool": { "type": "local", "command": ["npx", "tool"], "environment": { "KEY": SECRET } },
        "off": { "enabled": false } } });
    let mut clients = vec![
        ("windsurf", ".codeium/windsurf/mcp_config.json", usual.clone()),
        ("kiro", ".kiro/settings/mcp.json", usual),
        (
            "cline",
            ".cline/data/settings/cline_mcp_settings.json",
            json!({ "mcpServers": { "tool": { "transport": entry }, "off": off } }),
        ),
        ("opencode", ".config/opencode/opencode.json", open_code),
        ("copilot", ".copilot/mcp-config.json", json!({ "tool": entry, "off": off })),
    ];
    if !cfg!(target_os = "macos") {
        let servers = json!({ "servers": { "tool": entry, "off": off } });
        clients.push(("vscode-insiders", ".config/Code - Insiders/User/mcp.json", servers));
    }
    for (client, file, before) in clients {
        let setup = registry.setup().put(file, before.to_string());
        let shown = setup.run(&["import", "--client", client, "--apply"]).ok();
        assert_has(&shown, &["`off` stays, since it is disabled", "Moved 1 of the 2"]);
        let after = setup.read(file);
        assert!(
            after.contains("--guest") && !after.contains(SECRET) && !after.contains("--config"),
            "{after}"
        );
        assert_has(&setup.run(&["status"]).ok(), &[&format!("clients    {client}, in ")]);
        // The client writes the file anew, in its own layout.
        let setup = setup.put(file, format!("{:#}", after.parse::<Value>().unwrap()));
        setup.run(&["import", "--client", client, "--undo"]).ok();
        assert_eq!(setup.read(file).parse::<Value>().unwrap(), before);
    }
}

#[test]
fn import_and_status_name_what_still_runs_outside_the_sandbox() {
    let registry = Registry::start();
    let own = json!({ "mcpServers": { "tool": npx(&["tool"]), "boxed": { "command": "docker" }, "far": { "url": "wss://a.example" } } });
    let setup = registry.probe("tool@1.0.0").setup().put(".cursor/mcp.json", own.to_string());
    let setup = setup.put(
        "work/.cursor/mcp.json",
        json!({ "mcpServers": { "local": npx(&["tool"]) } }).to_string(),
    );
    assert_has(
        &setup.run_in("work", "import --client cursor --apply").ok(),
        &["has `local` too. Add --project"],
    );
    assert_has(
        &setup.run_in("", "grant tool --deny-tool tool__cases").ok(),
        &["never offers tools that match `tool__cases`"],
    );
    assert_has(
        &setup.run_in("", "grant tool --deny-tool nothing").err,
        &["no tool that matches `nothing`"],
    );
    assert_has(
        &setup.run_in("work", "status").ok(),
        &[
            "with 1 tool\n",
            "never offers tools",
            "cursor still runs boxed, from",
            "cursor still runs local, from",
        ],
    );
}

#[test]
fn removing_an_imported_guest_takes_its_entry_out_and_undoing_brings_that_back() {
    let registry = Registry::start();
    let servers = json!({ "tool": with_env(npx(&["tool"]), json!({ "KEY": SECRET })), "far": { "url": "wss://a.example" } });
    let setup = with_servers(registry.probe("tool@1.0.0"), servers.clone());
    import(&setup, "cursor", "--apply").ok();
    assert_has(&setup.configure("remove tool").ok(), &["Took its entry `tool` out of"]);
    assert_eq!(
        (entries(&setup), setup.stored_secrets()),
        (json!({ "far": servers["far"] }), vec![])
    );
    import(&setup, "cursor", "--undo").ok();
    assert_eq!(entries(&setup), servers);

    import(&setup, "cursor", "--apply").ok();
    setup.configure("remove tool --delete-data").ok();
    assert!(!setup.read("data/imports-v1/moves.json").contains(SECRET));
}

#[test]
fn an_entry_from_install_finds_its_project_from_a_subfolder() {
    let setup = Setup::new("reach").put("work/deep/er/a", "");
    fs::copy(setup.path("tools/reach.wasm"), setup.path("work/reach.wasm")).unwrap();
    setup.run_in("work", "add reach.wasm --config runner.toml --arg ${project}").ok();
    setup.run_in("work", "install --client claude-code --project").ok();
    let mut client = start_in(&setup, &project_entries(&setup, "work")["runner"], "work/deep/er");
    let seen = client.ask("reach__surroundings");
    assert!(seen.trim_end().ends_with("work"), "{seen}");
}

#[test]
fn a_guest_whose_argument_is_the_project_does_not_start_where_there_is_none() {
    let setup = Setup::new("reach");
    let ran = setup.run_in(
        "",
        "call tools/reach.wasm surroundings --arg=--root --arg ${project} --arg=--read-only",
    );
    assert_has(&ran.err, &["cannot start", "it names ${project}, and there is none"]);
}

#[test]
fn a_move_that_a_release_recorded_can_be_undone() {
    let setup =
        Setup::cold("").put("conf/runner.toml", "version = 1\n[guests.tea]\npath = 'npm:tea'\n");
    let setup = setup.servers(json!({ "tea": { "command": "runner", "args": ["serve", "--guest", "tea", "--no-prefix"], "env": {} } }));
    let secret = setup.data_dir().join("secrets-v1/KEY-a1b2c3");
    let record = json!([{
        "file": dunce::canonicalize(setup.path(FILE)).unwrap(), "place": ["mcpServers", "tea"],
        "config": setup.path("conf/runner.toml"), "guest": "tea",
        "launch": { "command": "npx", "args": ["-y", "tea"], "env": { "KEY": SECRET }, "cwd": null },
        "removed": "laid out", "inserted": "otherwise", "secrets": [secret],
    }]);
    let folder = setup.data_dir().display().to_string();
    let setup = setup
        .put(&format!("{folder}/imports-v1/moves.json"), record.to_string())
        .put(secret.to_str().unwrap(), SECRET);
    import(&setup, "cursor", "--undo").ok();
    assert_eq!(entries(&setup)["tea"], with_env(npx(&["tea"]), json!({ "KEY": SECRET })));
    assert!(!secret.exists());
}

#[test]
fn a_description_that_names_the_project_holds_in_every_project() {
    let registry = Registry::start();
    let source = fs::read_to_string(probe_folder().join("server.js")).unwrap();
    let source = source.replace(
        "({ name, inputSchema",
        "({ name, description: `In ${process.cwd()}.`, inputSchema",
    );
    registry.server("tool@1.0.0", json!({}), &source);
    let setup = with_servers(&registry, json!({ "tool": npx(&["tool", "."]) }))
        .put("first/a", "")
        .put("second/a", "");
    import(&setup, "claude-code", "--apply").ok();
    for project in ["first", "second"] {
        let tools = start_in(&setup, &entries(&setup)["tool"], project).tools();
        assert_has(tools[0]["description"].as_str().unwrap(), &[&format!("/{project}.")]);
    }
    setup.configure("status").ok();
}
