//! `fcntl` and `ioctl`: a descriptor's flags, and locks on ranges of its file.

use std::ffi::{c_int, c_short};

use common::files::{LockKind, OpenFlags, RangeLock};
use common::{Outcome, descriptors};
use libc::off_t;

use super::descriptors::to_c;
use super::{or_errno, status_of};
use crate::streams;

/// wasi-libc has no numbers for locks. These are the ones in `common/sqlite/library.c`.
const F_GETLK: c_int = 12;
const F_SETLK: c_int = 13;
const F_RDLCK: c_short = 0;
const F_WRLCK: c_short = 1;
const F_UNLCK: c_short = 2;

/// wasi-libc's `struct flock`.
#[repr(C)]
struct Lock {
    kind: c_short,
    origin: c_short,
    start: off_t,
    length: off_t,
    process: c_int,
}

/// The commands that take a number or nothing.
pub(crate) fn control(number: c_int, command: c_int, argument: c_int) -> Outcome<c_int> {
    descriptors::entry(number)?;
    match (command, streams::find(number)) {
        // There is no other program to hand a descriptor to.
        (libc::F_GETFD, _) => Ok(libc::FD_CLOEXEC),
        (libc::F_SETFD, _) => Ok(0),
        (libc::F_GETFL, Some(stream)) => Ok(stream.flags()),
        (libc::F_SETFL, Some(stream)) => {
            stream.is_blocking.set(argument & libc::O_NONBLOCK == 0);
            Ok(0)
        }
        (libc::F_GETFL, None) => {
            let lasting = OpenFlags::READ | OpenFlags::WRITE | OpenFlags::APPEND | OpenFlags::SYNC;
            Ok(to_c(descriptors::get(number)?.flags.get() & lasting))
        }
        (libc::F_SETFL, None) => {
            let open = descriptors::get(number)?;
            let mut flags = open.flags.get();
            flags.set(OpenFlags::APPEND, argument & libc::O_APPEND != 0);
            open.file.set_appending(flags.contains(OpenFlags::APPEND))?;
            open.flags.set(flags);
            Ok(0)
        }
        _ => Err(libc::EINVAL),
    }
}

/// Its one request is given a pointer to a number.
#[unsafe(no_mangle)]
extern "C" fn ioctl(number: c_int, request: c_int, rest: Option<&&c_int>) -> c_int {
    status_of(|| {
        descriptors::entry(number)?;
        let never_waits = rest.filter(|_| request == libc::FIONBIO).ok_or(libc::ENOTTY)?;
        if let Some(stream) = streams::find(number) {
            stream.is_blocking.set(**never_waits == 0);
        }
        Ok(())
    })
}

/// C passes the arguments after `...` by their address.
#[unsafe(no_mangle)]
unsafe extern "C" fn fcntl(number: c_int, command: c_int, rest: *const c_int) -> c_int {
    or_errno(-1, || match command {
        F_GETLK | F_SETLK => {
            // SAFETY: these commands are given a pointer to a lock.
            lock(number, command, unsafe { &mut **rest.cast::<*mut Lock>() }).map(|()| 0)
        }
        // SAFETY: this command is given a number.
        libc::F_SETFL => control(number, command, unsafe { *rest }),
        _ => control(number, command, 0),
    })
}

fn lock(number: c_int, command: c_int, lock: &mut Lock) -> Outcome<()> {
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
