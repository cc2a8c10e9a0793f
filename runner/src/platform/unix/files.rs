//! Folders and open files, as guests work on them.

use std::ffi::OsStr;
use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use cap_std::fs::{Dir, Metadata, MetadataExt};
use rustix::fs::{
    Access, AtFlags, FileType, Gid, Mode, OFlags, RawMode, Timespec, Timestamps, UTIME_NOW,
    UTIME_OMIT, Uid,
};

use crate::platform::file_types::{
    Attribute, FileId, FileKind, FileStatus, FolderEntry, NewTime, OpenMode, Permits,
};

/// Lets a folder be passed through though it may not be listed, where the system has a way.
#[cfg(target_os = "linux")]
const ONLY_TO_SEARCH: OFlags = OFlags::PATH;
#[cfg(not(target_os = "linux"))]
const ONLY_TO_SEARCH: OFlags = OFlags::RDONLY;

/// An open folder, which stays the same folder whatever becomes of its name.
///
/// Every `name` is of one entry in it, or is `.`. No method follows a symbolic link.
pub(crate) struct OpenFolder(Dir);

impl OpenFolder {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        Dir::open_ambient_dir(path, cap_std::ambient_authority()).map(Self)
    }

    pub(crate) fn open_folder(&self, name: &[u8]) -> io::Result<Self> {
        let flags = ONLY_TO_SEARCH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        Ok(Self(rustix::fs::openat(&self.0, name, flags, Mode::empty())?.into()))
    }

    pub(crate) fn open_file(&self, name: &[u8], mode: OpenMode) -> io::Result<File> {
        let mut flags = match (mode.reads, mode.writes) {
            (true, true) => OFlags::RDWR,
            (false, true) => OFlags::WRONLY,
            (_, false) => OFlags::RDONLY,
        };
        flags |= OFlags::NOFOLLOW | OFlags::NOCTTY | OFlags::CLOEXEC;
        flags.set(OFlags::APPEND, mode.appends);
        flags.set(OFlags::SYNC, mode.syncs);
        flags.set(OFlags::CREATE, mode.creates.is_some());
        flags.set(OFlags::EXCL, mode.is_exclusive);
        let permissions = as_mode(mode.creates.unwrap_or_default());
        Ok(rustix::fs::openat(&self.0, name, flags, permissions)?.into())
    }

    /// The name under which a listing shows it, if the system knows files by other names too.
    /// Letter case is not meant.
    pub(crate) fn long_name(&self, _name: &[u8]) -> io::Result<Option<Vec<u8>>> {
        Ok(None)
    }

    pub(crate) fn status(&self, name: &[u8]) -> io::Result<FileStatus> {
        self.0.symlink_metadata(OsStr::from_bytes(name)).map(|metadata| status_of(&metadata))
    }

    pub(crate) fn list(&self, name: &[u8]) -> io::Result<Vec<FolderEntry>> {
        let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let mut reader =
            rustix::fs::Dir::new(rustix::fs::openat(&self.0, name, flags, Mode::empty())?)?;
        let mut entries = Vec::new();
        while let Some(entry) = reader.read().transpose()? {
            let name = entry.file_name().to_bytes();
            let kind = match entry.file_type() {
                _ if name == b"." || name == b".." => continue,
                // Some file systems keep no types in their folders.
                FileType::Unknown => {
                    let Ok(status) =
                        rustix::fs::statat(reader.fd()?, name, AtFlags::SYMLINK_NOFOLLOW)
                    else {
                        continue;
                    };
                    FileType::from_raw_mode(status.st_mode)
                }
                kind => kind,
            };
            entries.push(FolderEntry {
                name: name.into(),
                kind: kind_of(kind),
                inode: entry.ino(),
            });
        }
        Ok(entries)
    }

    /// The target, as [`super::guest_path`] would spell it.
    pub(crate) fn read_link(&self, name: &[u8]) -> io::Result<Vec<u8>> {
        Ok(rustix::fs::readlinkat(&self.0, name, Vec::new())?.into_bytes())
    }

    pub(crate) fn check_access(&self, name: &[u8], wanted: Permits) -> io::Result<()> {
        let mut access = Access::EXISTS;
        access.set(Access::READ_OK, wanted.read);
        access.set(Access::WRITE_OK, wanted.write);
        access.set(Access::EXEC_OK, wanted.execute);
        Ok(rustix::fs::accessat(&self.0, name, access, AtFlags::empty())?)
    }

    pub(crate) fn create_folder(&self, name: &[u8], mode: u32) -> io::Result<()> {
        Ok(rustix::fs::mkdirat(&self.0, name, as_mode(mode))?)
    }

    pub(crate) fn remove_folder(&self, name: &[u8]) -> io::Result<()> {
        Ok(rustix::fs::unlinkat(&self.0, name, AtFlags::REMOVEDIR)?)
    }

    pub(crate) fn remove_file(&self, name: &[u8]) -> io::Result<()> {
        Ok(rustix::fs::unlinkat(&self.0, name, AtFlags::empty())?)
    }

    pub(crate) fn rename(&self, name: &[u8], folder: &Self, new_name: &[u8]) -> io::Result<()> {
        Ok(rustix::fs::renameat(&self.0, name, &folder.0, new_name)?)
    }

    pub(crate) fn hard_link(&self, name: &[u8], folder: &Self, new_name: &[u8]) -> io::Result<()> {
        Ok(rustix::fs::linkat(&self.0, name, &folder.0, new_name, AtFlags::empty())?)
    }

    pub(crate) fn symbolic_link(&self, target: &[u8], name: &[u8]) -> io::Result<()> {
        Ok(rustix::fs::symlinkat(target, &self.0, name)?)
    }

    pub(crate) fn set_attribute(&self, name: &[u8], attribute: Attribute) -> io::Result<()> {
        let keep_links = AtFlags::SYMLINK_NOFOLLOW;
        match attribute {
            // Linux has no call that does this and follows no link, so cap-std keeps it in the folder.
            Attribute::Mode(mode) => {
                let permissions = cap_std::fs::Permissions::from_std(Permissions::from_mode(mode));
                self.0.set_permissions(OsStr::from_bytes(name), permissions)
            }
            Attribute::Owner { user, group } => {
                let user = user.map(Uid::from_raw_unchecked);
                let group = group.map(Gid::from_raw_unchecked);
                Ok(rustix::fs::chownat(&self.0, name, user, group, keep_links)?)
            }
            Attribute::Times { accessed, modified } => {
                Ok(rustix::fs::utimensat(&self.0, name, &times(accessed, modified), keep_links)?)
            }
        }
    }
}

