//! Servers in a file or a folder of the user's, and those that run in place.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha512};

use crate::support::*;

const PYTHON_VERSIONS: &str = "import importlib.metadata as m\n\
    return sorted(f'{it.name} {it.version}' for it in m.distributions())";

/// Follows a server's own code, as an ES module or as CommonJS. Its tool answers with what `said` gives.
const SERVE: &str = r#"
process.getBuiltinModule("readline").createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method } = JSON.parse(line);
  const results = {
    initialize: () => ({ protocolVersion: "2025-11-25", capabilities: { tools: {} } }),
    "tools/list": () => ({ tools: [{ name: "say", inputSchema: { type: "object" } }] }),
    "tools/call": async () => ({ content: [{ type: "text", text: String(await said()) }] }),
  };
  const answer = method in results ? { result: await results[method]() } : { error: { code: -32601, message: "" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
});"#;

fn server(code: &str) -> String {
    format!("{code}{SERVE}")
}

fn say(setup: &Setup, source: &str, flags: &str) -> Ran {
    setup.run(
        &["call", source, "say"].into_iter().chain(flags.split_whitespace()).collect::<Vec<_>>(),
    )
}

fn python(setup: &Setup, source: &str, flags: &str, code: &str) -> Ran {
    let code = format!("code={code}");
    let words = ["call", source, "eval", &code].into_iter().chain(flags.split_whitespace());
    setup.run(&words.collect::<Vec<_>>())
}

/// How a guest's spelling of `path`, which is under the home folder, ends.
fn ending(setup: &Setup, path: &str) -> String {
    format!("/{}/{path}", setup.path("").file_name().unwrap().display())
}

fn with_word(registry: &Registry, version: &str) {
    let source = format!("module.exports = 'word {version}'");
    registry.publish(&format!("word@{version}"), json!({}), &[("index.js", &source)]);
}

#[test]
fn a_javascript_file_gets_its_dependencies_and_its_type_and_nothing_beside_it() {
    let registry = Registry::start();
    with_word(&registry, "1.0.0");
    let manifest = json!({ "type": "module", "dependencies": { "word": "1" }, "token": "private" });
    let look = "const fs = process.getBuiltinModule('fs');
        const said = async () => [(await import('word')).default, typeof require, ...fs.readdirSync('/opt/package/local'),
            fs.readFileSync('/opt/package/local/package.json', 'utf8')];";
    let setup = registry
        .setup()
        .put("mine/package.json", manifest.to_string())
        .put("mine/src/tea.js", server(look))
        .put("mine/src/private", "")
        .put("mine/src/helper.js", "")
        .put("mine/src/two.mjs", "import './helper.js'")
        .put("mine/src/old.cjs", server("const said = () => require('word');"))
        .put("mine/src/typed.ts", server("enum Tea { Green }; const said = (): string => Tea[0];"));
    let seen = r#"undefined,package.json,tea.js,{"type":"module"}"#;
    assert_eq!(say(&setup, "npm:./mine/src/tea.js", "").ok(), format!("word 1.0.0,{seen}"));
    assert_eq!(say(&setup, "npm:./mine/src/old.cjs", "").ok(), "word 1.0.0");
    assert_eq!(say(&setup, "npm:./mine/src/typed.ts", "").ok(), "Green");
    assert_has(
        &say(&setup, "npm:./mine/src/two.mjs", "").err,
        &["/helper.js", "npm:./FOLDER --bin FILE"],
    );
    assert_has(&say(&setup, "npm:./mine/src/private", "").err, &["nor a file that ends in .js"]);

    let setup = setup.put("mine/node_modules/word/index.js", "module.exports = 'installed'");
    assert_eq!(say(&setup, "npm:./mine/src/tea.js", "").ok(), format!("installed,{seen}"));
}

