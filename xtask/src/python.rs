//! The Python runtime: one build of it that the tests and every task share, and its lints.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::node;
use crate::shell::{Run, command, root};

/// The version that the runtime has.
pub(crate) const VERSION: &str = "3.14";

const RUFF: &str = "ruff==0.17.8";
const MYPY: &str = "mypy==2.5.0";

/// The files in the probe's `cases` that need no web server.
const CASES: [&str; 5] = ["compression", "concurrency", "library", "system", "unix_files"];

/// Has the runner build and compile it, unless it has before.
pub(crate) fn build(runner: &Path) -> Result<()> {
    let probe = format!("pypi:{}", probe().display());
    command(runner).args(["inspect", &probe]).args(node::folder_flags()).read().map(drop)
}

/// Its Rust is checked where the runner builds it, to share that work.
pub(crate) fn lint() -> Result<()> {
    let (source, workshop) =
        (root().join("runner/runtimes/python"), node::home().join("cache/python-runtime"));
    node::copy_source("python", &workshop)?;
    run(&workshop.join("source/recipe")).arg(&workshop).arg("--lint").run()?;
    tool(RUFF, &source).args(["format", "--no-cache", "--check"]).run()?;
    tool(RUFF, &source)
        .args(["check", "--no-cache", "."])
        .args(["runner/tests/cpython", "runner/tests/pypi"].map(|folder| root().join(folder)))
        .run()?;
    tool(MYPY, &source).arg("--cache-dir").arg(workshop.join("mypy")).run()
}

/// Rewrites the versions and hashes in the recipe's tables.
pub(crate) fn update_extensions() -> Result<()> {
    let downloads = tempfile::tempdir()?;
    run(&root().join("runner/runtimes/python/recipe")).arg(downloads.path()).arg("--update").run()
}

/// The cases that the runtime is tested by must be true of CPython itself.
pub(crate) fn run_cases_natively() -> Result<()> {
    for file in CASES {
        run(&probe().join("server.py")).args(["--cases", file]).read()?;
    }
    println!("ok: CPython passes the runtime's cases");
    Ok(())
}

fn run(script: &Path) -> Command {
    let mut uv = command("uv");
    uv.args(["run", "--quiet", "--no-project", "--python", VERSION]).arg(script);
    uv.env("PYTHONDONTWRITEBYTECODE", "1");
    uv
}

fn tool(requirement: &str, folder: &Path) -> Command {
    let mut uv = command("uv");
    uv.args(["tool", "run", "--quiet", "--python", VERSION, requirement]).current_dir(folder);
    uv
}

pub(crate) fn probe() -> PathBuf {
    root().join("runner/tests/pypi/probe")
}