pub(crate) fn status(file: &File) -> io::Result<FileStatus> {
    Metadata::from_file(file).map(|metadata| status_of(&metadata))
}

pub(crate) fn set_attribute(file: &File, attribute: Attribute) -> io::Result<()> {
    match attribute {
        Attribute::Mode(mode) => file.set_permissions(Permissions::from_mode(mode)),
        Attribute::Owner { user, group } => std::os::unix::fs::fchown(file, user, group),
        Attribute::Times { accessed, modified } => {
            Ok(rustix::fs::futimens(file, &times(accessed, modified))?)
        }
    }
}

/// It leaves the file's position as it is.
pub(crate) fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    file.read_at(buffer, offset)
}

/// It leaves the file's position as it is.
pub(crate) fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<usize> {
    file.write_at(bytes, offset)
}

/// Prepares a file for [`append`], or ends that.
pub(crate) fn set_appending(file: &File, appends: bool) -> io::Result<()> {
    let mut flags = rustix::fs::fcntl_getfl(file)?;
    flags.set(OFlags::APPEND, appends);
    Ok(rustix::fs::fcntl_setfl(file, flags)?)
}

/// Writes at the end, wherever another program may have moved that.
pub(crate) fn append(mut file: &File, bytes: &[u8]) -> io::Result<usize> {
    file.write(bytes)
}

/// Waits until a folder's entries are on the disk.
pub(crate) fn sync_folder(folder: &File) -> io::Result<()> {
    folder.sync_all()
}

/// The user and the group that own what this process creates.
pub(crate) fn own_ids() -> (u32, u32) {
    (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw())
}

/// The permissions that are kept from what this process creates.
#[allow(clippy::useless_conversion, reason = "a mode has 16 bits on macOS")]
pub(crate) fn umask() -> u32 {
    // It can be read only by setting it. A file that is created meanwhile is private.
    static MASK: std::sync::LazyLock<Mode> = std::sync::LazyLock::new(|| {
        let mask = rustix::process::umask(as_mode(0o077));
        rustix::process::umask(mask);
        mask
    });
    MASK.as_raw_mode().into()
}

fn as_mode(mode: u32) -> Mode {
    Mode::from_bits_truncate(mode as RawMode)
}

fn status_of(metadata: &Metadata) -> FileStatus {
    let time = |seconds: i64, nanoseconds: i64| {
        let whole = Duration::from_secs(seconds.unsigned_abs());
        let whole =
            if seconds < 0 { UNIX_EPOCH.checked_sub(whole) } else { UNIX_EPOCH.checked_add(whole) };
        let part = Duration::from_nanos(nanoseconds.unsigned_abs());
        whole.and_then(|whole| whole.checked_add(part)).unwrap_or(UNIX_EPOCH)
    };
    let changed = time(metadata.ctime(), metadata.ctime_nsec());
    FileStatus {
        kind: kind_of(FileType::from_raw_mode(metadata.mode() as RawMode)),
        id: FileId { device: metadata.dev(), inode: metadata.ino() },
        mode: metadata.mode() & 0o7777,
        links: metadata.nlink(),
        user: metadata.uid(),
        group: metadata.gid(),
        size: metadata.len(),
        blocks: metadata.blocks(),
        accessed: time(metadata.atime(), metadata.atime_nsec()),
        modified: time(metadata.mtime(), metadata.mtime_nsec()),
        changed,
        created: metadata.created().map_or(changed, cap_std::time::SystemTime::into_std),
    }
}

fn kind_of(kind: FileType) -> FileKind {
    match kind {
        FileType::Directory => FileKind::Folder,
        FileType::Symlink => FileKind::Link,
        FileType::Fifo => FileKind::Fifo,
        FileType::Socket => FileKind::Socket,
        FileType::BlockDevice => FileKind::BlockDevice,
        FileType::CharacterDevice => FileKind::CharacterDevice,
        FileType::RegularFile | FileType::Unknown => FileKind::File,
    }
}

fn times(accessed: Option<NewTime>, modified: Option<NewTime>) -> Timestamps {
    let timespec = |time: Option<NewTime>| match time {
        None => Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT },
        Some(NewTime::Now) => Timespec { tv_sec: 0, tv_nsec: UTIME_NOW },
        Some(NewTime::At(time)) => since_epoch(time),
    };
    Timestamps { last_access: timespec(accessed), last_modification: timespec(modified) }
}

fn since_epoch(time: SystemTime) -> Timespec {
    let span = |duration| Timespec::try_from(duration).unwrap_or_default();
    time.duration_since(UNIX_EPOCH).map_or_else(|before| -span(before.duration()), span)
}
