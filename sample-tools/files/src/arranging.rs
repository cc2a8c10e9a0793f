//! Making folders, and moving and deleting things.

use std::fs;
use std::path::Path;

use guest_sdk::{Result, tool};

use crate::folder::Folder;
use crate::roots::{Roots, about};

/// Makes a folder, and any above it. It is no mistake if it is there already.
#[tool(destructive = false, idempotent, open_world = false)]
pub(crate) fn make_folder(
    roots: &Roots,
    /// Absolute, or relative to the first root.
    path: &str,
) -> Result<String> {
    let path = roots.resolve_to_change(path)?;
    if path.is_dir() {
        return Ok(format!("{} is there already.", path.display()));
    }
    fs::create_dir_all(&path).map_err(about(&path))?;
    Ok(format!("Made {}.", path.display()))
}

/// Moves or renames a file or a folder. It never replaces anything.
#[tool(name = "move", destructive, open_world = false)]
pub(crate) fn move_to(
    roots: &Roots,
    /// What to move: absolute, or relative to the first root.
    from: &str,
    /// Its whole new path, and not only the folder. Any folders above it are made.
    to: &str,
) -> Result<String> {
    let names_folder = to.ends_with('/');
    let from = roots.resolve_to_remove(from)?;
    let to = roots.resolve_destination(to, &from)?;
    let is_folder = fs::symlink_metadata(&from).map_err(about(&from))?.is_dir();
    if names_folder && !is_folder {
        return Err("to ends in a slash; give the file's whole new path, with its name.".into());
    } else if from == to {
        return Err(format!("Both paths are {}, so nothing was moved.", from.display()).into());
    } else if fs::symlink_metadata(&to).is_ok() && !is_respelling(&from, &to) {
        let advice = if to.is_dir() { "give the whole new path" } else { "choose another path" };
        return Err(format!("{} is there already; {advice}.", to.display()).into());
    } else if to.starts_with(&from) {
        return Err(format!("{} cannot be moved into itself.", from.display()).into());
    }
    make_parent(&to)?;
    fs::rename(&from, &to)
        .map_err(|error| format!("{}. Nothing was moved.", about(&from)(error)))?;
    Ok(format!("Moved {} to {}.", from.display(), to.display()))
}

/// Deletes a file, a link or a folder, for good. What a link leads to stays.
#[tool(destructive, idempotent, open_world = false)]
pub(crate) fn delete(
    roots: &Roots,
    /// Absolute, or relative to the first root.
    path: &str,
    /// Whether a folder is deleted with all that is in it.
    #[serde(default)]
    recursive: bool,
) -> Result<String> {
    let path = roots.resolve_to_remove(path)?;
    if !fs::symlink_metadata(&path).map_err(about(&path))?.is_dir() {
        fs::remove_file(&path).map_err(about(&path))?;
    } else if recursive {
        fs::remove_dir_all(&path).map_err(about(&path))?;
    } else if Folder::read(&path).is_ok_and(|it| !it.entries.is_empty()) {
        let shown = path.display();
        return Err(
            format!("{shown} is not empty; set recursive to delete all that is in it.").into()
        );
    } else {
        fs::remove_dir(&path).map_err(about(&path))?;
    }
    Ok(format!("Deleted {}.", path.display()))
}

pub(crate) fn make_parent(path: &Path) -> Result<()> {
    match path.parent() {
        Some(parent) if !parent.is_dir() => fs::create_dir_all(parent).map_err(about(parent)),
        _ => Ok(()),
    }
}

/// Whether `to` is there only because the file system takes upper and lower case to be alike.
pub(crate) fn is_respelling(from: &Path, to: &Path) -> bool {
    let lower = |path: &Path| path.to_string_lossy().to_lowercase();
    let is_listed = |path: &Path| {
        let folder = path.parent().and_then(|parent| Folder::read(parent).ok());
        folder.is_some_and(|it| it.has(&path.file_name().unwrap_or_default().to_string_lossy()))
    };
    from.parent() == to.parent()
        && lower(from) == lower(to)
        && to.exists()
        && !(is_listed(from) && is_listed(to))
}
