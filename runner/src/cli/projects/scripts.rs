//! Building TypeScript and Python, by putting the source into a component with its interpreter.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::json;

use super::toolchain::Tool;
use super::{Result, WORK};
use crate::kit;

const NPM: Tool = Tool {
    program: if cfg!(windows) { "npm.cmd" } else { "npm" },
    advice: "install Node.js 22 or later",
};
const COMPONENTIZE_PY: Tool = Tool {
    program: "componentize-py",
    advice: "run `pip install componentize-py`, in the project's .venv or anywhere on the PATH",
};

const BUNDLER: &str = "esbuild";

/// What CommonJS within the bundle expects to find. The names are kept apart from the server's own.
const PRELUDE: &str = "import { createRequire as __createRequire } from 'node:module'; \
    Object.assign(globalThis, { require: __createRequire(import.meta.url), __dirname: '/', __filename: import.meta.filename });\n";

/// The server and all that it imports, as one ES module.
pub(super) fn bundle_typescript(dir: &Path, entry: Option<&str>) -> Result<String> {
    let entry = find(
        dir,
        entry,
        &[
            "src/server.ts",
            "src/index.ts",
            "server.ts",
            "index.ts",
            "src/index.js",
            "server.js",
            "index.js",
        ],
    )?;
    if !dir.ancestors().any(|it| it.join("node_modules").join(BUNDLER).is_dir()) {
        let manifest = fs::read_to_string(dir.join("package.json")).unwrap_or_default();
        if !manifest.contains(&json!(BUNDLER).to_string()) {
            let advice = format!("run `npm install --save-dev {BUNDLER}`");
            return Err(format!("the project lacks its bundler; {advice}").into());
        }
        NPM.run(NPM.command(dir).args(["install", "--no-audit", "--no-fund"]))?;
    }
    let mut bundler = NPM.command(dir);
    bundler.args(["exec", "--no", "--", BUNDLER]).arg(entry).stdout(Stdio::piped());
    bundler.args([
        "--bundle",
        "--format=esm",
        "--platform=node",
        "--target=es2022",
        "--log-level=warning",
    ]);
    let bundle = NPM.read(&mut bundler)?;
    // A line that begins with `#!` is allowed only as the first.
    Ok([PRELUDE, if bundle.starts_with("#!") { "//" } else { "" }, &bundle].concat())
}

pub(super) fn build_python(dir: &Path, entry: Option<&str>, out: &Path) -> Result<()> {
    let (entry, glue) = (find(dir, entry, &["server.py", "main.py"])?, unpack_glue(dir)?);
    let source = json!(fs::read_to_string(&entry)?.trim_start_matches('\u{FEFF}'));
    let name = json!(entry.file_name().unwrap_or_default().to_string_lossy());
    kit::write(
        &glue.join("guest_source.py"),
        format!("NAME = {name}\nTEXT = {source}\n").as_bytes(),
    )?;

    let environment = dir.join(".venv");
    let own = ["bin/componentize-py", "Scripts/componentize-py.exe"]
        .map(|it| environment.join(it))
        .into_iter()
        .find(|it| it.is_file());
    let mut command =
        COMPONENTIZE_PY.command_at(own.unwrap_or(COMPONENTIZE_PY.program.into()), dir);
    if environment.is_dir() {
        command.env("VIRTUAL_ENV", environment);
    }
    command.arg("--wit-path").arg(glue.join("script.wit")).args([
        "--world",
        "python",
        "componentize",
        "guest_main",
    ]);
    for path in [&glue, entry.parent().unwrap_or(dir)] {
        command.arg("--python-path").arg(path);
    }
    COMPONENTIZE_PY.run(command.arg("--output").arg(out))
}

fn find(dir: &Path, entry: Option<&str>, usual: &[&str]) -> Result<PathBuf> {
    let candidates = entry.as_ref().map_or(usual, std::slice::from_ref);
    let found = candidates.iter().map(|it| dir.join(it)).find(|it| it.is_file());
    Ok(found.ok_or_else(|| {
        format!(
            "{} has no {}; name the server's file with --entry",
            dir.display(),
            candidates.join(" or ")
        )
    })?)
}

/// Returns the folder that it is in.
fn unpack_glue(dir: &Path) -> Result<PathBuf> {
    let glue = dir.join(WORK).join("python");
    for (path, content) in kit::under("runner/templates/glue/python/") {
        kit::write(&glue.join(path), content)?;
    }
    Ok(glue)
}
