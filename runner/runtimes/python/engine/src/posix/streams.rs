//! C's buffered files. wasi-libc keeps their buffers, and calls us to fill and empty them.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use libc::off_t;

use super::descriptors::{close, lseek, openat, read, write};
use super::{CPath, or_errno};

/// `cookie_io_functions_t`. The cookie is the descriptor's number.
#[repr(C)]
struct Functions {
    read: unsafe extern "C" fn(c_int, *mut u8, usize) -> isize,
    write: unsafe extern "C" fn(c_int, *const u8, usize) -> isize,
    seek: extern "C" fn(c_int, &mut off_t, c_int) -> c_int,
    close: extern "C" fn(c_int) -> c_int,
}

unsafe extern "C" {
    fn fopencookie(number: c_int, mode: CPath, functions: Functions) -> *mut c_void;
}

#[unsafe(no_mangle)]
extern "C" fn fopen(path: CPath, mode: CPath) -> *mut c_void {
    or_errno(null_mut(), || {
        let letters = mode.bytes()?;
        let (access, creation) = match letters.first() {
            Some(b'r') => (libc::O_RDONLY, 0),
            Some(b'w') => (libc::O_WRONLY, libc::O_CREAT | libc::O_TRUNC),
            Some(b'a') => (libc::O_WRONLY, libc::O_CREAT | libc::O_APPEND),
            _ => return Err(libc::EINVAL),
        };
        let access = if letters.contains(&b'+') { libc::O_RDWR } else { access };
        let exclusion = if letters.contains(&b'x') { libc::O_EXCL } else { 0 };
        Ok(match openat(libc::AT_FDCWD, path, access | creation | exclusion, Some(&0o666)) {
            -1 => null_mut(),
            number => fdopen(number, mode),
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn fdopen(number: c_int, mode: CPath) -> *mut c_void {
    // SAFETY: `mode` is a C string, and the functions last for ever.
    unsafe { fopencookie(number, mode, Functions { read, write, seek, close }) }
}

extern "C" fn seek(number: c_int, offset: &mut off_t, origin: c_int) -> c_int {
    *offset = lseek(number, *offset, origin);
    if *offset < 0 { -1 } else { 0 }
}
