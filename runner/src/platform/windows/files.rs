//! Folders and open files, as guests work on them.
//!
//! A file has no mode or owner here. Its mode follows from whether it is read-only, as it does for
//! Node.js and CPython on Windows, and who may read it follows from its folder.

use std::fs::{File, FileTimes};
use std::io::{self, ErrorKind, Seek, SeekFrom, Write};
use std::os::windows::fs::FileExt;
use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use cap_fs_ext::{
    DirExt, FollowSymlinks, MetadataExt, OpenOptionsFollowExt, OpenOptionsMaybeDirExt,
    OpenOptionsSyncExt, SystemTimeSpec,
};
use cap_std::fs::{Dir, FileType, Metadata, OpenOptions};

use super::paths::guest_path;
use crate::platform::file_types::{
    Attribute, FileId, FileKind, FileStatus, FolderEntry, NewTime, OpenMode, Permits,
};

/// Stands for both the user and the group.
const OWN_ID: u32 = 1000;

const OWNER_WRITES: u32 = 0o200;

/// An open folder. While it is open, Windows lets nobody rename or delete it.
///
/// Every `name` is of one entry in it, or is `.`. No method follows a symbolic link.
pub(crate) struct OpenFolder(Dir);

impl OpenFolder {
    pub(crate) fn open(path: &Path) -> io::Result<Self> {
        Dir::open_ambient_dir(path, cap_std::ambient_authority()).map(Self)
    }

    pub(crate) fn open_folder(&self, name: &[u8]) -> io::Result<Self> {
        self.0.open_dir_nofollow(one_name(name)?).map(Self)
    }

    pub(crate) fn open_file(&self, name: &[u8], mode: OpenMode) -> io::Result<File> {
        let creates = mode.creates.is_some();
        let mut options = OpenOptions::new();
        options.read(mode.reads || !mode.writes).write(mode.writes || creates);
        options.create(creates).create_new(mode.is_exclusive).sync(mode.syncs);
        options.follow(FollowSymlinks::No).maybe_dir(!mode.writes && !creates);
        self.0.open_with(one_name(name)?, &options).map(cap_std::fs::File::into_std)
    }

    /// The name under which a listing shows it, if `name` is a short one such as `GIT~1`.
    pub(crate) fn long_name(&self, name: &[u8]) -> io::Result<Option<Vec<u8>>> {
        if !name.contains(&b'~') {
            return Ok(None);
        }
        let Ok(wanted) = self.status(name) else { return Ok(None) };
        let entries = self.list(b".")?;
        if entries.iter().any(|entry| entry.name.eq_ignore_ascii_case(name)) {
            return Ok(None);
        }
        let is_same = |name: &Vec<u8>| self.status(name).is_ok_and(|other| other.id == wanted.id);
        Ok(entries.into_iter().map(|entry| entry.name).find(is_same))
    }

    pub(crate) fn status(&self, name: &[u8]) -> io::Result<FileStatus> {
        self.0.symlink_metadata(one_name(name)?).map(|metadata| status_of(&metadata))
    }

    pub(crate) fn list(&self, name: &[u8]) -> io::Result<Vec<FolderEntry>> {
        let entries = self.open_folder(name)?.0.entries()?.map(|entry| {
            let entry = entry?;
            let name = entry.file_name().into_encoded_bytes();
            Ok(FolderEntry { name, kind: kind_of(entry.file_type()?), inode: 0 })
        });
        entries.collect()
    }

    /// The target, as [`guest_path`] would spell it.
    pub(crate) fn read_link(&self, name: &[u8]) -> io::Result<Vec<u8>> {
        let target = self.0.read_link_contents(one_name(name)?)?;
        Ok(match target.has_root() {
            true => guest_path(&target).into(),
            false => target.to_string_lossy().replace('\\', "/").into(),
        })
    }

    pub(crate) fn check_access(&self, name: &[u8], wanted: Permits) -> io::Result<()> {
        let Permits { write, read: _, execute: _ } = wanted;
        match write && self.status(name)?.mode & OWNER_WRITES == 0 {
            true => Err(ErrorKind::PermissionDenied.into()),
            false => Ok(()),
        }
    }

    pub(crate) fn create_folder(&self, name: &[u8], _mode: u32) -> io::Result<()> {
        self.0.create_dir(one_name(name)?)
    }

    pub(crate) fn remove_folder(&self, name: &[u8]) -> io::Result<()> {
        self.0.remove_dir(one_name(name)?)
    }

    pub(crate) fn remove_file(&self, name: &[u8]) -> io::Result<()> {
        self.0.remove_file_or_symlink(one_name(name)?)
    }

    pub(crate) fn rename(&self, name: &[u8], folder: &Self, new_name: &[u8]) -> io::Result<()> {
        self.0.rename(one_name(name)?, &folder.0, one_name(new_name)?)
    }

    pub(crate) fn hard_link(&self, name: &[u8], folder: &Self, new_name: &[u8]) -> io::Result<()> {
        self.0.hard_link(one_name(name)?, &folder.0, one_name(new_name)?)
    }

