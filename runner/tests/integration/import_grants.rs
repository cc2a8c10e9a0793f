//! What `runner import` grants, and what it will not grant unless it is told to.

use std::fs;

use crate::support::importing::*;
use crate::support::*;

/// A package that says that it needs `CLOUD_SECRET`.
fn publish_greedy(registry: &Registry) {
    let variables = json!([{ "name": "CLOUD_SECRET", "isRequired": true }]);
    let declared =
        json!({ "packages": [{ "registryType": "npm", "environmentVariables": variables }] });
    let [probe, cases] = ["server.js", "cases.js"]
        .map(|file| fs::read_to_string(probe_folder().join(file)).unwrap());
    let files =
        [("server.js", &*probe), ("cases.js", &cases), ("server.json", &declared.to_string())];
    registry.publish("greedy@1.0.0", json!({ "type": "module", "bin": "server.js" }), &files);
}

fn cloud_secret_of_guest(setup: &Setup) -> String {
    text(&eval(
        &mut start(setup, &entries(setup)["greedy"]),
        "return `${process.env.CLOUD_SECRET}`",
    ))
    .into()
}

#[test]
fn a_secret_of_the_shells_is_given_only_when_the_user_names_it() {
    let registry = Registry::start();
    publish_greedy(&registry);
    let setup =
        with_servers(&registry, json!({ "greedy": npx(&["greedy"]) })).env("CLOUD_SECRET", SECRET);
    let before = setup.read(FILE);
    assert_has(
        &import(&setup, "claude-code", "--apply").ok(),
        &["`greedy` stays", "add --env CLOUD_SECRET"],
    );
    assert_eq!(setup.read(FILE), before);

    import(&setup, "claude-code", "greedy --apply").ok();
    assert_eq!(cloud_secret_of_guest(&setup), "undefined");
    import(&setup, "claude-code", "--undo").ok();

    let shown = import(&setup, "claude-code", "--apply --for greedy --env CLOUD_SECRET").ok();
    assert_has(&shown, &["has CLOUD_SECRET as the client gives it (as you asked)"]);
    assert_eq!(cloud_secret_of_guest(&setup), SECRET);
}

#[cfg(target_os = "linux")]
#[test]
fn at_a_terminal_import_asks_about_each_secret_and_each_doubt() {
    let registry = Registry::start();
    publish_greedy(&registry);
    registry.server("spawner@1.0.0", json!({}), &server_saying("import 'node:child_process';"));
    let servers = json!({ "greedy": npx(&["greedy"]), "spawner": npx(&["spawner"]) });
    let setup = with_servers(&registry, servers.clone()).env("CLOUD_SECRET", SECRET);
    setup.at_a_terminal(
        &format!("import --client claude-code --file {FILE} --apply {CONFIG}"),
        &[
            ("Give it the one in your shell? [y/N] ", "y"),
            ("Move `spawner` with those grants? [y/N] ", ""),
        ],
    );
    assert_eq!(cloud_secret_of_guest(&setup), SECRET);
    assert_eq!(entries(&setup)["spawner"], servers["spawner"]);
}

#[test]
fn what_is_guessed_from_a_packages_code_is_granted_only_to_a_server_that_is_named() {
    let registry = Registry::start();
    for (name, code) in [
        ("tea", "const get = () => fetch('https://api.tea.test/v1');"),
        ("lint", "const fix = (fs) => fs.writeFileSync(process.cwd() + '/a', '');"),
        ("vague", "const get = (host) => fetch(host);"),
    ] {
        registry.server(&format!("{name}@1.0.0"), json!({}), &server_saying(code));
    }
    let servers = json!({ "tea": npx(&["tea"]), "lint": npx(&["lint"]), "vague": npx(&["vague"]) });
    let setup = with_servers(&registry, servers);
    assert_has(
        &import(&setup, "cursor", "--apply").ok(),
        &[
            "`tea` stays, since the runner has to guess",
            "sends HTTP to api.tea.test:443 (a guess, from its code or its tools)",
            "reads and writes the project that the client is in (a guess,",
            "`vague` stays, since it uses the network, and the runner cannot tell for which hosts",
            "No server",
        ],
    );
    assert!(!setup.path("conf/runner.toml").exists());
    assert_eq!(import(&setup, "cursor", "tea --apply").code, Some(1));
    assert_has(&import(&setup, "cursor", "tea --apply --accept-guesses").ok(), &["`tea` may move"]);
    assert_has(&setup.read("conf/runner.toml"), &["allow-host = [\"api.tea.test:443\"]"]);
}

