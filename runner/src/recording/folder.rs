//! The folder that recordings are written into.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use tempfile::NamedTempFile;

use crate::platform;
use crate::units::GIB;

/// No guest sees a file that ends so, wherever it is.
pub(crate) const EXTENSION: &str = "runner-recording";

/// Of one guest's recordings in one folder. Past this, the oldest are deleted.
const MAX_KEPT: u64 = 2 * GIB;

/// What follows the guest's name. Each `0` stands for a hexadecimal digit.
const STAMP: &str = "-00000000T000000Z-00000000.";

pub(super) fn new_path(folder: &Path, guest: &str) -> PathBuf {
    let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    let (time, number) = (time.replace(['-', ':'], ""), rand::random::<u32>());
    folder.join(format!("{guest}-{time}-{number:08x}.{EXTENSION}"))
}

/// A folder that is there already keeps its permissions.
pub(super) fn prepare(folder: &Path) -> io::Result<()> {
    if folder.is_dir() {
        return Ok(());
    }
    folder.parent().map_or(Ok(()), fs::create_dir_all)?;
    platform::private_dir(folder)
}

/// Only the user can read it.
pub(super) fn create(folder: &Path, guest: &str, path: &Path) -> io::Result<File> {
    remove_oldest(folder, guest)?;
    Ok(temporary_in(folder)?.persist_noclobber(path)?)
}

/// A guest cannot open it even while it has a name.
pub(super) fn temporary_in(folder: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new().suffix(&format!(".{EXTENSION}")).tempfile_in(folder)
}

/// One that has been given another name is kept.
fn remove_oldest(folder: &Path, guest: &str) -> io::Result<()> {
    let is_its = |name: &str| {
        let stamp = name.strip_prefix(guest).and_then(|rest| rest.strip_suffix(EXTENSION));
        let form = stamp.map(|it| it.replace(|letter: char| letter.is_ascii_hexdigit(), "0"));
        form.is_some_and(|form| form == STAMP)
    };
    let entries = fs::read_dir(folder)?.flatten();
    let mut own: Vec<_> =
        entries.filter(|it| it.file_name().to_str().is_some_and(is_its)).collect();
    own.sort_by_cached_key(fs::DirEntry::file_name);
    let mut total = 0;
    for entry in own.iter().rev() {
        total += entry.metadata().map_or(0, |metadata| metadata.len());
        if total > MAX_KEPT {
            // Another instance may have been first.
            let _ = fs::remove_file(entry.path());
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_oldest_of_this_guests_own_recordings_are_deleted() {
        let folder = tempfile::tempdir().unwrap();
        let names = ["a-20260101T000000Z-0000000f", "a-20260102T000000Z-0000000f", "a-bug"];
        let paths = names.into_iter().chain(["a-b-20250101T000000Z-0000000f"]);
        let paths = paths.map(|name| folder.path().join(name).with_extension(EXTENSION));
        let paths: Vec<_> = paths.chain([new_path(folder.path(), "a")]).collect();
        for path in &paths {
            File::create(path).unwrap().set_len(MAX_KEPT / 2).unwrap();
        }
        remove_oldest(folder.path(), "a").unwrap();
        let are_left: Vec<_> = paths.iter().map(|path| path.exists()).collect();
        assert_eq!(are_left, [false, true, true, true, true]);
    }
}
