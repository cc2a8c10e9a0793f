//! The parts of the manual that tasks write.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

/// Puts `text` between the markers that the page has for `task`.
pub(crate) fn fill(page: &Path, task: &str, text: &str) -> Result<()> {
    let (begin, end) =
        (format!("<!-- `cargo xtask {task}` writes from here -->\n"), "<!-- to here -->\n");
    let old = fs::read_to_string(page)?;
    let lost = || format!("{} has lost its markers", page.display());
    let (before, rest) = old.split_once(&begin).with_context(lost)?;
    let (_, after) = rest.split_once(end).with_context(lost)?;
    Ok(fs::write(page, [before, &begin, text, end, after].concat())?)
}
