//! Which version's code runs: after an update, where the newest cannot, and under another runner's lock.

use std::fs;
use std::path::PathBuf;

use crate::support::*;

const PYTHON_VERSIONS: &str = "import importlib.metadata as m\n\
    return sorted(f'{it.name} {it.version}' for it in m.distributions())";

fn run_code(setup: &Setup, guest: &str, code: &str) -> Ran {
    setup.run(&["call", guest, "eval", &format!("code={code}"), CONFIG])
}

fn own_data(setup: &Setup) -> PathBuf {
    fs::read_dir(setup.path("data/guests-v1")).unwrap().next().unwrap().unwrap().path().join("own")
}

/// Each of its modules exports its version.
fn publish_tool(registry: &Registry, version: &str) {
    let module = format!("module.exports = '{version}'");
    registry.publish(&format!("word@{version}"), json!({}), &[("index.js", &module)]);
    let read = |file| fs::read_to_string(probe_folder().join(file)).unwrap();
    let manifest =
        json!({ "type": "module", "bin": "index.js", "dependencies": { "word": version } });
    let main = format!("globalThis.version = '{version}'; await import('./probe.js');\n");
    let files = [
        ("index.js", &*main),
        ("probe.js", &read("server.js")),
        ("cases.js", &read("cases.js")),
        ("lib/package.json", "{}"),
        ("lib/deleted.js", &module),
        ("lib/bare.js", &module),
        ("lib/linked.js", &module),
        ("lib/folder/index.js", &module),
        ("lib/other/index.js", &module),
        ("settings.json", "shipped"),
        ("sample.txt", "shipped"),
    ];
    registry.publish(&format!("tool@{version}"), manifest, &files);
}

const MEDDLE: &str = "const fs = require('fs'); process.chdir(here);
    const old = 'module.exports = `old`';
    fs.writeFileSync('index.js', fs.readFileSync('index.js', 'utf8').replace('1.0.0', 'old'));
    fs.unlinkSync('lib/deleted.js');
    for (const file of ['lib/bare', 'lib/folder.js', '/tmp/old.cjs']) fs.writeFileSync(file, old);
    fs.writeFileSync('lib/other.json', '[`old`]');
    fs.mkdirSync('node_modules/word', { recursive: true });
    fs.writeFileSync('node_modules/word/index.js', old);
    fs.unlinkSync('lib/linked.js');
    if (LINKS) fs.symlinkSync('/tmp/old.cjs', 'lib/linked');
    fs.writeFileSync('memory.jsonl', 'kept');
    fs.writeFileSync('settings.json', 'changed');
    fs.unlinkSync('sample.txt');";

const LOOK: &str = "const fs = require('fs'); process.chdir(here);
    const modules = ['./lib/deleted', './lib/bare', './lib/folder', './lib/other', './lib/linked', 'word'];
    const data = ['memory.jsonl', 'settings.json', 'lib/bare'].map((file) => fs.readFileSync(file, 'utf8').slice(0, 7));
    return [...new Set([version, ...modules.map((name) => require(name))]), ...data, fs.existsSync('sample.txt')]";

#[test]
fn an_update_runs_the_new_code_and_keeps_the_data_whatever_the_old_version_did_to_its_package() {
    // A released runner kept no record of which version had written to the layer.
    for is_from_released_runner in [false, true] {
        let registry = Registry::start();
        publish_tool(&registry, "1.0.0");
        let setup = registry.setup();
        setup.configure("add npm:tool").ok();
        run_code(&setup, "tool", &MEDDLE.replace("LINKS", &cfg!(unix).to_string())).ok();
        assert_eq!(run_code(&setup, "tool", "return version").ok(), "old");
        if is_from_released_runner {
            fs::remove_dir_all(own_data(&setup).join("versions")).unwrap();
        }
        publish_tool(&registry, "2.0.0");
        setup.configure("update").ok();
        assert_eq!(run_code(&setup, "tool", LOOK).ok(), "2.0.0,kept,changed,module.,false");
        let set_aside = own_data(&setup).join("earlier-code/node_modules/tool/index.js");
        assert_has(&fs::read_to_string(set_aside).unwrap(), &["'old'"]);
    }
}

