//! `cargo xtask node-tests`: Node's own tests, natively and in the runtime.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::shell::{Run, command, root, target_dir};
use crate::{manual, node};

/// `tests` is the folder `test` of Node's source. Only a run of all the tests that come with the
/// runtime's own release writes the manual's table.
pub(crate) fn run(tests: Option<&Path>, filter: &str) -> Result<()> {
    crate::prerequisites::ensure()?;
    let runner = crate::build_runner(false)?;
    node::build(&runner)?;

    let folder = tests.map_or_else(fetch, |tests| Ok(tests.into()))?;
    let mut compare = node::isolated("node");
    compare.arg(root().join("runner/tests/node/compare.mjs")).arg("--tests").arg(folder);
    compare.arg("--work").arg(target_dir().join("node-tests")).arg(format!("--filter={filter}"));
    let table = compare.arg("--").arg(runner).args(node::folder_flags()).read()?;
    println!("{table}");
    if tests.is_none() {
        manual::fill(&root().join("docs/compatibility.md"), "node-tests", &(table + "\n"))?;
    }
    Ok(())
}

fn fetch() -> Result<PathBuf> {
    let workshop = node::home().join("cache/node-runtime");
    node::copy_source("node", &workshop)?;
    let mut recipe = command("node");
    recipe.arg(workshop.join("source/recipe.mjs")).arg(&workshop).arg("--tests");
    let unpacked = PathBuf::from(recipe.read()?.lines().last().context("no folder was named")?);

    // No guest can be granted a folder in the runner's cache.
    let source = target_dir().join("node-source");
    if source.exists() {
        fs::remove_dir_all(&source)?;
    }
    fs::rename(unpacked.parent().context("the tests are in no folder")?, &source)?;
    Ok(source.join("test"))
}
