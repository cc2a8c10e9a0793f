//! Keeps a file's permissions when a guest saves it by writing a new file and renaming that over it.
//!
//! This is for guests that have only WASI, which has no permissions. Editing a private file would
//! make it public.

use std::collections::VecDeque;

use parking_lot::Mutex;

use super::error::Outcome;
use super::place::Place;
use crate::platform::{Attribute, FileKind};

/// How many saves may be under way at once.
const REMEMBERED: usize = 1024;

/// The paths of the files that an instance last wrote from nothing, with no say in their permissions.
/// Any other file keeps its own when it is moved.
#[derive(Default)]
pub(super) struct NewFiles(Mutex<VecDeque<Vec<u8>>>);

impl NewFiles {
    pub(super) fn note(&self, path: &[u8]) {
        let mut paths = self.0.lock();
        paths.truncate(REMEMBERED - 1);
        paths.push_front(path.into());
    }

    /// Call it before `new` is renamed to `old`.
    pub(super) fn pass_on_permissions(&self, new: &Place<'_>, old: &Place<'_>) -> Outcome<()> {
        let permissions = |place: &Place<'_>| {
            let status = place.status.filter(|status| status.kind == FileKind::File)?;
            // A file that a guest wrote must not run as its owner or its group.
            Some(status.mode & 0o777)
        };
        match (self.take(&new.path), permissions(old), permissions(new)) {
            (true, Some(wanted), Some(found)) if wanted != found => {
                Ok(new.folder.set_attribute(&new.name, Attribute::Mode(wanted))?)
            }
            _ => Ok(()),
        }
    }

    fn take(&self, path: &[u8]) -> bool {
        let mut paths = self.0.lock();
        let before = paths.len();
        paths.retain(|other| other != path);
        paths.len() < before
    }
}
