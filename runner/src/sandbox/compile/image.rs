//! All that a guest runs from: its code, and whatever that code is to load.

use std::path::PathBuf;
use std::sync::Arc;

use crate::grants::Need;
use crate::sandbox::Binary;

/// Many images can have one binary, which is then compiled and mapped once.
#[derive(Clone, Debug)]
pub(crate) struct Image {
    pub file: PathBuf,
    pub binary: Binary,
    /// Set if the binary is a shared runtime.
    pub contents: Option<Arc<Contents>>,
}

/// A package, as its runtime is given it.
#[derive(Debug)]
pub(crate) struct Contents {
    /// The package's name and version, for people.
    pub title: String,
    /// Changes whenever the trees, the executable or the runtime do.
    pub digest: String,
    /// What the runtime keeps bytecode under. It changes whenever that must be made again.
    pub cache_key: String,
    pub trees: Vec<Tree>,
    /// The file to run, as the guest finds it, or Python's `MODULE:FUNCTION`.
    pub executable: String,
    /// The folder or the file on this machine that is the package itself, and no dependency.
    pub own: PathBuf,
    pub needs: Vec<Need>,
}

/// A folder that the guest can only read.
#[derive(Debug)]
pub(crate) struct Tree {
    pub host: PathBuf,
    pub guest: &'static str,
    /// Whether it is in our store, and not a folder of the user's.
    pub is_ours: bool,
}

impl Image {
    /// What it says that it needs.
    pub(crate) fn needs(&self) -> &[Need] {
        self.contents.as_ref().map_or(&self.binary.needs, |contents| &contents.needs)
    }

    /// What its lists may be remembered under.
    pub(crate) fn digest(&self) -> &str {
        self.contents.as_ref().map_or(&self.binary.digest, |contents| &contents.digest)
    }
}
