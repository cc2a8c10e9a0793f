//! `cargo xtask cpython-tests`: CPython's own tests, natively and in the runtime.

use std::path::Path;

use anyhow::Result;

use crate::shell::{Run, command, root, target_dir};
use crate::{manual, node, python};

/// The very release that the runtime has. A test of a later fix then fails natively too, and is not counted.
const RELEASE: &str = "3.14.0";

/// `tests` is a copy of CPython's `Lib/test`. Only a run with no filter writes the manual's table.
pub(crate) fn run(tests: &Path, filter: &str) -> Result<()> {
    crate::prerequisites::ensure()?;
    let runner = crate::build_runner(false)?;
    python::build(&runner)?;

    let mut find = command("uv");
    find.args(["run", "--quiet", "--no-project", "--python", RELEASE]);
    let native = find.args(["python", "-c", "import sys; print(sys._base_executable)"]).read()?;
    let mut compare = node::isolated(native);
    compare.arg(root().join("runner/tests/cpython/compare.py")).arg(tests);
    compare.arg(target_dir().join("cpython-tests")).arg(filter);
    let table = compare.arg(runner).args(node::folder_flags()).read()?;
    println!("{table}");
    if filter.is_empty() {
        manual::fill(&root().join("docs/compatibility.md"), "cpython-tests", &(table + "\n"))?;
    }
    Ok(())
}