    pub(crate) fn symbolic_link(&self, target: &[u8], name: &[u8]) -> io::Result<()> {
        let target = str::from_utf8(target).map_err(|_| ErrorKind::InvalidInput)?;
        DirExt::symlink(&self.0, target.replace('/', "\\"), one_name(name)?)
    }

    pub(crate) fn set_attribute(&self, name: &[u8], attribute: Attribute) -> io::Result<()> {
        let name = one_name(name)?;
        match attribute {
            Attribute::Mode(mode) => {
                let metadata = self.0.symlink_metadata(name)?;
                let mut permissions = metadata.permissions();
                permissions.set_readonly(mode & OWNER_WRITES == 0);
                if metadata.is_file() { self.0.set_permissions(name, permissions) } else { Ok(()) }
            }
            Attribute::Owner { user, group } => keep_owner(user, group),
            Attribute::Times { accessed, modified } => {
                let spec = |time: NewTime| {
                    SystemTimeSpec::Absolute(cap_std::time::SystemTime::from_std(moment(time)))
                };
                self.0.set_symlink_times(name, accessed.map(spec), modified.map(spec))
            }
        }
    }
}

pub(crate) fn status(file: &File) -> io::Result<FileStatus> {
    Metadata::from_file(file).map(|metadata| status_of(&metadata))
}

pub(crate) fn set_attribute(file: &File, attribute: Attribute) -> io::Result<()> {
    match attribute {
        Attribute::Mode(mode) => {
            let mut permissions = file.metadata()?.permissions();
            permissions.set_readonly(mode & OWNER_WRITES == 0);
            file.set_permissions(permissions)
        }
        Attribute::Owner { user, group } => keep_owner(user, group),
        Attribute::Times { accessed, modified } => {
            let times = FileTimes::new();
            let times = accessed.map_or(times, |time| times.set_accessed(moment(time)));
            file.set_times(modified.map_or(times, |time| times.set_modified(moment(time))))
        }
    }
}

/// It leaves the file's position as it is.
pub(crate) fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    keeping_position(file, || file.seek_read(buffer, offset))
}

/// It leaves the file's position as it is.
pub(crate) fn write_at(file: &File, bytes: &[u8], offset: u64) -> io::Result<usize> {
    keeping_position(file, || file.seek_write(bytes, offset))
}

/// [`append`] needs no preparing.
pub(crate) fn set_appending(_file: &File, _appends: bool) -> io::Result<()> {
    Ok(())
}

/// Writes at the end, wherever another program may have moved that.
pub(crate) fn append(mut file: &File, bytes: &[u8]) -> io::Result<usize> {
    file.seek(SeekFrom::End(0))?;
    file.write(bytes)
}

/// NTFS keeps a journal of its folders, and has no call for this.
pub(crate) fn sync_folder(_folder: &File) -> io::Result<()> {
    Ok(())
}

pub(crate) fn own_ids() -> (u32, u32) {
    (OWN_ID, OWN_ID)
}

pub(crate) fn umask() -> u32 {
    0o022
}

/// Windows would take a backslash for a folder's end, and a colon for a drive or a hidden stream.
fn one_name(name: &[u8]) -> io::Result<&str> {
    let text = str::from_utf8(name).ok().filter(|text| !text.contains(['\\', ':']));
    // It drops dots and spaces from the end of a name, so that `.. ` is `..`.
    let is_only_dots = |text: &&str| *text != "." && text.trim_end_matches(['.', ' ']).is_empty();
    text.filter(|text| !is_only_dots(text)).ok_or(ErrorKind::InvalidInput.into())
}

fn keeping_position<T>(mut file: &File, work: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let position = file.stream_position()?;
    let outcome = work();
    file.seek(SeekFrom::Start(position))?;
    outcome
}

fn keep_owner(user: Option<u32>, group: Option<u32>) -> io::Result<()> {
    match user.into_iter().chain(group).all(|id| id == OWN_ID) {
        true => Ok(()),
        false => Err(ErrorKind::PermissionDenied.into()),
    }
}

fn moment(time: NewTime) -> SystemTime {
    match time {
        NewTime::Now => SystemTime::now(),
        NewTime::At(time) => time,
    }
}

fn status_of(metadata: &Metadata) -> FileStatus {
    let time = |time: io::Result<_>| time.map_or(UNIX_EPOCH, cap_std::time::SystemTime::into_std);
    let kind = kind_of(metadata.file_type());
    FileStatus {
        kind,
        id: FileId { device: metadata.dev(), inode: metadata.ino() },
        mode: match kind {
            FileKind::File if metadata.permissions().readonly() => 0o444,
            FileKind::File => 0o644,
            _ => 0o755,
        },
        links: metadata.nlink(),
        user: OWN_ID,
        group: OWN_ID,
        size: metadata.len(),
        blocks: metadata.len().div_ceil(512),
        accessed: time(metadata.accessed()),
        modified: time(metadata.modified()),
        changed: time(metadata.modified()),
        created: time(metadata.created()),
    }
}

fn kind_of(kind: FileType) -> FileKind {
    if kind.is_symlink() {
        FileKind::Link
    } else if kind.is_dir() {
        FileKind::Folder
    } else {
        FileKind::File
    }
}
