//! `runner:system/files`, in terms of [`super::Files`].

use std::io::SeekFrom;
use std::ops::Range;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use wasmtime::Result;
use wasmtime::component::{Linker, Resource};

use super::error::{ErrorCode, FileError, Outcome};
use super::open_file::OpenFile;
use super::operations::Opening;
use super::view::{FilesView, HasFiles};
use crate::platform::{
    self, Attribute, FileKind, FileStatus, LockKind, NewTime, Permits, RangeLock,
};
use crate::sandbox::host::bindings::system::files::{self as wit, OpenFlags};

type Handle = Resource<wit::File>;

/// The outer error stops the guest, and the inner one is told to it.
type Reply<T> = Result<std::result::Result<T, wit::Errno>>;

pub(crate) fn add_to_linker<T>(
    linker: &mut Linker<T>,
    view: fn(&mut T) -> FilesView<'_>,
) -> Result<()> {
    wit::add_to_linker::<T, HasFiles>(linker, view)
}

impl FilesView<'_> {
    fn file(&self, handle: &Handle) -> Result<&OpenFile> {
        Ok(self.table.get(&Resource::new_borrow(handle.rep()))?)
    }
}

impl wit::Host for FilesView<'_> {
    fn get_status(&mut self, path: Vec<u8>, follow: bool) -> Reply<wit::Status> {
        reply(self.files.status(&path, follow).map(describe))
    }

    fn set_attribute(&mut self, path: Vec<u8>, follow: bool, change: wit::Attribute) -> Reply<()> {
        reply(attribute(change).and_then(|change| self.files.set_attribute(&path, follow, change)))
    }

    fn check_access(&mut self, path: Vec<u8>, wanted: wit::Permits) -> Reply<()> {
        let wanted = Permits {
            read: wanted.contains(wit::Permits::READ),
            write: wanted.contains(wit::Permits::WRITE),
            execute: wanted.contains(wit::Permits::EXECUTE),
        };
        reply(self.files.check_access(&path, wanted))
    }

    fn list_folder(&mut self, path: Vec<u8>) -> Reply<Vec<wit::Entry>> {
        let convert = |entry: platform::FolderEntry| wit::Entry {
            name: entry.name,
            mode: type_bits(entry.kind),
            inode: entry.inode,
        };
        reply(self.files.list(&path).map(|entries| entries.into_iter().map(convert).collect()))
    }

    fn real_path(&mut self, path: Vec<u8>) -> Reply<Vec<u8>> {
        reply(self.files.real_path(&path))
    }

    fn read_link(&mut self, path: Vec<u8>) -> Reply<Vec<u8>> {
        reply(self.files.read_link(&path))
    }

    fn create_folder(&mut self, path: Vec<u8>, mode: u32) -> Reply<()> {
        reply(self.files.create_folder(&path, mode))
    }

    fn remove_folder(&mut self, path: Vec<u8>) -> Reply<()> {
        reply(self.files.remove_folder(&path))
    }

    fn remove_file(&mut self, path: Vec<u8>) -> Reply<()> {
        reply(self.files.remove_file(&path))
    }

    fn rename(&mut self, path: Vec<u8>, new_path: Vec<u8>) -> Reply<()> {
        reply(self.files.rename(&path, &new_path))
    }

    fn hard_link(&mut self, path: Vec<u8>, new_path: Vec<u8>) -> Reply<()> {
        reply(self.files.hard_link(&path, false, &new_path))
    }

    fn symbolic_link(&mut self, target: Vec<u8>, path: Vec<u8>) -> Reply<()> {
        reply(self.files.symbolic_link(&target, &path))
    }

    fn set_umask(&mut self, mask: u32) -> Result<u32> {
        Ok(self.files.set_umask(mask))
    }

    fn own_ids(&mut self) -> Result<(u32, u32)> {
        Ok(platform::files::own_ids())
    }
}