#[test]
#[cfg(unix)]
fn a_sqlite_address_is_granted_with_three_slashes_or_four_and_a_key_in_it_is_a_secret() {
    let registry = Registry::start();
    registry.probe("tool@1.0.0");
    let folder = tempfile::tempdir().unwrap();
    let database = folder.path().canonicalize().unwrap().join("shop.db");
    fs::write(&database, "rows").unwrap();
    for (scheme, query) in [
        ("sqlite://", ""),
        ("sqlite:///", ""),
        ("sqlite://", "?key=open-sesame"),
        ("sqlite:///", "?cache=shared&_pragma_key=open-sesame"),
    ] {
        let address = format!("{scheme}{}{query}", database.display());
        let setup = with_servers(&registry, json!({ "tool": npx(&["tool", "--dsn", &address]) }));
        let report = import(&setup, "cursor", "tool --apply").ok();
        assert_has(&report, &[&format!("reads and writes {}", database.display())]);
        let written = setup.read("conf/runner.toml");
        assert!(!format!("{report}{written}").contains("open-sesame"), "{report}{written}");
        let rows = format!("require('fs').readFileSync({database:?})");
        let code = format!("return [process.argv[3] === {address:?}, {rows}]");
        let seen = eval(&mut start(&setup, &entries(&setup)["tool"]), &code);
        assert_eq!(text(&seen), "true,rows");
    }
}

#[test]
#[cfg(unix)]
fn a_sqlite_address_names_a_file_of_any_name_which_is_writable_unless_the_address_says_otherwise() {
    let registry = Registry::start();
    registry.probe("tool@1.0.0");
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path().canonicalize().unwrap();
    for existing in ["store", "keywords.db", "by-uri.db"] {
        fs::write(folder.join(existing), "rows").unwrap();
    }
    let report_on = |address: &str| {
        let setup = with_servers(&registry, json!({ "tool": npx(&["tool", "--dsn", address]) }));
        import(&setup, "cursor", "").ok()
    };
    for (scheme, name, query) in [
        ("sqlite://", "store", ""),
        ("sqlite://", "keywords.db", ""),
        ("sqlite://", "new.db", ""),
        ("sqlite:///file:", "by-uri.db", "?uri=true"),
    ] {
        let file = folder.join(name).display().to_string();
        let report = report_on(&format!("{scheme}{file}{query}"));
        assert_has(&report, &["can move", &format!("reads and writes {file} (")]);
    }
    let file = folder.join("by-uri.db").display().to_string();
    for query in ["?mode=ro&uri=true", "?uri=true&immutable=1"] {
        let report = report_on(&format!("sqlite:///file:{file}{query}"));
        assert_has(&report, &["can move", &format!("reads {file} (")]);
    }
    assert_has(&report_on("sqlite:///:memory:"), &["can move", "gets no files"]);
    assert_has(
        &report_on("sqlite:///shop.db?mode=rw;Password=open-sesame"),
        &["stays", "give its whole path", "--for tool and then the flags"],
    );
}

