//! Keeps a file's old content for as long as a guest is writing over it.
//!
//! Many programs save by emptying a file and writing it again. Natively nothing stops them halfway. Here
//! a limit may. So the old content is copied first, and the copy is deleted when the guest closes the file.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

use super::error::{ErrorCode, Outcome};
use super::paths::shown;
use crate::units::{GIB, MIB, Size};
use crate::{platform, text};

/// The most that is copied for all the files that one instance is writing over.
const MAX_COPIED: u64 = 256 * MIB as u64;

/// What a small copy that is left behind counts as, which bounds their number.
const LEAST_LEFT: u64 = MIB as u64;

/// Copies that were left behind are deleted after this long, and the oldest beyond this size.
const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 3600);
const MAX_KEPT: u64 = 4 * GIB;

pub(crate) struct Overwrites {
    /// With none, nothing is kept or said.
    folder: Option<PathBuf>,
    pruning: Once,
    state: Mutex<State>,
}

/// Names one file that is being written over.
pub(super) struct Ticket(u64);

#[derive(Default)]
struct State {
    last_ticket: u64,
    under_way: BTreeMap<u64, Overwrite>,
    /// The size of the copies that failed saves have left, which still count against the bound.
    left_behind: u64,
    is_interrupted: bool,
}

struct Overwrite {
    /// The guest's.
    path: String,
    /// Where the old content is and how long it is, or why it is nowhere.
    copy: Result<(PathBuf, u64), String>,
}

impl Overwrites {
    pub(crate) fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, pruning: Once::new(), state: Mutex::default() }
    }

    pub(crate) fn is_any_under_way(&self) -> bool {
        !self.state.lock().under_way.is_empty()
    }

    /// For an instance that is being stopped. It can begin to write over nothing more, and the copies
    /// that there are will stay. Returns a sentence for each.
    pub(crate) fn interrupt(&self) -> Vec<String> {
        let mut state = self.state.lock();
        state.is_interrupted = true;
        let sentence = |overwrite: &Overwrite| {
            format!("It was stopped while writing over {}.", overwrite.describe())
        };
        state.under_way.values().map(sentence).collect()
    }

    /// Call it before the first change to what a file holds. `old` opens that for reading.
    pub(super) fn begin(
        &self,
        path: &[u8],
        size: u64,
        old: impl FnOnce() -> Outcome<File>,
    ) -> Outcome<Option<Ticket>> {
        let Some(folder) = &self.folder else { return Ok(None) };
        let copy = if self.copied().saturating_add(size) > MAX_COPIED {
            Err(format!("the runner copies no more than {} at a time", Size(MAX_COPIED)))
        } else {
            self.pruning.call_once(|| prune(folder));
            let copied =
                old().map_err(io::Error::other).and_then(|old| copy(old, size, path, folder));
            copied.map(|copy| (copy, size)).map_err(|error| format!("copying it failed ({error})"))
        };
        let overwrite = Overwrite { path: text::printable(&shown(path)).into(), copy };
        let mut state = self.state.lock();
        if state.is_interrupted {
            overwrite.discard();
            return Err(ErrorCode::Interrupted.into());
        }
        state.last_ticket += 1;
        let ticket = state.last_ticket;
        state.under_way.insert(ticket, overwrite);
        Ok(Some(Ticket(ticket)))
    }

    /// The guest has closed the file.
    pub(super) fn end(&self, Ticket(ticket): Ticket) {
        let mut state = self.state.lock();
        let finished = if state.is_interrupted { None } else { state.under_way.remove(&ticket) };
        drop(state);
        finished.inspect(|overwrite| overwrite.discard());
    }

    /// A write has failed, and the copy will stay. Returns words that name the file and the copy.
    pub(super) fn fail(&self, Ticket(ticket): Ticket) -> Option<String> {
        let mut state = self.state.lock();
        let failed = state.under_way.remove(&ticket)?;
        state.left_behind += failed.copy.as_ref().map_or(0, |(_, size)| LEAST_LEFT.max(*size));
        Some(failed.describe())
    }

    fn copied(&self) -> u64 {
        let state = self.state.lock();
        let copies = state.under_way.values().filter_map(|overwrite| overwrite.copy.as_ref().ok());
        state.left_behind + copies.map(|(_, size)| size).sum::<u64>()
    }
}

