//! Building TypeScript and Python, by putting the source into a component with its interpreter.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::toolchain::Tool;
use super::{Result, WORK, kit};

const NODE: Tool = Tool { program: "node", advice: "install Node.js 22 or later" };
const NPM: Tool = Tool { program: if cfg!(windows) { "npm.cmd" } else { "npm" }, ..NODE };
const COMPONENTIZE_PY: Tool = Tool {
    program: "componentize-py",
    advice: "run `pip install componentize-py`, in the project's .venv or anywhere on the PATH",
};

const NEEDED: [&str; 2] = ["esbuild", "@bytecodealliance/jco"];

pub(super) fn build_typescript(dir: &Path, entry: Option<&str>, out: &Path) -> Result<()> {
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
    let is_installed =
        |package: &str| dir.ancestors().any(|it| it.join("node_modules").join(package).is_dir());
    if !NEEDED.into_iter().all(is_installed) {
        let manifest = fs::read_to_string(dir.join("package.json")).unwrap_or_default();
        if !NEEDED.iter().all(|package| manifest.contains(&json!(package).to_string())) {
            return Err(format!(
                "the project lacks its compilers; run `npm install --save-dev {}`",
                NEEDED.join(" ")
            )
            .into());
        }
        NPM.run(NPM.command(dir).args(["install", "--no-audit", "--no-fund"]))?;
    }
    let glue = unpack_glue(dir, "typescript")?;
    NODE.run(NODE.command(dir).arg(glue.join("build.mjs")).arg(entry).arg(out))
}

pub(super) fn build_python(dir: &Path, entry: Option<&str>, out: &Path) -> Result<()> {
    let (entry, glue) = (find(dir, entry, &["server.py", "main.py"])?, unpack_glue(dir, "python")?);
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
fn unpack_glue(dir: &Path, language: &str) -> Result<PathBuf> {
    let (glue, own) = (dir.join(WORK).join(language), format!("runner/templates/glue/{language}/"));
    let wit = kit::under("runner/templates/glue/").filter(|(path, _)| *path == "script.wit");
    kit::under(&own)
        .chain(wit)
        .try_for_each(|(path, content)| kit::write(&glue.join(path), content))?;
    Ok(glue)
}