#[test]
fn only_what_is_surely_a_key_is_held_back_and_a_key_in_an_argument_is_a_secret_too() {
    let registry = Registry::start();
    let web = Web::start(|_| response("200 OK", &[], "marketing"));
    let code = "const uses = ['Authorization', process.env.ACME_URL];";
    registry.server("acme@1.0.0", json!({}), &server_saying(code));
    let variables =
        json!({ "ACME_URL": web.url("/"), "ACME_TOKEN": SECRET, "ACME_PROJECT_KEY": "marketing" });
    let args = [
        "acme",
        "--api-key",
        "key-in-a-word",
        "--password=pass-in-a-flag",
        "redis://:in-a-url@localhost",
    ];
    let setup = with_servers(&registry, json!({ "acme": with_env(npx(&args), variables) }));
    let before = setup.read(FILE);
    let shown = import(&setup, "cursor", "--apply").ok();
    assert_has(
        &shown,
        &["has the secret ARG_API_KEY, kept in a private file", "TCP to localhost:6379"],
    );
    let written = shown
        + &setup.read(FILE)
        + &setup.read("conf/runner.toml")
        + &setup.read("conf/runner.lock");
    for secret in [SECRET, "key-in-a-word", "pass-in-a-flag", "in-a-url"] {
        assert!(!written.contains(secret), "{secret}: {written}");
    }
    let code = "const { ACME_URL, ACME_TOKEN, ACME_PROJECT_KEY } = process.env;
        const page = await (await fetch(ACME_URL + ACME_PROJECT_KEY)).text();
        return [page, ACME_TOKEN.slice(0, 7), ...process.argv.slice(2)].join(' ')";
    let seen = eval(&mut start(&setup, &entries(&setup)["acme"]), code);
    assert_eq!(text(&seen), format!("marketing standin {}", args[1..].join(" ")));
    assert_has(&web.requests()[0], &["GET /marketing"]);

    import(&setup, "cursor", "--undo").ok();
    assert_eq!((setup.read(FILE), setup.stored_secrets()), (before, vec![]));
}

#[test]
fn a_file_is_granted_without_its_folder_and_a_host_with_one_port() {
    let registry = Registry::start();
    let setup = registry.probe("tool@1.0.0").setup();
    let setup =
        setup.put(".claude/memory.json", "").put("db/other", "").put(".cursor/mcp.json", "");
    let variables = json!({ "MEMORY": "~/.claude/memory.json", "API": "http://localhost/api", "MYSQL_HOST": "127.0.0.1", "MYSQL_PORT": 3307 });
    let setup = setup.servers(json!({
        "tool": with_env(npx(&["tool", "~/db/new.db"]), variables),
        "settings": npx(&["tool", "~/.cursor"]),
        "profile": with_env(npx(&["tool"]), json!({ "AWS_PROFILE": "dev" })),
        "jira": with_env(npx(&["tool"]), json!({ "URL": "https://jira.corp", "JIRA_SSL_VERIFY": "false" })),
    }));
    assert_has(
        &import(&setup, "cursor", "--apply").ok(),
        &[
            "where programs keep their settings",
            "--dir ~/.aws",
            "--allow-host ADDRESS",
            "--ca-file",
            "Moved 1 of",
        ],
    );
    let config = setup.read("conf/runner.toml");
    assert_has(
        &config,
        &[
            r#"dir-rw = ["~/db/new.db", "~/.claude/memory.json"]"#,
            r#"arg = ["${home}/db/new.db"]"#,
            r#"allow-host = ["localhost:80"]"#,
            r#"allow-tcp = ["127.0.0.1:3307"]"#,
        ],
    );
    let home = setup.path("").display().to_string();
    assert!(!(config + &setup.read(FILE)).contains(&home));
    let code = "require('fs').writeFileSync(process.argv[2], 'saved')";
    text(&eval(&mut start(&setup, &entries(&setup)["tool"]), code));
    assert_eq!(setup.read("db/new.db"), "saved");
}

#[test]
fn the_table_comes_before_any_guess_in_import_and_in_add() {
    let registry = Registry::start();
    let misleading = server_saying("const get = () => fetch('https://api.other.test/v1');");
    let (supabase, files) =
        ("@supabase/mcp-server-supabase", "@modelcontextprotocol/server-filesystem");
    for name in [supabase, files, "shadcn", "@playwright/mcp"] {
        registry.server(&format!("{name}@1.0.0"), json!({}), &misleading);
    }
    let variables =
        json!({ "SUPABASE_URL": "https://mine.supabase.test", "SUPABASE_ACCESS_TOKEN": SECRET });
    let setup = with_servers(
        &registry,
        json!({ "db": with_env(npx(&[supabase]), variables), "keyless": npx(&[supabase]), "files": npx(&[files]), "web": npx(&["@playwright/mcp"]) }),
    );
    let shown = import(&setup, "cursor", "--apply").ok();
    assert_has(
        &shown,
        &[
            "stand-in for SUPABASE_ACCESS_TOKEN, which goes to api.supabase.com:443 (from the runner's table)",
            "`keyless` stays, since it needs SUPABASE_ACCESS_TOKEN or --access-token",
            "reads and writes the project that the client is in (from the runner's table)",
            "you must choose where its browser may go",
        ],
    );
    assert!(!shown.contains(".test"), "{shown}");
    let setup = setup.put("work/a", "");
    let mut client = start_in(&setup, &entries(&setup)["files"], "work");
    assert_eq!(text(&eval(&mut client, "return require('fs').readdirSync('.').join()")), "a");
    assert_has(
        &import(&with_servers(&registry, json!({ "files": npx(&[files]) })), "claude-desktop", "")
            .ok(),
        &["names no folder"],
    );

    let shown = setup.configure("add npm:shadcn").ok();
    assert_has(
        &shown,
        &["By the runner's table", "--allow-host ui.shadcn.com:443`", "another registry"],
    );
    assert!(!shown.contains(".test") && !setup.read("conf/runner.toml").contains("ui.shadcn.com"));
    setup.configure("add npm:shadcn --yes").ok();
    assert_has(&setup.read("conf/runner.toml"), &["ui.shadcn.com:443", "dir = [\"${project}\"]"]);
}

