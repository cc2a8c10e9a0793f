//! All that a guest runs from: its code, and whatever that code is to load.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::grants::{Grants, Need};
use crate::platform;
use crate::sandbox::Binary;

/// Where a guest finds its code, even if the whole of its root is granted. A local package is within it.
pub(crate) const PACKAGE: &str = "/opt/package";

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
    /// Changes whenever the package's own code or a dependency does, but not with the runtime.
    pub version: String,
    pub language: Language,
    pub trees: Vec<Tree>,
    pub layout: Layout,
    /// The file to run, as the guest finds it, or Python's `MODULE:FUNCTION`.
    pub executable: String,
    /// The folder or the file on this machine that is the package itself, and no dependency.
    pub own: PathBuf,
    pub needs: Vec<Need>,
    /// Sentences about versions that it asks for and does not get.
    pub warnings: Vec<String>,
    /// A sentence about a newer release of it that cannot run here.
    pub held_back: Option<String>,
    /// Locked files, which keep its trees and its runtime from being deleted.
    pub holds: Vec<Arc<File>>,
}

/// What a package's runtime runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Language {
    JavaScript,
    Python,
}

/// Where a guest finds its own code.
#[derive(Debug)]
pub(crate) enum Layout {
    /// In a tree.
    Package,
    /// In a tree that has nothing of what lay beside it.
    SingleFile,
    /// Where it is on this machine, by way of the user's grants. Its paths are canonical.
    InPlace {
        folder: PathBuf,
        /// The executable, if that is a file in `folder`.
        file: Option<PathBuf>,
        /// Each `node_modules` outside `folder` that has a dependency of it.
        installed_above: Vec<PathBuf>,
    },
}

/// A folder that the guest can only read.
#[derive(Debug)]
pub(crate) struct Tree {
    pub host: PathBuf,
    pub guest: &'static str,
    /// Whether it is in our store, and not a folder of the user's.
    pub is_ours: bool,
}

impl Contents {
    /// What its runtime is told, between the guest's name and the guest's own arguments.
    pub(crate) fn arguments(&self, grants: &Grants) -> [String; 3] {
        let seen = |host: &Path| as_granted(host, grants).unwrap_or(platform::guest_path(host));
        let (layout, file) = match &self.layout {
            Layout::Package => ("package".into(), None),
            Layout::SingleFile => ("file".into(), None),
            Layout::InPlace { folder, file, .. } => (seen(folder), file.as_deref().map(seen)),
        };
        [self.cache_key.clone(), layout, file.unwrap_or_else(|| self.executable.clone())]
    }

    /// Sentences that may explain any failure of it.
    pub(crate) fn notes(&self, grants: &Grants) -> Vec<String> {
        let mut notes = Vec::from_iter(self.held_back.clone());
        if let Layout::InPlace { installed_above, .. } = &self.layout {
            let unseen = installed_above.iter().filter(|path| as_granted(path, grants).is_none());
            notes.extend(unseen.map(|path| {
                let path = dunce::simplified(path).display();
                format!(
                    "It has dependencies in {path}, which it cannot reach; grant that with --dir."
                )
            }));
        }
        notes
    }
}

impl Image {
    /// What it says that it needs.
    pub(crate) fn needs(&self) -> &[Need] {
        self.contents.as_ref().map_or(&self.binary.needs, |contents| &contents.needs)
    }
}

/// Where the outermost grant that holds the canonical `host` puts it.
fn as_granted(host: &Path, grants: &Grants) -> Option<String> {
    let holding = grants.folders.iter().filter(|folder| host.starts_with(&folder.host));
    let folder = holding.min_by_key(|folder| folder.host.components().count())?;
    let start = if folder.guest == "." { "" } else { folder.guest.trim_end_matches('/') };
    let mut path = String::from(start);
    for name in host.strip_prefix(&folder.host).ok()? {
        path = format!("{path}/{}", name.display());
    }
    Some(if path.is_empty() { "/".into() } else { path })
}
