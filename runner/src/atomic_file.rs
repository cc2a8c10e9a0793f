//! Replaces a file so that a reader, or a crash, finds the old content or the new.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

/// The file gets the permissions of `like` if there is one, and is otherwise private.
pub(crate) fn replace(path: &Path, content: &[u8], like: &Path) -> io::Result<()> {
    let dir = path.parent().unwrap_or(path);
    fs::create_dir_all(dir)?;
    let mut file = tempfile::NamedTempFile::new_in(dir)?;
    file.write_all(content)?;
    if let Ok(metadata) = fs::metadata(like) {
        file.as_file().set_permissions(metadata.permissions())?;
    }
    file.as_file().sync_all()?;
    Ok(file.persist(path).map(drop)?)
}
