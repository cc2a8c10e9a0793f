//! `fcntl`'s locks on ranges of a file.

use std::ffi::{c_int, c_short};

use libc::off_t;

use crate::files::{LockKind, RangeLock};
use crate::{Outcome, descriptors};

/// wasi-libc has no numbers for locks. These are the ones in `common/sqlite/library.c`.
pub const F_GETLK: c_int = 12;
pub const F_SETLK: c_int = 13;
const F_RDLCK: c_short = 0;
const F_WRLCK: c_short = 1;
const F_UNLCK: c_short = 2;

/// wasi-libc's `struct flock`.
#[repr(C)]
pub struct Lock {
    kind: c_short,
    origin: c_short,
    start: off_t,
    length: off_t,
    process: c_int,
}

/// `command` is [`F_GETLK`] or [`F_SETLK`].
pub fn lock(number: c_int, command: c_int, lock: &mut Lock) -> Outcome<()> {
    let file = &descriptors::get(number)?.file;
    let kind = match lock.kind {
        F_RDLCK => Some(LockKind::Shared),
        F_WRLCK => Some(LockKind::Exclusive),
        F_UNLCK => None,
        _ => return Err(libc::EINVAL),
    };
    let (libc::SEEK_SET, Ok(start), Ok(length)) =
        (lock.origin.into(), lock.start.try_into(), lock.length.try_into())
    else {
        return Err(libc::EINVAL);
    };
    if command == F_SETLK {
        return Ok(file.lock_range(start, length, kind)?);
    }
    lock.kind = F_UNLCK;
    if let Some(found) =
        file.find_conflict(RangeLock { start, length, kind: kind.ok_or(libc::EINVAL)? })?
    {
        lock.kind = if found.kind == LockKind::Shared { F_RDLCK } else { F_WRLCK };
        lock.start = found.start as off_t;
        lock.length = found.length as off_t;
        lock.process = -1;
    }
    Ok(())
}
