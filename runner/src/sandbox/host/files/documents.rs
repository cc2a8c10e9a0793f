//! The documents that an instance has saved in its own folders, where its user would never look.

use std::collections::VecDeque;
use std::path::PathBuf;

use parking_lot::Mutex;

use super::mounts::Owner;
use super::paths::{names_in, shown};
use super::place::Place;

/// Of more than this in one call, the last are told of.
const MAX_REMEMBERED: usize = 16;

/// Files that a person would open. Those in which servers keep their own state, such as JSON, logs
/// and databases, are not among them.
const EXTENSIONS: &str = "csv doc docx drawio eml epub excalidraw gif gz htm html ics ipynb jpeg jpg \
    md mov mp3 mp4 odp ods odt ogg pdf png ppt pptx rtf svg tar tex tif tiff tsv txt wav webm webp \
    xls xlsm xlsx xml zip";

#[derive(Default)]
pub(crate) struct Documents(Mutex<VecDeque<SavedDocument>>);

pub(crate) struct SavedDocument {
    /// What the guest calls it.
    pub path: String,
    pub real_path: PathBuf,
}

impl Documents {
    /// Those that have been written since the last time, and are still there.
    pub(crate) fn take(&self) -> Vec<SavedDocument> {
        let written = std::mem::take(&mut *self.0.lock());
        // The guest may have put a link in its place, or on the way to it.
        let is_there = |document: &SavedDocument| {
            let path = &document.real_path;
            path.is_file() && dunce::canonicalize(path).is_ok_and(|real| real == *path)
        };
        written.into_iter().filter(is_there).collect()
    }

    /// For a file that has been opened for writing, or given its name.
    pub(super) fn note(&self, place: &Place<'_>) {
        // One that stays was no temporary file, whatever its name suggested.
        if !is_private_document(place) && !place.is_temporary() {
            return;
        }
        let real_path = place.host_path();
        let real_path = match (
            dunce::canonicalize(&place.mount.host),
            real_path.strip_prefix(&place.mount.host),
        ) {
            (Ok(folder), Ok(within)) => folder.join(within),
            _ => real_path,
        };
        let mut written = self.0.lock();
        written.retain(|earlier| earlier.real_path != real_path);
        if written.len() == MAX_REMEMBERED {
            written.pop_front();
        }
        written.push_back(SavedDocument { path: shown(&place.path), real_path });
    }
}

fn is_private_document(place: &Place<'_>) -> bool {
    let Owner::Guest { holds_documents: true, .. } = place.mount.owner else { return false };
    let names = names_in(&place.path).split_off(place.mount.guest.len());
    !names.iter().any(|name| name.starts_with(b".")) && is_document(&place.name)
}

fn is_document(name: &[u8]) -> bool {
    let Some(dot) = name.iter().rposition(|&byte| byte == b'.') else { return false };
    EXTENSIONS.split(' ').any(|known| known.as_bytes().eq_ignore_ascii_case(&name[dot + 1..]))
}
