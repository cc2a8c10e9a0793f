//! Everything that differs between operating systems: stdio, shutdown, the user's folders, files and their locks, and child processes.

mod children;
mod file_types;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod os;
mod time_zone;

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;
use std::time::SystemTime;

pub(crate) use children::{Confinement, Piped, Reachable};
pub(crate) use file_types::{
    Attribute, FileId, FileKind, FileStatus, FolderEntry, LockChange, LockKind, NewTime, OpenMode,
    Permits, RangeLock,
};
pub(crate) use os::children::{Leash, Socket, is_root, register_socket, start_piped};
pub(crate) use os::files::OpenFolder;
pub(crate) use os::{
    RestoreStdio, address_space_limit, cache_dir, config_dir, copy_owner, data_dir,
    deprioritize_thread, detach, file_limit, file_version, files, guest_path, is_deleted,
    lock_folder, locks, make_private, make_public, overlay, raise_file_limit, read_exact_at,
    release_free_memory, shutdown_signal, stderr_has_room, stdio, write_stderr,
};
pub(crate) use time_zone::time_zone;
use tokio::io::{AsyncRead, AsyncWrite};

/// The process's standard input and output.
pub(crate) struct Stdio {
    pub input: Box<dyn AsyncRead + Send + Unpin>,
    pub output: Box<dyn AsyncWrite + Send + Unpin>,
    /// Puts the descriptors back as they were found, when dropped.
    pub restore: RestoreStdio,
}

/// Which file it is, and when it was last changed, by a time that programs cannot set.
#[derive(Hash, PartialEq)]
pub(crate) struct FileVersion {
    device: u64,
    inode: u64,
    pub changed: SystemTime,
}

/// Makes `path` a folder that only this user can enter, or fails if it is somebody else's.
///
/// Missing parents are created with the usual permissions.
pub(crate) fn private_dir(path: &Path) -> io::Result<()> {
    if let Some(parent) = path.parent() {
        std::fs::create_dir_all(parent)?;
    }
    os::private_dir(path)
}

/// Locks `file`, unless somebody else has. Where there are no locks, as on some network drives, nobody has.
pub(crate) fn lock_if_unused(file: File) -> Option<File> {
    let is_in_use = matches!(file.try_lock(), Err(TryLockError::WouldBlock));
    (!is_in_use).then_some(file)
}
