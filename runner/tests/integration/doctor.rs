//! What `runner status` says of this machine, and of the entries in clients' files.

use crate::support::*;

#[test]
fn with_no_guests_it_still_says_what_the_machine_has_and_how_to_get_the_rest() {
    let found: Value = Setup::cold("").run(&["status", "--json"]).ok().parse().unwrap();
    for check in &found["machine"].as_array().unwrap()[..2] {
        assert!(check["found"].as_str().unwrap().starts_with(char::is_numeric), "{check}");
    }
    let bare = Setup::cold("").env("PATH", "").run(&["status"]);
    assert_has(&bare.err, &["there are no guests"]);
    assert_has(
        &bare.ok(),
        &["npm was not found; install Node.js", "uv was not found; install it", "browser  "],
    );
}

#[test]
#[cfg(unix)]
fn a_program_that_is_too_old_or_broken_is_named() {
    use std::fs;
    use std::os::unix::fs::PermissionsExt;

    let setup = Setup::cold("").put("bin/uv", "#!/bin/sh\necho uv 0.4.0");
    let setup = setup.put("bin/npm", "#!/bin/sh\necho no node >&2; exit 1");
    for program in ["bin/uv", "bin/npm"] {
        fs::set_permissions(setup.path(program), fs::Permissions::from_mode(0o755)).unwrap();
    }
    let path = setup.path("bin").display().to_string();
    let said = setup.env("PATH", path).run(&["status"]).ok();
    assert_has(&said, &["uv 0.4.0 is too old", "`npm --version` fails (no node)"]);
}

#[test]
fn an_entry_that_cannot_start_is_named_with_its_remedy() {
    let setup = Setup::new("echo");
    setup.configure("add tools/echo.wasm").ok();
    let runner = std::path::absolute(env!("CARGO_BIN_EXE_runner")).unwrap();
    let runner = runner.to_str().unwrap();
    let [config, lost_config, lost_runner] =
        ["conf/runner.toml", "lost/runner.toml", "lost/runner"].map(|path| setup.path(path));
    let servers = json!({
        "fine": { "command": runner, "args": ["serve", "--config", config, "--guest", "echo"] },
        "moved": { "command": lost_runner, "args": ["serve", "--config", config] },
        "unconfigured": { "command": runner, "args": ["serve", "--config", lost_config] },
        "removed": { "command": runner, "args": ["serve", "--config", config, "--guest", "tea"] },
    });
    let setup = setup.put(".cursor/mcp.json", json!({ "mcpServers": servers }).to_string());
    let status = setup.configure("status");
    let faults: Vec<_> = status.out.lines().filter(|line| line.starts_with("The entry")).collect();
    let [moved, unconfigured, removed] = faults[..] else { panic!("{}", status.out) };
    assert_has(moved, &["`moved` of cursor", "which is gone; make its command ", runner]);
    assert_has(unconfigured, &["`unconfigured`", "runner.toml, which is gone; restore that"]);
    assert_has(removed, &["`removed`", "serves `tea`, which is no guest; add that"]);
    assert_eq!(status.code, Some(1));
    setup.configure("status echo").ok();
}
