//! A file or a folder that a guest has open.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::denial::Denial;
use super::error::{ErrorCode, FileError, Outcome};
use super::locks::RangeLocks;
use super::namespace::{Found, LastLink, Namespace};
use super::overwrites::{Overwrites, Ticket};
use super::place::Place;
use super::private::PrivateData;
use crate::platform::{
    self, Attribute, FileId, FileKind, FileStatus, LockKind, OpenMode, RangeLock,
};
use crate::recording::FileFact;
use crate::sandbox::host::witness::{Witness, in_brief};
use crate::units::MIB;

/// The most that one read gives.
pub(super) const MAX_READ: usize = MIB;

/// The bits that make a program run as its owner or its group.
pub(super) const PRIVILEGES: u32 = 0o6000;

/// SQLite undoes a change that was cut short, from a journal that an old copy would not match.
const DATABASE_MAGIC: &[u8; 16] = b"SQLite format 3\0";
const JOURNAL_ENDINGS: [&[u8]; 2] = [b"-journal", b"-wal"];

/// What all the files of one instance share.
pub(super) struct Shared {
    pub namespace: Namespace,
    pub locks: RangeLocks,
    pub overwrites: Arc<Overwrites>,
}

/// Dropping it closes it.
pub(crate) struct OpenFile {
    shared: Arc<Shared>,
    /// Where it was when it was opened. What is in a folder is always found by this, from the mount
    /// down, so that no open folder is a way round the rules on paths.
    path: Vec<u8>,
    kind: FileKind,
    id: FileId,
    /// A folder is not opened until that is needed.
    file: OnceLock<Arc<File>>,
    mode: OpenMode,
    appends: AtomicBool,
    has_used_locks: AtomicBool,
    /// Whether its mode, its owner and its times may be changed.
    is_changeable: bool,
    /// What it counts against, if it is the guest's own.
    data: Option<Arc<PrivateData>>,
    old_content: Mutex<OldContent>,
    witness: Option<Witness>,
}

enum OldContent {
    /// It is measured at the first change, since another program may add to it until then.
    Unmeasured,
    /// This many bytes were there, and none has been changed.
    Untouched(u64),
    /// With no ticket, there is nothing to keep.
    Kept(Option<Ticket>),
}

impl OpenFile {
    pub(super) fn of_folder(shared: Arc<Shared>, path: &[u8], id: FileId) -> Self {
        Self {
            shared,
            path: path.into(),
            kind: FileKind::Folder,
            id,
            file: OnceLock::new(),
            mode: OpenMode { reads: true, ..OpenMode::default() },
            appends: false.into(),
            has_used_locks: false.into(),
            is_changeable: false,
            data: None,
            old_content: OldContent::Kept(None).into(),
            witness: None,
        }
    }

    /// `file` has been opened at `place`, in this `mode`.
    pub(super) fn of_file(
        shared: Arc<Shared>,
        place: &Place<'_>,
        file: File,
        mode: OpenMode,
    ) -> Outcome<Self> {
        let status = match place.status {
            Some(status) if !mode.writes => status,
            _ => platform::files::status(&file)?,
        };
        let file = Arc::new(file);
        if let Some(data) = place.data() {
            data.note_opened(Arc::downgrade(&file));
        }
        Ok(Self {
            shared,
            path: place.path.clone(),
            kind: status.kind,
            id: status.id,
            file: file.into(),
            mode,
            appends: mode.appends.into(),
            has_used_locks: false.into(),
            is_changeable: place.is_changeable(status.kind),
            data: place.data().cloned(),
            old_content: OldContent::Unmeasured.into(),
            witness: place.witness().cloned(),
        })
    }

    pub(crate) fn path(&self) -> &[u8] {
        &self.path
    }

    pub(crate) fn kind(&self) -> FileKind {
        self.kind
    }

    pub(crate) fn mode(&self) -> OpenMode {
        OpenMode { appends: self.appends.load(Ordering::Relaxed), ..self.mode }
    }

    pub(crate) fn status(&self) -> Outcome<FileStatus> {
        match self.file.get() {
            Some(file) => Ok(platform::files::status(file)?),
            None => self.shared.namespace.find(&self.path, LastLink::Follow)?.existing(),
        }
    }

