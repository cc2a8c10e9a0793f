//! Where the cache, the packages and the artifacts are.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::{Trusted, expand_home};
use crate::packages::{self, APP, Packages, RESCUED};
use crate::platform;
use crate::store::Cache;
use crate::store::artifact::{Limits, Store};
use crate::telemetry::history;

const ARTIFACTS: &str = "artifacts";

/// Each has the version of its format in its name.
const SECRETS: &str = "secrets-v1";
const IMPORTS: &str = "imports-v1";

// Where the cache is, and where packages and their data are.
#[derive(Args, Default)]
pub(crate) struct Folders {
    #[command(flatten)]
    pub cache: CacheDir,

    /// Where packages, their runtime and their own data are kept [default: the user's local data folder]
    #[arg(long, value_name = "DIR", help_heading = "Storage")]
    pub data_dir: Option<PathBuf>,
}

// Where the cache is.
#[derive(Args, Default)]
pub(crate) struct CacheDir {
    /// Where compiled code and tool lists are kept [default: the user's cache folder]
    #[arg(long, value_name = "DIR", help_heading = "Storage")]
    pub cache_dir: Option<PathBuf>,
}

// Where artifacts are.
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
        let default =
            || platform::data_dir().unwrap_or_else(std::env::temp_dir).join(APP).join(ARTIFACTS);
        self.artifact_dir.as_deref().map_or_else(default, expand_home)
    }
}

impl Folders {
    pub(crate) fn packages(&self) -> Packages {
        Packages::new(self.data_dir.as_deref().map(expand_home), self.cache.path())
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

    /// The user's own too, which another runner would trust even if this one does not.
    pub(crate) fn trusted(&self) -> Vec<Trusted> {
        let mut trusted = self.trusted_here();
        trusted.extend(Self::default().trusted_here());
        let data_dir = without_xdg(".local/share");
        let cache = CacheDir { cache_dir: without_xdg(".cache") };
        for dir in platform::data_dir().map(|dir| dir.join(APP)).iter().chain(&data_dir) {
            trusted.push(Trusted::tree(&dir.join(ARTIFACTS), "the artifacts"));
        }
        trusted.extend(Self { cache, data_dir }.trusted_here());
        trusted
    }

    fn trusted_here(&self) -> Vec<Trusted> {
        let packages = self.packages();
        let cache = self.cache.path().map(|dir| Cache::folder(&dir));
        let cache = cache.map(|dir| Trusted::tree(&dir, "the cache of compiled code"));
        let folders = packages.folders().map(|(folder, what)| Trusted::tree(&folder, what));
        let key =
            packages.data_dir().map(|dir| Trusted::file(&Cache::key_file(dir), "the cache's key"));
        let own = [
            (self.history(), "the history of calls"),
            (packages.folder(RESCUED), "the old content of files"),
            (self.secrets(), "other guests' secrets"),
            (self.imports(), "what `runner import --undo` puts back"),
        ];
        let own =
            own.into_iter().filter_map(|(folder, what)| Some(Trusted::tree(&folder.ok()?, what)));
        cache.into_iter().chain(folders).chain(key).chain(own).collect()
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

/// Our folder in `usual`, under the home folder. That is where a runner looks if its client starts
/// it without the `XDG_` variables, as many do.
pub(super) fn without_xdg(usual: &str) -> Option<PathBuf> {
    let has_xdg = cfg!(all(unix, not(target_os = "macos")));
    Some(std::env::home_dir().filter(|_| has_xdg)?.join(usual).join(APP))
}
