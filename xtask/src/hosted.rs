//! `cargo xtask hosted`: real databases that require TLS, and a real authorization server.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::shell::{Run, command, find, root, target_dir};
use crate::{interop, manual, node};

const PROGRAMS: [&str; 4] = ["initdb", "mysqld", "mongod", "valkey-server"];

pub(crate) fn run() -> Result<()> {
    for program in PROGRAMS {
        find(program).with_context(|| format!("this needs `{program}` on the PATH"))?;
    }
    let (runner, script) = prepare(false)?;
    node::step(node::isolated("node"), &script, "use", &runner).run()
}

pub(crate) fn figures() -> Result<()> {
    let (runner, script) = prepare(true)?;
    let table = node::step(node::isolated("node"), &script, "measure", &runner).read()?;
    println!("{table}");
    manual::fill(&root().join("docs/packages.md"), "hosted figures", &(table + "\n"))
}

/// Returns the runner and the script.
fn prepare(is_release: bool) -> Result<(PathBuf, PathBuf)> {
    crate::target::ensure()?;
    let (runner, work) = (crate::build_runner(is_release)?, target_dir().join("interop"));
    interop::typescript(&work)?;
    node::build(&runner)?;
    node::build_remote_guest(&runner)?;
    node::forget_data()?;
    let script = work.join("typescript/hosted/main.js");
    node::step(command("node"), &script, "fetch", &runner).run()?;
    Ok((runner, script))
}
