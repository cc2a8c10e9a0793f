//! Opening, reading and writing.

use std::ffi::c_int;

use common::files::Origin;
use common::posix::{self, unsigned};
use common::{Outcome, descriptors};
use libc::{mode_t, off_t};

use super::{CPath, or_errno, slice, slice_mut, status_of};
use crate::streams::{self, Kind};

pub(super) const NULL_DEVICE: &[u8] = b"/dev/null";

/// C passes the arguments after `...` by their address.
#[unsafe(no_mangle)]
pub(super) extern "C" fn openat(
    folder: c_int,
    path: CPath,
    flags: c_int,
    mode: Option<&mode_t>,
) -> c_int {
    if path.bytes() == Ok(NULL_DEVICE) {
        return or_errno(-1, streams::open_null);
    }
    or_errno(-1, || posix::open(&path.at(folder)?, flags, mode))
}

#[unsafe(no_mangle)]
extern "C" fn open(path: CPath, flags: c_int, mode: Option<&mode_t>) -> c_int {
    openat(libc::AT_FDCWD, path, flags, mode)
}

#[unsafe(no_mangle)]
extern "C" fn dup(number: c_int) -> c_int {
    or_errno(-1, || descriptors::duplicate(number))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn close(number: c_int) -> c_int {
    status_of(|| descriptors::close(number))
}

#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn read(number: c_int, buffer: *mut u8, len: usize) -> isize {
    // SAFETY: the caller gives room for that many bytes.
    or_errno(-1, || unsafe { read_into(number, buffer, len, None) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pread(number: c_int, buffer: *mut u8, len: usize, offset: off_t) -> isize {
    // SAFETY: the caller gives room for that many bytes.
    or_errno(-1, || unsafe { read_into(number, buffer, len, Some(unsigned(offset)?)) })
}

#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn write(number: c_int, bytes: *const u8, len: usize) -> isize {
    // SAFETY: the caller gives that many bytes.
    or_errno(-1, || write_all(number, unsafe { slice(bytes, len) }, None))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn pwrite(number: c_int, bytes: *const u8, len: usize, offset: off_t) -> isize {
    // SAFETY: the caller gives that many bytes.
    or_errno(-1, || write_all(number, unsafe { slice(bytes, len) }, Some(unsigned(offset)?)))
}

#[unsafe(no_mangle)]
pub(super) extern "C" fn lseek(number: c_int, offset: off_t, origin: c_int) -> off_t {
    or_errno(-1, || {
        if let Some(stream) = streams::find(number) {
            return if matches!(stream.kind, Kind::Null) { Ok(0) } else { Err(libc::ESPIPE) };
        }
        let origin = match origin {
            libc::SEEK_SET => Origin::Start,
            libc::SEEK_CUR => Origin::Current,
            libc::SEEK_END => Origin::End,
            _ => return Err(libc::EINVAL),
        };
        Ok(descriptors::get(number)?.file.seek(offset, origin)? as off_t)
    })
}

/// wasi-libc's headers turn `lseek(number, 0, SEEK_CUR)` into this.
#[unsafe(no_mangle)]
extern "C" fn __wasilibc_tell(number: c_int) -> off_t {
    lseek(number, 0, libc::SEEK_CUR)
}

#[unsafe(no_mangle)]
extern "C" fn ftruncate(number: c_int, size: off_t) -> c_int {
    status_of(|| Ok(descriptors::get(number)?.file.set_size(unsigned(size)?)?))
}

#[unsafe(no_mangle)]
extern "C" fn truncate(path: CPath, size: off_t) -> c_int {
    status_of(|| common::tree::set_size(&path.absolute()?, unsigned(size)?))
}

#[unsafe(no_mangle)]
extern "C" fn fsync(number: c_int) -> c_int {
    status_of(|| match streams::find(number) {
        Some(_) => Err(libc::EINVAL),
        None => Ok(descriptors::get(number)?.file.sync()?),
    })
}

#[unsafe(no_mangle)]
extern "C" fn fdatasync(number: c_int) -> c_int {
    fsync(number)
}

/// Advice may be ignored.
#[unsafe(no_mangle)]
extern "C" fn posix_fadvise(number: c_int, _offset: off_t, _len: off_t, _advice: c_int) -> c_int {
    descriptors::get(number).err().unwrap_or_default()
}

#[unsafe(no_mangle)]
extern "C" fn isatty(_number: c_int) -> c_int {
    or_errno(0, || Err(libc::ENOTTY))
}

/// # Safety
///
/// `buffer` must have room for `len` bytes.
unsafe fn read_into(
    number: c_int,
    buffer: *mut u8,
    len: usize,
    offset: Option<u64>,
) -> Outcome<isize> {
    match streams::find(number) {
        Some(_) if offset.is_some() => Err(libc::ESPIPE),
        // SAFETY: the caller says so.
        Some(stream) => Ok(stream.read(unsafe { slice_mut(buffer, len) })? as isize),
        // SAFETY: the caller says so.
        None => unsafe { posix::read(number, buffer, len, offset) },
    }
}

fn write_all(number: c_int, bytes: &[u8], offset: Option<u64>) -> Outcome<isize> {
    let written = match streams::find(number) {
        Some(_) if offset.is_some() => return Err(libc::ESPIPE),
        Some(stream) => stream.write(bytes)?,
        None => descriptors::get(number)?.write_all(bytes, offset).map(|()| bytes.len())?,
    };
    Ok(written as isize)
}