#[test]
fn a_server_in_place_has_its_own_path_and_writes_to_the_real_folder() {
    let registry = Registry::start();
    with_word(&registry, "1.0.0");
    let write = "const fs = require('fs');
        const said = () => (fs.appendFileSync(__dirname + '/../notes.txt', 'x'), [require('word'), require('./near'), __filename]);";
    let import = "import word from 'word'; import near from './near.js'; const said = () => [word, near, import.meta.url];";
    let setup = registry
        .setup()
        .put("mine/package.json", json!({ "dependencies": { "word": "1" } }).to_string())
        .put("mine/dist/package.json", "{}")
        .put("mine/dist/near.js", "module.exports = 'red'")
        .put("mine/dist/old.js", server(write))
        .put("mine/dist/new.mjs", server(import));
    let flags = "--in-place=on --dir-rw=mine";
    for file in ["old.js", "new.mjs"] {
        let said = say(&setup, "npm:./mine", &format!("{flags} --bin=dist/{file}")).ok();
        assert!(said.starts_with("word 1.0.0,red,"), "{said}");
        assert!(said.ends_with(&ending(&setup, &format!("mine/dist/{file}"))), "{said}");
    }
    assert_eq!(setup.read("mine/notes.txt"), "x");
    assert!(!setup.path("mine/node_modules").exists());

    let setup = setup.put("mine/dist/near.js", "module.exports = 'tan'");
    let moved = say(&setup, "npm:./mine/dist/new.mjs", "--in-place=on --dir=mine::/app").ok();
    assert_eq!(moved, "word 1.0.0,tan,file:///app/dist/new.mjs");
    let refused = say(&setup, "npm:./mine", "--in-place=on --dir=mine --bin=dist/old.js");
    assert_ne!(refused.code, Some(0));
    assert_eq!(setup.read("mine/notes.txt"), "x");
    assert_has(&say(&setup, "npm:word", "--in-place=on").err, &["--in-place", "on this machine"]);
}

