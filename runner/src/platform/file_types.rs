//! What is said to and about files, in terms that are the same on every system.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::time::{SystemTime, UNIX_EPOCH};

#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(windows, allow(dead_code, reason = "it has no sockets or devices among its files"))]
pub(crate) enum FileKind {
    File,
    Folder,
    Link,
    Fifo,
    Socket,
    BlockDevice,
    CharacterDevice,
}

/// Two names are of one file if this is the same for both.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq)]
pub(crate) struct FileId {
    pub device: u64,
    pub inode: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct FileStatus {
    pub kind: FileKind,
    pub id: FileId,
    /// The lowest twelve bits of a Unix mode.
    pub mode: u32,
    pub links: u64,
    pub user: u32,
    pub group: u32,
    pub size: u64,
    /// Of 512 bytes each.
    pub blocks: u64,
    pub accessed: SystemTime,
    pub modified: SystemTime,
    pub changed: SystemTime,
    pub created: SystemTime,
}

pub(crate) struct FolderEntry {
    pub name: Vec<u8>,
    pub kind: FileKind,
    pub inode: u64,
}

/// How a file is opened. A symbolic link is never followed.
#[derive(Clone, Copy, Default)]
pub(crate) struct OpenMode {
    pub reads: bool,
    pub writes: bool,
    pub appends: bool,
    /// Whether each write waits for the disk.
    pub syncs: bool,
    /// The permissions that it gets if it has to be created. With none, it must exist.
    pub creates: Option<u32>,
    /// Whether it must be created.
    pub is_exclusive: bool,
}

/// What `access` asks.
#[derive(Clone, Copy)]
#[cfg_attr(windows, allow(dead_code, reason = "only writing is ever refused there"))]
pub(crate) struct Permits {
    pub read: bool,
    pub write: bool,
    pub execute: bool,
}

/// A change to what is known of a file. `None` leaves that part as it is.
#[derive(Clone, Copy)]
pub(crate) enum Attribute {
    Mode(u32),
    Owner { user: Option<u32>, group: Option<u32> },
    Times { accessed: Option<NewTime>, modified: Option<NewTime> },
}

#[derive(Clone, Copy)]
pub(crate) enum NewTime {
    /// Whoever may write to a file may set this. Any other time takes its owner.
    Now,
    At(SystemTime),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum LockKind {
    Shared,
    Exclusive,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct RangeLock {
    /// It ends at [`RangeLock::END`] if it covers whatever the file may grow to.
    pub bytes: Range<u64>,
    pub kind: LockKind,
}

/// One step in the locks that an open file holds. Systems differ in which half they need.
pub(crate) struct LockChange<'a> {
    #[cfg_attr(windows, expect(dead_code, reason = "only whole locks can be taken and released"))]
    pub bytes: Range<u64>,
    /// `None` unlocks.
    #[cfg_attr(windows, expect(dead_code, reason = "only whole locks can be taken and released"))]
    pub kind: Option<LockKind>,
    #[cfg_attr(unix, expect(dead_code, reason = "the kernel splits and joins ranges itself"))]
    pub before_and_after: (&'a [RangeLock], &'a [RangeLock]),
}

impl FileStatus {
    /// For a folder that is on no disk, and that nobody can change. `path` tells it from others.
    pub(crate) fn of_imagined_folder(path: &[u8]) -> Self {
        let mut hasher = DefaultHasher::new();
        path.hash(&mut hasher);
        Self {
            kind: FileKind::Folder,
            id: FileId { device: 0, inode: hasher.finish() >> 32 },
            mode: 0o555,
            links: 1,
            user: 0,
            group: 0,
            size: 0,
            blocks: 0,
            accessed: UNIX_EPOCH,
            modified: UNIX_EPOCH,
            changed: UNIX_EPOCH,
            created: UNIX_EPOCH,
        }
    }
}

impl RangeLock {
    pub(crate) const END: u64 = i64::MAX as u64;
}
