//! Paths, buffers and errors, as C passes them.

use std::ffi::{CStr, c_char, c_int};

use libc::off_t;

use crate::Outcome;

/// A path, as C passes it.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct CPath(*const c_char);

impl CPath {
    pub fn bytes(&self) -> Outcome<&[u8]> {
        if self.0.is_null() {
            return Err(libc::EFAULT);
        }
        // SAFETY: only a caller in C makes one, and it passes a C string.
        Ok(unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }

    pub fn absolute(self) -> Outcome<Vec<u8>> {
        self.at(libc::AT_FDCWD)
    }

    pub fn at(self, folder: c_int) -> Outcome<Vec<u8>> {
        absolute_at(folder, self.bytes()?)
    }
}

/// Makes a path absolute that may be relative to an open folder.
pub fn absolute_at(folder: c_int, path: &[u8]) -> Outcome<Vec<u8>> {
    if folder == libc::AT_FDCWD || path.starts_with(b"/") {
        return crate::paths::absolute(path);
    }
    crate::paths::relative_to(&crate::tree::path_of(folder)?, path)
}

/// Does `work`. If that fails, it sets `errno` and returns `failed`.
pub fn or_errno<T>(failed: T, work: impl FnOnce() -> Outcome<T>) -> T {
    work().unwrap_or_else(|errno| {
        // SAFETY: libc gives the address of its own variable.
        unsafe { *libc::__errno_location() = errno };
        failed
    })
}

/// For a function that returns 0 or -1.
pub fn status_of(work: impl FnOnce() -> Outcome<()>) -> c_int {
    or_errno(-1, || work().map(|()| 0))
}

pub fn unsigned(offset: off_t) -> Outcome<u64> {
    offset.try_into().map_err(|_| libc::EINVAL)
}

/// # Safety
///
/// There must be `len` bytes at `start`.
pub unsafe fn slice<'a>(start: *const u8, len: usize) -> &'a [u8] {
    // SAFETY: the caller says so. C may pass a null pointer to no bytes, which Rust may not.
    if len == 0 { &[] } else { unsafe { std::slice::from_raw_parts(start, len) } }
}

/// # Safety
///
/// There must be `len` items at `start`, which nothing else uses.
pub unsafe fn slice_mut<'a, T>(start: *mut T, len: usize) -> &'a mut [T] {
    // SAFETY: the caller says so.
    if len == 0 { &mut [] } else { unsafe { std::slice::from_raw_parts_mut(start, len) } }
}

/// Returns `text` as a C string: in `buffer`, or if that is null, in memory that the caller must free.
///
/// # Safety
///
/// A buffer must have `room` bytes.
pub unsafe fn give(text: &[u8], buffer: *mut c_char, room: usize) -> Outcome<*mut c_char> {
    if !buffer.is_null() && room <= text.len() {
        return Err(libc::ERANGE);
    }
    // SAFETY: there is room for the text and a zero. If memory ran out, the instance has been stopped.
    unsafe {
        let buffer = if buffer.is_null() { libc::malloc(text.len() + 1).cast() } else { buffer };
        buffer.copy_from_nonoverlapping(text.as_ptr().cast(), text.len());
        buffer.add(text.len()).write(0);
        Ok(buffer)
    }
}
