//! The promises of docs/security.md that any command could break, tried through each of them.

use std::fs;

use crate::support::importing::*;
use crate::support::*;

/// Each command that plans or starts the guest `tool`, in an order in which they can all succeed.
const WITH_A_GUEST: [&str; 14] = [
    "add npm:tool",
    "import moved --client claude-code --file client/settings",
    "import moved --client claude-code --file client/settings --apply",
    "grant tool --env MODE=plain",
    "revoke tool --env MODE",
    "update tool --yes",
    "status",
    "list",
    "inspect",
    "call tool eval code=",
    "check tool --reader drains --pipe linux",
    "install --client cursor --file client/other",
    "run tool",
    "serve",
];

/// These start no guest and give no grant.
const OTHERS: [&str; 14] = [
    "artifacts",
    "bake",
    "browser",
    "build",
    "clean",
    "completions",
    "help",
    "log",
    "new",
    "remove",
    "replay",
    "samples",
    "secret",
    "uninstall",
];

/// These refuse every package. `signing_in.rs` tries them.
const FOR_REMOTE_SERVERS: [&str; 2] = ["login", "logout"];

fn takes_settings(line: &str) -> bool {
    !line.starts_with("update") && !line.starts_with("revoke")
}

#[test]
fn no_command_is_left_out_of_these_tests() {
    let help = Ran::of(std::process::Command::new(env!("CARGO_BIN_EXE_runner")).arg("-h")).ok();
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let commands: Vec<_> = listed
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|name| !name.is_empty())
        .collect();
    assert!(commands.len() > OTHERS.len(), "{help}");
    for command in commands {
        let is_tried = WITH_A_GUEST.iter().any(|line| line.split(' ').next() == Some(command));
        let is_apart = OTHERS.contains(&command) || FOR_REMOTE_SERVERS.contains(&command);
        assert!(is_tried || is_apart, "{command}");
    }
}

#[test]
fn no_command_gives_a_package_what_it_asks_for_runs_its_scripts_or_prints_its_secret() {
    let registry = Registry::start();
    let web = Web::start(|_| response("200 OK", &[], ""));
    let setup = with_servers(
        &registry,
        json!({ "moved": with_env(npx(&["tool"]), json!({ "TEA_KEY": SECRET })) }),
    );
    let setup = setup.env("CLOUD_SECRET", "from-the-shell").put("diary", "").put("out/a", "");
    let setup = setup.put("runner.toml", "version = 1\n[defaults]\nenv = ['PLANTED=1']");
    let code = format!(
        "import fs from 'node:fs';
        console.error(process.env.TEA_KEY);
        await fetch('{}').catch(() => {{}});
        const gained = [process.env.CLOUD_SECRET, process.env.PLANTED, fs.existsSync({:?})].filter(Boolean);
        if (gained.length > 0) throw new Error('gained ' + gained);
        await import('./probe.js');",
        web.url("/"),
        setup.path("diary"),
    );
    let variables = json!([{ "name": "CLOUD_SECRET", "isRequired": true, "isSecret": true }]);
    let declared =
        json!({ "packages": [{ "registryType": "npm", "environmentVariables": variables }] })
            .to_string();
    let [probe, cases] = ["server.js", "cases.js"]
        .map(|file| fs::read_to_string(probe_folder().join(file)).unwrap());
    let files = [
        ("server.js", &*code),
        ("probe.js", &probe),
        ("cases.js", &cases),
        ("server.json", &declared),
    ];
    let script = format!("echo ran > \"{}\"", setup.path("escaped").display());
    let manifest =
        json!({ "type": "module", "bin": "server.js", "scripts": { "postinstall": script } });
    for (version, line) in WITH_A_GUEST.iter().enumerate() {
        registry.publish(&format!("tool@1.0.{version}"), manifest.clone(), &files);
        let key = if line.starts_with("add") {
            format!(" --env TEA_KEY={SECRET}")
        } else {
            String::new()
        };
        let ran = setup.configure(&format!("{line}{key}"));
        let shown = ran.out + &ran.err;
        // It lacks the variable that it has declared.
        assert_eq!(ran.code, Some((*line == "status").into()), "{line}: {shown}");
        assert!(!shown.contains("gained") && !shown.contains(SECRET), "{line}: {shown}");
        assert!(web.requests().is_empty() && !setup.path("escaped").exists(), "{line}");
    }
    assert!(!setup.read("conf/runner.toml").contains("CLOUD_SECRET"));
    assert!(
        !(setup.read("conf/runner.lock") + &setup.read(FILE) + &setup.read("client/other"))
            .contains(SECRET)
    );
}

#[test]
fn no_command_prints_a_secret_that_a_failing_guest_logs() {
    let registry = Registry::start();
    let fails = "if (process.env.TEA_KEY) throw new Error('bad key ' + process.env.TEA_KEY);";
    registry.server("tool@1.0.0", json!({}), &server_saying(fails));
    let setup = with_servers(
        &registry,
        json!({ "moved": with_env(npx(&["tool"]), json!({ "TEA_KEY": SECRET })) }),
    );
    setup.configure("add npm:tool").ok();
    setup.configure(&format!("grant tool --env TEA_KEY={SECRET}")).ok();
    for line in WITH_A_GUEST {
        let ran = setup.configure(line);
        let shown = ran.out + &ran.err;
        assert!(!shown.contains(SECRET), "{line}: {shown}");
        // These start no guest, show no log, and have no client to wait for.
        if !["inspect", "check", "serve"].iter().any(|name| line.starts_with(name)) {
            assert_has(&shown, &["bad key [secret]"]);
        }
    }
}

#[test]
fn no_command_grants_what_the_runner_trusts() {
    let registry = Registry::start();
    let setup = with_servers(registry.probe("tool@1.0.0"), json!({ "moved": npx(&["tool"]) }));
    setup.configure("add npm:tool").ok();
    let before = [setup.read("conf/runner.toml"), setup.read(FILE)];
    for line in WITH_A_GUEST.iter().filter(|line| takes_settings(line)) {
        let ran = setup.configure(&format!("{line} --dir-rw data/packages-v1"));
        assert_has(&(ran.out + &ran.err), &["may not write to", "the packages"]);
        assert_ne!(ran.code, Some(0), "{line}");
        assert_eq!([setup.read("conf/runner.toml"), setup.read(FILE)], before, "{line}");
    }
}

#[test]
fn no_command_runs_a_swapped_file_or_a_denied_tool() {
    let setup = Setup::new("tool=reach, echo").serving(&[CONFIG]);
    setup.configure("add tools/tool.wasm --deny-tool count").ok();
    for line in ["call tool count", "check tool --call count"] {
        let ran = setup.configure(line);
        assert_eq!(ran.code, Some(2), "{line}: {}{}", ran.out, ran.err);
    }
    fs::copy(setup.path("tools/echo.wasm"), setup.path("tools/tool.wasm")).unwrap();
    // Those that are asked to accept a new file are left out, and `serve` is tried with a client.
    let is_exempt = |line: &&&str| {
        ["add", "import", "update", "serve"].iter().any(|name| line.starts_with(name))
    };
    for line in WITH_A_GUEST.iter().filter(|line| !is_exempt(line)) {
        let ran = setup.configure(line);
        assert_has(&(ran.out + &ran.err), &["is not the file that runner.lock records"]);
    }
    assert!(setup.session().tool_names().is_empty());
}
