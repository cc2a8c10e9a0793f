//! A list of what a stored folder holds, by which to notice that part of it has been deleted.
//!
//! It has a record for each folder: its time, its path and the names in it. A deletion changes the
//! time of its folder, so a start looks at each folder once, and at no file.

use std::collections::HashSet;
use std::path::Path;
use std::time::UNIX_EPOCH;
use std::{fs, io};

use crate::atomic_file;

const FILE: &str = ".inventory";

#[derive(PartialEq)]
pub(super) enum State {
    Whole,
    /// It is absent, or something in it is.
    Incomplete,
    /// It is there, and has no inventory.
    Unlisted,
}

/// Lists all that `root` now holds.
pub(super) fn take(root: &Path) -> io::Result<()> {
    let mut text = String::new();
    let mut folders = vec![String::from(".")];
    while let Some(folder) = folders.pop() {
        let path = root.join(&folder);
        let mut names = Vec::new();
        for entry in fs::read_dir(&path)? {
            let entry = entry?;
            let Ok(name) = entry.file_name().into_string() else { continue };
            if entry.file_type()?.is_dir() {
                folders.push(format!("{folder}/{name}"));
            }
            names.push(name);
        }
        // No name has a NUL or a slash in it.
        text += &format!("{}\0{folder}\0{}\0", time_of(&path)?, names.join("/"));
    }
    atomic_file::replace(&root.join(FILE), text.as_bytes(), &root.join(FILE))
}

pub(super) fn check(root: &Path) -> State {
    let Ok(text) = fs::read_to_string(root.join(FILE)) else {
        return if root.is_dir() { State::Unlisted } else { State::Incomplete };
    };
    let fields: Vec<_> = text.split('\0').collect();
    let is_whole = |[time, folder, names]: &[&str; 3]| {
        let path = root.join(folder);
        time_of(&path).is_ok_and(|now| now == *time || has_all(&path, names))
    };
    match fields.as_chunks() {
        (records @ [_, ..], [""]) if records.iter().all(is_whole) => State::Whole,
        _ => State::Incomplete,
    }
}

fn time_of(folder: &Path) -> io::Result<String> {
    let since = fs::metadata(folder)?.modified()?.duration_since(UNIX_EPOCH);
    Ok(since.unwrap_or_default().as_nanos().to_string())
}

fn has_all(folder: &Path, names: &str) -> bool {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let found: HashSet<_> =
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.split_terminator('/').all(|name| found.contains(name))
}
