//! What is hidden or read-only within a grant stays so, whatever a guest renames or links.

use std::fs;
use std::os::unix::fs::symlink;

use crate::support::*;

const PROJECT: [&str; 8] = [
    ".env",
    ".git/config",
    ".git/hooks/pre-commit",
    ".git/refs/heads/main",
    ".vscode/mcp.json",
    "app/config/prod.yml",
    "docs/guide.md",
    "src/main.rs",
];

fn project() -> Setup {
    PROJECT
        .iter()
        .fold(Setup::new("reach"), |setup, file| setup.put(&format!("project/{file}"), file))
}

fn granted(setup: Setup, flags: &str) -> Client {
    setup.flags(&format!("--no-prefix --dir-rw project::/p {flags}")).connect()
}

/// Each path is within the project. A link's target is as it is given.
fn file(client: &mut Client, op: &str, path: &str, other: &str) -> Value {
    let path = if op == "symlink" { path.into() } else { format!("/p/{path}") };
    let other =
        if ["rename", "hardlink"].contains(&op) { format!("/p/{other}") } else { other.into() };
    client.call("file", json!({ "op": op, "path": path, "other": other }))
}

#[track_caller]
fn assert_denied(client: &mut Client, attempts: &[(&str, &str, &str)], words: &str) {
    for &(op, path, other) in attempts {
        let response = file(client, op, path, other);
        assert_eq!(response["result"]["isError"], true, "{op} {path} {other}");
        assert_has(denial(&response), &[words]);
    }
    for name in PROJECT {
        assert_eq!(client.setup().read(&format!("project/{name}")), name);
    }
}

#[test]
fn nothing_that_makes_another_program_run_code_can_be_changed() {
    let mut client = granted(project(), "");
    text(&file(&mut client, "mkdir", "evil", ""));
    text(&file(&mut client, "write", "evil/mcp.json", "x"));
    text(&file(&mut client, "symlink", "door", ".git"));
    let changes = [
        ("write", ".git/config", "x"),
        ("write", ".git/hooks/post-merge", "x"),
        ("write", ".mcp.json", "x"),
        ("write", "src/.git", "gitdir: ../evil"),
        ("write", "src/HEAD", "ref: refs/heads/main"),
        ("write", "src/runner.toml", "x"),
        ("write", ".MCP.Json", "x"),
        ("write", "door/hooks/pre-commit", "x"),
        ("write", "src/../.git/config", "x"),
        ("remove", ".git/config", ""),
        ("touch", ".git/config", ""),
        ("rename", "evil/mcp.json", ".mcp.json"),
        ("rename", ".git/hooks", "hooks"),
        ("hardlink", ".git/config", "config"),
        ("symlink", ".mcp.json", "evil/mcp.json"),
    ];
    assert_denied(&mut client, &changes, "can run code outside the sandbox");
    let moves = [
        ("rename", ".vscode", "old"),
        ("rename", ".git/refs", "refs"),
        ("rename", "evil", ".cursor"),
        ("rename", "evil/mcp.json", ".cursor"),
        ("symlink", ".cursor", "evil"),
    ];
    assert_denied(&mut client, &moves, "is or would be within it");

    assert_eq!(text(&file(&mut client, "read", ".git/config", "")), ".git/config");
    text(&file(&mut client, "write", ".git/refs/heads/topic", "x"));
    text(&file(&mut client, "write", ".git/HEAD", "ref: refs/heads/topic"));
    text(&file(&mut client, "rename", "evil", "src/harmless"));
}

#[test]
fn hooks_are_protected_wherever_the_repository_keeps_them() {
    let setup = project().put("project/.git/config", "[core]\n\thooksPath = tools/hooks\n");
    let setup = setup.put("project/tools/hooks/pre-push", "").put("project/scripts/check", "");
    let setup = setup.put("project/team/servers.json", "");
    symlink("../../scripts/check", setup.path("project/.git/hooks/pre-push")).unwrap();
    symlink("team/servers.json", setup.path("project/.mcp.json")).unwrap();
    let mut client = granted(setup, "");
    for path in ["tools/hooks/pre-push", "scripts/check", ".mcp.json", "team/servers.json"] {
        assert_has(denial(&file(&mut client, "write", path, "x")), &["can run code"]);
    }
    text(&file(&mut client, "write", "scripts/other", "x"));
}

