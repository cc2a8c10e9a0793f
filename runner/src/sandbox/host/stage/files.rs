//! Sets out the recorded files, and tells them from those that were never recorded.

use std::io::{self, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use cap_std::fs::Dir;

use super::Stage;
use crate::recording::{FileFact, FileState};
use crate::sandbox::PACKAGE;
use crate::sandbox::host::files::private::GUEST_LAYER;
use crate::units::GIB;

/// What was not read of a file takes no room on most disks, but does on some.
const MAX_SIZE: u64 = 16 * GIB;

impl Stage {
    /// Makes the changes that others had made by the time of this call. The first is 1.
    pub(crate) fn begin_call(&self, number: usize) {
        self.state.lock().calls = number;
        for (path, file) in self.past.changes_at(number) {
            if number > 0 {
                self.state.lock().origins.note_found(path);
            }
            let places = self.roots.iter().filter_map(|root| Some((root, root.place_of(path)?)));
            let innermost = places.max_by_key(|(root, _)| root.depth());
            if let Some((root, place)) = innermost
                && let Err(error) = set_out(&root.folder, Path::new(place), file)
            {
                let shown = String::from_utf8_lossy(path);
                self.lack(format!("{shown}, which cannot be set out here ({error})"));
            }
        }
    }

    /// Whether the recording has what the guest is about to be told of this path.
    pub(in crate::sandbox::host) fn has_file(&self, path: &[u8], fact: &FileFact) -> bool {
        let mut state = self.state.lock();
        match fact {
            FileFact::Replaced => {
                // It was looked up only to be replaced, and what was there makes no difference.
                if state.unrecorded.get(path).is_some_and(|(_, times)| *times == 1) {
                    state.unrecorded.remove(path);
                }
                state.origins.note_made(path);
            }
            FileFact::Moved(from) => state.origins.note_moved(from, path),
            _ => {}
        }
        // All else is the code's own package.
        let is_staged = |origin: &Vec<u8>| {
            self.roots.iter().any(|root| root.covers(origin))
                && !origin.starts_with(PACKAGE.as_bytes())
        };
        let Some(origin) = state.origins.of(path).filter(is_staged) else { return true };
        let recorded = self.past.state_of(&origin, state.calls);
        // A runtime looks there for each file of its package, and other code has other files.
        let is_layer = path.starts_with(GUEST_LAYER.as_bytes());
        let what = match (fact, recorded) {
            (FileFact::Changed, None | Some(FileState::Missing)) => {
                state.origins.note_made(path);
                return true;
            }
            (FileFact::Read(start, bytes), Some(file))
                if !file.has_bytes(*start, bytes.len() as u64) =>
            {
                "the content of"
            }
            // Python looks for the sources in a traceback, which have names such as `<string>`.
            _ if is_layer || path.ends_with(b">") => return true,
            (FileFact::Listed(_), _) if !self.past.has_listing(&origin) => "the list of the folder",
            (FileFact::Seen(None), _) if !self.past.knows(&origin) => "the file",
            (FileFact::Seen(_), Some(FileState::File { status: None, .. })) => "the file",
            _ => return true,
        };
        state.lack(path, &format!("{what} {}", String::from_utf8_lossy(path)));
        false
    }
}

fn set_out(root: &Dir, place: &Path, file: &FileState) -> io::Result<()> {
    let is_folder = root.symlink_metadata(place).map(|found| found.is_dir());
    match (is_folder, file) {
        (Ok(true), FileState::Folder) => return Ok(()),
        (Ok(true), _) => root.remove_dir_all(place)?,
        (Ok(false), FileState::Missing | FileState::Folder) => root.remove_file(place)?,
        (Ok(false), FileState::File { .. }) | (Err(_), _) => {}
    }
    let (status, pieces) = match file {
        FileState::Missing => return Ok(()),
        FileState::Folder => return root.create_dir_all(place),
        FileState::File { status, pieces } => (status.unwrap_or_default(), pieces),
    };
    if status.size > MAX_SIZE || pieces.keys().any(|offset| *offset > MAX_SIZE) {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    place.parent().map_or(Ok(()), |folder| root.create_dir_all(folder))?;
    let mut file = root.create(place)?.into_std();
    for (offset, bytes) in pieces {
        file.seek(SeekFrom::Start(*offset))?;
        file.write_all(bytes)?;
    }
    file.set_len(status.size)?;
    file.set_modified(UNIX_EPOCH + Duration::from_nanos(status.modified))
}
