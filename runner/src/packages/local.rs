//! A package in a folder or a file of the user's, which can change at any time.

use std::collections::VecDeque;
use std::fs::{self, Metadata};
use std::path::{Component, Path, PathBuf};

use super::{Error, digest};

/// No guest runs anything in these, and they change by themselves.
const IGNORED: [&str; 6] = [".git", ".mypy_cache", ".runner", ".venv", "__pycache__", "venv"];

/// The endings of the files that decide what a server does.
const CODE: [&str; 9] =
    [".cjs", ".cts", ".js", ".mjs", ".mts", ".py", ".ts", "package.json", "pyproject.toml"];

/// A server that runs in place may lie in a folder of any size, such as the home folder.
const MAX_ENTRIES_IN_PLACE: usize = 5_000;

/// Changes when a file in it does, without reading any. Within `node_modules` it looks only at the
/// top, where every package manager leaves its mark.
pub(super) fn fingerprint(root: &Path) -> String {
    if let Some(metadata) = fs::metadata(root).ok().filter(Metadata::is_file) {
        return digest([mark(root, &metadata)]);
    }
    fingerprint_where(root, usize::MAX, |_| true)
}

/// For a server that runs in place. It can import what lies beside its file, and keeps its data there
/// too, so only code counts. In a very large folder, what is deepest is left out.
pub(super) fn fingerprint_of_code(path: &Path) -> String {
    let folder = path.parent().filter(|_| path.is_file()).unwrap_or(path);
    let is_code = |file: &Path| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        CODE.iter().any(|ending| name.ends_with(ending))
    };
    fingerprint_where(folder, MAX_ENTRIES_IN_PLACE, is_code)
}

pub(super) fn canonical(path: &Path) -> Result<PathBuf, Error> {
    fs::canonicalize(path).map_err(Error::io("read", path))
}

/// The file that `relative` names within `folder`, if there is one. It may have Windows' backslashes.
pub(super) fn file_within(folder: &Path, relative: &str) -> Option<PathBuf> {
    let mut file = folder.to_owned();
    for component in Path::new(&relative.replace('\\', "/")).components() {
        match component {
            Component::Normal(name) => file.push(name),
            Component::CurDir => {}
            _ => return None,
        }
    }
    Some(file).filter(|file| file.is_file())
}

fn fingerprint_where(root: &Path, mut room: usize, counts: impl Fn(&Path) -> bool) -> String {
    let mut marks = Vec::new();
    let mut folders = VecDeque::from([root.to_owned()]);
    while let Some(folder) = folders.pop_front().filter(|_| room > 0) {
        let descends = !folder.ends_with("node_modules");
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten().take(room) {
            room -= 1;
            let path = entry.path();
            if descends && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                if !IGNORED.iter().any(|name| path.ends_with(name)) {
                    folders.push_back(path);
                }
            } else if !descends || counts(&path) {
                marks.extend(entry.metadata().map(|metadata| mark(&path, &metadata)));
            }
        }
    }
    marks.sort();
    digest(marks)
}

fn mark(path: &Path, metadata: &Metadata) -> String {
    format!("{path:?} {} {:?}", metadata.len(), metadata.modified().ok())
}