    /// With no offset, it reads at the file's position and moves that. Returns zero at the end.
    pub(crate) fn read_into(&self, buffer: &mut [u8], offset: Option<u64>) -> Outcome<usize> {
        if self.kind == FileKind::Folder {
            return Err(ErrorCode::IsDirectory.into());
        }
        let mut file = self.file_for(self.mode.reads)?;
        let len = match offset {
            Some(offset) => platform::files::read_at(file, buffer, offset),
            None => file.read(buffer),
        }?;
        if let Some(witness) = &self.witness {
            let position = || file.stream_position().unwrap_or_default().saturating_sub(len as u64);
            let fact = FileFact::Read(offset.unwrap_or_else(position), buffer[..len].into());
            if !witness.see_file(&self.path, fact) {
                return Err(ErrorCode::Io.into());
            }
        }
        Ok(len)
    }

    /// Likewise, for up to [`MAX_READ`] bytes.
    pub(crate) fn read(&self, length: u64, offset: Option<u64>) -> Outcome<Vec<u8>> {
        let mut buffer = vec![0; length.min(MAX_READ as u64) as usize];
        let read = self.read_into(&mut buffer, offset)?;
        buffer.truncate(read);
        Ok(buffer)
    }

    /// Writes all of `bytes`, unless the disk fails after some. As on Linux, a file that is appended
    /// to ignores the offset. With one, the file's position stays where it is in either case.
    pub(crate) fn write(&self, bytes: &[u8], offset: Option<u64>) -> Outcome<usize> {
        let mut file = self.file_for(self.mode.writes)?;
        let appends = self.appends.load(Ordering::Relaxed);
        if bytes.is_empty() {
            return Ok(0);
        } else if appends {
            self.reserve(bytes.len() as u64)?;
        } else if self.data.is_some() || self.has_old_content() {
            let start = offset.map_or_else(|| file.stream_position(), Ok)?;
            self.prepare_change(start..start.saturating_add(bytes.len() as u64))?;
        }
        if appends && offset.is_some() {
            let position = file.stream_position()?;
            let written = self.write_all(file, bytes, None, appends);
            file.seek(SeekFrom::Start(position))?;
            return written;
        }
        self.write_all(file, bytes, offset, appends)
    }

    fn write_all(
        &self,
        mut file: &File,
        bytes: &[u8],
        offset: Option<u64>,
        appends: bool,
    ) -> Outcome<usize> {
        let mut done = 0;
        while done < bytes.len() {
            let written = match offset {
                _ if appends => platform::files::append(file, &bytes[done..]),
                Some(offset) => {
                    platform::files::write_at(file, &bytes[done..], offset + done as u64)
                }
                None => file.write(&bytes[done..]),
            };
            match written {
                Ok(0) => return Err(ErrorCode::Io.into()),
                Ok(written) => done += written,
                Err(_) if done > 0 => break,
                Err(error) => return Err(self.failure_to_write(error)),
            }
        }
        Ok(done)
    }

    pub(crate) fn seek(&self, to: SeekFrom) -> Outcome<u64> {
        Ok(self.file()?.seek(to)?)
    }

    pub(crate) fn set_size(&self, size: u64) -> Outcome<()> {
        if !self.mode.writes || self.kind != FileKind::File {
            return Err(ErrorCode::Invalid.into());
        }
        self.prepare_change(size..size)?;
        if let Some(witness) = self.witness.as_ref().filter(|_| size == 0) {
            witness.see_file(&self.path, FileFact::Replaced);
        }
        self.file()?.set_len(size).map_err(|error| self.failure_to_write(error))
    }

    pub(crate) fn set_appending(&self, appends: bool) -> Outcome<()> {
        platform::files::set_appending(self.file()?, appends)?;
        self.appends.store(appends, Ordering::Relaxed);
        Ok(())
    }

