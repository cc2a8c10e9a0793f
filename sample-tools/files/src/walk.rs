//! Goes through a tree in the order of its names, leaving out `.git` and what ignore files exclude.

use std::path::{Path, PathBuf};
use std::{fs, vec};

use guest_sdk::Result;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::folder::{Folder, Kind};
use crate::roots::about;

/// Each with the entry that shows a folder may have it. A later one overrules an earlier.
const IGNORE_FILES: [(&str, &str); 3] =
    [(".git", ".git/info/exclude"), (".gitignore", ".gitignore"), (".ignore", ".ignore")];

pub(crate) struct Visit {
    pub path: PathBuf,
    pub kind: Kind,
    /// It is 1 for what is directly in the starting folder.
    pub depth: usize,
}

/// Links are not followed.
pub(crate) struct Walk {
    /// The rules of the folders above the start, outermost first.
    inherited: Vec<Gitignore>,
    levels: Vec<Level>,
    max_depth: usize,
    pub skipped: Skipped,
}

/// What should have been looked at, and could not be.
#[derive(Clone, Copy, Default)]
pub(crate) struct Skipped {
    pub unreadable: usize,
}

struct Level {
    path: PathBuf,
    rules: Gitignore,
    rest: vec::IntoIter<(String, Kind)>,
}

impl Walk {
    /// If `start` is a file, that alone is visited.
    pub(crate) fn new(start: &Path, max_depth: usize) -> Result<Self> {
        let mut walk = Self {
            inherited: Vec::new(),
            levels: Vec::new(),
            max_depth,
            skipped: Skipped::default(),
        };
        if fs::metadata(start).map_err(about(start))?.is_file() {
            let name = start.file_name().unwrap_or_default().to_string_lossy().into_owned();
            walk.levels.push(Level {
                path: start.parent().unwrap_or(start).into(),
                rules: Gitignore::empty(),
                rest: vec![(name, Kind::File)].into_iter(),
            });
            return Ok(walk);
        }
        walk.inherited = start.ancestors().skip(1).map(|above| rules_of(above, |_| true)).collect();
        walk.inherited.reverse();
        walk.enter(start, Folder::read(start).map_err(about(start))?);
        Ok(walk)
    }

    fn enter(&mut self, path: &Path, folder: Folder) {
        let rules = rules_of(path, |name| folder.has(name));
        self.levels.push(Level { path: path.into(), rules, rest: folder.entries.into_iter() });
    }

    /// The innermost rule that speaks of it decides.
    fn is_ignored(&self, path: &Path, is_folder: bool) -> bool {
        let all = self.inherited.iter().chain(self.levels.iter().map(|level| &level.rules));
        let mut verdicts = all.rev().map(|rules| rules.matched(path, is_folder));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }
}

impl Iterator for Walk {
    type Item = Visit;

    fn next(&mut self) -> Option<Visit> {
        loop {
            let level = self.levels.last_mut()?;
            let Some((name, kind)) = level.rest.next() else {
                self.levels.pop();
                continue;
            };
            let (path, depth) = (level.path.join(&name), self.levels.len());
            if name == ".git" || self.is_ignored(&path, kind == Kind::Folder) {
                continue;
            }
            if kind == Kind::Folder && depth < self.max_depth {
                match Folder::read(&path) {
                    Ok(folder) => self.enter(&path, folder),
                    Err(_) => self.skipped.unreadable += 1,
                }
            }
            return Some(Visit { path, kind, depth });
        }
    }
}

impl Skipped {
    /// The lines to end a reply with.
    pub(crate) fn notes(self) -> String {
        match self.unreadable {
            0 => String::new(),
            count => format!("[{count} files or folders could not be read.]\n"),
        }
    }
}

/// As in git, a file or a line that cannot be read has no rules.
fn rules_of(folder: &Path, may_have: impl Fn(&str) -> bool) -> Gitignore {
    let mut rules = GitignoreBuilder::new(folder);
    for (_, file) in IGNORE_FILES.iter().filter(|(entry, _)| may_have(entry)) {
        let file = folder.join(file);
        if file.is_file() {
            let bytes = fs::read(file).unwrap_or_default();
            for line in String::from_utf8_lossy(&bytes).trim_start_matches('\u{FEFF}').lines() {
                let _ = rules.add_line(None, line);
            }
        }
    }
    rules.build().unwrap_or_else(|_| Gitignore::empty())
}
