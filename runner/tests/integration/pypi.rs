//! Packages from a Python index, and projects and scripts on this machine.

use std::fs;

use crate::support::*;

const CONFIG: &str = "--config=conf/runner.toml";

const LIST_VERSIONS: &str = "code=import importlib.metadata as m\n\
    return sorted(f'{it.name} {it.version}' for it in m.distributions())";

fn run(setup: &Setup, arguments: &[&str]) -> Ran {
    setup.run(&[arguments, &[CONFIG]].concat())
}

fn versions(setup: &Setup, guest: &str) -> String {
    run(setup, &["call", guest, "eval", LIST_VERSIONS]).ok()
}

fn library(index: &Index, package: &str) {
    index.publish(package, &Wheel::default());
}

#[test]
fn a_package_is_added_with_its_extras_locked_updated_and_got_again_from_the_lock() {
    let index = Index::start();
    let needs = ["Provides-Extra: tea", "Requires-Dist: leaves; extra == 'tea'"];
    index.server("notes-mcp@1.0", &needs, "");
    for package in ["leaves@1.0", "milk@1.0", "milk@2.0"] {
        library(&index, package);
    }
    let setup = index.setup();
    let added = run(&setup, &["add", "pypi:Notes_MCP[tea]", "--with=milk<2"]).ok();
    assert_has(&added, &["notes__eval", "pypi:notes-mcp@1.0"]);
    let first = "['leaves 1.0', 'milk 1.0', 'notes-mcp 1.0']";
    assert_eq!(versions(&setup, "notes"), first);
    run(&setup, &["call", "notes", "eval", "code=open('kept', 'w').close()"]).ok();

    index.server("notes-mcp@2.0", &needs, "");
    let saved =
        ["conf/runner.toml", "conf/runner.lock"].map(|it| (it, fs::read(setup.path(it)).unwrap()));
    assert!(!String::from_utf8_lossy(&saved[1].1).contains("127.0.0.1"));
    let other = saved.iter().fold(index.setup(), |other, (path, text)| other.put(path, text));
    assert_eq!(versions(&other, "notes"), first);

    let setup = setup.flags("");
    assert_has(&run(&setup, &["update"]).ok(), &["from pypi:notes-mcp@1.0 to pypi:notes-mcp@2.0"]);
    assert_eq!(saved_memories(&setup).len(), 1);
    let asked = index.web.requests().len();
    assert_eq!(versions(&setup, "notes"), "['leaves 1.0', 'milk 1.0', 'notes-mcp 2.0']");
    assert_eq!(
        run(&setup, &["call", "notes", "eval", "code=import os; return os.listdir()"]).ok(),
        "['kept']"
    );
    assert_eq!(index.web.requests().len(), asked);
    assert_has(&run(&setup, &["inspect", "notes"]).ok(), &["PyPI package", "probe:main"]);
}

#[test]
fn what_cannot_be_fetched_or_run_is_refused_with_the_cause_and_nothing_changes() {
    let index = Index::start();
    index.server("tampered@1.0", &[], "").tamper_with("tampered@1.0");
    index.add_file("unbuilt@1.0", ".tar.gz", Vec::new());
    index.server("old@1.0", &["Requires-Dist: pydantic-core==2.0"], "");
    library(&index, "pydantic-core@2.0");
    library(&index, "plain@1.0");
    index.publish("two@1.0", &Wheel { scripts: &["a = x:a", "b = x:b"], ..Wheel::default() });
    index.publish(
        "fast@1.0",
        &Wheel { files: &[("fast.cpython-314-x86_64-linux-gnu.so", "")], ..Wheel::default() },
    );
    index.publish(
        "tables@1.0",
        &Wheel {
            metadata: &["Requires-Dist: fast"],
            files: &[("tables.py", "import fast")],
            ..Wheel::default()
        },
    );
    index.server("native@1.0", &["Requires-Dist: tables"], "import tables; tables.fast.run()");
    index.server("spawns@1.0", &[], "import subprocess; subprocess.run(['git'])");
    let setup = index.setup();
    for (source, cause) in [
        ("pypi:unknown", "the index has no such package"),
        ("pypi:plain@7", "the index has no such version"),
        ("pypi:tampered", "does not have the hash that it should"),
        ("pypi:unbuilt", "has no wheel for Python 3.14"),
        ("pypi:old", "the one version of a native package that the runtime has, pydantic-core=="),
        ("pypi:plain", "plain@1.0 has no executable"),
        ("pypi:two", "name one with --bin: a, b"),
        ("pypi:native", "needs the native extension fast (pulled in by tables), which the sandbox"),
        ("pypi:spawns", "needs a child process (git)"),
    ] {
        let ran = run(&setup, &["add", source]);
        assert_has(&ran.err, &[cause, "Nothing was changed"]);
        assert!(!ran.err.contains("Traceback") && ran.code == Some(1), "{}", ran.err);
    }
    let bad_setting = run(&setup, &["add", "pypi:plain", "--with=--index-url=x"]);
    assert_has(&bad_setting.err, &["--with", "a package from an index"]);
    assert_has(&run(&setup, &["add", PROBE, "--with=rich"]).err, &["is not a pypi: package"]);
    let closed = closed_address();
    let setup = setup.env("UV_DEFAULT_INDEX", format!("http://{closed}/simple"));
    assert_has(&run(&setup, &["add", "pypi:plain"]).err, &["cannot be reached"]);
    let setup = setup.env("PATH", "");
    assert_has(&run(&setup, &["add", "pypi:plain"]).err, &["uv was not found"]);
    assert!(!setup.path("conf/runner.toml").exists());
}

