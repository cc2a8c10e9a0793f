//! `cargo xtask servers`: published servers in the sandbox, compared with the same on Node.js
//! or CPython. Each has the grants that `runner import` proposes from the table of known servers.

use std::path::Path;

use anyhow::Result;

use crate::shell::{Run, command, root, target_dir};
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
        compare(&script, selection, &runner)?;
    }
    let page = root().join("docs/compatibility.md");
    for registry in registries {
        let tables = compare(&script, registry, &runner)?;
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

/// Returns the tables for the manual.
fn compare(script: &Path, selection: &str, runner: &Path) -> Result<String> {
    let table = root().join(TABLE);
    let mut fetch = command("node");
    fetch.arg(script).args(["fetch", selection]).arg(&table);
    fetch.arg(runner).args(node::folder_flags()).run()?;
    let mut compare = node::isolated("node");
    compare.arg(script).args(["compare", selection]).arg(&table);
    compare.arg(runner).args(node::folder_flags()).read()
}
