//! What is known of a file, and changes to that.

use std::ffi::c_int;
use std::rc::Rc;

use common::files::{self, Attribute, NewTime, Time};
use common::posix::{describe, owner, permits};
use common::{Outcome, descriptors, tree};
use libc::{mode_t, timespec, timeval};

use super::descriptors::NULL_DEVICE;
use super::{CPath, status_of};
use crate::streams::{self, Kind};

#[unsafe(no_mangle)]
extern "C" fn fstatat(folder: c_int, path: CPath, out: &mut libc::stat, flags: c_int) -> c_int {
    status_of(|| {
        match path.bytes()? {
            NULL_DEVICE => describe_stream(Kind::Null, 0, out),
            _ => describe(&tree::status(&path.at(folder)?, follows(flags))?, out),
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn stat(path: CPath, out: &mut libc::stat) -> c_int {
    fstatat(libc::AT_FDCWD, path, out, 0)
}

#[unsafe(no_mangle)]
extern "C" fn lstat(path: CPath, out: &mut libc::stat) -> c_int {
    fstatat(libc::AT_FDCWD, path, out, libc::AT_SYMLINK_NOFOLLOW)
}

#[unsafe(no_mangle)]
extern "C" fn fstat(number: c_int, out: &mut libc::stat) -> c_int {
    status_of(|| {
        if let Some(stream) = streams::find(number) {
            describe_stream(stream.kind, Rc::as_ptr(&stream).addr(), out);
        } else {
            describe(&descriptors::get(number)?.file.status()?, out);
        }
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn faccessat(folder: c_int, path: CPath, mode: c_int, flags: c_int) -> c_int {
    status_of(|| {
        let path = path.at(folder)?;
        if !follows(flags) && tree::read_link(&path).is_ok() {
            return Ok(());
        }
        tree::check_access(&path, permits(mode))
    })
}

#[unsafe(no_mangle)]
extern "C" fn access(path: CPath, mode: c_int) -> c_int {
    faccessat(libc::AT_FDCWD, path, mode, 0)
}

#[unsafe(no_mangle)]
extern "C" fn fchmod(number: c_int, mode: mode_t) -> c_int {
    status_of(|| Ok(descriptors::get(number)?.file.set_attribute(Attribute::Mode(mode))?))
}

#[unsafe(no_mangle)]
extern "C" fn fchown(number: c_int, user: libc::uid_t, group: libc::gid_t) -> c_int {
    status_of(|| Ok(descriptors::get(number)?.file.set_attribute(owner(user, group))?))
}

#[unsafe(no_mangle)]
extern "C" fn geteuid() -> libc::uid_t {
    files::own_ids().0
}

#[unsafe(no_mangle)]
extern "C" fn utimensat(
    folder: c_int,
    path: CPath,
    given: Option<&[timespec; 2]>,
    flags: c_int,
) -> c_int {
    status_of(|| tree::set_attribute(&path.at(folder)?, follows(flags), times(given)?))
}

#[unsafe(no_mangle)]
extern "C" fn futimens(number: c_int, given: Option<&[timespec; 2]>) -> c_int {
    status_of(|| Ok(descriptors::get(number)?.file.set_attribute(times(given)?)?))
}

#[unsafe(no_mangle)]
extern "C" fn utimes(path: CPath, given: Option<&[timeval; 2]>) -> c_int {
    let finer = |time: timeval| timespec {
        tv_sec: time.tv_sec,
        tv_nsec: (time.tv_usec * 1000) as libc::c_long,
    };
    utimensat(libc::AT_FDCWD, path, given.map(|times| times.map(finer)).as_ref(), 0)
}

fn follows(flags: c_int) -> bool {
    flags & libc::AT_SYMLINK_NOFOLLOW == 0
}

fn describe_stream(kind: Kind, inode: usize, out: &mut libc::stat) {
    // SAFETY: it holds nothing but numbers.
    *out = unsafe { std::mem::zeroed() };
    out.st_ino = inode as libc::ino_t;
    out.st_nlink = 1;
    out.st_mode = match kind {
        Kind::Pipe => libc::S_IFIFO | 0o600,
        Kind::Null => libc::S_IFCHR | 0o666,
        Kind::Socket { .. } => libc::S_IFSOCK | 0o777,
    };
}

/// With none given, both are now.
fn times(given: Option<&[timespec; 2]>) -> Outcome<Attribute> {
    let convert = |time: &timespec| match time.tv_nsec {
        libc::UTIME_NOW => Ok(NewTime::Now),
        libc::UTIME_OMIT => Ok(NewTime::Keep),
        0..1_000_000_000 => {
            Ok(NewTime::At(Time { seconds: time.tv_sec, nanoseconds: time.tv_nsec as u32 }))
        }
        _ => Err(libc::EINVAL),
    };
    Ok(Attribute::Times(match given {
        Some([accessed, modified]) => (convert(accessed)?, convert(modified)?),
        None => (NewTime::Now, NewTime::Now),
    }))
}