    pub(crate) fn set_attribute(&self, attribute: Attribute) -> Outcome<()> {
        let namespace = &self.shared.namespace;
        if !self.is_changeable {
            // Its place knows why not. A folder is changed there in any case.
            let place = namespace.find(&self.path, LastLink::Follow)?.into_place(&namespace.log)?;
            return match self.kind {
                FileKind::Folder => set_attribute_at(&place, attribute),
                kind => place.require_changeable(kind).and(Err(ErrorCode::NotPermitted.into())),
            };
        } else if grants_privileges(attribute, self.kind) {
            return Err(Denial::Privileges.report(&self.path, &namespace.log));
        }
        Ok(platform::files::set_attribute(self.file()?, attribute)?)
    }

    /// Waits until all that has been written is on the disk.
    pub(crate) fn sync(&self) -> Outcome<()> {
        if self.kind != FileKind::Folder {
            return Ok(self.file()?.sync_all()?);
        }
        // A single file's folder is not the guest's to open, but a new name in it must last.
        let names = super::paths::names_in(&self.path);
        for (mount, _) in
            self.shared.namespace.mounts.beneath(&names).filter(|(_, name)| name.is_none())
        {
            platform::files::sync_folder(&mount.folder.open_file(b".", self.mode)?)?;
        }
        match self.shared.namespace.find(&self.path, LastLink::Follow)? {
            Found::Way(_) => Ok(()),
            _ => Ok(platform::files::sync_folder(self.file()?)?),
        }
    }

    /// As `flock`. With no kind, it unlocks.
    pub(crate) fn lock(&self, kind: Option<LockKind>) -> Outcome<()> {
        let file = self.file()?;
        let locked = match kind {
            Some(LockKind::Shared) => file.try_lock_shared(),
            Some(LockKind::Exclusive) => file.try_lock(),
            None => file.unlock().map_err(TryLockError::Error),
        };
        Ok(locked.map_err(io::Error::from)?)
    }

    /// As `fcntl`'s `F_SETLK`. With no kind, it unlocks.
    pub(crate) fn lock_range(&self, bytes: Range<u64>, kind: Option<LockKind>) -> Outcome<()> {
        self.has_used_locks.store(true, Ordering::Relaxed);
        self.shared.locks.set(self.id, bytes, kind, || self.open_to_hold_locks())
    }

    pub(crate) fn find_conflict(&self, wanted: &RangeLock) -> Outcome<Option<RangeLock>> {
        self.has_used_locks.store(true, Ordering::Relaxed);
        self.shared.locks.find_conflict(self.id, wanted, || self.open_to_hold_locks())
    }

    /// An exclusive lock takes a file that is open for writing. A guest that may only read still
    /// gets one, since that is how its SQLite reads a database in WAL mode safely.
    fn open_to_hold_locks(&self) -> Outcome<File> {
        let for_both = OpenMode { reads: true, writes: true, ..OpenMode::default() };
        let is_fit = self.kind != FileKind::File || (self.mode.reads && self.mode.writes);
        match (!is_fit).then(|| self.open_again(for_both)) {
            Some(Ok(file)) => Ok(file),
            _ => Ok(self.file()?.try_clone()?),
        }
    }

    /// For the runner's own use, whatever the guest may do. It fails if the file has lost its name.
    fn open_again(&self, mode: OpenMode) -> Outcome<File> {
        let Found::Place(place) = self.shared.namespace.find(&self.path, LastLink::Follow)? else {
            return Err(ErrorCode::NoEntry.into());
        };
        if place.existing()?.id != self.id {
            return Err(ErrorCode::NoEntry.into());
        }
        Ok(place.folder.open_file(&place.name, mode)?)
    }

    fn file(&self) -> Outcome<&File> {
        if let Some(file) = self.file.get() {
            return Ok(file);
        }
        let folder = self.open_again(self.mode)?;
        Ok(self.file.get_or_init(|| folder.into()))
    }

    fn file_for(&self, is_allowed: bool) -> Outcome<&File> {
        if is_allowed { self.file() } else { Err(ErrorCode::BadDescriptor.into()) }
    }

    fn has_old_content(&self) -> bool {
        self.kind == FileKind::File
            && matches!(
                *self.old_content.lock(),
                OldContent::Unmeasured | OldContent::Untouched(1..)
            )
    }