impl Overwrite {
    fn describe(&self) -> String {
        let fate = match &self.copy {
            Ok((copy, _)) => format!("Its old content is in {}", copy.display()),
            Err(cause) => format!("Its old content was not kept: {cause}"),
        };
        format!("{}, which may be incomplete. {fate}", self.path)
    }

    fn discard(&self) {
        if let Ok((copy, _)) = &self.copy {
            let _ = fs::remove_file(copy);
        }
    }
}

/// The copy is private, and its name ends as the file's does, so that the same program opens it.
fn copy(old: File, size: u64, path: &[u8], folder: &Path) -> io::Result<PathBuf> {
    let name =
        String::from_utf8_lossy(path.rsplit(|&byte| byte == b'/').next().unwrap_or_default());
    let name = name.replace(|letter: char| !letter.is_alphanumeric() && letter != '.', "-");
    let suffix = format!("-{}", &name[name.ceil_char_boundary(name.len().saturating_sub(100))..]);
    platform::private_dir(folder)?;
    let mut copy = tempfile::Builder::new().prefix("").suffix(&suffix).tempfile_in(folder)?;
    io::copy(&mut old.take(size), copy.as_file_mut())?;
    Ok(copy.keep()?.1)
}

fn prune(folder: &Path) {
    let describe = |entry: fs::DirEntry| {
        let metadata = entry.metadata().ok()?;
        let age = SystemTime::now().duration_since(metadata.modified().ok()?).unwrap_or_default();
        Some((age, metadata.len(), entry.path()))
    };
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut newest_first: Vec<_> = entries.filter_map(describe).collect();
    newest_first.sort();
    let mut total = 0;
    for (age, size, path) in newest_first {
        total += size;
        if age > KEPT_FOR || total > MAX_KEPT {
            let _ = fs::remove_file(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn old() -> Outcome<File> {
        Ok(tempfile::tempfile()?)
    }

    #[test]
    fn no_more_than_the_bound_is_copied_and_the_sentence_says_so() {
        let folder = tempfile::tempdir().unwrap();
        let overwrites = Overwrites::new(Some(folder.path().into()));
        overwrites.begin(b"/fits", MAX_COPIED, old).unwrap();
        overwrites.begin(b"/too-much", 1, old).unwrap();
        let sentences = overwrites.interrupt();
        assert!(sentences[0].contains("Its old content is in"), "{sentences:?}");
        assert!(sentences[1].contains("no more than 256 MiB"), "{sentences:?}");
        assert!(overwrites.begin(b"/too-late", 0, old).is_err());
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
    }

    #[test]
    fn old_copies_go_and_so_do_the_oldest_beyond_the_size() {
        let folder = tempfile::tempdir().unwrap();
        let hour = Duration::from_secs(3600);
        for (name, age, size) in
            [("new", hour, 1), ("recent", KEPT_FOR - hour, 1), ("expired", KEPT_FOR + hour, 1)]
        {
            let file = File::create(folder.path().join(name)).unwrap();
            file.set_len(size).unwrap();
            file.set_modified(SystemTime::now() - age).unwrap();
        }
        let count = || fs::read_dir(&folder).unwrap().count();
        prune(folder.path());
        assert!(count() == 2 && !folder.path().join("expired").exists());
        File::create(folder.path().join("newest")).unwrap().set_len(MAX_KEPT - 1).unwrap();
        prune(folder.path());
        assert!(count() == 2 && !folder.path().join("recent").exists());
    }
}
