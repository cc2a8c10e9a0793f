//! The packages that have been fetched. Each thing here is made in a folder apart and then renamed,
//! so it is whole or it is absent, and runners can share the store.
//!
//! ```text
//! packages-v1/trees/DIGEST/node_modules     what one resolution installs; never changed
//! packages-v1/resolved/DIGEST.json          what was chosen for a package that no lock covers
//! packages-v1/staging/                      work in progress, and what an interruption left
//! ```

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::resolution::Dependencies;
use super::{Error, Packages, Progress, Resolution, digest, npm};
use crate::{atomic_file, platform};

pub(super) const FOLDER: &str = "packages-v1";

/// As much of a digest as a name needs. Windows is short of room for paths.
pub(super) const NAME_LEN: usize = 32;

/// A folder to work in, and the right to make one thing.
pub(crate) struct Staging {
    folder: TempDir,
    _turn: File,
}

impl Staging {
    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }
}

impl Packages {
    /// What was chosen the first time, so that it stays the same and needs no network.
    pub(super) fn remembered(
        &self,
        wanted: &Dependencies,
        progress: Progress<'_>,
    ) -> Result<Resolution, Error> {
        let path = self.memory_of(wanted)?;
        let recall = || serde_json::from_slice(&fs::read(&path).ok()?).ok();
        if let Some(resolution) = recall() {
            return Ok(resolution);
        }
        let resolution = self.resolve(wanted, progress)?;
        self.remember(&resolution)?;
        Ok(resolution)
    }

    /// Makes it what its package means wherever no lock says otherwise.
    pub(crate) fn remember(&self, resolution: &Resolution) -> Result<(), Error> {
        let path = self.memory_of(resolution.dependencies())?;
        let text = serde_json::to_vec(resolution).expect("its keys are strings");
        atomic_file::replace(&path, &text, &path).map_err(Error::io("write", &path))
    }

    pub(super) fn resolve(
        &self,
        wanted: &Dependencies,
        progress: Progress<'_>,
    ) -> Result<Resolution, Error> {
        progress(&format!("resolving {}", npm::describe(wanted)));
        npm::resolve(wanted, self.stage(&key_of(wanted))?.path())
    }

    /// The folder that holds its `node_modules`. `digest` is the resolution's.
    pub(super) fn tree(
        &self,
        resolution: &Resolution,
        digest: &str,
        progress: Progress<'_>,
    ) -> Result<PathBuf, Error> {
        let (trees, name) = (self.folder(FOLDER)?.join("trees"), &digest[..NAME_LEN]);
        let tree = trees.join(name);
        if tree.is_dir() {
            return Ok(tree);
        }
        progress(&format!("fetching {}", npm::describe(resolution.dependencies())));
        let staging = self.stage(name)?;
        // Whoever had the turn before us may have fetched it.
        if !tree.is_dir() {
            npm::install(resolution, staging.path())?;
            let moved =
                fs::create_dir_all(&trees).and_then(|()| fs::rename(&staging.folder, &tree));
            moved.map_err(Error::io("write", &tree))?;
        }
        Ok(tree)
    }

    /// Waits until no other command is changing a configuration. The turn lasts as long as the file.
    pub(crate) fn turn_to_configure(&self, progress: Progress<'_>) -> Result<File, Error> {
        let store = self.folder(FOLDER)?;
        platform::private_dir(&store).map_err(Error::io("create", &store))?;
        let waiting = || progress("waiting for another add, remove or update");
        take_turn(&store.join("configuring.lock"), waiting)
    }

    fn memory_of(&self, wanted: &Dependencies) -> Result<PathBuf, Error> {
        Ok(self.folder(FOLDER)?.join("resolved").join(key_of(wanted)).with_extension("json"))
    }

    /// Waits for whoever else is making `name`.
    pub(crate) fn stage(&self, name: &str) -> Result<Staging, Error> {
        let store = self.folder(FOLDER)?;
        let all = store.join("staging");
        let created = platform::private_dir(&store).and_then(|()| fs::create_dir_all(&all));
        created.map_err(Error::io("create", &all))?;
        sweep(&all);
        let turn = take_turn(&all.join(name).with_extension("lock"), || {})?;
        // An npm that has outlived its runner may still be writing, so the name is new each time.
        let folder = TempDir::with_prefix_in(format!("{name}."), &all);
        Ok(Staging { folder: folder.map_err(Error::io("write to", &all))?, _turn: turn })
    }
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
fn sweep(staging: &Path) {
    for entry in fs::read_dir(staging).into_iter().flatten().flatten() {
        let folder = entry.path();
        let Ok(turn) = File::create(folder.with_extension("lock")) else { continue };
        if folder.is_dir() && turn.try_lock().is_ok() {
            let _ = fs::remove_dir_all(folder);
        }
    }
}

fn key_of(wanted: &Dependencies) -> String {
    digest(wanted.iter().flat_map(|(name, version)| [name, version]))[..NAME_LEN].into()
}
