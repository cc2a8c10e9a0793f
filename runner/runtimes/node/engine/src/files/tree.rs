//! One tree of paths, made of the mounts, the folders that lead to them, and the layer.

use std::cell::RefCell;

use wasip2::filesystem::types::{
    Descriptor, DescriptorStat, DescriptorType, ErrorCode, MetadataHashValue, NewTimestamp,
};

use super::Outcome;
use super::file::{File, Flags};
use super::layer::Layered;
use super::mounts::{Listing, Mounts, Place, lookup, normalize};

const MAX_LINKS: usize = 40;

/// A folder that exists only to lead to a mount.
const WAY_TO_MOUNT: DescriptorStat = DescriptorStat {
    type_: DescriptorType::Directory,
    link_count: 1,
    size: 0,
    data_access_timestamp: None,
    data_modification_timestamp: None,
    status_change_timestamp: None,
};

pub(super) struct Tree {
    mounts: Mounts,
    cwd: RefCell<String>,
}

impl Tree {
    pub(super) fn new() -> Self {
        Self { mounts: Mounts::new(), cwd: RefCell::new("/".into()) }
    }

    pub(super) fn mount_points(&self) -> Vec<String> {
        self.mounts.paths().map(String::from).collect()
    }

    pub(super) fn cwd(&self) -> String {
        self.cwd.borrow().clone()
    }

    pub(super) fn change_directory(&self, path: &str) -> Outcome<()> {
        self.require_directory(path)?;
        self.cwd.replace(self.real_path(path)?);
        Ok(())
    }

    pub(super) fn stat(&self, path: &str, follow: bool) -> Outcome<DescriptorStat> {
        let path = self.absolute(path)?;
        match self.for_reading(&path).and_then(|place| place.stat(follow)) {
            Err(ErrorCode::NoEntry) if self.leads_to_mount(&path) => Ok(WAY_TO_MOUNT),
            stat => stat,
        }
    }

    pub(super) fn identity(&self, path: &str, follow: bool) -> Outcome<f64> {
        let path = self.absolute(path)?;
        let place = self.for_reading(&path)?;
        place.dir.metadata_hash_at(lookup(follow), place.path).map(inode_number)
    }

    pub(super) fn list(&self, path: &str) -> Outcome<Listing> {
        let path = self.absolute(path)?;
        let listed = match Layered::of(&self.mounts, &path) {
            Some(layered) => layered.list(),
            None => self.for_reading(&path).and_then(|place| place.list()),
        };
        let mut listing = match listed {
            Err(ErrorCode::NoEntry) if self.leads_to_mount(&path) => Listing::new(),
            listed => listed?,
        };
        let mounted = self.mounts.beneath(&path);
        listing.extend(mounted.map(|name| (name.into(), DescriptorType::Directory)));
        Ok(listing)
    }

    pub(super) fn real_path(&self, path: &str) -> Outcome<String> {
        let names = |path: &str| path.rsplit('/').map(String::from).collect::<Vec<_>>();
        let (mut ahead, mut real) = (names(&self.absolute(path)?), String::from("/"));
        let mut links = 0;
        while let Some(name) = ahead.pop() {
            let next = normalize(&real, &name);
            if self.stat(&next, false)?.type_ != DescriptorType::SymbolicLink {
                real = next;
                continue;
            }
            links += 1;
            if links > MAX_LINKS {
                return Err(ErrorCode::Loop);
            }
            let target = self.read_link(&next)?;
            if target.starts_with('/') {
                real = "/".into();
            }
            ahead.extend(names(&target));
        }
        Ok(real)
    }

    pub(super) fn read_link(&self, path: &str) -> Outcome<String> {
        let path = self.absolute(path)?;
        let place = self.for_reading(&path)?;
        place.dir.readlink_at(place.path)
    }

    pub(super) fn open(&self, path: &str, flags: u32) -> Outcome<File> {
        let (path, flags) = (self.absolute(path)?, Flags(flags));
        if !flags.changes_anything() {
            return File::open(&self.for_reading(&path)?, flags);
        } else if !flags.creates() {
            self.require_not_deleted(&path)?;
        }
        File::open(&self.for_writing(&path)?, flags)
    }

    pub(super) fn create_directory(&self, path: &str) -> Outcome<()> {
        let path = self.absolute(path)?;
        if self.stat(&path, false).is_ok() {
            return Err(ErrorCode::Exist);
        }
        let place = self.for_writing(&path)?;
        match place.dir.create_directory_at(place.path) {
            // The layer keeps what is left of a deleted folder.
            Err(ErrorCode::Exist) if Layered::of(&self.mounts, &path).is_some() => Ok(()),
            created => created,
        }
    }

