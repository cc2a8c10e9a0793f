//! The Node.js runtime: one build of it that the tests and every task share, and its lints.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::shell::{Run, command, copy_tree, root, target_dir};

/// The files in the probe's `cases` that need no web server.
const CASES: [&str; 10] = [
    "crypto",
    "files",
    "intl",
    "language",
    "library",
    "loop",
    "modules",
    "sockets",
    "sqlite",
    "webassembly",
];

/// `--cache-dir` and `--data-dir`, where the integration tests look too.
pub(crate) fn folder_flags() -> [String; 2] {
    folder_flags_in(&home())
}

pub(crate) fn folder_flags_in(home: &Path) -> [String; 2] {
    ["cache", "data"].map(|name| format!("--{name}-dir={}", home.join(name).display()))
}

/// Has `node` run one step of a script that drives the runner.
pub(crate) fn step(mut node: Command, script: &Path, name: &str, runner: &Path) -> Command {
    node.arg(script).arg(name).arg(runner).args(folder_flags());
    node
}

/// Has the runner build and compile it, unless it has before.
pub(crate) fn build(runner: &Path) -> Result<()> {
    let probe = format!("npm:{}", probe().display());
    command(runner).args(["inspect", &probe]).args(folder_flags()).read().map(drop)
}

/// Likewise for the guest that stands for remote servers. Inspecting it sends nothing to the address.
pub(crate) fn build_remote_guest(runner: &Path) -> Result<()> {
    command(runner).args(["inspect", "http://localhost"]).args(folder_flags()).read().map(drop)
}

/// Deletes what packages have saved, so that each starts as if new.
pub(crate) fn forget_data() -> Result<()> {
    let data = home().join("data/guests-v1");
    if data.exists() {
        fs::remove_dir_all(data)?;
    }
    Ok(())
}

/// rustfmt, clippy and the type check. They run where the runner builds it, to share that work.
pub(crate) fn lint() -> Result<()> {
    let workshop = home().join("cache/node-runtime");
    copy_source("node", &workshop)?;
    command("node").arg(workshop.join("source/recipe.mjs")).arg(workshop).arg("--lint").run()
}

/// Lays out a runtime's source in `workshop` as the runner does.
pub(crate) fn copy_source(runtime: &str, workshop: &Path) -> Result<()> {
    let runtimes = root().join("runner/runtimes");
    copy_tree(&runtimes.join("common"), &workshop.join("common"))?;
    copy_tree(&root().join("wit/deps/runner-system"), &workshop.join("wit"))?;
    copy_tree(&runtimes.join(runtime), &workshop.join("source"))
}

/// The cases that the runtime is tested by must be true of Node.js itself.
pub(crate) fn run_cases_natively() -> Result<()> {
    let copy = tempfile::tempdir()?;
    copy_tree(&probe(), copy.path())?;
    for file in CASES {
        command("node").arg(copy.path().join("cases.js")).arg(file).read()?;
    }
    println!("ok: Node.js passes the runtime's cases");
    Ok(())
}

/// A command with no network but a loopback of its own, for running other people's servers natively.
pub(crate) fn isolated(program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut unshare = command("unshare");
    unshare.args(["--map-root-user", "--net", "--mount"]).arg(program);
    unshare
}

/// Where both runtimes are built and kept.
pub(crate) fn home() -> PathBuf {
    target_dir().join("tmp/runtime")
}

fn probe() -> PathBuf {
    root().join("runner/tests/npm/probe")
}
