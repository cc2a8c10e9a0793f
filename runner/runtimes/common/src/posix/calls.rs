//! The calls on files whose arguments or results differ from the runner's.

use std::ffi::c_int;

use libc::{mode_t, timespec};

use crate::files::{Attribute, OpenFlags, Permits, Status, Time};
use crate::{Outcome, descriptors, tree};

const BLOCK_SIZE: libc::blksize_t = 4096;

const FLAGS: [(c_int, OpenFlags); 10] = [
    (libc::O_RDONLY, OpenFlags::READ),
    (libc::O_WRONLY, OpenFlags::WRITE),
    (libc::O_APPEND, OpenFlags::APPEND),
    (libc::O_CREAT, OpenFlags::CREATE),
    (libc::O_EXCL, OpenFlags::EXCLUSIVE),
    (libc::O_TRUNC, OpenFlags::TRUNCATE),
    (libc::O_DIRECTORY, OpenFlags::FOLDER),
    (libc::O_NOFOLLOW, OpenFlags::NO_FOLLOW),
    (libc::O_SYNC, OpenFlags::SYNC),
    (libc::O_DSYNC, OpenFlags::SYNC),
];

pub fn flags_to_c(flags: OpenFlags) -> c_int {
    let set = FLAGS.into_iter().filter(|(_, flag)| flags.contains(*flag));
    set.fold(0, |all, (bit, _)| all | bit)
}

/// `path` is absolute. `mode` is read only for a file that may be created.
pub fn open(path: &[u8], flags: c_int, mode: Option<&mode_t>) -> Outcome<c_int> {
    let set = FLAGS.into_iter().filter(|(bit, _)| flags & bit != 0);
    let flags = set.fold(OpenFlags::empty(), |all, (_, flag)| all | flag);
    let mode = mode.filter(|_| flags.contains(OpenFlags::CREATE)).copied().unwrap_or_default();
    tree::open(path, flags, mode)
}

/// # Safety
///
/// `buffer` must have room for `len` bytes.
pub unsafe fn read(
    number: c_int,
    mut buffer: *mut u8,
    len: usize,
    offset: Option<u64>,
) -> Outcome<isize> {
    let read = descriptors::get(number)?.read(len, offset, |piece| {
        // SAFETY: the pieces come to no more than `len` bytes.
        unsafe {
            buffer.copy_from_nonoverlapping(piece.as_ptr(), piece.len());
            buffer = buffer.add(piece.len());
        }
    })?;
    Ok(read as isize)
}

/// # Safety
///
/// `buffer` must have `room` bytes.
pub unsafe fn read_link(path: &[u8], buffer: *mut u8, room: usize) -> Outcome<isize> {
    let target = tree::read_link(path)?;
    let len = target.len().min(room);
    // SAFETY: the caller gives that much room.
    unsafe { buffer.copy_from_nonoverlapping(target.as_ptr(), len) };
    Ok(len as isize)
}

/// `mode` is what `access` takes.
pub fn permits(mode: c_int) -> Permits {
    let mut wanted = Permits::empty();
    wanted.set(Permits::READ, mode & libc::R_OK != 0);
    wanted.set(Permits::WRITE, mode & libc::W_OK != 0);
    wanted.set(Permits::EXECUTE, mode & libc::X_OK != 0);
    wanted
}

/// An id of -1 is left as it is.
pub fn owner(user: libc::uid_t, group: libc::gid_t) -> Attribute {
    let given = |id: u32| (id != u32::MAX).then_some(id);
    Attribute::Owner((given(user), given(group)))
}

pub fn describe(status: &Status, out: &mut libc::stat) {
    let time =
        |time: Time| timespec { tv_sec: time.seconds, tv_nsec: time.nanoseconds as libc::c_long };
    out.st_dev = status.device;
    out.st_ino = status.inode;
    out.st_nlink = status.links;
    out.st_mode = status.mode;
    out.st_uid = status.user;
    out.st_gid = status.group;
    out.st_rdev = 0;
    out.st_size = status.size as libc::off_t;
    out.st_blksize = BLOCK_SIZE;
    out.st_blocks = status.blocks as libc::blkcnt_t;
    out.st_atim = time(status.accessed);
    out.st_mtim = time(status.modified);
    out.st_ctim = time(status.changed);
}
