//! What the README's two commands need, beyond Rust and a C compiler.

use std::env::consts::EXE_SUFFIX;

use anyhow::{Context, Result, ensure};

use crate::shell::{NPM, PYTHON, Run, command, find, own_programs};
use crate::target;

/// Adds what is missing, apart from Node.js. Only the Rust target goes outside the checkout.
pub(crate) fn ensure() -> Result<()> {
    ensure!(find(NPM).is_some(), "npm was not found; install Node.js 20 or later, which has it");
    if find(&format!("uv{EXE_SUFFIX}")).is_none() {
        let mut pip = command(PYTHON);
        pip.args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "uv"]);
        pip.arg("--target").arg(own_programs().parent().context("it is in the target folder")?);
        pip.run().context("uv was not found, and pip could not fetch it; install uv")?;
    }
    target::ensure()
}
