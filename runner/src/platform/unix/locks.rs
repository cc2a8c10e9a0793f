//! Locks on ranges of a file, which other programs take with `fcntl`.
//!
//! These belong to the open file and not to the process. So two guests exclude each other, and one
//! that closes a file does not release the other's locks.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::os::fd::AsRawFd;

use crate::platform::file_types::{LockChange, LockKind, RangeLock};

/// Fails with [`ErrorKind::WouldBlock`], and changes nothing, if another holds a lock in the way.
pub(crate) fn change_locks(file: &File, change: LockChange<'_>) -> io::Result<()> {
    match control(file, libc::F_OFD_SETLK, change.bytes, change.kind) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            Err(ErrorKind::WouldBlock.into())
        }
        outcome => outcome.map(drop),
    }
}

/// A lock of another's that is in the way of `wanted`, if there is one.
pub(crate) fn find_conflict(file: &File, wanted: &RangeLock) -> io::Result<Option<RangeLock>> {
    let found = control(file, libc::F_OFD_GETLK, wanted.bytes.clone(), Some(wanted.kind))?;
    let kind = [LockKind::Shared, LockKind::Exclusive]
        .into_iter()
        .find(|&kind| type_of(Some(kind)) == found.l_type);
    let start = found.l_start as u64;
    let end = if found.l_len == 0 { RangeLock::END } else { start + found.l_len as u64 };
    Ok(kind.map(|kind| RangeLock { bytes: start..end, kind }))
}

#[expect(unsafe_code, reason = "rustix has only the locks that belong to a whole process")]
fn control(
    file: &File,
    command: libc::c_int,
    bytes: Range<u64>,
    kind: Option<LockKind>,
) -> io::Result<libc::flock> {
    let len = if bytes.end == RangeLock::END { 0 } else { bytes.end - bytes.start };
    let mut lock = libc::flock {
        l_type: type_of(kind),
        l_whence: libc::SEEK_SET as libc::c_short,
        l_start: bytes.start as libc::off_t,
        l_len: len as libc::off_t,
        l_pid: 0,
    };
    // SAFETY: the descriptor is open, and both commands take a pointer to this structure.
    match unsafe { libc::fcntl(file.as_raw_fd(), command, &raw mut lock) } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(lock),
    }
}

#[allow(clippy::unnecessary_cast, reason = "the constants have this type only on macOS")]
fn type_of(kind: Option<LockKind>) -> libc::c_short {
    match kind {
        None => libc::F_UNLCK as libc::c_short,
        Some(LockKind::Shared) => libc::F_RDLCK as libc::c_short,
        Some(LockKind::Exclusive) => libc::F_WRLCK as libc::c_short,
    }
}
