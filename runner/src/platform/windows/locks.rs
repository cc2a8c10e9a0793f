//! Locks on ranges of a file, which other programs take with `LockFileEx`.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::windows::io::AsRawHandle;

use windows_sys::Win32::Foundation::ERROR_LOCK_VIOLATION;
use windows_sys::Win32::Storage::FileSystem::{
    LOCKFILE_EXCLUSIVE_LOCK, LOCKFILE_FAIL_IMMEDIATELY, LockFileEx, UnlockFile,
};
use windows_sys::Win32::System::IO::{OVERLAPPED, OVERLAPPED_0, OVERLAPPED_0_0};

use crate::platform::file_types::{LockChange, LockKind, RangeLock};

/// Fails with [`ErrorKind::WouldBlock`] if another holds a lock in the way.
///
/// Windows can neither split a lock nor change its kind. So a lock that changes is released and taken
/// again, as SQLite does it there.
pub(crate) fn change_locks(file: &File, change: LockChange<'_>) -> io::Result<()> {
    let (before, after) = change.before_and_after;
    let released: Vec<_> = before.iter().filter(|lock| !after.contains(lock)).collect();
    let wanted: Vec<_> = after.iter().filter(|lock| !before.contains(lock)).collect();
    released.iter().try_for_each(|lock| release(file, lock))?;
    for (index, lock) in wanted.iter().enumerate() {
        if let Err(error) = take(file, lock) {
            wanted[..index].iter().try_for_each(|lock| release(file, lock))?;
            // If another has slipped in, what was held is lost, and that is no mere "try again".
            released.iter().try_for_each(|lock| take(file, lock)).map_err(io::Error::other)?;
            return Err(error);
        }
    }
    Ok(())
}

/// A lock of another's that is in the way of `wanted`, if there is one. Windows does not say which.
pub(crate) fn find_conflict(file: &File, wanted: &RangeLock) -> io::Result<Option<RangeLock>> {
    match take(file, wanted) {
        Ok(()) => release(file, wanted).map(|()| None),
        Err(error) if error.kind() == ErrorKind::WouldBlock => {
            Ok(Some(RangeLock { kind: LockKind::Exclusive, ..wanted.clone() }))
        }
        Err(error) => Err(error),
    }
}

fn take(file: &File, lock: &RangeLock) -> io::Result<()> {
    let [start, start_high] = halves(lock.bytes.start);
    let [len, len_high] = halves(lock.bytes.end - lock.bytes.start);
    let kind = if lock.kind == LockKind::Exclusive { LOCKFILE_EXCLUSIVE_LOCK } else { 0 };
    let offset =
        OVERLAPPED_0 { Anonymous: OVERLAPPED_0_0 { Offset: start, OffsetHigh: start_high } };
    let mut place = OVERLAPPED { Anonymous: offset, ..OVERLAPPED::default() };
    let flags = kind | LOCKFILE_FAIL_IMMEDIATELY;
    // SAFETY: the handle is open, and is not for overlapped I/O, so `place` is not used afterwards.
    if unsafe { LockFileEx(file.as_raw_handle(), flags, 0, len, len_high, &raw mut place) } != 0 {
        return Ok(());
    }
    let error = io::Error::last_os_error();
    let is_held = error.raw_os_error() == Some(ERROR_LOCK_VIOLATION as i32);
    Err(if is_held { ErrorKind::WouldBlock.into() } else { error })
}

fn release(file: &File, lock: &RangeLock) -> io::Result<()> {
    let [start, start_high] = halves(lock.bytes.start);
    let [len, len_high] = halves(lock.bytes.end - lock.bytes.start);
    // SAFETY: the handle is open.
    match unsafe { UnlockFile(file.as_raw_handle(), start, start_high, len, len_high) } {
        0 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    }
}

fn halves(number: u64) -> [u32; 2] {
    [number as u32, (number >> 32) as u32]
}
