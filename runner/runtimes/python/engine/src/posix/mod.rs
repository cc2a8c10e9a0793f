//! The C library's functions on files, in terms of `runner:system/files` and the layer over the package.
//!
//! The engine is linked ahead of wasi-libc, so CPython, SQLite and every extension call these. wasi-libc's
//! own have no modes or locks, lose their place in a file, and write only part of what they are given.
//!
//! Each takes what C passes it. A reference or a [`CPath`] stands for a pointer that must be valid.

mod control;
mod descriptors;
mod folders;
mod paths;
mod status;
mod streams;

use std::ffi::{CStr, c_char, c_int};

use common::Outcome;
pub(crate) use control::control;
pub(crate) use descriptors::{slice, slice_mut};

/// A path, as C passes it.
#[derive(Clone, Copy)]
#[repr(transparent)]
struct CPath(*const c_char);

impl CPath {
    fn bytes(&self) -> Outcome<&[u8]> {
        if self.0.is_null() {
            return Err(libc::EFAULT);
        }
        // SAFETY: only a caller in C makes one, and it passes a C string.
        Ok(unsafe { CStr::from_ptr(self.0) }.to_bytes())
    }

    fn absolute(self) -> Outcome<Vec<u8>> {
        self.at(libc::AT_FDCWD)
    }

    fn at(self, folder: c_int) -> Outcome<Vec<u8>> {
        absolute_at(folder, self.bytes()?)
    }
}

/// Makes a path absolute that may be relative to an open folder.
pub(crate) fn absolute_at(folder: c_int, path: &[u8]) -> Outcome<Vec<u8>> {
    if folder == libc::AT_FDCWD || path.starts_with(b"/") {
        return common::paths::absolute(path);
    }
    common::paths::relative_to(&common::tree::path_of(folder)?, path)
}

/// Does `work`. If that fails, it sets `errno` and returns `failed`.
pub(crate) fn or_errno<T>(failed: T, work: impl FnOnce() -> Outcome<T>) -> T {
    work().unwrap_or_else(|errno| {
        // SAFETY: libc gives the address of its own variable.
        unsafe { *libc::__errno_location() = errno };
        failed
    })
}

/// For a function that returns 0 or -1.
pub(crate) fn status_of(work: impl FnOnce() -> Outcome<()>) -> c_int {
    or_errno(-1, || work().map(|()| 0))
}
