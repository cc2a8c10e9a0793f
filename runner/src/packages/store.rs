//! The packages that have been fetched. Each thing here is made in a folder apart and then renamed,
//! so it is whole or it is absent, and runners can share the store.
//!
//! ```text
//! packages-v1/trees/DIGEST                  what one resolution installs; never changed
//! packages-v1/files/DIGEST                  another name for each file of the trees, by its content
//! packages-v1/staging/                      work in progress, and what an interruption left
//! ```

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::{Error, Packages, Progress, digest};
use crate::{kit, platform};

/// As much of a digest as a name needs. Windows is short of room for paths.
pub(super) const NAME_LEN: usize = 32;

pub(super) const TREES: &str = "trees";
pub(super) const SHARED_FILES: &str = "files";
pub(super) const STAGING: &str = "staging";

/// A folder to work in, and the right to make one thing.
pub(crate) struct Staging {
    folder: TempDir,
    _turn: File,
}

impl Staging {
    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Takes `path` away at once, to be deleted with this folder.
    pub(super) fn discard(&self, path: &Path) -> Result<(), Error> {
        fs::rename(path, self.path().join("discarded")).map_err(Error::io("remove", path))
    }

    /// Gives the folder `made` the name `place`, and throws away what was left of an earlier one there.
    pub(super) fn put_in_place(&self, made: &Path, place: &Path) -> Result<(), Error> {
        let replace = || {
            // It is named as this one is, so that it is swept up if it cannot be removed now.
            let remains = self.path().with_extension("remains");
            if place.exists() {
                let _ = fs::remove_dir_all(&remains);
                fs::rename(place, &remains)?;
                let _ = fs::remove_dir_all(&remains);
            }
            fs::create_dir_all(place.parent().unwrap_or(place))?;
            fs::rename(made, place)
        };
        replace().map_err(Error::io("write", place))
    }
}

impl Packages {
    /// A folder that has only these files, each given as its path and its content.
    pub(super) fn tree_of(&self, files: &[(&str, &[u8])]) -> Result<PathBuf, Error> {
        let parts = files.iter().flat_map(|&(name, content)| [name.as_bytes(), content]);
        let is_whole = |tree: &Path| files.iter().all(|(name, _)| tree.join(name).is_file());
        self.tree_named(&digest(parts), is_whole, |folder| {
            let write = |(name, content): &(&str, &[u8])| kit::write(&folder.join(name), content);
            files.iter().try_for_each(write).map_err(Error::io("write to", folder))
        })
    }

    pub(super) fn tree_named(
        &self,
        digest: &str,
        is_whole: impl Fn(&Path) -> bool,
        fill: impl FnOnce(&Path) -> Result<(), Error>,
    ) -> Result<PathBuf, Error> {
        let name = &digest[..NAME_LEN];
        let tree = self.store()?.join(TREES).join(name);
        if is_whole(&tree) {
            return Ok(tree);
        }
        let staging = self.stage_in_store(name)?;
        // Whoever had the turn before us may have fetched it.
        if !is_whole(&tree) {
            fill(staging.path())?;
            staging.put_in_place(staging.path(), &tree)?;
        }
        Ok(tree)
    }

    /// Waits until no other command is changing a configuration. The turn lasts as long as the file.
    pub(crate) fn turn_to_configure(&self, progress: Progress<'_>) -> Result<File, Error> {
        let store = self.folder(Self::STORE)?;
        platform::private_dir(&store).map_err(Error::io("create", &store))?;
        let waiting = || progress("waiting for another add, remove or update");
        take_turn(&store.join("configuring.lock"), waiting)
    }

    /// Waits for whoever else is making `name`, for something that is to be in the data folder.
    pub(crate) fn stage(&self, name: &str) -> Result<Staging, Error> {
        stage_in(&self.folder(Self::STORE)?, name)
    }

    /// Likewise, for something that is to be in the store.
    pub(super) fn stage_in_store(&self, name: &str) -> Result<Staging, Error> {
        stage_in(&self.store()?, name)
    }

    /// For a store that nobody else is using, and that is to be shipped.
    pub(crate) fn tidy_store(&self) -> Result<(), Error> {
        for name in [STAGING, SHARED_FILES] {
            let folder = self.store()?.join(name);
            if folder.exists() {
                fs::remove_dir_all(&folder).map_err(Error::io("remove", &folder))?;
            }
        }
        Ok(())
    }
}

fn stage_in(store: &Path, name: &str) -> Result<Staging, Error> {
    let all = store.join(STAGING);
    let created = platform::private_dir(store).and_then(|()| fs::create_dir_all(&all));
    created.map_err(Error::io("create", &all))?;
    sweep(&all);
    let turn = take_turn(&all.join(name).with_extension("lock"), || {})?;
    // A package manager that has outlived its runner may still be writing, so the name is new each time.
    let folder = TempDir::with_prefix_in(format!("{name}."), &all);
    Ok(Staging { folder: folder.map_err(Error::io("write to", &all))?, _turn: turn })
}

/// Locks the file at `path` until the result is dropped, or the process ends in any way.
pub(super) fn take_turn(path: &Path, before_waiting: impl FnOnce()) -> Result<File, Error> {
    let file = File::create(path).map_err(Error::io("create", path))?;
    if file.try_lock().is_err() {
        before_waiting();
        file.lock().map_err(Error::io("lock", path))?;
    }
    Ok(file)
}

/// Removes the folders that nobody is working in. What cannot be removed now will be later.
pub(super) fn sweep(staging: &Path) {
    for entry in fs::read_dir(staging).into_iter().flatten().flatten() {
        let folder = entry.path();
        let Ok(turn) = File::create(folder.with_extension("lock")) else { continue };
        if folder.is_dir() && turn.try_lock().is_ok() {
            let _ = fs::remove_dir_all(folder);
        }
    }
}