    /// Call it before `bytes` are written, or before the file is made to end where they begin.
    fn prepare_change(&self, bytes: Range<u64>) -> Outcome<()> {
        if self.data.is_some() {
            self.reserve(bytes.end.saturating_sub(self.file()?.metadata()?.len()))?;
        }
        let mut old_content = self.old_content.lock();
        if let OldContent::Unmeasured = *old_content {
            *old_content = OldContent::Untouched(self.status()?.size);
        }
        if let OldContent::Untouched(size) = *old_content
            && bytes.start < size
        {
            *old_content = OldContent::Kept(self.keep_old_content()?);
        }
        Ok(())
    }

    fn keep_old_content(&self) -> Outcome<Option<Ticket>> {
        let old = self.open_again(OpenMode { reads: true, ..OpenMode::default() });
        let is_database = old.as_ref().is_ok_and(|old| {
            let mut start = [0; DATABASE_MAGIC.len()];
            platform::files::read_at(old, &mut start, 0).is_ok() && start == *DATABASE_MAGIC
        });
        let is_there = |path| {
            self.shared
                .namespace
                .find(path, LastLink::Follow)
                .is_ok_and(|found| found.status().is_some())
        };
        let is_journal = JOURNAL_ENDINGS
            .iter()
            .filter_map(|ending| self.path.strip_suffix(*ending))
            .any(is_there);
        // A program that empties a database is not SQLite, which would also have opened it to read.
        if (is_database && self.mode.reads) || is_journal || self.kind != FileKind::File {
            return Ok(None);
        }
        self.shared.overwrites.begin(&self.path, self.status()?.size, || old)
    }

    fn reserve(&self, growth: u64) -> Outcome<()> {
        match &self.data {
            Some(data) if !data.reserve(growth) => {
                let refusal =
                    Denial::Quota(data.quota).report(&self.path, &self.shared.namespace.log);
                self.leave_copy();
                Err(refusal)
            }
            _ => Ok(()),
        }
    }

    /// wasi-libc reports every failure of a stream as "I/O error", so a guest cannot give the cause.
    fn failure_to_write(&self, error: io::Error) -> FileError {
        if let ErrorKind::StorageFull | ErrorKind::QuotaExceeded = error.kind() {
            self.shared
                .namespace
                .log
                .deny("a write, since the disk is full; free some space".into());
        }
        self.leave_copy();
        error.into()
    }

    /// A save has failed halfway, so the copy must outlast the closing of the file.
    fn leave_copy(&self) {
        if let OldContent::Kept(ticket) = &mut *self.old_content.lock()
            && let Some(what) = ticket.take().and_then(|ticket| self.shared.overwrites.fail(ticket))
        {
            self.shared.namespace.log.deny(format!("the rest of a save over {what}"));
        }
    }
}

impl Drop for OpenFile {
    fn drop(&mut self) {
        if let Some(witness) = self.witness.as_ref().filter(|_| self.mode.writes)
            && let Ok(status) = self.status()
        {
            witness.see_file(&self.path, FileFact::Left(in_brief(status)));
        }
        if *self.has_used_locks.get_mut() {
            self.shared.locks.release(self.id);
        }
        if let OldContent::Kept(ticket) = self.old_content.get_mut()
            && let Some(ticket) = ticket.take()
        {
            self.shared.overwrites.end(ticket);
        }
    }
}

pub(super) fn set_attribute_at(place: &Place<'_>, attribute: Attribute) -> Outcome<()> {
    let kind = place.existing()?.kind;
    place.require_changeable(kind)?;
    if kind == FileKind::Link && matches!(attribute, Attribute::Mode(_)) {
        return Err(ErrorCode::Unsupported.into());
    } else if grants_privileges(attribute, kind) {
        return Err(place.deny(Denial::Privileges));
    }
    Ok(place.folder.set_attribute(&place.name, attribute)?)
}

/// On a folder, those bits only choose the group of new files.
fn grants_privileges(attribute: Attribute, kind: FileKind) -> bool {
    matches!(attribute, Attribute::Mode(mode) if mode & PRIVILEGES != 0) && kind != FileKind::Folder
}