#[test]
fn a_lock_cannot_give_uv_an_option_or_leave_out_a_hash() {
    let index = Index::start();
    let config = "version = 1\n[guests.a]\npath = \"pypi:a\"\n";
    let hash = "0".repeat(64);
    for (packages, cause) in [
        (
            json!({ "a": { "version": "1\n--index-url x", "sha256": [hash] } }),
            "is not a package and its version",
        ),
        (json!({ "a": { "version": "1", "sha256": [] } }), "no wheel of a with a hash"),
    ] {
        let pypi = json!({ "requirements": ["a"], "packages": packages });
        let lock = json!({ "version": 1, "guests": { "a": { "path": "pypi:a", "pypi": pypi } } });
        let setup =
            index.setup().put("conf/runner.toml", config).put("conf/runner.lock", lock.to_string());
        assert_has(&run(&setup, &["list"]).err, &[cause]);
    }
    assert!(index.web.requests().is_empty());
}

#[test]
fn a_script_gets_what_its_comments_name_and_sees_nothing_beside_it() {
    let index = Index::start();
    library(&index, "leaves@1.0");
    let script = format!(
        "# /// script\n# dependencies = [\n#   \"leaves\",\n# ]\n# ///\n{}",
        python_probe_source()
    );
    let as_windows_saves_it = format!("\u{FEFF}{}", script.replace('\n', "\r\n"));
    let setup = index.setup().put("mine/tea.py", as_windows_saves_it).put("mine/private", "");
    assert_has(&run(&setup, &["add", "pypi:./mine/tea.py"]).ok(), &["tea__eval"]);
    assert_eq!(versions(&setup, "tea"), "['leaves 1.0']");
    let look = "code=import os, sys; return os.listdir(sys.path[0])";
    assert_eq!(run(&setup, &["call", "tea", "eval", look]).ok(), "['tea.py']");
}

#[test]
fn a_project_runs_its_script_or_its_usual_file_and_an_edit_shows_at_once() {
    let index = Index::start();
    library(&index, "leaves@1.0");
    let manifest = "[project]\nname = \"my.tea\"\nversion = \"0.3\"\ndependencies = [\"leaves\"]\n\
        [project.scripts]\nserve = \"tea.app:main\"\n";
    let mut setup = index.setup().put("one/pyproject.toml", manifest);
    setup = setup.put("one/src/tea/app.py", python_probe_source());
    assert_eq!(
        setup.run(&["call", "pypi:./one", "eval", LIST_VERSIONS]).ok(),
        "['leaves 1.0', 'my.tea 0.3']"
    );
    for colour in ["red", "tan"] {
        setup = setup.put("one/src/tea/colour.py", format!("NAME = '{colour}'"));
        let code = "code=from tea.colour import NAME; return NAME";
        assert_eq!(setup.run(&["call", "pypi:./one", "eval", code]).ok(), colour);
    }

    let list = "# What it needs.\r\nleaves==1.0 \\\r\n    --hash=sha256:00\r\n";
    setup = setup.put("two/requirements.txt", list).put("two/server.py", python_probe_source());
    assert_eq!(setup.run(&["call", "pypi:./two", "eval", LIST_VERSIONS]).ok(), "['leaves 1.0']");
    setup = setup.put("two/requirements.txt", "-e ../one");
    assert_has(
        &setup.run(&["list", "pypi:./two"]).err,
        &["needs `-e ../one`, and only packages from an index"],
    );
}