#[test]
fn a_script_that_a_guest_saved_under_a_released_runner_is_still_there() {
    let registry = Registry::start();
    let setup = registry.probe("tool@1.0.0").setup();
    setup.configure("add npm:tool").ok();
    run_code(&setup, "tool", "require('fs').writeFileSync(here + '/snippet.js', 'kept')").ok();
    fs::remove_dir_all(own_data(&setup).join("versions")).unwrap();
    let read = "return require('fs').readFileSync(here + '/snippet.js', 'utf8')";
    assert_eq!(run_code(&setup, "tool", read).ok(), "kept");
}

#[test]
fn a_version_that_outlives_its_update_leaves_no_code_and_cannot_reach_the_new_bytecode() {
    let registry = Registry::start();
    publish_tool(&registry, "1.0.0");
    // Served by its source, it has the same data, and does not follow the configuration.
    let setup = registry.setup().serving(&["npm:tool"]);
    setup.configure("add npm:tool").ok();
    let mut old = setup.session();
    let mut run_old = |code: &str| old.call("tool__eval", json!({ "code": code }));
    text(&run_old("require('fs').writeFileSync('/opt/runner/cache/planted', '')"));
    publish_tool(&registry, "2.0.0");
    setup.configure("update").ok();
    let look =
        "return [require('./lib/bare'), require('fs').existsSync('/opt/runner/cache/planted')]";
    assert_eq!(run_code(&setup, "tool", look).ok(), "2.0.0,false");
    let change =
        "require('fs').writeFileSync(here + '/lib/bare.js', 'module.exports = 1'); return version";
    assert_eq!(text(&run_old(change)), "1.0.0");
    assert_eq!(run_code(&setup, "tool", look).ok(), "2.0.0,false");
}

#[test]
fn a_newer_release_that_cannot_run_here_is_recorded_with_its_reason_and_told_in_a_failure() {
    let index = Index::start();
    let regex = linked_version("regex");
    index.library(&format!("regex@{regex}")).library("regex@9999").add_file(
        "unbuilt@1.0",
        ".tar.gz",
        Vec::new(),
    );
    for name in ["native", "source", "needy", "current"] {
        index.server(&format!("{name}@1.0"), &[], "");
    }
    for version in ["2.0", "2.8", "3.0"] {
        index.server(&format!("native@{version}"), &["Requires-Dist: regex>=9999"], "");
        index.add_file(&format!("source@{version}"), ".tar.gz", Vec::new());
    }
    index.server("needy@2.0", &["Requires-Dist: unbuilt"], "");
    let setup = index.setup();
    let newest = |name: &str, range: &str| {
        setup.configure(&format!("add pypi:{name}{range} --name={name}")).ok();
        let lock: Value = setup.read("conf/runner.lock").parse().unwrap();
        let locked = &lock["guests"][name]["pypi"];
        assert_eq!(locked["packages"][name]["version"], "1.0");
        locked["newest"]["reason"].as_str().map(String::from)
    };
    assert_eq!(newest("current", ""), None);
    let reason = format!("2.8 needs another version of regex than the runtime's {regex}");
    assert_eq!(newest("native", "@<3").unwrap(), reason);
    assert_has(&newest("source", "").unwrap(), &["3.0 has no wheel"]);
    assert_has(&newest("needy", "").unwrap(), &["2.0 needs unbuilt, which has no wheel"]);
    let failed = run_code(&setup, "native", "raise ValueError");
    let sentence = format!(
        "native 2.8 is the newest release, but 1.0 runs here in its place, since {reason}."
    );
    assert_has(&(failed.out + &failed.err), &[&sentence]);
    let setup = setup.flags("");
    for line in ["add pypi:native@<3 --name=native", "update native", "status native"] {
        let shown = setup.configure(line).ok();
        assert_has(&shown, &[&sentence]);
        assert!(!shown.contains("up to date"), "{shown}");
    }

    // A released runner drops that member, and must come to the same tree.
    let mut lock: Value = setup.read("conf/runner.lock").parse().unwrap();
    lock["guests"]["native"]["pypi"].as_object_mut().unwrap().remove("newest").unwrap();
    let setup = setup.put("conf/runner.lock", lock.to_string()).env("PATH", "");
    assert_eq!(run_code(&setup, "native", "return 1").ok(), "1");
}

