//! `cargo xtask moving`: official servers are imported from a client's file, used and put back.

use anyhow::{Context, Result};

use crate::shell::{Run, command, target_dir};
use crate::{interop, node, python};

pub(crate) fn run() -> Result<()> {
    command("initdb")
        .arg("--version")
        .read()
        .context("this needs PostgreSQL's programs on the PATH")?;
    crate::target::ensure()?;
    let (runner, work) = (crate::build_runner(false)?, target_dir().join("interop"));
    interop::typescript(&work)?;
    node::build(&runner)?;
    python::build(&runner)?;
    node::forget_data()?;

    let script = work.join("typescript/servers/moving.js");
    node::step(command("node"), &script, "import", &runner).run()?;
    node::step(node::isolated("node"), &script, "use", &runner).run()
}