impl wit::HostFile for FilesView<'_> {
    fn open(&mut self, path: Vec<u8>, how: OpenFlags, mode: u32) -> Reply<Handle> {
        let opening = Opening {
            reads: how.contains(OpenFlags::READ),
            writes: how.contains(OpenFlags::WRITE),
            appends: how.contains(OpenFlags::APPEND),
            syncs: how.contains(OpenFlags::SYNC),
            creates: how.contains(OpenFlags::CREATE),
            is_exclusive: how.contains(OpenFlags::EXCLUSIVE),
            truncates: how.contains(OpenFlags::TRUNCATE),
            must_be_folder: how.contains(OpenFlags::FOLDER),
            follows: !how.contains(OpenFlags::NO_FOLLOW),
            mode: Some(mode),
        };
        reply(match self.files.open(&path, opening) {
            Ok(file) => Ok(Resource::new_own(self.table.push(file)?.rep())),
            Err(error) => Err(error),
        })
    }

    fn drop(&mut self, file: Handle) -> Result<()> {
        self.table.delete::<OpenFile>(Resource::new_own(file.rep()))?;
        Ok(())
    }

    fn path(&mut self, file: Handle) -> Result<Vec<u8>> {
        Ok(self.file(&file)?.path().into())
    }

    fn read(&mut self, file: Handle, length: u32, offset: Option<u64>) -> Reply<Vec<u8>> {
        reply(self.file(&file)?.read(length.into(), offset))
    }

    fn write(&mut self, file: Handle, bytes: Vec<u8>, offset: Option<u64>) -> Reply<u32> {
        reply(self.file(&file)?.write(&bytes, offset).map(|written| written as u32))
    }

    fn seek(&mut self, file: Handle, offset: i64, origin: wit::Origin) -> Reply<u64> {
        let to = match origin {
            wit::Origin::Start if offset < 0 => return reply(Err(ErrorCode::Invalid.into())),
            wit::Origin::Start => SeekFrom::Start(offset.unsigned_abs()),
            wit::Origin::Current => SeekFrom::Current(offset),
            wit::Origin::End => SeekFrom::End(offset),
        };
        reply(self.file(&file)?.seek(to))
    }

    fn status(&mut self, file: Handle) -> Reply<wit::Status> {
        reply(self.file(&file)?.status().map(describe))
    }

    fn set_size(&mut self, file: Handle, size: u64) -> Reply<()> {
        reply(self.file(&file)?.set_size(size))
    }

    fn set_attribute(&mut self, file: Handle, change: wit::Attribute) -> Reply<()> {
        let file = self.file(&file)?;
        reply(attribute(change).and_then(|change| file.set_attribute(change)))
    }

    fn set_appending(&mut self, file: Handle, appends: bool) -> Reply<()> {
        reply(self.file(&file)?.set_appending(appends))
    }

    fn sync(&mut self, file: Handle) -> Reply<()> {
        reply(self.file(&file)?.sync())
    }

    fn lock(&mut self, file: Handle, kind: Option<wit::LockKind>) -> Reply<()> {
        reply(self.file(&file)?.lock(kind.map(lock_kind)))
    }

    fn lock_range(
        &mut self,
        file: Handle,
        start: u64,
        length: u64,
        kind: Option<wit::LockKind>,
    ) -> Reply<()> {
        let file = self.file(&file)?;
        reply(range(start, length).and_then(|bytes| file.lock_range(bytes, kind.map(lock_kind))))
    }

    fn find_conflict(
        &mut self,
        file: Handle,
        wanted: wit::RangeLock,
    ) -> Reply<Option<wit::RangeLock>> {
        let file = self.file(&file)?;
        let found = range(wanted.start, wanted.length).and_then(|bytes| {
            file.find_conflict(&RangeLock { bytes, kind: lock_kind(wanted.kind) })
        });
        reply(found.map(|found| found.map(describe_lock)))
    }
}

fn reply<T>(outcome: Outcome<T>) -> Reply<T> {
    Ok(outcome.map_err(|error| error.errno().into()))
}

fn type_bits(kind: FileKind) -> u32 {
    match kind {
        FileKind::Fifo => 0o010_000,
        FileKind::CharacterDevice => 0o020_000,
        FileKind::Folder => 0o040_000,
        FileKind::BlockDevice => 0o060_000,
        FileKind::File => 0o100_000,
        FileKind::Link => 0o120_000,
        FileKind::Socket => 0o140_000,
    }
}

fn describe(status: FileStatus) -> wit::Status {
    wit::Status {
        mode: type_bits(status.kind) | status.mode,
        device: status.id.device,
        inode: status.id.inode,
        links: status.links,
        user: status.user,
        group: status.group,
        size: status.size,
        blocks: status.blocks,
        accessed: describe_time(status.accessed),
        modified: describe_time(status.modified),
        changed: describe_time(status.changed),
        created: describe_time(status.created),
    }
}

fn describe_time(time: SystemTime) -> wit::Time {
    const SECOND: i128 = 1_000_000_000;
    let nanoseconds = match time.duration_since(UNIX_EPOCH) {
        Ok(after) => after.as_nanos() as i128,
        Err(before) => -(before.duration().as_nanos() as i128),
    };
    let seconds = nanoseconds.div_euclid(SECOND) as i64;
    wit::Time { seconds, nanoseconds: nanoseconds.rem_euclid(SECOND) as u32 }
}

fn attribute(change: wit::Attribute) -> Outcome<Attribute> {
    Ok(match change {
        wit::Attribute::Mode(mode) => Attribute::Mode(mode & 0o7777),
        wit::Attribute::Owner((user, group)) => Attribute::Owner { user, group },
        wit::Attribute::Times((accessed, modified)) => {
            Attribute::Times { accessed: new_time(accessed)?, modified: new_time(modified)? }
        }
    })
}

fn new_time(time: wit::NewTime) -> Outcome<Option<NewTime>> {
    let wit::Time { seconds, nanoseconds } = match time {
        wit::NewTime::Keep => return Ok(None),
        wit::NewTime::Now => return Ok(Some(NewTime::Now)),
        wit::NewTime::At(time) => time,
    };
    let whole = Duration::from_secs(seconds.unsigned_abs());
    let whole =
        if seconds < 0 { UNIX_EPOCH.checked_sub(whole) } else { UNIX_EPOCH.checked_add(whole) };
    let time = whole.and_then(|whole| whole.checked_add(Duration::from_nanos(nanoseconds.into())));
    time.map(|time| Some(NewTime::At(time))).ok_or(FileError(ErrorCode::Overflow))
}

fn lock_kind(kind: wit::LockKind) -> LockKind {
    match kind {
        wit::LockKind::Shared => LockKind::Shared,
        wit::LockKind::Exclusive => LockKind::Exclusive,
    }
}

fn range(start: u64, length: u64) -> Outcome<Range<u64>> {
    let end = if length == 0 { RangeLock::END } else { start.saturating_add(length) };
    if start < end && end <= RangeLock::END {
        Ok(start..end)
    } else {
        Err(ErrorCode::Invalid.into())
    }
}

fn describe_lock(RangeLock { bytes, kind }: RangeLock) -> wit::RangeLock {
    wit::RangeLock {
        start: bytes.start,
        length: if bytes.end == RangeLock::END { 0 } else { bytes.end - bytes.start },
        kind: match kind {
            LockKind::Shared => wit::LockKind::Shared,
            LockKind::Exclusive => wit::LockKind::Exclusive,
        },
    }
}