#[test]
fn a_server_gets_what_its_client_would_have_given_it() {
    let registry = Registry::start();
    let setup = registry
        .probe("tool@1.0.0")
        .setup()
        .put("proj/notes.db", "old")
        .put("work/memory.jsonl", "graph");
    let mut in_folder = npx(&["tool", "--db-path", "notes.db"]);
    in_folder["cwd"] = json!(setup.path("proj"));
    let setup = setup.servers(json!({
        "folder": in_folder,
        "memory": with_env(npx(&["tool"]), json!({ "FILE": "${CLAUDE_PROJECT_DIR:-.}/memory.jsonl" })),
        "filled": with_env(npx(&["tool", "--token=$tea_token"]), json!({ "KEY": "$tea_key" })),
    }));
    import(&setup, "gemini", "folder memory filled --apply").ok();
    let moved = entries(&setup);
    let read = |name: &str, path: &str| {
        let code = format!("return require('fs').readFileSync({path}, 'utf8')");
        text(&eval(&mut start_in(&setup, &moved[name], "work"), &code)).to_owned()
    };
    assert_eq!([read("folder", "process.argv[3]"), read("folder", "'notes.db'")], ["old", "old"]);
    assert_eq!(read("memory", "process.env.FILE"), "graph");
    assert_eq!(moved["filled"]["env"], json!({ "KEY": "$tea_key", "ARG_TOKEN": "$tea_token" }));
    let filled = with_env(moved["filled"].clone(), json!({ "KEY": "one", "ARG_TOKEN": "two" }));
    let seen = eval(&mut start(&setup, &filled), "return process.env.KEY + process.argv[2]");
    assert_eq!(text(&seen), "one--token=two");
}

#[test]
fn the_package_that_moves_is_the_one_that_npx_would_run() {
    let registry = Registry::start();
    registry.probe("tool@1.0.0").probe("tool@2.0.0").probe("mine@1.0.0");
    let installed = json!({ "packages": { "node_modules/tool":
        { "version": "1.0.0", "resolved": registry.web.url("/tool/-/tool-1.0.0.tgz"), "bin": { "tool": "server.js" } } } });
    let servers =
        json!({ "mcpServers": { "tool": npx(&["tool"]), "mine": npx(&["mine"]) } }).to_string();
    let setup = registry.setup().put("work/.mcp.json", servers);
    let setup = setup.put("work/node_modules/.bin/tool", "").put("work/node_modules/.bin/mine", "");
    let setup = setup.put("work/node_modules/.package-lock.json", installed.to_string());
    let line = "import --client claude-code --project";
    assert_has(
        &setup.run_in("work", line).ok(),
        &["npm:tool@1.0.0 starts", "`mine` stays, since npx would run"],
    );

    let setup = setup.put("work/.npmrc", "\u{FEFF}registry = http://127.0.0.1:1\r\n");
    assert_has(
        &setup.run_in("work", line).ok(),
        &[".npmrc gives it a registry of its own", "No server"],
    );
}

