//! Checks that `runner/kit` leads to all the source that a packaged crate must carry.

use anyhow::{Result, ensure};

use crate::shell::{Run, command, root};

const KIT: &str = "runner/kit";

/// As in the runner's `build.rs`.
const SHARED: [&str; 6] =
    ["Cargo.toml", "Cargo.lock", "guest-sdk", "runner/runtimes", "sample-tools", "wit"];

pub(crate) fn check() -> Result<()> {
    let is_there = |path: &str| root().join(path).exists();
    let mut broken = tracked(&[KIT])?;
    broken.retain(|link| !is_there(link));
    ensure!(broken.is_empty(), "these links lead nowhere: {}", broken.join(", "));

    let mut missing = tracked(&SHARED)?;
    missing.retain(|file| {
        let is_linked = is_there(&format!("{KIT}/{file}")) || is_there(&format!("{KIT}/{file}.in"));
        !is_linked && !file.contains("/tests/")
    });
    ensure!(missing.is_empty(), "{KIT} needs a link to each of these: {}", missing.join(", "));
    Ok(())
}

fn tracked(paths: &[&str]) -> Result<Vec<String>> {
    let files = command("git").current_dir(root()).arg("ls-files").args(paths).read()?;
    Ok(files.lines().map(String::from).collect())
}
