//! The documents that an instance has saved in its own folders, where its user would never look.

use std::collections::VecDeque;
use std::io;
use std::path::PathBuf;

use cap_std::ambient_authority;
use cap_std::fs::Dir;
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
pub(crate) struct Documents {
    written: Mutex<VecDeque<SavedDocument>>,
    /// A browser's server puts most of each result in files of any kind, which the result names.
    notes_every_file: bool,
}

pub(crate) struct SavedDocument {
    /// What the guest calls it.
    pub path: String,
    pub real_path: PathBuf,
    /// Whether it is to be told of only if the result has its name.
    pub must_be_named: bool,
    /// The folder that the guest was given, which it cannot replace.
    root: PathBuf,
}

impl SavedDocument {
    /// No link that the guest has made since then leads out of its folder. Blocks.
    pub(crate) fn open(&self) -> io::Result<cap_std::fs::File> {
        let within = self.real_path.strip_prefix(&self.root).map_err(io::Error::other)?;
        Dir::open_ambient_dir(&self.root, ambient_authority())?.open(within)
    }
}

impl Documents {
    pub(crate) fn new(notes_every_file: bool) -> Self {
        Self { written: Mutex::default(), notes_every_file }
    }

    /// Those that have been written since the last time, and are still there.
    pub(crate) fn take(&self) -> Vec<SavedDocument> {
        let written = std::mem::take(&mut *self.written.lock());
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
        let is_document = is_private_document(place) || place.is_temporary();
        let is_private = matches!(place.mount.owner, Owner::Guest { holds_documents: true, .. });
        if !(is_document || (is_private && self.notes_every_file)) {
            return;
        }
        let real_path = place.host_path();
        let root = dunce::canonicalize(&place.mount.host).unwrap_or(place.mount.host.clone());
        let real_path = match real_path.strip_prefix(&place.mount.host) {
            Ok(within) => root.join(within),
            Err(_) => real_path,
        };
        let mut written = self.written.lock();
        written.retain(|earlier| earlier.real_path != real_path);
        if written.len() == MAX_REMEMBERED {
            written.pop_front();
        }
        let path = shown(&place.path);
        // Servers keep copies of what they have fetched as text in /tmp, and Playwright of what it uploads.
        let is_scratch =
            path.starts_with("/tmp/") && (path.ends_with(".txt") || self.notes_every_file);
        written.push_back(SavedDocument {
            path,
            real_path,
            must_be_named: is_scratch || !is_document,
            root,
        });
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
