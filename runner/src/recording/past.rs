//! The world that a recorded instance found, so that other code can be given the same.

use std::collections::{BTreeMap, BTreeSet};

use super::account::{Account, MAX_ITEMS};
use super::entry::{Ending, FileFact, Status};
use super::file::Recording;
use super::header::Header;
use super::origins::{Origins, folders_above};

/// As on Linux.
const MAX_PATH: usize = 4096;

pub(crate) struct Past {
    pub header: Header,
    pub account: Account,
    pub ending: Ending,
    /// By the guest's path, so each folder comes before what is in it.
    files: Files,
    /// For each number of calls, the paths whose states begin then.
    changes: BTreeMap<usize, BTreeSet<Vec<u8>>>,
}

/// What others made of one path. What the guest itself made of it is for other code to do again.
#[derive(Default)]
struct FileHistory {
    /// Each with the number of calls that had begun when it was first seen. The first may have zero.
    states: Vec<(usize, FileState)>,
    is_changed: bool,
    /// Whether the next state is a new one, even if it is like the last.
    is_outdated: bool,
    /// The names in it when it was last listed.
    listing: Option<BTreeSet<Vec<u8>>>,
}

pub(crate) enum FileState {
    Missing,
    Folder,
    /// `status` is `None` if it was only in a listing. `pieces` are what was read, by offset.
    File {
        status: Option<Status>,
        pieces: BTreeMap<u64, Vec<u8>>,
    },
}

type Files = BTreeMap<Vec<u8>, FileHistory>;

#[derive(Default)]
struct Gathering {
    files: Files,
    origins: Origins,
    /// How the guest left each file that it wrote, and whether it has since let that be.
    left: BTreeMap<Vec<u8>, (Status, bool)>,
}

impl Past {
    pub(crate) fn of(recording: &Recording) -> Self {
        let mut gathering = Gathering::default();
        let account = Account::watching(&recording.journal, |call, path, fact| {
            gathering.add(call, path, fact)
        });
        let files = gathering.files;
        let mut changes = BTreeMap::<_, BTreeSet<_>>::new();
        for (path, file) in &files {
            for (since, _) in &file.states {
                changes.entry(*since).or_default().insert(path.clone());
            }
        }
        Self {
            header: recording.header.clone(),
            ending: recording.ending.clone(),
            account,
            files,
            changes,
        }
    }

    /// What was found to have changed once this many calls had begun. With zero, it is how all began.
    pub(crate) fn changes_at(&self, calls: usize) -> impl Iterator<Item = (&[u8], &FileState)> {
        let paths = self.changes.get(&calls).into_iter().flatten();
        paths.filter_map(move |path| Some((&path[..], self.state_of(path, calls)?)))
    }

    /// Whether the recording says if anything was at this path.
    pub(crate) fn knows(&self, path: &[u8]) -> bool {
        let was_missing =
            |file: &FileHistory| matches!(file.states.first(), Some((_, FileState::Missing)));
        self.files.contains_key(path)
            || folders_above(path).next().is_some_and(|folder| self.has_listing(folder))
            || folders_above(path).any(|folder| self.files.get(folder).is_some_and(was_missing))
    }

    pub(crate) fn has_listing(&self, path: &[u8]) -> bool {
        self.files.get(path).is_some_and(|folder| folder.listing.is_some())
    }

    /// What was at `path` once this many calls had begun.
    pub(crate) fn state_of(&self, path: &[u8], calls: usize) -> Option<&FileState> {
        let states = &self.files.get(path)?.states;
        states[..states.partition_point(|(since, _)| *since <= calls)]
            .last()
            .map(|(_, state)| state)
    }
}

impl FileState {
    /// Whether all that the file had of these bytes was read.
    pub(crate) fn has_bytes(&self, start: u64, len: u64) -> bool {
        let Self::File { status, pieces } = self else { return true };
        let Some(status) = status else { return false };
        let end = start.saturating_add(len).min(status.size);
        let mut reached = start;
        for (offset, bytes) in pieces.range(..end) {
            if *offset <= reached {
                reached = reached.max(offset.saturating_add(bytes.len() as u64));
            }
        }
        reached >= end
    }

    fn of(status: Option<Status>) -> Self {
        match status {
            None => Self::Missing,
            Some(status) if status.is_folder => Self::Folder,
            status => Self::File { status, pieces: BTreeMap::new() },
        }
    }
}

