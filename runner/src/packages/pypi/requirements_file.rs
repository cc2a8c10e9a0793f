//! Reads a `requirements.txt`, with the files that it includes.

use std::path::{Path, PathBuf};

use super::resolution::Requirements;
use crate::text_file;

/// Options that have no bearing on which packages are meant.
const HARMLESS: [&str; 6] = [
    "--no-binary",
    "--only-binary",
    "--pre",
    "--prefer-binary",
    "--require-hashes",
    "--trusted-host",
];

/// `pipenv requirements` begins with it. The user's own index stands for it.
const USUAL_INDEX: &str = "https://pypi.org/simple";

const MAX_FILES: usize = 32;

/// A line that it does not understand is among `requirements`, to be refused by name.
#[derive(Default)]
pub(super) struct RequirementsFile {
    pub requirements: Requirements,
    pub constraints: Requirements,
    /// Those that have been read, since two may include each other.
    files: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Requirements,
    Constraints,
}

impl RequirementsFile {
    pub(super) fn read(path: &Path) -> Result<Self, text_file::Error> {
        let mut file = Self::default();
        file.include(path, Role::Requirements)?;
        Ok(file)
    }

    fn include(&mut self, path: &Path, role: Role) -> Result<(), text_file::Error> {
        let real = std::fs::canonicalize(path).unwrap_or(path.into());
        if self.files.contains(&real) {
            return Ok(());
        }
        self.files.push(real);
        let folder = path.parent().unwrap_or(path);
        for line in lines_of(&text_file::read(path)?) {
            let has_room = self.files.len() < MAX_FILES;
            match split_option(&line) {
                ("-r" | "--requirement", file) if has_room => {
                    self.include(&folder.join(file), role)?
                }
                ("-c" | "--constraint", file) if has_room => {
                    self.include(&folder.join(file), Role::Constraints)?;
                }
                ("-e" | "--editable" | "", "." | "./") => {}
                ("-i" | "--index-url", index) if index.trim_end_matches('/') == USUAL_INDEX => {}
                (option, _) if HARMLESS.contains(&option) => {}
                _ if role == Role::Constraints => self.constraints.push(line),
                _ => self.requirements.push(line),
            }
        }
        Ok(())
    }
}

/// Without comments, and without hashes, since the lock has its own.
fn lines_of(text: &str) -> Vec<String> {
    let bare: Vec<_> =
        text.lines().filter_map(|line| line.split('#').next()).map(str::trim).collect();
    let joined = (bare.join("\n") + "\n").replace("\\\n", " ");
    let lines = joined.lines().filter_map(|line| line.split("--hash").next()).map(str::trim);
    lines.filter(|line| !line.is_empty()).map(String::from).collect()
}

/// The option that a line begins with, which is empty if there is none, and the rest.
fn split_option(line: &str) -> (&str, &str) {
    let end = match line.as_bytes() {
        [b'-', b'-', ..] => line.find([' ', '\t', '=']).unwrap_or(line.len()),
        [b'-', letter, ..] if letter.is_ascii() => 2,
        _ => 0,
    };
    let (option, rest) = line.split_at(end);
    (option, rest.trim_start_matches([' ', '\t', '=']).trim_matches(['"', '\'']))
}
