//! A package in a folder of the user's, which can change at any time.

use std::fs;
use std::path::Path;

use super::digest;

/// Changes when a file in it does, without reading any. Within `node_modules` it looks only at the
/// top, where every package manager leaves its mark.
pub(super) fn fingerprint(root: &Path) -> String {
    let (mut marks, mut folders) = (Vec::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        let descends = !folder.ends_with("node_modules");
        for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
            let (path, Ok(metadata)) = (entry.path(), entry.metadata()) else { continue };
            if !metadata.is_dir() || !descends {
                marks.push(format!("{path:?} {} {:?}", metadata.len(), metadata.modified().ok()));
            } else if entry.file_name() != ".git" {
                folders.push(path);
            }
        }
    }
    marks.sort();
    digest(marks)
}
