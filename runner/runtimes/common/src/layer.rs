//! The writable layer over the package, which is itself shared and read-only.
//!
//! The layer is a folder that mirrors the package's. A file is copied into it when it is first
//! changed. A deleted `NAME` is marked by an empty file `.wh.NAME` beside where it would be.

use std::collections::BTreeMap;

use crate::Outcome;
use crate::descriptors::OpenFile;
use crate::files::{self, Entry, OpenFlags};

/// Where the runner mounts a package, and the layer over it.
const PACKAGE: &[u8] = b"/opt/package";
const LAYER: &[u8] = b"/opt/runner/layer";

const DELETED: &[u8] = b".wh.";

const OWNER_WRITES: u32 = 0o200;

/// A package's database may be larger than the memory that its guest has to spare.
const COPIED_AT_ONCE: usize = 1 << 20;

/// One path, in the layer and in the package beneath.
pub(crate) struct Layered {
    upper: Vec<u8>,
    lower: Vec<u8>,
    /// A slash, if the path can only be of a folder.
    ending: &'static [u8],
}

impl Layered {
    /// `None` unless the absolute `path` is in the package. Neither half has all the folders that
    /// `..` may pass through, so here alone that is resolved as text.
    pub(crate) fn of(path: &[u8]) -> Option<Self> {
        if !path.starts_with(PACKAGE) {
            return None;
        }
        let mut lower = Vec::with_capacity(path.len());
        for name in path.split(|&byte| byte == b'/') {
            match name {
                b"" | b"." => {}
                b".." => lower.truncate(parent_of(&lower).len()),
                name => lower.extend([b"/", name].concat()),
            }
        }
        let within @ ([] | [b'/', ..]) = lower.strip_prefix(PACKAGE)? else { return None };
        let ending: &[u8] = if path.ends_with(b"/") { b"/" } else { b"" };
        Some(Self { upper: [LAYER, within].concat(), lower, ending })
    }

    /// What the guest calls a real path, which may be in the layer.
    pub(crate) fn as_seen(real: Vec<u8>) -> Vec<u8> {
        match real.strip_prefix(LAYER) {
            Some(within @ ([] | [b'/', ..])) => [PACKAGE, within].concat(),
            _ => real,
        }
    }

    pub(crate) fn for_reading(&self) -> Outcome<Vec<u8>> {
        // Most of a package has nothing over it, and then one look is enough.
        if self.upper != LAYER && !exists(parent_of(&self.upper)) {
            return Ok([&self.lower, self.ending].concat());
        } else if self.is_deleted() {
            return Err(libc::ENOENT);
        }
        Ok([if exists(&self.upper) { &self.upper } else { &self.lower }, self.ending].concat())
    }

    /// Its path in the layer, with whatever the package has there copied up.
    pub(crate) fn for_writing(&self) -> Outcome<Vec<u8>> {
        let parent =
            Self::of(parent_of(&self.lower)).map(|parent| parent.for_reading()).transpose()?;
        files::get_status(&[&parent.unwrap_or_default()[..], b"/"].concat(), true)?;
        self.create_parents()?;
        if self.is_deleted() {
            // Only the marks of what was deleted within it are left of a folder, and they stay.
            files::remove_file(&self.mark())?;
        } else if !exists(&self.upper)
            && let Ok(status) = files::get_status(&self.lower, true)
        {
            let mode = status.mode & 0o777 | OWNER_WRITES;
            match status.mode & libc::S_IFMT {
                libc::S_IFDIR => files::create_folder(&self.upper, mode)?,
                _ => self.copy_up(mode)?,
            }
        }
        Ok([&self.upper, self.ending].concat())
    }

    pub(crate) fn list(&self) -> Outcome<Vec<Entry>> {
        if self.is_deleted() {
            return Err(libc::ENOENT);
        }
        let Ok(upper) = files::list_folder(&self.upper) else {
            return Ok(files::list_folder(&self.lower)?);
        };
        let (marks, own): (Vec<_>, Vec<_>) =
            upper.into_iter().partition(|entry| entry.name.starts_with(DELETED));
        let all = files::list_folder(&self.lower).unwrap_or_default().into_iter().chain(own);
        let mut listing: BTreeMap<_, _> = all.map(|entry| (entry.name.clone(), entry)).collect();
        for mark in marks {
            listing.remove(&mark.name[DELETED.len()..]);
        }
        Ok(listing.into_values().collect())
    }

    pub(crate) fn is_deleted(&self) -> bool {
        self.upper != LAYER && exists(&self.mark())
    }

    pub(crate) fn is_in_package(&self) -> bool {
        exists(&self.lower)
    }

    /// Hides what the package has here, if anything.
    pub(crate) fn mark_deleted(&self) -> Outcome<()> {
        if self.is_in_package() {
            self.create_parents()?;
            create(&self.mark(), 0o666)?;
        }
        Ok(())
    }

    /// Removes a file, or a folder that lists as empty.
    pub(crate) fn remove(&self, remove: fn(&[u8]) -> Result<(), files::Errno>) -> Outcome<()> {
        match remove(&self.upper).map_err(i32::from) {
            Err(libc::ENOENT | libc::ENOTEMPTY) if self.is_in_package() => {}
            removed => removed?,
        }
        self.mark_deleted()
    }

    /// By way of another name, so that a full quota leaves no half of a file to hide the whole.
    fn copy_up(&self, mode: u32) -> Outcome<()> {
        let original = OpenFile::open(&self.lower, OpenFlags::READ, 0)?;
        let partial = [&self.mark()[..], b".partial"].concat();
        let copy = create(&partial, mode)?;
        loop {
            let piece = original.read_up_to(COPIED_AT_ONCE, None)?;
            if piece.is_empty() {
                break;
            }
            copy.write_all(&piece, None)?;
        }
        drop(copy);
        Ok(files::rename(&partial, &self.upper)?)
    }

    fn create_parents(&self) -> Outcome<()> {
        for end in (LAYER.len() + 1..self.upper.len()).filter(|&end| self.upper[end] == b'/') {
            match files::create_folder(&self.upper[..end], 0o777).map_err(i32::from) {
                Ok(()) | Err(libc::EEXIST) => {}
                failed => return failed,
            }
        }
        Ok(())
    }

    fn mark(&self) -> Vec<u8> {
        let (parent, name) = self.upper.split_at(parent_of(&self.upper).len() + 1);
        [parent, DELETED, name].concat()
    }
}

fn parent_of(path: &[u8]) -> &[u8] {
    &path[..path.iter().rposition(|&byte| byte == b'/').unwrap_or(0)]
}

fn exists(path: &[u8]) -> bool {
    files::get_status(path, false).is_ok()
}

fn create(path: &[u8], mode: u32) -> Outcome<OpenFile> {
    OpenFile::open(path, OpenFlags::WRITE | OpenFlags::CREATE | OpenFlags::TRUNCATE, mode)
}
