//! The folders that the host has opened for us, and which of them holds a path.
//!
//! Every path here is absolute, with no `.`, `..` or doubled slash.

use std::collections::BTreeMap;

use wasip2::filesystem::preopens;
use wasip2::filesystem::types::{
    Descriptor, DescriptorFlags, DescriptorStat, DescriptorType, OpenFlags, PathFlags,
};

use super::Outcome;

pub(super) type Listing = BTreeMap<String, DescriptorType>;

/// By their paths, the longest first.
pub(super) struct Mounts(Vec<(String, Descriptor)>);

/// A path within a mount.
pub(super) struct Place<'a> {
    pub mount: &'a str,
    pub dir: &'a Descriptor,
    pub path: &'a str,
}

impl Mounts {
    pub(super) fn new() -> Self {
        let mut mounts = BTreeMap::new();
        // The user's grants come last, and so take the place of the runner's own folders.
        for (dir, path) in preopens::get_directories() {
            mounts.insert(normalize("/", &path), dir);
        }
        let mut mounts = Vec::from_iter(mounts);
        mounts.sort_by_key(|(path, _)| std::cmp::Reverse(path.len()));
        Self(mounts)
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(path, _)| path.as_str())
    }

    pub(super) fn find<'a>(&'a self, path: &'a str) -> Option<Place<'a>> {
        self.0
            .iter()
            .find_map(|(mount, dir)| Some(Place { mount, dir, path: within(mount, path)? }))
    }

    /// The names in the folder `path` that are mounts, or lead to one.
    pub(super) fn beneath<'a>(&'a self, path: &'a str) -> impl Iterator<Item = &'a str> {
        let rests = self.paths().filter_map(move |mount| within(path, mount));
        rests.filter(|&rest| rest != ".").filter_map(|rest| rest.split('/').next())
    }
}

impl Place<'_> {
    pub(super) fn stat(&self, follow: bool) -> Outcome<DescriptorStat> {
        self.dir.stat_at(lookup(follow), self.path)
    }

    pub(super) fn list(&self) -> Outcome<Listing> {
        let dir = self.dir.open_at(
            lookup(true),
            self.path,
            OpenFlags::DIRECTORY,
            DescriptorFlags::READ,
        )?;
        let (entries, mut listing) = (dir.read_directory()?, Listing::new());
        loop {
            match entries.read_directory_entry() {
                Ok(Some(entry)) => _ = listing.insert(entry.name, entry.type_),
                Ok(None) => return Ok(listing),
                // WASI cannot spell a name that is not UTF-8, but the others are still wanted.
                Err(wasip2::filesystem::types::ErrorCode::IllegalByteSequence) => {}
                Err(code) => return Err(code),
            }
        }
    }
}

pub(super) fn lookup(follow: bool) -> PathFlags {
    if follow { PathFlags::SYMLINK_FOLLOW } else { PathFlags::empty() }
}

/// `path` relative to the folder `root`, if it is that folder or is in it.
pub(super) fn within<'a>(root: &str, path: &'a str) -> Option<&'a str> {
    match path.strip_prefix(root.trim_end_matches('/'))? {
        "" | "/" => Some("."),
        rest => rest.strip_prefix('/'),
    }
}

pub(super) fn normalize(cwd: &str, path: &str) -> String {
    let base = if path.starts_with('/') { "" } else { cwd };
    let mut normal = String::with_capacity(base.len() + path.len() + 1);
    for name in base.split('/').chain(path.split('/')) {
        match name {
            "" | "." => {}
            ".." => normal.truncate(normal.rfind('/').unwrap_or(0)),
            name => normal.extend(["/", name]),
        }
    }
    if normal.is_empty() { "/".into() } else { normal }
}
