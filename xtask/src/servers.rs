//! `cargo xtask servers`: published servers in the sandbox, compared with the same on Node.js.

use anyhow::Result;

use crate::shell::{Run, command, root, target_dir};
use crate::{interop, manual, node};

/// `selection` is `all`, `ci`, or part of a package's name. Only a run of all writes the manual.
pub(crate) fn run(selection: &str) -> Result<()> {
    crate::target::ensure()?;
    let (runner, work) = (crate::build_runner(selection != "ci")?, target_dir().join("interop"));
    interop::typescript(&work)?;
    node::build(&runner)?;
    node::forget_data()?;

    let script = work.join("typescript/servers/main.js");
    let mut fetch = command("node");
    fetch.arg(&script).args(["fetch", selection]).arg(&runner).args(node::folder_flags()).run()?;
    let mut compare = node::isolated("node");
    compare.arg(&script).args(["compare", selection]).arg(&runner).args(node::folder_flags());
    let tables = compare.read()?;
    if selection == "all" {
        manual::fill(&root().join("docs/packages.md"), "servers", &(tables + "\n"))?;
    }
    Ok(())
}
