//! Where the cache, the packages and the artifacts are.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::{Trusted, expand_home};
use crate::packages::{APP, Packages};
use crate::store::Cache;
use crate::store::artifact::{Limits, Store};

/// Where the cache is, and where packages and their data are.
#[derive(Args, Default)]
pub(crate) struct Folders {
    #[command(flatten)]
    pub cache: CacheDir,

    /// Where packages, their runtime and their own data are kept [default: the user's local data folder]
    #[arg(long, value_name = "DIR", help_heading = "Storage")]
    pub data_dir: Option<PathBuf>,
}

/// Where the cache is.
#[derive(Args, Default)]
pub(crate) struct CacheDir {
    /// Where compiled code and tool lists are kept [default: the user's cache folder]
    #[arg(long, value_name = "DIR", help_heading = "Storage")]
    pub cache_dir: Option<PathBuf>,
}

/// Where artifacts are.
#[derive(Args, Default)]
pub(crate) struct ArtifactDir {
    /// Where large results are kept [default: the user's local data folder]
    #[arg(long, value_name = "DIR", global = true, help_heading = "Storage")]
    pub artifact_dir: Option<PathBuf>,
}

impl ArtifactDir {
    /// The store, to look at or prune but not to add to.
    pub(crate) fn store(&self) -> io::Result<Store> {
        Store::new(&self.path(), Limits { quota: 0, expiry: Duration::ZERO })
    }

    pub(crate) fn path(&self) -> PathBuf {
        let default = || {
            dirs::data_local_dir().unwrap_or_else(std::env::temp_dir).join(APP).join("artifacts")
        };
        self.artifact_dir.as_deref().map_or_else(default, expand_home)
    }
}

impl Folders {
    pub(crate) fn packages(&self) -> Packages {
        Packages::new(self.data_dir.as_deref().map(expand_home), self.cache.path())
    }

    /// The user's own too, which another runner would trust even if this one does not.
    pub(crate) fn trusted(&self) -> Vec<Trusted> {
        let (given, usual) = (self.packages(), Packages::new(None, None));
        let folders = given.folders().chain(usual.folders());
        let folders = folders.map(|(folder, what)| Trusted::tree(&folder, what));
        self.cache.trusted().into_iter().chain(folders).collect()
    }

    /// The data folder, if it was not given and this environment has moved it. A client may start
    /// us without that environment.
    pub(crate) fn moved_data_dir(&self) -> Option<PathBuf> {
        let is_moved = self.data_dir.is_none() && std::env::var_os("XDG_DATA_HOME").is_some();
        Some(dirs::data_local_dir().filter(|_| is_moved)?.join(APP))
    }
}

impl CacheDir {
    /// Without a cache everything still works, only slower.
    pub(crate) fn open(&self) -> Option<Cache> {
        let opened = self.path().ok_or("there is no home folder".into()).and_then(|dir| {
            Cache::open(&dir).map_err(|error| format!("{} cannot be used: {error}", dir.display()))
        });
        opened
            .inspect_err(|why| {
                tracing::warn!("running with no cache, since {why}; set --cache-dir")
            })
            .ok()
    }

    fn trusted(&self) -> Vec<Trusted> {
        let dirs = [self.path(), Self { cache_dir: None }.path()].into_iter().flatten();
        dirs.map(|dir| Trusted::tree(&Cache::folder(&dir), "the cache of compiled code")).collect()
    }

    pub(crate) fn path(&self) -> Option<PathBuf> {
        self.cache_dir.as_deref().map(expand_home).or_else(|| Some(dirs::cache_dir()?.join(APP)))
    }
}