impl Gathering {
    fn add(&mut self, call: usize, path: &[u8], fact: FileFact) {
        let count = self.files.len().max(self.origins.len()).max(self.left.len());
        let other = if let FileFact::Moved(from) = &fact { from } else { path };
        if path.len().max(other.len()) > MAX_PATH || count >= MAX_ITEMS {
            return;
        }
        self.follow_own_changes(path, &fact);
        let Some(origin) = self.origins.of(path).filter(|origin| origin.len() <= MAX_PATH) else {
            return;
        };
        let file = self.files.entry(origin.clone()).or_default();
        match fact {
            FileFact::Seen(status) => file.see(call, FileState::of(status)),
            FileFact::Read(offset, bytes) => file.read(offset, &bytes),
            FileFact::Changed => {
                file.is_changed = true;
                if matches!(file.states.last(), None | Some((_, FileState::Missing))) {
                    self.origins.note_made(path);
                }
            }
            FileFact::Listed(entries) => self.list(call, path, &origin, entries),
            FileFact::Replaced | FileFact::Moved(_) | FileFact::Left(_) => {}
        }
    }

    /// A file that is not as the guest left it has been changed by another, and is theirs again.
    fn follow_own_changes(&mut self, path: &[u8], fact: &FileFact) {
        match fact {
            FileFact::Left(status) => _ = self.left.insert(path.into(), (*status, true)),
            FileFact::Changed => {
                self.left.get_mut(path).into_iter().for_each(|left| left.1 = false)
            }
            FileFact::Replaced => {
                self.left.remove(path);
                self.origins.note_made(path);
            }
            FileFact::Moved(from) => {
                let left = self.left.get(from).map(|(status, _)| (path.into(), (*status, true)));
                self.left.extend(left);
                self.origins.note_moved(from, path);
            }
            FileFact::Seen(now) if matches!(self.left.get(path), Some((then, true)) if Some(*then) != *now) =>
            {
                self.left.remove(path);
                self.origins.note_found(path);
                let file = self.files.entry(path.into()).or_default();
                (file.is_changed, file.is_outdated) = (false, true);
            }
            _ => {}
        }
    }

    /// `origin` is where the folder at `path` was found.
    fn list(&mut self, call: usize, path: &[u8], origin: &[u8], entries: Vec<(Vec<u8>, bool)>) {
        let names: BTreeSet<_> = entries.iter().map(|(name, _)| name.clone()).collect();
        let earlier = self.files.entry(origin.into()).or_default().listing.replace(names.clone());
        let within = |name: &[u8]| [path.strip_suffix(b"/").unwrap_or(path), b"/", name].concat();
        for name in earlier.iter().flat_map(|earlier| earlier.difference(&names)) {
            self.add(call, &within(name), FileFact::Seen(None));
        }
        for (name, is_folder) in
            entries.into_iter().take(MAX_ITEMS.saturating_sub(self.files.len()))
        {
            let Some(origin) = self.origins.of(&within(&name)) else { continue };
            let entry = self.files.entry(origin).or_default();
            if earlier.as_ref().is_some_and(|names| !names.contains(&name))
                && entry.states.is_empty()
            {
                entry.see(call, FileState::Missing);
            }
            let unread = FileState::File { status: None, pieces: BTreeMap::new() };
            entry.see(call, if is_folder { FileState::Folder } else { unread });
        }
    }
}

impl FileHistory {
    /// What was read of those bytes before counts, since the guest may have written over them.
    fn read(&mut self, offset: u64, bytes: &[u8]) {
        let Some((_, FileState::File { pieces, .. })) = self.states.last_mut() else { return };
        let reaches = |(start, piece): &(&u64, &Vec<u8>)| offset - **start <= piece.len() as u64;
        let before = pieces.range(..=offset).next_back().filter(reaches);
        let start = before.map_or(offset, |(start, _)| *start);
        let piece = pieces.entry(start).or_default();
        let known = piece.len() - (offset - start) as usize;
        piece.extend_from_slice(bytes.get(known..).unwrap_or_default());
        // It has grown since it was opened, or is of a kind that has no size.
        let end = offset.saturating_add(bytes.len() as u64);
        if let Some((_, FileState::File { status: Some(status), .. })) = self.states.last_mut()
            && !(self.is_changed || bytes.is_empty())
        {
            status.size = status.size.max(end);
        }
    }

    fn see(&mut self, call: usize, seen: FileState) {
        use FileState::{File, Folder, Missing};
        match (self.states.last_mut().map(|(_, state)| state), &seen) {
            _ if self.is_changed => {}
            _ if std::mem::take(&mut self.is_outdated) => self.states.push((call, seen)),
            (None, _) => self.states.push((0, seen)),
            (Some(Missing), Missing) | (Some(Folder), Folder) => {}
            (Some(File { .. }), File { status: None, .. }) => {}
            (Some(File { status: known, .. }), File { status, .. })
                if known.is_none() || known == status =>
            {
                *known = *status;
            }
            _ => self.states.push((call, seen)),
        }
    }
}
