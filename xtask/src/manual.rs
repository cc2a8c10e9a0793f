//! The parts of the manual that tasks write, and its links.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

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

/// Each link between the README and the pages must lead to a file, and to a heading if it names one.
pub(crate) fn check_links(root: &Path) -> Result<()> {
    let mut pages = vec![root.join("README.md")];
    for folder in ["docs", "docs/guides"] {
        for entry in fs::read_dir(root.join(folder))? {
            pages.extend(
                Some(entry?.path()).filter(|it| it.extension().is_some_and(|it| it == "md")),
            );
        }
    }
    for page in pages {
        let text = fs::read_to_string(&page)?;
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let is_there = target.exists() && (anchor.is_empty() || has_heading(&target, anchor)?);
            ensure!(is_there, "{} has a link to {link}, which is not there", page.display());
        }
    }
    Ok(())
}

fn has_heading(page: &Path, anchor: &str) -> Result<bool> {
    let anchor_of = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|letter: char| !letter.is_alphanumeric() && letter != '-', "")
    };
    Ok(fs::read_to_string(page)?
        .lines()
        .any(|line| line.starts_with('#') && anchor_of(line) == anchor))
}
