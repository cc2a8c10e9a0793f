//! Replaces a file so that a reader, or a crash, finds the old content or the new.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use crate::platform;

/// The file gets the permissions and the owner of `like` if there is one, and is otherwise private.
pub(crate) fn replace(path: &Path, content: &[u8], like: &Path) -> io::Result<()> {
    write(path, content, like, fs::metadata(like).ok().map(|like| like.permissions()))
}

/// Likewise, but it is private whatever `like` is.
pub(crate) fn replace_privately(path: &Path, content: &[u8], like: &Path) -> io::Result<()> {
    write(path, content, like, None)
}

/// Removes the copies of it that a command left when it was killed. Nobody else may be replacing it.
pub(crate) fn remove_leftovers(path: &Path) {
    let prefix = temporary_prefix(path);
    for entry in fs::read_dir(path.with_file_name("")).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(&prefix) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Each folder that is made belongs to the owner of the one that it is in.
pub(crate) fn create_folders(folder: &Path) -> io::Result<()> {
    let Some(parent) = folder.parent().filter(|_| !folder.exists()) else { return Ok(()) };
    create_folders(parent)?;
    fs::create_dir_all(folder)?;
    fs::metadata(parent).map_or(Ok(()), |parent| platform::copy_owner(folder, &parent))
}

fn write(
    path: &Path,
    content: &[u8],
    like: &Path,
    permissions: Option<fs::Permissions>,
) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    create_folders(folder)?;
    let mut file = tempfile::NamedTempFile::with_prefix_in(temporary_prefix(path), folder)?;
    file.write_all(content)?;
    platform::copy_owner(file.path(), &fs::metadata(like).or_else(|_| fs::metadata(folder))?)?;
    if let Some(permissions) = permissions {
        file.as_file().set_permissions(permissions)?;
    }
    file.as_file().sync_all()?;
    Ok(file.persist(path).map(drop)?)
}

fn temporary_prefix(path: &Path) -> String {
    format!(".{}.unfinished-", path.file_name().unwrap_or_default().to_string_lossy())
}
