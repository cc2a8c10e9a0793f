//! `fcntl` and `ioctl`: a descriptor's flags, and locks on ranges of its file.

use std::ffi::c_int;

use common::files::OpenFlags;
use common::posix::flags_to_c;
use common::posix::locks::{F_GETLK, F_SETLK, Lock, lock};
use common::{Outcome, descriptors};

use super::{or_errno, status_of};
use crate::streams;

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
            Ok(flags_to_c(descriptors::get(number)?.flags.get() & lasting))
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
