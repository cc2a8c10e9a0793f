//! The C library's functions that SQLite calls, in terms of `runner:system/files` and the layer.
//!
//! Each takes what C passes it. A reference or a [`CPath`] stands for a pointer that must be valid.

use std::ffi::{c_char, c_int};
use std::ptr::null_mut;

use common::files::{self, Attribute, NewTime};
use common::posix::locks::{F_GETLK, F_SETLK, Lock, lock};
use common::posix::{self, CPath, describe, or_errno, status_of, unsigned};
use common::{descriptors, paths, tree};
use libc::{mode_t, off_t, time_t, tm};

unsafe extern "C" {
    /// The engine's. It gives the seconds by which local time is ahead.
    safe fn offset_at_instant(milliseconds: i64) -> c_int;
}

/// C passes the arguments after `...` by their address.
#[unsafe(no_mangle)]
extern "C" fn supplied_open(path: CPath, flags: c_int, mode: Option<&mode_t>) -> c_int {
    or_errno(-1, || posix::open(&path.absolute()?, flags, mode))
}

#[unsafe(no_mangle)]
extern "C" fn supplied_close(number: c_int) -> c_int {
    status_of(|| descriptors::close(number))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn supplied_pread(
    number: c_int,
    buffer: *mut u8,
    len: usize,
    offset: off_t,
) -> isize {
    // SAFETY: the caller gives room for that many bytes.
    or_errno(-1, || unsafe { posix::read(number, buffer, len, Some(unsigned(offset)?)) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn supplied_pwrite(
    number: c_int,
    bytes: *const u8,
    len: usize,
    offset: off_t,
) -> isize {
    // SAFETY: the caller gives that many bytes.
    let bytes = unsafe { posix::slice(bytes, len) };
    or_errno(-1, || {
        descriptors::get(number)?.write_all(bytes, Some(unsigned(offset)?))?;
        Ok(len as isize)
    })
}

#[unsafe(no_mangle)]
extern "C" fn supplied_ftruncate(number: c_int, size: off_t) -> c_int {
    status_of(|| Ok(descriptors::get(number)?.file.set_size(unsigned(size)?)?))
}

#[unsafe(no_mangle)]
extern "C" fn supplied_fsync(number: c_int) -> c_int {
    status_of(|| Ok(descriptors::get(number)?.file.sync()?))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn supplied_fcntl(
    number: c_int,
    command: c_int,
    rest: *const *mut Lock,
) -> c_int {
    status_of(|| match command {
        // SAFETY: these commands are given a pointer to a lock.
        F_GETLK | F_SETLK => lock(number, command, unsafe { &mut **rest }),
        // There is no other program to hand a descriptor to.
        libc::F_GETFD | libc::F_SETFD => Ok(()),
        _ => Err(libc::EINVAL),
    })
}

#[unsafe(no_mangle)]
extern "C" fn supplied_fstat(number: c_int, out: &mut libc::stat) -> c_int {
    status_of(|| {
        Ok(descriptors::get(number)?.file.status().map(|status| describe(&status, out))?)
    })
}

#[unsafe(no_mangle)]
extern "C" fn supplied_stat(path: CPath, out: &mut libc::stat) -> c_int {
    status_of(|| tree::status(&path.absolute()?, true).map(|status| describe(&status, out)))
}

#[unsafe(no_mangle)]
extern "C" fn supplied_lstat(path: CPath, out: &mut libc::stat) -> c_int {
    status_of(|| tree::status(&path.absolute()?, false).map(|status| describe(&status, out)))
}

#[unsafe(no_mangle)]
extern "C" fn supplied_access(path: CPath, mode: c_int) -> c_int {
    status_of(|| tree::check_access(&path.absolute()?, posix::permits(mode)))
}

#[unsafe(no_mangle)]
extern "C" fn supplied_fchmod(number: c_int, mode: mode_t) -> c_int {
    status_of(|| Ok(descriptors::get(number)?.file.set_attribute(Attribute::Mode(mode))?))
}

#[unsafe(no_mangle)]
extern "C" fn supplied_fchown(number: c_int, user: libc::uid_t, group: libc::gid_t) -> c_int {
    status_of(|| Ok(descriptors::get(number)?.file.set_attribute(posix::owner(user, group))?))
}

/// SQLite only ever sets them to now.
#[unsafe(no_mangle)]
extern "C" fn supplied_utimes(path: CPath, _: *const libc::timeval) -> c_int {
    let now = Attribute::Times((NewTime::Now, NewTime::Now));
    status_of(|| tree::set_attribute(&path.absolute()?, true, now))
}

#[unsafe(no_mangle)]
extern "C" fn supplied_mkdir(path: CPath, mode: mode_t) -> c_int {
    status_of(|| tree::create_folder(&path.absolute()?, mode))
}

#[unsafe(no_mangle)]
extern "C" fn supplied_rmdir(path: CPath) -> c_int {
    status_of(|| tree::remove_folder(&path.absolute()?))
}

#[unsafe(no_mangle)]
extern "C" fn supplied_unlink(path: CPath) -> c_int {
    status_of(|| tree::remove_file(&path.absolute()?))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn supplied_readlink(path: CPath, buffer: *mut u8, room: usize) -> isize {
    // SAFETY: the caller gives that much room.
    or_errno(-1, || unsafe { posix::read_link(&path.absolute()?, buffer, room) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn supplied_getcwd(buffer: *mut c_char, room: usize) -> *mut c_char {
    // SAFETY: the caller gives that much room.
    or_errno(null_mut(), || unsafe { posix::give(&paths::working_folder(), buffer, room) })
}

#[unsafe(no_mangle)]
extern "C" fn supplied_geteuid() -> libc::uid_t {
    files::own_ids().0
}

/// SQLite only looks for a change in it, which would mean a fork.
#[unsafe(no_mangle)]
extern "C" fn supplied_getpid() -> c_int {
    1
}

#[unsafe(no_mangle)]
extern "C" fn supplied_localtime_r(time: &time_t, out: &mut tm) -> *mut tm {
    let local = time.saturating_add(offset_at_instant(time.saturating_mul(1000)).into());
    // SAFETY: it only reads the time and writes to `out`.
    unsafe { libc::gmtime_r(&local, out) }
}
