//! Reads and replaces a client's configuration file.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::error::{Problem, Untouched};
use super::{Client, Document};
use crate::{atomic_file, platform};

/// A file that is being changed. No other runner changes it meanwhile.
pub(crate) struct ClientFile {
    pub document: Document,
    /// Whether it must be kept from other users from now on.
    pub holds_secret: bool,
    path: PathBuf,
    /// `None` if there was no file.
    original: Option<String>,
    _turn: File,
}

impl ClientFile {
    /// `path` is absolute. With no file there, the document is empty.
    pub(crate) fn read(client: Client, path: &Path) -> Result<Document, Untouched> {
        let parse = || Document::parse(client, read(path)?.unwrap_or_default());
        parse().map_err(Untouched::at(path))
    }

    /// Blocks until it is our turn.
    pub(crate) fn open(client: Client, path: &Path) -> Result<Self, Untouched> {
        let open = || {
            // A link into somebody's dotfiles stays a link.
            let path = fs::canonicalize(path).unwrap_or(path.into());
            let folder = path.parent().unwrap_or(&path);
            atomic_file::create_folders(folder)?;
            let (turn, original) = (platform::lock_folder(folder)?, read(&path)?);
            atomic_file::remove_leftovers(&path);
            let document = Document::parse(client, original.clone().unwrap_or_default())?;
            Ok(Self { document, holds_secret: false, path, original, _turn: turn })
        };
        open().map_err(Untouched::at(path))
    }

    /// For a failure to change its document.
    pub(crate) fn untouched(&self, problem: Problem) -> Untouched {
        Untouched::at(&self.path)(problem)
    }

    pub(crate) fn has_changed(&self) -> bool {
        self.document.text() != self.original.as_deref().unwrap_or_default()
    }

    /// Puts what the file held into [`backup`], and returns whether there was such a file. The copy
    /// is private, since other servers' keys may be in it.
    pub(crate) fn back_up(&self) -> Result<bool, Untouched> {
        let Some(original) = &self.original else { return Ok(false) };
        let written =
            atomic_file::replace_privately(&backup(&self.path), original.as_bytes(), &self.path);
        written.map(|()| true).map_err(|error| self.untouched(error.into()))
    }

    pub(crate) fn save(self) -> Result<(), Untouched> {
        // The client itself takes no turn.
        if read(&self.path).map_err(Untouched::at(&self.path))? != self.original {
            return Err(self.untouched(Problem::ChangedMeanwhile));
        }
        let replace =
            if self.holds_secret { atomic_file::replace_privately } else { atomic_file::replace };
        let written = replace(&self.path, self.document.text().as_bytes(), &self.path);
        written.map_err(|error| self.untouched(error.into()))
    }
}

pub(crate) fn backup(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or(path.into()).with_added_extension("before-runner")
}

fn read(path: &Path) -> Result<Option<String>, Problem> {
    match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        read => String::from_utf8(read?).map(Some).map_err(|_| Problem::NotUtf8),
    }
}
