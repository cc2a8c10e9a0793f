//! Copies or goes through a folder with all that is in it.

use std::path::Path;
use std::{fs, io};

use crate::platform::{FileKind, FileStatus, OpenFolder};

/// Links are left out, since a guest may have aimed them anywhere.
pub(crate) fn copy(from: &Path, to: &Path) -> io::Result<()> {
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let entry = entry?;
        let (kind, place) = (entry.file_type()?, to.join(entry.file_name()));
        if kind.is_dir() {
            copy(&entry.path(), &place)?;
        } else if kind.is_file() {
            fs::copy(entry.path(), place)?;
        }
    }
    Ok(())
}

/// Shows `visitor` all that is beneath `root`. No link is followed, and what has just vanished is passed over.
pub(crate) fn visit(
    root: &Path,
    visitor: &mut impl FnMut(&Path, &FileStatus) -> io::Result<()>,
) -> io::Result<()> {
    let mut folders = vec![root.to_owned()];
    while let Some(folder) = folders.pop() {
        let opened = match OpenFolder::open(&folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            opened => opened?,
        };
        // The visitor may change the folder.
        let entries: Vec<_> = fs::read_dir(&folder)?.collect::<io::Result<_>>()?;
        for entry in entries {
            let Ok(status) = opened.status(entry.file_name().as_encoded_bytes()) else { continue };
            visitor(&entry.path(), &status)?;
            if status.kind == FileKind::Folder {
                folders.push(entry.path());
            }
        }
    }
    Ok(())
}

/// The bytes of disk that a file or a folder takes, as far as it can be read. A file with several names
/// is divided among them, not counting `spare_names` of those.
pub(crate) fn room_of(path: &Path, spare_names: u64) -> u64 {
    if let Some(file) = fs::metadata(path).ok().filter(fs::Metadata::is_file) {
        return file.len();
    }
    let mut total = 0;
    let _ = visit(path, &mut |_, status| {
        let names = if status.kind == FileKind::File { status.links } else { 1 };
        total += status.blocks * 512 / names.saturating_sub(spare_names).max(1);
        Ok(())
    });
    total
}
