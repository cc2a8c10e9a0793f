//! `cargo xtask servers`: published servers in the sandbox, compared with the same on Node.js
//! or CPython. Each has the grants that `runner import` proposes from the table of known servers.

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::shell::{Run, command, empty_folder, root, target_dir};
use crate::{interop, manual, node, python};

/// Each has tables of its own in the manual.
const REGISTRIES: [&str; 2] = ["npm", "pypi"];

const TABLE: &str = "runner/src/import/known_servers.toml";

/// `selection` is `all`, `npm`, `pypi`, `ci`, or part of a package's name. Only a run of a whole
/// registry writes its tables.
pub(crate) fn run(selection: &str) -> Result<()> {
    crate::target::ensure()?;
    let (runner, work) = (crate::build_runner(selection != "ci")?, target_dir().join("interop"));
    interop::typescript(&work)?;
    node::build(&runner)?;
    python::build(&runner)?;
    node::forget_data()?;

    let script = work.join("typescript/servers/main.js");
    let mut registries = REGISTRIES.to_vec();
    registries.retain(|registry| selection == "all" || selection == *registry);
    if registries.is_empty() {
        fetch_and("compare", &script, selection, &runner, &node::folder_flags())?;
    }
    let page = root().join("docs/compatibility.md");
    for registry in registries {
        let tables = fetch_and("compare", &script, registry, &runner, &node::folder_flags())?;
        manual::fill(&page, &format!("servers {registry}"), &(tables + "\n"))?;
    }
    Ok(())
}

pub(crate) fn recording_cost() -> Result<()> {
    let (runner, work) = (crate::build_runner(true)?, target_dir().join("interop"));
    interop::typescript(&work)?;
    node::build(&runner)?;
    python::build(&runner)?;
    let script = work.join("typescript/servers/recording_cost.js");
    let table = command("node").arg(script).arg(runner).args(node::folder_flags()).read()?;
    println!("{table}");
    manual::fill(&root().join("docs/testing.md"), "servers --recording-cost", &(table + "\n"))
}

/// Returns rows that say how soon they all start, and how much disk they take in a folder of their own.
pub(crate) fn time_starts(runner: &Path) -> Result<String> {
    let work = target_dir().join("interop");
    interop::typescript(&work)?;
    let folders = node::folder_flags_in(&empty_folder(&work.join("starts"))?);
    let script = work.join("typescript/servers/main.js");
    fetch_and("starts", &script, "all", runner, &folders)
}

/// Returns what `step` prints, which is for the manual.
fn fetch_and(
    step: &str,
    script: &Path,
    selection: &str,
    runner: &Path,
    folders: &[String],
) -> Result<String> {
    let with_step = |mut node: Command, step: &str| {
        node.arg(script).args([step, selection]).arg(root().join(TABLE)).arg(runner).args(folders);
        node
    };
    with_step(command("node"), "fetch").run()?;
    with_step(node::isolated("node"), step).read()
}
