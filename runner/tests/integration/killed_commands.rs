//! Commands that change several files are killed at each step, which strace finds.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::importing::*;
use crate::support::*;

/// Kills it as it is about to replace a file for the `nth` time. Returns whether it got that far.
fn kill_at(setup: &Setup, nth: usize, line: &str) -> bool {
    let mut strace = Command::new("strace");
    let calls = "?rename,?renameat,renameat2";
    strace.args([
        "-o",
        "/dev/null",
        &format!("--trace={calls}"),
        &format!("--inject={calls}:signal=KILL:when={nth}"),
    ]);
    strace.arg(env!("CARGO_BIN_EXE_runner"));
    let ran = Ran::of(
        &mut setup.command_in(strace, &line.split(' ').chain([CONFIG]).collect::<Vec<_>>()),
    );
    assert!(matches!(ran.code, None | Some(0)), "{}", ran.err);
    ran.code.is_none()
}

fn files_with_the_secret(folder: &Path, found: &mut Vec<String>) {
    for entry in fs::read_dir(folder).into_iter().flatten() {
        let path = entry.unwrap().path();
        if fs::read_to_string(&path).is_ok_and(|text| text.contains(SECRET)) {
            found.push(path.file_name().unwrap().to_string_lossy().into());
        }
    }
}

/// The client starts no guest that is missing, and each guest is locked.
fn assert_consistent(setup: &Setup) {
    let config = fs::read_to_string(setup.path("conf/runner.toml")).unwrap_or_default();
    if entries(setup)["tool"].to_string().contains("--guest") {
        let mut client = start(setup, &entries(setup)["tool"]);
        assert_eq!(text(&eval(&mut client, "return process.env.TEA_KEY")), SECRET);
    }
    if let Some(path) = config.lines().find_map(|line| line.strip_prefix("path = ")) {
        assert_has(&setup.read("conf/runner.lock"), &[&format!("\"path\": {path}")]);
    }
}

#[test]
fn wherever_import_undo_or_remove_is_killed_the_files_agree_and_no_secret_is_left_behind() {
    let registry = Registry::start();
    let servers = json!({ "tool": with_env(npx(&["tool"]), json!({ "TEA_KEY": SECRET })) });
    let setup = with_servers(registry.probe("tool@1.0.0"), servers.clone());
    let [apply, undo] = ["--apply", "--undo"]
        .map(|flag| format!("import tool --client cursor --file {FILE} {flag}"));
    setup.configure(&apply).ok();
    setup.configure(&undo).ok();
    for line in [&apply, &undo, "remove tool"] {
        let mut kills = 0;
        loop {
            if line != apply {
                setup.configure(&apply).ok();
            }
            let was_killed = kill_at(&setup, kills + 1, line);
            assert_consistent(&setup);
            // It finds nothing to put back, unless the entry had been moved.
            setup.configure(&undo);
            assert_eq!(entries(&setup), servers, "{line}, at step {kills}");
            let mut found = Vec::new();
            for folder in ["client", "conf", "data/secrets-v1", "data/imports-v1"] {
                files_with_the_secret(&setup.path(folder), &mut found);
            }
            assert_eq!(found, ["settings"], "{line}, at step {kills}");
            assert!(!setup.read("conf/runner.toml").contains("guests"), "{line}, at step {kills}");
            if !was_killed {
                break;
            }
            kills += 1;
        }
        assert!(kills >= 4, "{line}: {kills}");
    }
}

#[test]
fn wherever_a_change_of_version_is_killed_the_guest_is_locked() {
    let registry = Registry::start();
    let setup = with_servers(registry.probe("tool@1.0.0").probe("tool@2.0.0"), json!({}));
    setup.configure("add npm:tool@2.0.0").ok();
    for nth in 1.. {
        setup.configure("add npm:tool@1.0.0").ok();
        let was_killed = kill_at(&setup, nth, "add npm:tool@2.0.0");
        assert_consistent(&setup);
        if !was_killed {
            return assert!(nth > 3);
        }
    }
}
