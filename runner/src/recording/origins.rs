//! Tells the files that a guest has made from those that it found, wherever it has moved them.

use std::collections::BTreeMap;

/// For a path and all beneath it, where that was found, or `None` if the guest made it.
#[derive(Default)]
pub(crate) struct Origins(BTreeMap<Vec<u8>, Option<Vec<u8>>>);

impl Origins {
    /// Where what is now at `path` was found. `None` if the guest made it.
    pub(crate) fn of(&self, path: &[u8]) -> Option<Vec<u8>> {
        let mut paths = [path].into_iter().chain(folders_above(path));
        match paths.find_map(|start| Some((start, self.0.get(start)?))) {
            Some((start, origin)) => Some([origin.as_deref()?, &path[start.len()..]].concat()),
            None => Some(path.into()),
        }
    }

    pub(crate) fn note_made(&mut self, path: &[u8]) {
        self.0.insert(path.into(), None);
    }

    pub(crate) fn note_moved(&mut self, from: &[u8], to: &[u8]) {
        self.0.insert(to.into(), self.of(from));
    }

    /// Somebody else has put something there.
    pub(crate) fn note_found(&mut self, path: &[u8]) {
        self.0.insert(path.into(), Some(path.into()));
    }

    pub(super) fn len(&self) -> usize {
        self.0.len()
    }
}

/// The nearest is first.
pub(super) fn folders_above(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    let folders = memchr::memrchr_iter(b'/', path).map(|at| &path[..at.max(1)]);
    folders.filter(move |folder| *folder != path)
}
