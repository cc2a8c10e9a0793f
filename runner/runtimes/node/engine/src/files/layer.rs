//! The writable layer over the package, which is itself shared and read-only.
//!
//! The layer is a folder that mirrors the package's. A file is copied into it when it is first
//! changed. A deleted `NAME` is marked by an empty file `.wh.NAME` beside where it would be.

use wasip2::filesystem::types::{Descriptor, DescriptorType, ErrorCode};

use super::Outcome;
use super::file::{File, Flags};
use super::mounts::{Listing, Mounts, Place, within};

/// Where the runner mounts a package's dependencies, a local package, and the layer over both.
const PACKAGE: &str = "/opt/package";
const LOCAL_PACKAGE: &str = "/opt/package/local";
const LAYER: &str = "/opt/runner/layer";

const DELETED: &str = ".wh.";

/// One path, in the layer and in the package beneath.
pub(super) struct Layered<'a> {
    upper: Place<'a>,
    lower: Place<'a>,
}

impl<'a> Layered<'a> {
    /// `None` unless `path` is in the package.
    pub(super) fn of(mounts: &'a Mounts, path: &'a str) -> Option<Self> {
        let lower = mounts.find(path).filter(|it| [PACKAGE, LOCAL_PACKAGE].contains(&it.mount))?;
        let layer = mounts.find(LAYER).filter(|it| it.mount == LAYER)?;
        Some(Self { upper: Place { path: within(PACKAGE, path)?, ..layer }, lower })
    }

    pub(super) fn for_reading(self) -> Outcome<Place<'a>> {
        if self.is_deleted() {
            return Err(ErrorCode::NoEntry);
        }
        Ok(if self.upper.stat(false).is_ok() { self.upper } else { self.lower })
    }

    /// Its place in the layer, with whatever the package has there copied up. The caller has
    /// checked that its folder exists.
    pub(super) fn for_writing(self) -> Outcome<Place<'a>> {
        self.create_parents()?;
        if self.is_deleted() {
            // Only the marks of what was deleted within it are left of a folder, and they stay.
            self.upper.dir.unlink_file_at(&self.mark())?;
            return Ok(self.upper);
        }
        match (self.upper.stat(false), self.lower.stat(true)) {
            (Err(_), Ok(stat)) if stat.type_ == DescriptorType::Directory => {
                self.upper.dir.create_directory_at(self.upper.path)?;
            }
            (Err(_), Ok(_)) => self.copy_up()?,
            _ => {}
        }
        Ok(self.upper)
    }

    pub(super) fn list(&self) -> Outcome<Listing> {
        if self.is_deleted() {
            return Err(ErrorCode::NoEntry);
        }
        let Ok(upper) = self.upper.list() else { return self.lower.list() };
        let mut listing = self.lower.list().unwrap_or_default();
        let (marks, own): (Listing, Listing) =
            upper.into_iter().partition(|(name, _)| name.starts_with(DELETED));
        listing.extend(own);
        for mark in marks.keys() {
            listing.remove(&mark[DELETED.len()..]);
        }
        Ok(listing)
    }

    pub(super) fn is_deleted(&self) -> bool {
        Place { path: &self.mark(), ..self.upper }.stat(false).is_ok()
    }

    pub(super) fn is_in_package(&self) -> bool {
        self.lower.stat(false).is_ok()
    }

    /// Hides what the package has here, if anything.
    pub(super) fn mark_deleted(&self) -> Outcome<()> {
        if self.is_in_package() {
            self.create_parents()?;
            File::open(&Place { path: &self.mark(), ..self.upper }, Flags::REPLACE)?;
        }
        Ok(())
    }

    /// Removes a file, or a folder that lists as empty.
    pub(super) fn remove(&self, remove: fn(&Descriptor, &str) -> Outcome<()>) -> Outcome<()> {
        match remove(self.upper.dir, self.upper.path) {
            Err(ErrorCode::NoEntry | ErrorCode::NotEmpty) if self.is_in_package() => {}
            removed => removed?,
        }
        self.mark_deleted()
    }

    /// By way of another name, so that a full quota leaves no half of a file to hide the whole.
    fn copy_up(&self) -> Outcome<()> {
        let content = File::open(&self.lower, Flags::READ)?.read_to_end()?;
        let (layer, partial) = (self.upper.dir, self.mark() + ".partial");
        File::open(&Place { path: &partial, ..self.upper }, Flags::REPLACE)?
            .write(&content, None)?;
        layer.rename_at(&partial, layer, self.upper.path)
    }

    fn create_parents(&self) -> Outcome<()> {
        for (end, _) in self.upper.path.match_indices('/') {
            match self.upper.dir.create_directory_at(&self.upper.path[..end]) {
                Ok(()) | Err(ErrorCode::Exist) => {}
                Err(code) => return Err(code),
            }
        }
        Ok(())
    }

    fn mark(&self) -> String {
        let path = self.upper.path;
        let (parent, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        [parent, DELETED, name].concat()
    }
}
