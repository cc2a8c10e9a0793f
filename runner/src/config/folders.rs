//! Where the cache, the packages and the artifacts are.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use super::expand_home;
use crate::packages::{self, APP, Packages};
use crate::platform;
use crate::store::Cache;
use crate::store::artifact::{Limits, Store};
use crate::telemetry::history;

pub(crate) const ARTIFACTS: &str = "artifacts";

/// Each has the version of its format in its name.
pub(crate) const SECRETS: &str = "secrets-v1";
const IMPORTS: &str = "imports-v1";

/// Where the cache is, and where packages and their data are. Each is the usual one unless it is set.
#[derive(Default)]
pub(crate) struct Folders {
    pub cache: CacheDir,
    pub data_dir: Option<PathBuf>,
    pub package_dir: Option<PathBuf>,
}

#[derive(Default)]
pub(crate) struct CacheDir {
    pub cache_dir: Option<PathBuf>,
}

#[derive(Default)]
pub(crate) struct ArtifactDir {
    pub artifact_dir: Option<PathBuf>,
}

impl ArtifactDir {
    /// The store, to look at or prune but not to add to.
    pub(crate) fn store(&self) -> io::Result<Store> {
        Store::new(&self.path(), Limits { quota: 0, expiry: Duration::ZERO })
    }

    pub(crate) fn path(&self) -> PathBuf {
        let default =
            || platform::data_dir().unwrap_or_else(std::env::temp_dir).join(APP).join(ARTIFACTS);
        self.artifact_dir.as_deref().map_or_else(default, expand_home)
    }
}

impl Folders {
    pub(crate) fn packages(&self) -> Packages {
        let packages = Packages::new(self.data_dir.as_deref().map(expand_home), self.cache.path());
        match &self.package_dir {
            Some(folder) => packages.with_store_in(expand_home(folder)),
            None => packages,
        }
    }

    pub(crate) fn history(&self) -> Result<PathBuf, packages::Error> {
        self.packages().folder(history::FOLDER)
    }

    /// Where the secrets are that the user has typed in, or that were taken from a client's file.
    pub(crate) fn secrets(&self) -> Result<PathBuf, packages::Error> {
        self.packages().folder(SECRETS)
    }

    /// Where clients' entries are kept as they were before `runner import`.
    pub(crate) fn imports(&self) -> Result<PathBuf, packages::Error> {
        self.packages().folder(IMPORTS)
    }

    /// Without a cache everything still works, only slower.
    pub(crate) fn open_cache(&self) -> Option<Cache> {
        let Some(dir) = self.cache.path() else {
            tracing::warn!("running with no cache, since there is no home folder; set --cache-dir");
            return None;
        };
        let mut opened = Cache::open(&dir, self.packages().data_dir().unwrap_or(&dir));
        // A container often has a folder for the cache, and nowhere else to write.
        if opened.is_err() && self.cache.cache_dir.is_some() {
            opened = Cache::open(&dir, &dir);
        }
        if let Err(error) = &opened {
            tracing::warn!(
                "running with no cache, since {} or its key cannot be used: {error}; set --cache-dir",
                dir.display()
            );
        }
        opened.ok()
    }

    /// The data folder, if it was not given and this environment has moved it. A client may start
    /// us without that environment.
    pub(crate) fn moved_data_dir(&self) -> Option<PathBuf> {
        let is_moved = self.data_dir.is_none() && std::env::var_os("XDG_DATA_HOME").is_some();
        Some(platform::data_dir().filter(|_| is_moved)?.join(APP))
    }
}

impl CacheDir {
    pub(crate) fn path(&self) -> Option<PathBuf> {
        self.cache_dir
            .as_deref()
            .map(expand_home)
            .or_else(|| Some(platform::cache_dir()?.join(APP)))
    }
}