#[test]
fn hooks_are_found_from_a_linked_worktree_and_from_the_users_own_configuration() {
    let setup = Setup::new("reach")
        .put("project/.git", "gitdir: ../main/.git/worktrees/project\n")
        .put("main/.git/worktrees/project/commondir", "../..\n")
        .put("main/.git/config", "[core]\nhooksPath = .githooks")
        .put(".gitconfig", "[include]\npath = included")
        .put("included", "[core]\nhooksPath = mine");
    let mut client = granted(setup, "");
    for folder in [".githooks", "mine"] {
        assert_has(denial(&file(&mut client, "mkdir", folder, "")), &["git's hooks"]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn no_grant_shows_the_runners_own_process() {
    let mut client = Setup::new("reach").flags("--no-prefix --dir /proc::/p").connect();
    assert_has(denial(&file(&mut client, "read", "self/environ", "")), &["no guest may see"]);
    assert_has(text(&file(&mut client, "read", "meminfo", "")), &["MemTotal"]);
}

#[test]
fn a_pattern_that_would_hide_nothing_is_refused() {
    for pattern in ["*.{pem,key}", "${project}/*.{pem,key}", "!.env", "../.env"] {
        let ran = project().run(&["list", "tools", "--dir=project", "--deny-path", pattern]);
        assert_has(&ran.err, &["with no `..`, `!` or braces"]);
    }
}

#[test]
fn granting_a_protected_path_itself_lifts_that_and_no_other() {
    let mut client = granted(
        project(),
        "--dir-rw project/.git/hooks::/p/.git/hooks --dir-rw project/.mcp.json::/p/.mcp.json",
    );
    text(&file(&mut client, "write", ".git/hooks/post-merge", "x"));
    let through_the_project = json!({ "op": "write", "path": "/p/.mcp.json", "other": "{}" });
    text(&client.call("file", through_the_project));
    assert_eq!(client.setup().read("project/.mcp.json"), "{}");
    assert_denied(&mut client, &[("write", ".git/config", "x")], "can run code");
}

#[test]
fn a_denied_path_cannot_be_seen_by_any_name() {
    let setup = project().put("project/secrets/real", "x");
    symlink(".env", setup.path("project/alias")).unwrap();
    symlink("secrets/real", setup.path("project/.token")).unwrap();
    let flags = "--deny-path .env --deny-path config/*.yml --deny-path .token --deny-path /p/docs";
    let mut client = granted(setup, flags);
    let attempts = [
        ("read", ".env", ""),
        ("read", ".ENV", ""),
        ("read", "alias", ""),
        ("read", "secrets/real", ""),
        ("read", "app/config/prod.yml", ""),
        ("read", "docs/guide.md", ""),
        ("write", "src/.env", "x"),
        ("rename", ".env", "plain"),
        ("rename", "app/config", "app/plain"),
        ("hardlink", ".env", "plain"),
        ("remove", ".env", ""),
    ];
    assert_denied(&mut client, &attempts, "is hidden by");
    assert_eq!(text(&file(&mut client, "read", "src/main.rs", "")), "src/main.rs");
}

#[test]
fn a_denied_path_is_in_no_listing_and_cannot_be_carried_into_a_private_folder() {
    let setup = Setup::probe("--dir-rw project::/p --deny-path .env");
    let mut client = setup.put("project/app/.env", "key").put("project/app/main.js", "").connect();
    let mut run = |code: &str| eval(&mut client, &format!("const fs = require('fs'); {code}"));
    assert_eq!(text(&run("return fs.readdirSync('/p/app')")), "main.js");
    for code in [
        "fs.renameSync('/p/app', '/tmp/app')",
        "fs.linkSync('/p/app/main.js', '/tmp/main.js')",
        "fs.mkdirSync('/tmp/new/.git/hooks', { recursive: true }); fs.renameSync('/tmp/new', '/p/new')",
    ] {
        assert_has(failure(&run(code)), &["EXDEV"]);
    }
}

#[test]
fn a_file_is_moved_whole_between_a_private_folder_and_a_grant() {
    let mut client = Setup::probe("--dir-rw work::/work").put("work/a.txt", "old").connect();
    let code = "const fs = require('fs'); fs.writeFileSync('/tmp/a', 'new');
        fs.renameSync('/tmp/a', '/work/a.txt'); return [fs.readdirSync('/tmp').length, fs.readdirSync('/work')]";
    assert_eq!(text(&eval(&mut client, code)), "0,a.txt");
    assert_eq!(client.setup().read("work/a.txt"), "new");
}

#[test]
fn a_read_only_grant_holds_inside_a_writable_one() {
    for inner in ["project/app/config::/p/app/config", "project/app/config::/elsewhere"] {
        let mut client = granted(project(), &format!("--dir {inner}"));
        let changes = [
            ("write", "app/config/prod.yml", "x"),
            ("remove", "app/config/prod.yml", ""),
            ("rename", "app", "moved"),
            ("hardlink", "app/config/prod.yml", "same"),
        ];
        failure(&file(&mut client, "rename", "app/config", "moved"));
        assert_denied(&mut client, &changes, "read-only");
        text(&file(&mut client, "write", "app/new.txt", "x"));
    }
}

#[test]
fn the_runners_own_folders_are_hidden_in_any_grant() {
    let own = ".local/share/wasi-mcp-runner";
    let setup = Setup::new("reach").put(&format!("{own}/secrets-v1/key"), "x").put("keys/k", "x");
    let setup =
        setup.put(".config/wasi-mcp-runner/runner.toml", "version = 1").put("notes/a", "fine");
    let mut client = setup.flags("--no-prefix --dir-rw .::/p --secret-file K=keys/k").connect();
    for path in [
        &format!("{own}/secrets-v1/key"),
        ".config/wasi-mcp-runner/runner.toml",
        "cache/entries/a",
        "artifacts/a",
    ] {
        assert_has(denial(&file(&mut client, "read", path, "")), &["no guest may see"]);
    }
    assert_has(denial(&file(&mut client, "read", "keys/k", "")), &["the file of a secret"]);
    assert_has(denial(&file(&mut client, "rename", ".local", "open")), &["would be within it"]);
    assert_has(denial(&file(&mut client, "write", "tools/new.wasm", "")), &["a guest's code"]);
    assert_eq!(text(&file(&mut client, "read", "notes/a", "")), "fine");

    let inside = client.setup().run(&["list", "tools", "--dir", &format!("{own}/secrets-v1")]);
    assert_has(&inside.err, &["reach may not read", "other guests' secrets"]);
}

#[test]
fn a_project_can_hold_its_configuration_and_its_own_server_and_still_be_written_to() {
    let config = "version = 1\n[guests.own]\npath = 'npm:./tools'\n\
        [guests.reach]\npath = '../tools/reach.wasm'\ndir-rw = ['.::/p']";
    let setup =
        project().put("project/runner.toml", config).put("project/tools/package.json", "{}");
    let setup = setup.serving(&[]).flags("--no-prefix --config project/runner.toml --guest reach");
    let mut client = setup.connect();
    for path in ["runner.toml", "runner.lock"] {
        assert_has(denial(&file(&mut client, "write", path, "x")), &["a change to"]);
    }
    let changes = [("write", "tools/server.js", "x"), ("rename", "tools", "old")];
    assert_denied(&mut client, &changes, "a guest's package");
    text(&file(&mut client, "write", "src/new.rs", "x"));
    assert_eq!(fs::read_dir(client.setup().path("project/tools")).unwrap().count(), 1);
}
