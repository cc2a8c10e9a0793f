//! Where packages, runtimes and guests' own data are kept.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::Error;
use crate::platform;

/// The name of our folders among those of the user's other programs.
pub(crate) const APP: &str = "wasi-mcp-runner";

/// The old content of files that a guest was writing over when it was stopped.
pub(crate) const RESCUED: &str = "rescued-v1";

/// Where a guest finds a package that is on this machine.
pub(super) const LOCAL: &str = "/opt/package/local";

/// Is told of each slow step as it begins, in words such as "fetching zod".
pub(crate) type Progress<'a> = &'a (dyn Fn(&str) + Sync);

/// Where packages, runtimes and guests' own data are kept. Each has a folder, named with the
/// version of its format.
#[derive(Clone)]
pub(crate) struct Packages {
    data_dir: Option<PathBuf>,
    /// What has the store of fetched packages in it, if the data folder does not.
    package_dir: Option<PathBuf>,
    /// Where runtimes are built.
    cache_dir: Option<PathBuf>,
    /// The locked file for each tree and runtime that is in use, which guests share.
    pub(super) holds: Arc<Mutex<HashMap<PathBuf, Weak<File>>>>,
}

impl Packages {
    /// The name of the store of fetched packages.
    pub(crate) const STORE: &str = "packages-v1";

    /// Each folder is the user's usual one unless it is given.
    pub(crate) fn new(data_dir: Option<PathBuf>, cache_dir: Option<PathBuf>) -> Self {
        let choose = |given: Option<PathBuf>, usual: Option<PathBuf>| {
            std::path::absolute(given.or(usual.map(|dir| dir.join(APP)))?).ok()
        };
        Self {
            data_dir: choose(data_dir, platform::data_dir()),
            package_dir: None,
            cache_dir: choose(cache_dir, platform::cache_dir()),
            holds: Arc::default(),
        }
    }

    pub(crate) fn with_store_in(self, folder: PathBuf) -> Self {
        Self { package_dir: Some(std::path::absolute(&folder).unwrap_or(folder)), ..self }
    }

    /// Where fetched packages are. It may be read-only, if it has all that are wanted.
    pub(super) fn store(&self) -> Result<PathBuf, Error> {
        self.package_dir
            .as_ref()
            .map_or_else(|| self.folder(Self::STORE), |folder| Ok(folder.join(Self::STORE)))
    }

    /// Where packages are baked in, there is seldom any way to fetch one.
    pub(super) fn unless_baked(&self, error: Error) -> Error {
        match &self.package_dir {
            Some(folder) => Error::NotBaked(folder.clone(), error.into()),
            None => error,
        }
    }

    pub(crate) fn data_dir(&self) -> Option<&Path> {
        self.data_dir.as_deref()
    }

    pub(super) fn cache_dir(&self) -> Option<&Path> {
        self.cache_dir.as_deref()
    }

    pub(crate) fn folder(&self, name: &str) -> Result<PathBuf, Error> {
        Ok(self.data_dir.as_ref().ok_or(Error::NoHome("--data-dir"))?.join(name))
    }

    /// It is in the cache, since it only makes the next build quicker.
    pub(super) fn workshop(&self, runtime: &str) -> Result<PathBuf, Error> {
        let cache = self.cache_dir.as_ref().ok_or(Error::NoHome("--cache-dir"))?;
        Ok(cache.join(format!("{runtime}-runtime")))
    }
}