    pub(super) fn remove_directory(&self, path: &str) -> Outcome<()> {
        let path = self.absolute(path)?;
        if Layered::of(&self.mounts, &path).is_some() && !self.list(&path)?.is_empty() {
            return Err(ErrorCode::NotEmpty);
        }
        self.remove(&path, Descriptor::remove_directory_at)
    }

    pub(super) fn remove_file(&self, path: &str) -> Outcome<()> {
        let path = self.absolute(path)?;
        if self.stat(&path, false)?.type_ == DescriptorType::Directory {
            return Err(ErrorCode::IsDirectory);
        }
        self.remove(&path, Descriptor::unlink_file_at)
    }

    pub(super) fn rename(&self, from: &str, to: &str) -> Outcome<()> {
        let (from, to) = (self.absolute(from)?, self.absolute(to)?);
        let is_directory = self.stat(&from, false)?.type_ == DescriptorType::Directory;
        let layered = Layered::of(&self.mounts, &from);
        if from == to {
            return Ok(());
        } else if is_directory && layered.as_ref().is_some_and(Layered::is_in_package) {
            // As on Linux's overlayfs. Callers then copy and delete.
            return Err(ErrorCode::CrossDevice);
        }
        let (source, target) = (self.for_writing(&from)?, self.for_writing(&to)?);
        source.dir.rename_at(source.path, target.dir, target.path)?;
        layered.map_or(Ok(()), |layered| layered.mark_deleted())
    }

    pub(super) fn link(&self, from: &str, to: &str) -> Outcome<()> {
        let (from, to) = (self.absolute(from)?, self.absolute(to)?);
        self.require_not_deleted(&from)?;
        let (source, target) = (self.for_writing(&from)?, self.for_writing(&to)?);
        source.dir.link_at(lookup(false), source.path, target.dir, target.path)
    }

    pub(super) fn symlink(&self, target: &str, path: &str) -> Outcome<()> {
        let path = self.absolute(path)?;
        let place = self.for_writing(&path)?;
        place.dir.symlink_at(target, place.path)
    }

    pub(super) fn set_times(
        &self,
        path: &str,
        follow: bool,
        accessed: NewTimestamp,
        modified: NewTimestamp,
    ) -> Outcome<()> {
        let path = self.absolute(path)?;
        self.require_not_deleted(&path)?;
        let place = self.for_writing(&path)?;
        place.dir.set_times_at(lookup(follow), place.path, accessed, modified)
    }

    fn remove(&self, path: &str, remove: fn(&Descriptor, &str) -> Outcome<()>) -> Outcome<()> {
        match Layered::of(&self.mounts, path) {
            Some(layered) => layered.remove(remove),
            None => self.for_writing(path).and_then(|place| remove(place.dir, place.path)),
        }
    }

    fn for_reading<'a>(&'a self, path: &'a str) -> Outcome<Place<'a>> {
        match Layered::of(&self.mounts, path) {
            Some(layered) => layered.for_reading(),
            None => self.mounts.find(path).ok_or(ErrorCode::NoEntry),
        }
    }

    fn for_writing<'a>(&'a self, path: &'a str) -> Outcome<Place<'a>> {
        let require_parent = || self.require_directory(&normalize(path, ".."));
        if let Some(layered) = Layered::of(&self.mounts, path) {
            return require_parent().and_then(|()| layered.for_writing());
        }
        self.mounts.find(path).ok_or_else(|| require_parent().err().unwrap_or(ErrorCode::Access))
    }

    /// Writing to a deleted path of the package's would bring it back.
    fn require_not_deleted(&self, path: &str) -> Outcome<()> {
        match Layered::of(&self.mounts, path) {
            Some(layered) if layered.is_deleted() => Err(ErrorCode::NoEntry),
            _ => Ok(()),
        }
    }

    fn require_directory(&self, path: &str) -> Outcome<()> {
        match self.stat(path, true)?.type_ {
            DescriptorType::Directory => Ok(()),
            _ => Err(ErrorCode::NotDirectory),
        }
    }

    fn leads_to_mount(&self, path: &str) -> bool {
        path == "/" || self.mounts.beneath(path).next().is_some()
    }

    fn absolute(&self, path: &str) -> Outcome<String> {
        if path.is_empty() {
            return Err(ErrorCode::NoEntry);
        }
        Ok(normalize(&self.cwd.borrow(), path))
    }
}

/// As much of the hash as a JavaScript number holds.
pub(super) fn inode_number(hash: MetadataHashValue) -> f64 {
    (hash.lower >> 11) as f64
}
