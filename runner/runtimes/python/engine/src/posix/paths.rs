//! Making, moving and removing names.

use std::ffi::{c_char, c_int};
use std::ptr::null_mut;

use common::posix::{give, read_link};
use common::{paths, tree};
use libc::{AT_FDCWD, mode_t};

use super::{CPath, or_errno, status_of};

/// The room that a caller of `realpath` must give.
const PATH_MAX: usize = 4096;

#[unsafe(no_mangle)]
extern "C" fn mkdirat(folder: c_int, path: CPath, mode: mode_t) -> c_int {
    status_of(|| tree::create_folder(&path.at(folder)?, mode))
}

#[unsafe(no_mangle)]
extern "C" fn mkdir(path: CPath, mode: mode_t) -> c_int {
    mkdirat(AT_FDCWD, path, mode)
}

#[unsafe(no_mangle)]
extern "C" fn unlinkat(folder: c_int, path: CPath, flags: c_int) -> c_int {
    let remove =
        if flags & libc::AT_REMOVEDIR == 0 { tree::remove_file } else { tree::remove_folder };
    status_of(|| remove(&path.at(folder)?))
}

#[unsafe(no_mangle)]
extern "C" fn unlink(path: CPath) -> c_int {
    unlinkat(AT_FDCWD, path, 0)
}

#[unsafe(no_mangle)]
extern "C" fn rmdir(path: CPath) -> c_int {
    unlinkat(AT_FDCWD, path, libc::AT_REMOVEDIR)
}

#[unsafe(no_mangle)]
extern "C" fn renameat(folder: c_int, path: CPath, new_folder: c_int, new_path: CPath) -> c_int {
    status_of(|| tree::rename(&path.at(folder)?, &new_path.at(new_folder)?))
}

#[unsafe(no_mangle)]
extern "C" fn rename(path: CPath, new_path: CPath) -> c_int {
    renameat(AT_FDCWD, path, AT_FDCWD, new_path)
}

/// CPython's `os.link` comes here, and follows a link as it does on Linux.
#[unsafe(no_mangle)]
extern "C" fn link(path: CPath, new_path: CPath) -> c_int {
    status_of(|| tree::hard_link(&tree::real_path(&path.absolute()?)?, &new_path.absolute()?))
}

#[unsafe(no_mangle)]
extern "C" fn symlinkat(target: CPath, folder: c_int, path: CPath) -> c_int {
    status_of(|| tree::symbolic_link(target.bytes()?, &path.at(folder)?))
}

#[unsafe(no_mangle)]
extern "C" fn symlink(target: CPath, path: CPath) -> c_int {
    symlinkat(target, AT_FDCWD, path)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn readlinkat(folder: c_int, path: CPath, buffer: *mut u8, room: usize) -> isize {
    // SAFETY: the caller gives that much room.
    or_errno(-1, || unsafe { read_link(&path.at(folder)?, buffer, room) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn readlink(path: CPath, buffer: *mut u8, room: usize) -> isize {
    // SAFETY: the caller gives that much room.
    unsafe { readlinkat(AT_FDCWD, path, buffer, room) }
}

#[unsafe(no_mangle)]
extern "C" fn chdir(path: CPath) -> c_int {
    status_of(|| tree::change_folder(&path.absolute()?))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn getcwd(buffer: *mut c_char, room: usize) -> *mut c_char {
    // SAFETY: the caller gives that much room, or no buffer.
    or_errno(null_mut(), || unsafe { give(&paths::working_folder(), buffer, room) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn realpath(path: CPath, buffer: *mut c_char) -> *mut c_char {
    or_errno(null_mut(), || {
        let real = tree::real_path(&path.absolute()?)?;
        // SAFETY: the caller gives room for the longest path, or no buffer.
        unsafe { give(&real, buffer, PATH_MAX) }
    })
}
