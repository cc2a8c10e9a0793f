//! What npm and uv make of odd packages, of no network and of a damaged store.
//!
//! `cargo xtask package-managers` runs these with each release that the manual names.

use std::fs;
use std::net::TcpListener;
use std::path::{Path, PathBuf};

use crate::support::*;

fn run_code(setup: &Setup, source: &str, code: &str) -> Ran {
    setup.run(&["call", source, "eval", &format!("code={code}"), CONFIG])
}

fn probe_file(name: &str) -> String {
    fs::read_to_string(probe_folder().join(name)).unwrap()
}

/// The one folder in `folder` that has `path` in it.
fn holder_of(folder: &Path, path: &str) -> PathBuf {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let [holder] =
        entries.filter(|entry| entry.join(path).exists()).collect::<Vec<_>>().try_into().unwrap();
    holder
}

#[test]
fn a_bundle_an_absent_optional_package_and_any_spelling_of_bin_are_taken_as_npx_takes_them() {
    let registry = Registry::start();
    let server = probe_file("server.js");
    let cases = probe_file("cases.js");
    let files = [
        ("s.js", &*server),
        ("cases.js", &cases),
        ("node_modules/inner/package.json", r#"{ "name": "inner", "version": "1.0.0" }"#),
        ("node_modules/inner/index.js", "module.exports = 'bundled'"),
    ];
    let bundling = json!({
        "type": "module", "bin": "s.js", "dependencies": { "inner": "1" }, "bundleDependencies": ["inner"],
    });
    registry.publish("bundling@1.0.0", bundling, &files);
    registry.server(
        "hopeful@1.0.0",
        json!({ "optionalDependencies": { "absent": "1" } }),
        &server_saying(""),
    );
    registry.publish("listed@1.0.0", json!({ "type": "module", "bin": ["./s.js"] }), &files[..2]);
    registry.publish("windows@1.0.0", json!({ "type": "module", "bin": ".\\s.js" }), &files[..2]);
    let setup = registry.setup().put("conf/runner.toml", "version = 1");
    assert_eq!(run_code(&setup, "npm:bundling", "return require('inner')").ok(), "bundled");
    for source in ["npm:hopeful", "npm:listed", "npm:windows"] {
        assert_eq!(run_code(&setup, source, "return 1").ok(), "1");
    }
}

#[test]
fn a_bundle_does_not_let_in_a_package_from_an_address_that_npm_would_refuse() {
    let registry = Registry::start();
    registry.publish("word@1.0.0", json!({}), &[("index.js", "")]);
    let inner = [("node_modules/inner/package.json", r#"{ "name": "inner", "version": "1.0.0" }"#)];
    let bundling = json!({ "dependencies": { "inner": "1" }, "bundleDependencies": ["inner"] });
    registry.publish("bundling@1.0.0", bundling, &inner);
    let address = json!({ "dependencies": { "word": registry.web.url("/word/-/word-1.0.0.tgz") } });
    registry.publish("remote@1.0.0", address.clone(), &[]);
    registry.server("plain@1.0.0", address, &server_saying(""));
    registry.server(
        "both@1.0.0",
        json!({ "dependencies": { "bundling": "1", "remote": "1" } }),
        &server_saying(""),
    );
    let setup = registry.setup();
    let [plain, both] = ["add npm:plain", "add npm:both"].map(|line| setup.configure(line));
    // npm 12 refuses both, and earlier releases take both.
    assert_eq!(plain.code, both.code, "{}{}", plain.err, both.err);
    assert_eq!(
        both.code != Some(0),
        both.err.contains("a package from an address"),
        "{}",
        both.err
    );
}

#[test]
fn an_executable_among_a_wheels_scripts_runs() {
    let index = Index::start();
    let script = format!("#!python\n{}", python_probe_source());
    let files =
        &[("tool-1.0.data/scripts/tool", &*script), ("tool-1.0.data/scripts/other", "#!/bin/sh\n")];
    index.publish("tool@1.0", &Wheel { files, ..Wheel::default() });
    let first_line = "import sys; return open(sys.argv[0]).readline()";
    let setup = index.setup().put("conf/runner.toml", "version = 1");
    assert_eq!(run_code(&setup, "pypi:tool", first_line).ok(), "#!python");
}

#[test]
fn with_no_registry_add_takes_what_was_last_known_and_update_fails() {
    let registry = Registry::start();
    let index = Index::start();
    registry.probe("tool@1.0.0");
    index.server("tool@1.0", &[], "");
    // It takes connections, and never answers.
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let silent = format!("http://{}/", silent.local_addr().unwrap());
    let closed = format!("http://{}/", closed_address());
    let npm = [
        ("npm_config_offline", "true"),
        ("npm_config_registry", &closed),
        ("npm_config_registry", &silent),
    ];
    let uv = [("UV_OFFLINE", "1"), ("UV_DEFAULT_INDEX", &closed), ("UV_DEFAULT_INDEX", &silent)];
    for (mut setup, source, faults) in
        [(registry.setup(), "npm:tool", npm), (index.setup(), "pypi:tool", uv)]
    {
        setup.configure(&format!("add {source}")).ok();
        let lock = setup.read("conf/runner.lock");
        assert!(!setup.path("data/packages-v1/resolved").exists());
        setup = setup.flags("").env("npm_config_fetch_timeout", "2000").env("UV_HTTP_TIMEOUT", "1");
        for (name, value) in faults {
            setup = setup.env(name, value);
            fs::remove_dir_all(setup.path("conf")).unwrap();
            setup.configure(&format!("add {source}")).ok();
            assert_eq!(setup.read("conf/runner.lock"), lock);
            assert_has(&setup.configure("update").err, &["the registry cannot be reached"]);
            assert_has(
                &setup.configure(&format!("add {source}-other")).err,
                &["cannot be reached"],
            );
            setup = setup.env("npm_config_offline", "false").env("UV_OFFLINE", "0");
        }
    }
}

#[test]
fn adding_a_newer_version_does_not_change_what_runs_without_a_lock() {
    let registry = Registry::start();
    let setup = registry.probe("tool@1.0.0").setup();
    let version = || {
        setup.run(&["call", "npm:tool", "eval", "code=return require('./package.json').version"])
    };
    assert_eq!(version().ok(), "1.0.0");
    registry.probe("tool@2.0.0");
    assert_has(&setup.configure("add npm:tool").ok(), &["tool@2.0.0"]);
    assert_eq!(version().ok(), "1.0.0");
}

#[test]
fn a_stored_package_that_is_partly_deleted_is_fetched_again() {
    let registry = Registry::start();
    let index = Index::start();
    registry.probe("tool@1.0.0");
    index.server("tool@1.0", &[], "");
    for (setup, source, file, folder) in [
        (registry.setup(), "npm:tool", "node_modules/tool/probe.js", "node_modules/tool"),
        (index.setup(), "pypi:tool", "site/probe.py", "site"),
    ] {
        setup.configure(&format!("add {source}")).ok();
        let tree = holder_of(&setup.path("data/packages-v1/trees"), file);
        fs::remove_file(tree.join(file)).unwrap();
        assert_eq!(run_code(&setup, "tool", "return 1").ok(), "1");
        assert!(tree.join(file).exists());
        fs::remove_dir_all(tree.join(folder)).unwrap();
        fs::remove_file(tree.join(".inventory")).unwrap();
        assert_eq!(run_code(&setup, "tool", "return 1").ok(), "1");

        // As a released runner left it, and as a file manager leaves it.
        fs::remove_file(tree.join(".inventory")).unwrap();
        let setup = setup.env("PATH", "");
        assert_eq!(run_code(&setup, "tool", "return 1").ok(), "1");
        fs::write(tree.join(folder).join(".DS_Store"), "").unwrap();
        assert_eq!(run_code(&setup, "tool", "return 1").ok(), "1");
    }
}

/// These tests' runner has no runtime inside it, and would build one. With no uv, it can only try.
#[test]
fn a_runtime_that_is_partly_deleted_is_made_again() {
    let setup = Setup::python().env("PATH", "");
    assert_has(&setup.run(&["inspect", PYTHON_PROBE]).ok(), &["PyPI package"]);
    for runtime in fs::read_dir(setup.path("data/runtimes-v1")).unwrap() {
        let _ = fs::remove_file(runtime.unwrap().path().join("lib/_runner/main.py"));
    }
    assert_has(&setup.run(&["inspect", PYTHON_PROBE]).err, &["uv was not found"]);
}

#[cfg(unix)]
#[test]
fn a_uv_that_is_too_old_is_told_from_the_oldest_that_will_do() {
    use std::os::unix::fs::PermissionsExt;
    let old = "#!/bin/sh\n[ \"$1\" = --version ] && echo 'uv 0.6.14' && exit\n\
        echo \"error: unexpected argument '--format' found\" >&2; exit 2";
    let setup = Setup::python().put("bin/uv", old);
    fs::set_permissions(setup.path("bin/uv"), fs::Permissions::from_mode(0o755)).unwrap();
    let path = setup.path("bin").display().to_string();
    let refused = setup.env("PATH", path).configure("add pypi:tool").err;
    assert_has(&refused, &["uv 0.6.14 is too old", "uv 0.6.15 or later"]);
}

#[test]
fn no_python_is_downloaded_while_there_is_one_of_any_version() {
    let index = Index::start();
    index.server("tool@1.0", &[], "");
    let setup = index.setup().env("UV_PYTHON_INSTALL_MIRROR", index.web.url("/pythons"));
    let has_newest = |folder: &PathBuf| folder.join("python3.14").exists();
    let folders: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap()).collect();
    let is_needed = |folder: &PathBuf| {
        !has_newest(folder) || folder.join("uv").exists() || folder.ends_with("usr/bin")
    };
    let path = std::env::join_paths(folders.into_iter().filter(is_needed)).unwrap();
    let mut add = setup.command(&["add", "pypi:tool", CONFIG]);
    Ran::of(add.env("PATH", path).env("UV_PYTHON_DOWNLOADS", "automatic")).ok();
    assert!(!index.web.requests().concat().contains("/pythons"));
}