#[test]
fn a_server_in_place_finds_the_packages_of_its_workspace_and_sees_them_change() {
    let manifest = json!({ "type": "module", "dependencies": { "shared": "workspace:*" } });
    let mut setup = Setup::node().put("repo/apps/tea/package.json", manifest.to_string()).put(
        "repo/apps/tea/index.js",
        server("import shared from 'shared'; const said = () => shared;"),
    );
    for colour in ["red", "green"] {
        setup =
            setup.put("repo/node_modules/shared/index.mjs", format!("export default '{colour}'"));
        setup = setup.put("repo/node_modules/shared/package.json", r#"{ "main": "index.mjs" }"#);
        assert_eq!(say(&setup, "npm:./repo/apps/tea", "--in-place=on --dir=repo").ok(), colour);
    }
    let narrow = say(&setup, "npm:./repo/apps/tea", "--in-place=on --dir=repo/apps/tea");
    assert_has(&narrow.err, &["It has dependencies in", "node_modules, which it cannot reach"]);
}

#[test]
fn typescript_runs_as_under_tsx_with_or_without_a_package() {
    let main = "#!/usr/bin/env bun
        import { Tea, type Cup } from './tea'; import { pot } from './pot.js'; import { tray } from './tray';
        const cup: Cup = { tea: Tea.Green };
        const said = () => [Tea[cup.tea], pot, tray, __dirname, require.main === module];";
    let mut setup = Setup::node()
        .put("mine/src/main.ts", server(main))
        .put(
            "mine/src/tea.ts",
            "export enum Tea { Black, Green }\nexport interface Cup { tea: Tea }",
        )
        .put("mine/src/pot.ts", "export const pot: string = 'pot';")
        .put("mine/src/tray/index.ts", "export const tray = 'tray' as const;");
    for _ in 0..2 {
        let said =
            say(&setup, "npm:./mine", "--in-place=on --dir=mine::/app --bin=src/main.ts").ok();
        assert_eq!(said, "Green,pot,tray,/app/src,true");
        setup = setup.put("mine/package.json", r#"{ "type": "commonjs" }"#);
    }
}

#[test]
fn a_package_lock_holds_the_versions_and_its_addresses_are_not_used() {
    let registry = Registry::start();
    with_word(&registry, "1.0.0");
    with_word(&registry, "1.1.0");
    let manifest =
        json!({ "dependencies": { "word": "^1" }, "devDependencies": { "linter": "1" } });
    let entry = |archive: &[u8]| {
        let hash = format!("sha512-{}", BASE64_STANDARD.encode(Sha512::digest(archive)));
        json!({ "version": "1.0.0", "integrity": hash, "resolved": registry.web.url("/elsewhere.tgz") })
    };
    let packages = json!({
        "": manifest,
        "node_modules/word": entry(&registry.archive_of("word@1.0.0")),
        "node_modules/linter": entry(b"not published"),
    });
    let mut setup = registry.setup();
    for folder in ["locked", "free"] {
        setup = setup.put(&format!("{folder}/package.json"), manifest.to_string());
        setup =
            setup.put(&format!("{folder}/index.js"), server("const said = () => require('word');"));
    }
    let lock = json!({ "lockfileVersion": 3, "packages": packages });
    let setup = setup.put("locked/package-lock.json", lock.to_string());
    assert_eq!(say(&setup, "npm:./free", "").ok(), "word 1.1.0");
    assert_eq!(say(&setup, "npm:./locked", "").ok(), "word 1.0.0");
    assert!(!registry.web.requests().concat().contains("elsewhere"));
}

#[test]
fn python_in_place_runs_a_script_a_module_or_an_executable_at_its_own_path() {
    let index = Index::start();
    index.library("leaves@1.0").server("launcher@1.0", &[], "");
    let manifest = "[project]\nname = 'tea'\nversion = '0.3'\ndependencies = ['leaves', 'launcher']\n\
        [project.scripts]\nbrew = 'tea.app:main'\n";
    let probe = python_probe_source();
    let setup = index
        .setup()
        .put("mine/pyproject.toml", manifest)
        .put("mine/src/tea/app.py", &probe)
        .put("mine/tools/run.py", format!("import near\n{probe}"))
        .put("mine/tools/near.py", "")
        .put("mine/lib/extra.py", "");
    let run = |bin: &str, code: &str| {
        let flags = format!(
            "--in-place=on --dir-rw=mine::/app --env=PWD=/app --env=PYTHONPATH=lib --bin={bin}"
        );
        python(&setup, "pypi:./mine", &flags, code).ok()
    };
    let file = "import extra; return [__import__('inspect').stack()[1].filename, extra.__file__]";
    for (bin, path) in [
        ("tools/run.py", "/app/tools/run.py"),
        ("tea.app:", "/app/src/tea/app.py"),
        ("brew", "/app/src/tea/app.py"),
        ("serve", "/opt/package/site/probe.py"),
    ] {
        assert_eq!(run(bin, file), format!("['{path}', '/app/lib/extra.py']"));
    }
    assert_eq!(run("brew", PYTHON_VERSIONS), "['launcher 1.0', 'leaves 1.0', 'tea 0.3']");
    let write = "import near; open(near.__file__ + '.txt', 'w').close(); return near.__file__";
    let said =
        python(&setup, "pypi:./mine/tools/run.py", "--in-place=on --dir-rw=mine", write).ok();
    assert!(said.ends_with(&ending(&setup, "mine/tools/near.py")), "{said}");
    assert_eq!(fs::read_dir(setup.path("mine/tools")).unwrap().count(), 3);
}

#[test]
fn a_python_project_gets_what_its_files_say_as_people_save_them() {
    let index = Index::start();
    for package in ["mcp@1.9", "mcp@2.0", "milk@1.0", "milk@2.0", "leaves@1.0", "regex@1.0"] {
        index.library(package);
    }
    let regex = linked_version("regex");
    index.library(&format!("regex@{regex}"));
    let locked = |name, version| {
        format!(
            "[[package]]\nname = '{name}'\nversion = '{version}'\nsource = {{ registry = 'x' }}\n"
        )
    };
    let inline =
        format!("# /// script\n# dependencies = ['leaves']\n# ///\n{}", python_probe_source());
    let list = "-i https://pypi.org/simple\n-r more/base.txt  # shared\n-e .\n--prefer-binary\n-cmore/limits.txt\n";
    let mut setup = index
        .setup()
        .put("uv/pyproject.toml", "[project]\ndependencies = ['mcp>=1', 'regex']")
        .put("uv/uv.lock", locked("mcp", "1.9") + &locked("regex", "1.0"))
        .put("uv/inline.py", inline)
        .put("pip/requirements.txt", list)
        .put("pip/more/base.txt", "milk \\\n  >=1\n-r ../requirements.txt")
        .put("pip/more/limits.txt", "milk<2")
        .put("frozen/requirements.txt", "milk==1.0\nregex==1.0\n")
        .put(
            "sourced/pyproject.toml",
            "[project]\ndependencies = ['milk']\n[tool.uv.sources]\nmilk = { path = '../milk' }",
        );
    for folder in ["uv", "pip", "frozen", "sourced"] {
        setup = setup.put(&format!("{folder}/server.py"), python_probe_source());
    }
    let versions = |folder: &str, file: &str| {
        let flags = format!("--in-place=on --dir={folder} --bin={file}");
        python(&setup, &format!("pypi:./{folder}"), &flags, PYTHON_VERSIONS)
    };
    assert_eq!(versions("uv", "server.py").ok(), format!("['mcp 1.9', 'regex {regex}']"));
    assert_eq!(versions("uv", "inline.py").ok(), "['leaves 1.0']");
    assert_eq!(versions("pip", "server.py").ok(), "['milk 1.0']");
    assert_eq!(versions("frozen", "server.py").ok(), format!("['milk 1.0', 'regex {regex}']"));
    assert_has(&versions("sourced", "server.py").err, &["needs `milk` from a source of its own"]);

    fs::write(setup.path("uv/uv.lock"), locked("mcp", "1.8")).unwrap();
    setup.serving(&["pypi:./uv"]).connect().wait_for_log("mcp 2.0 in place of 1.8");
}