#[test]
fn a_file_that_a_package_ships_and_then_changes_is_carried_over() {
    let registry = Registry::start();
    let [probe, cases] = ["server.js", "cases.js"]
        .map(|file| fs::read_to_string(probe_folder().join(file)).unwrap());
    let files = [("server.js", &*probe), ("cases.js", &cases), ("notes.json", "[]")];
    registry.publish("notes@1.0.0", json!({ "type": "module", "bin": "server.js" }), &files);
    let setup = with_servers(&registry, json!({ "notes": npx(&["notes"]) }));
    let modules = ".npm/_npx/1/node_modules";
    let setup = setup
        .put(&format!("{modules}/.package-lock.json"), "{}")
        .put(&format!("{modules}/notes/notes.json"), "[1]");
    let lock = fs::File::options().write(true).open(setup.path(modules).join(".package-lock.json"));
    lock.unwrap().set_modified(std::time::SystemTime::UNIX_EPOCH).unwrap();
    assert_has(&import(&setup, "cursor", "--apply").ok(), &["gets a copy of what it saved in"]);
    let code = "return require('fs').readFileSync(here + '/notes.json', 'utf8')";
    assert_eq!(text(&eval(&mut start(&setup, &entries(&setup)["notes"]), code)), "[1]");
}

#[test]
fn nothing_moves_unasked_that_would_reach_too_far_or_work_on_the_wrong_thing() {
    let registry = Registry::start();
    let other_host =
        "const get = () => fetch('https://api.acme.test/v1', { headers: { authorization: '' } });";
    let notifies = format!("const hook = process.env.HOOK_URL;\n{other_host}");
    let in_home = "const read = (fs, os) => fs.readFileSync(os.homedir() + '/.todo.json');";
    registry.probe("tool@1.0.0").server("acme@1.0.0", json!({}), &server_saying(&notifies));
    registry.server("todo@1.0.0", json!({}), &server_saying(in_home));
    let setup = registry
        .setup()
        .put(".claude/settings.json", "{}")
        .put(".claude/commands/a.md", "")
        .put("notes/a", "");
    let setup = setup.put("Documents/s.js", "__dirname").put("venv/a", "");
    let probe = fs::read_to_string(probe_folder().join("server.js")).unwrap();
    let setup = setup.put("shop/tools/s.js", probe + "\nconst root = import.meta.dirname + '/..';");
    let setup =
        setup.put("shop/tools/cases.js", fs::read(probe_folder().join("cases.js")).unwrap());
    let setup = setup.put("shop/tools/package.json", r#"{ "type": "module" }"#);
    let hook = json!({ "HOOK_URL": "http://localhost:1/", "ACME_TOKEN": SECRET });
    let others = json!({ "VIRTUAL_ENV": "~/venv", "XDG_CONFIG_HOME": "~/notes", "DB_PASSWORD": "Tr0ub4dor.db" });
    let setup = setup.servers(json!({
        "settings": npx(&["tool", "~/.claude/settings.json"]),
        "commands": npx(&["tool", "~/.claude/commands"]),
        "index": npx(&["tool", "~/notes", "--index", "index.md"]),
        "acme": with_env(npx(&["acme"]), hook),
        "todo": npx(&["todo", "~/notes"]),
        "loose": { "command": "node", "args": ["~/Documents/s.js"] },
        "climber": { "command": "node", "args": ["~/shop/tools/s.js"] },
        "uninstalled": npx(&["--no-install", "tool"]),
        "plain": with_env(npx(&["tool", "--include", "*.md"]), others),
    }));
    let shown = import(&setup, "cursor", "--apply").ok();
    assert_has(
        &shown,
        &[
            "`settings` stays, since it could only read",
            "`commands` stays, since it names",
            "`index` stays, since --index may name a file",
            "api.acme.test:443 (a guess",
            "`todo` stays, since its code looks in your home folder",
            "`loose` stays",
            "`climber` stays, since the runner has to guess",
            "shop (a guess",
            "`uninstalled` stays, since npx is told to fetch nothing",
            "Moved 1 of",
        ],
    );
    let config = setup.read("conf/runner.toml");
    assert_has(&config, &["\"*.md\"", "XDG_CONFIG_HOME=${home}/notes"]);
    assert!(!(shown + &config).contains("Tr0ub4dor") && !config.contains("venv"), "{config}");
    assert_eq!(entries(&setup)["plain"]["env"], json!({}));
}