#[test]
fn a_limit_that_rules_out_the_runtimes_extension_is_told_as_that() {
    let index = Index::start();
    let core = linked_version("pydantic-core");
    index.library(&format!("pydantic-core@{core}")).server(
        "tool@1.0",
        &["Requires-Dist: pydantic"],
        "",
    );
    index.add_file("pydantic@2.12", ".tar.gz", Vec::new());
    for (version, core) in [("2.13", "2.0"), ("2.14", &core)] {
        let metadata = &[&*format!("Requires-Dist: pydantic-core=={core}")];
        index.publish(&format!("pydantic@{version}"), &Wheel { metadata, ..Wheel::default() });
    }
    let refused = index.setup().configure("add pypi:tool --with=pydantic<2.14").err;
    assert_has(
        &refused,
        &["pydantic 2.14, the version that goes with the runtime's pydantic-core"],
    );
}

#[test]
fn a_lock_from_a_runner_with_other_extensions_runs_and_is_left_as_it_is() {
    for needs in ["Requires-Dist: pydantic", "Requires-Dist: pydantic==2.13"] {
        let index = Index::start();
        let pydantic = |version: &str, core: &str| {
            let metadata = &[&*format!("Requires-Dist: pydantic-core=={core}")];
            index.library(&format!("pydantic-core@{core}"));
            index.publish(&format!("pydantic@{version}"), &Wheel { metadata, ..Wheel::default() });
        };
        let core = linked_version("pydantic-core");
        pydantic("2.13", "2.0");
        pydantic("2.14", &core);
        for version in ["1.0", "2.0"] {
            index.server(&format!("tool@{version}"), &[needs, "Requires-Dist: milk"], "");
            index.library(&format!("milk@{version}"));
        }
        let locked =
            [("tool", "1.0"), ("milk", "1.0"), ("pydantic", "2.13"), ("pydantic-core", "2.0")];
        let entry = |(name, version): (&str, &str)| {
            let hash = index.hash_of(&format!("{name}@{version}"));
            (name.to_owned(), json!({ "version": version, "sha256": [hash] }))
        };
        let packages: serde_json::Map<_, _> = locked.map(entry).into_iter().collect();
        let pypi = json!({ "requirements": ["tool"], "packages": packages });
        let lock =
            json!({ "version": 1, "guests": { "tool": { "path": "pypi:tool", "pypi": pypi } } });
        let setup = index
            .setup()
            .put("conf/runner.toml", "version = 1\n[guests.tool]\npath = 'pypi:tool'\n")
            .put("conf/runner.lock", lock.to_string());
        let expected = format!("['milk 1.0', 'pydantic 2.14', 'pydantic-core {core}', 'tool 1.0']");
        assert_eq!(run_code(&setup, "tool", PYTHON_VERSIONS).ok(), expected);
        let setup = setup.serving(&[CONFIG]);
        setup.session().wait_for_log("pydantic 2.14 in place of 2.13");
        assert_eq!(setup.read("conf/runner.lock"), lock.to_string());

        let setup = setup.env("PATH", "");
        setup.configure("grant tool --env=A=b --yes").ok();
        assert_eq!(run_code(&setup, "tool", PYTHON_VERSIONS).ok(), expected);
        let after: Value = setup.read("conf/runner.lock").parse().unwrap();
        assert_eq!(after["guests"]["tool"]["pypi"], pypi);
    }
}
