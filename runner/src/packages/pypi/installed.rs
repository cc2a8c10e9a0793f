//! The wheels that are installed in a tree, their executables, and which of those is the server.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::packages::spelling::python_name;
use crate::text_file;
use crate::units::MIB;

/// Where a guest finds the wheels.
pub(super) const FETCHED: &str = "/opt/package/site";

/// Where uv puts executables, within the wheels' folder.
const BIN: &str = "bin";

const PLAIN_FIRST_LINE: &str = "#!python\n";

const MAX_FILE: u64 = 16 * MIB as u64;

/// Each one's `MODULE:FUNCTION` or its file, by its name.
#[derive(Default)]
pub(super) struct Scripts(pub BTreeMap<String, String>);

/// It prints as the end of the sentence "the package ...".
#[derive(Debug, thiserror::Error)]
pub(super) enum NoScript {
    #[error("has no executable `{0}`; it has: {1}")]
    Unknown(String, String),
    #[error("has several executables; name one with --bin: {0}")]
    Several(String),
    #[error("has no executable; if it is a server, name its module with --bin MODULE:FUNCTION")]
    None,
}

impl Scripts {
    /// Those of the package called `name` among the wheels that are installed in `site`.
    pub(super) fn installed(site: &Path, name: &str) -> Self {
        let Some(about) = about(site, name) else { return Self::default() };
        let mut scripts = Self::entry_points(&about);
        // The others are whole files, from the wheel's `.data/scripts`.
        for file in files_of(&about).unwrap_or_default() {
            if let Some(name) = file.strip_prefix("bin/").filter(|_| site.join(&file).is_file()) {
                scripts.0.entry(name.into()).or_insert(format!("{FETCHED}/{file}"));
            }
        }
        scripts
    }

    fn entry_points(about: &Path) -> Self {
        let text = text_file::read(&about.join("entry_points.txt")).unwrap_or_default();
        let lines = text.lines().map(str::trim).skip_while(|line| *line != "[console_scripts]");
        let lines = lines.skip(1).take_while(|line| !line.starts_with('['));
        let pairs = lines.filter_map(|line| line.split_once('='));
        Self(pairs.map(|(name, target)| (name.trim().into(), target.into())).collect())
    }

    /// `wanted` is a script's name, or `MODULE:FUNCTION`, or `MODULE:` for what `python -m` takes.
    /// With none, it is the one that is named as the package is, or else the only one.
    pub(super) fn choose(&self, package: &str, wanted: Option<&str>) -> Result<String, NoScript> {
        let names = || self.0.keys().cloned().collect::<Vec<_>>().join(", ");
        let target: &str = match (wanted, self.0.values().next()) {
            (Some(target), _) if target.contains(':') => target,
            (_, None) => return Err(NoScript::None),
            (Some(name), _) => {
                self.0.get(name).ok_or_else(|| NoScript::Unknown(name.into(), names()))?
            }
            (None, Some(first)) if self.0.values().all(|target| target == first) => first,
            (None, _) => {
                let named =
                    self.0.iter().find(|(name, _)| python_name(name) == python_name(package));
                named.ok_or_else(|| NoScript::Several(names()))?.1
            }
        };
        if target.starts_with('/') {
            return Ok(target.into());
        }
        // What follows in brackets names extras, which launchers ignore.
        let target: String =
            target.split('[').next().unwrap_or(target).split_whitespace().collect();
        Ok(if target.contains(':') { target } else { target + ":" })
    }
}

/// Takes this machine's Python out of the executables that uv has written, and removes any that is not
/// in Python, since nothing could run it.
pub(super) fn tidy(site: &Path) -> io::Result<()> {
    fs::create_dir_all(site)?;
    for entry in fs::read_dir(site.join(BIN)).into_iter().flatten() {
        let path = entry?.path();
        let text = text_file::read_up_to(&path, MAX_FILE).unwrap_or_default();
        match python_in(&text) {
            Some(code) => fs::write(&path, format!("{PLAIN_FIRST_LINE}{code}"))?,
            None if path.is_file() && path.extension().is_none_or(|ending| ending != "py") => {
                fs::remove_file(&path)?;
            }
            None => {}
        }
    }
    Ok(())
}

/// Whether `site` has each file that the package called `name` has listed. Its executables count only if
/// it `is_server`, and has no others than those files.
pub(super) fn has_every_file(site: &Path, name: &str, is_server: bool) -> bool {
    let Some(about) = about(site, name) else { return false };
    let needs_bin = is_server && Scripts::entry_points(&about).0.is_empty();
    let is_there = |file: &String| {
        let is_optional = file.starts_with("..") || (file.starts_with("bin/") && !needs_bin);
        is_optional || site.join(file).exists()
    };
    files_of(&about).is_some_and(|files| files.iter().all(is_there))
}

/// The name and the `.dist-info` folder of each package in `site`.
pub(super) fn packages_in(site: &Path) -> impl Iterator<Item = (String, PathBuf)> {
    fs::read_dir(site).into_iter().flatten().flatten().filter_map(|entry| {
        let folder = entry.file_name().to_string_lossy().into_owned();
        let (name, _version) = folder.strip_suffix(".dist-info")?.rsplit_once('-')?;
        Some((python_name(name), entry.path()))
    })
}

/// The `.dist-info` folder of the package called `name`.
fn about(site: &Path, name: &str) -> Option<PathBuf> {
    packages_in(site).find(|(found, _)| found == name).map(|(_, about)| about)
}

/// Those in its `RECORD`, whose lines are `PATH,HASH,SIZE`.
pub(super) fn files_of(about: &Path) -> Option<Vec<String>> {
    let record = text_file::read_up_to(&about.join("RECORD"), MAX_FILE).ok()?;
    let paths = record.lines().filter_map(|line| line.rsplitn(3, ',').nth(2));
    Some(paths.map(|path| path.trim_matches('"').replace('\\', "/")).collect())
}

/// What follows the lines that name a script's interpreter, if that is Python. For a path that is long
/// or has a space in it, uv writes three lines that start it by way of the shell.
fn python_in(script: &str) -> Option<&str> {
    if let Some(rest) = script.strip_prefix("#!/bin/sh\n'''exec' ") {
        return rest.splitn(3, '\n').nth(2);
    }
    let (first, rest) = script.strip_prefix("#!")?.split_once('\n')?;
    first.contains("python").then_some(rest)
}
