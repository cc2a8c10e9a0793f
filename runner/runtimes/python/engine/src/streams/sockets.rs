//! The C library's functions on sockets. Connecting is left to `lib/_runner/net`, which goes by names.

use std::ffi::c_int;
use std::rc::Rc;

use common::{Outcome, descriptors};
use libc::socklen_t;

use super::{Channel, Feed, Kind, Outlet, Stream, find};
use crate::posix::{or_errno, slice, slice_mut, status_of};

/// wasi-libc's, which the `libc` crate lacks.
const MSG_DONTWAIT: c_int = 0x40;
const MSG_WAITALL: c_int = 0x100;

/// Linux's, which programs write as bare numbers.
const SHUT_RD: c_int = 0;
const SHUT_WR: c_int = 1;
const SHUT_RDWR: c_int = 2;

const MAX_OPTIONS: usize = 64;
const MAX_OPTION_LEN: usize = 256;

/// What is reported as the size of each buffer until that is set.
const BUFFER_SIZE: c_int = 64 << 10;

#[unsafe(no_mangle)]
extern "C" fn socket(family: c_int, kind: c_int, _protocol: c_int) -> c_int {
    let plain_kind = kind & !(libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK);
    let stream = Stream::new(
        Kind::Socket { family, kind: plain_kind },
        Some(Channel::new(Feed::None)),
        Outlet::Refused(libc::EPIPE),
    );
    stream.is_blocking.set(kind & libc::SOCK_NONBLOCK == 0);
    or_errno(-1, || stream.add())
}

#[unsafe(no_mangle)]
unsafe extern "C" fn recv(number: c_int, buffer: *mut u8, len: usize, flags: c_int) -> isize {
    // SAFETY: the caller gives room for that many bytes.
    let buffer = unsafe { slice_mut(buffer, len) };
    or_errno(-1, || {
        let (stream, ..) = find_socket(number)?;
        let waits = stream.is_blocking.get() && flags & MSG_DONTWAIT == 0;
        if flags & libc::MSG_PEEK != 0 {
            return Ok(stream.receive(buffer, waits, Channel::peek)? as isize);
        }
        let mut done = stream.receive(buffer, waits, Channel::take)?;
        while flags & MSG_WAITALL != 0 && done < len {
            match stream.receive(&mut buffer[done..], waits, Channel::take) {
                Ok(more) if more > 0 => done += more,
                _ => break,
            }
        }
        Ok(done as isize)
    })
}

/// A stream tells of no sender.
#[unsafe(no_mangle)]
unsafe extern "C" fn recvfrom(
    number: c_int,
    buffer: *mut u8,
    len: usize,
    flags: c_int,
    _sender: *mut u8,
    sender_len: Option<&mut socklen_t>,
) -> isize {
    if let Some(sender_len) = sender_len {
        *sender_len = 0;
    }
    // SAFETY: the caller gives room for that many bytes.
    unsafe { recv(number, buffer, len, flags) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn send(number: c_int, bytes: *const u8, len: usize, flags: c_int) -> isize {
    or_errno(-1, || {
        let (stream, ..) = find_socket(number)?;
        let waits = stream.is_blocking.get() && flags & MSG_DONTWAIT == 0;
        // SAFETY: the caller gives that many bytes.
        Ok(stream.send(unsafe { slice(bytes, len) }, waits)? as isize)
    })
}

#[unsafe(no_mangle)]
extern "C" fn shutdown(number: c_int, how: c_int) -> c_int {
    status_of(|| {
        let (stream, ..) = find_socket(number)?;
        if ![SHUT_RD, SHUT_WR, SHUT_RDWR].contains(&how) {
            return Err(libc::EINVAL);
        }
        if how != SHUT_RD {
            stream.stop_writing();
        }
        if let Some(channel) = stream.incoming.as_ref().filter(|_| how != SHUT_WR) {
            channel.end();
        }
        Ok(())
    })
}

/// It gives the family, and otherwise zeroes.
#[unsafe(no_mangle)]
unsafe extern "C" fn getsockname(number: c_int, address: *mut u8, len: &mut socklen_t) -> c_int {
    status_of(|| {
        let (_, family, _) = find_socket(number)?;
        let mut whole = [0; size_of::<libc::sockaddr_in6>()];
        whole[..2].copy_from_slice(&(family as libc::sa_family_t).to_le_bytes());
        // SAFETY: the caller gives that much room.
        unsafe { give(&whole, address, len) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn getsockopt(
    number: c_int,
    level: c_int,
    name: c_int,
    value: *mut u8,
    len: &mut socklen_t,
) -> c_int {
    status_of(|| {
        let (stream, _, kind) = find_socket(number)?;
        let default = match (level, name) {
            (libc::SOL_SOCKET, libc::SO_TYPE) => kind,
            (libc::SOL_SOCKET, libc::SO_SNDBUF | libc::SO_RCVBUF) => BUFFER_SIZE,
            _ => 0,
        };
        let (options, default) = (stream.options.borrow(), default.to_le_bytes());
        // SAFETY: the caller gives that much room.
        unsafe { give(options.get(&(level, name)).map_or(&default, Vec::as_slice), value, len) };
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn setsockopt(
    number: c_int,
    level: c_int,
    name: c_int,
    value: *const u8,
    len: socklen_t,
) -> c_int {
    status_of(|| {
        let (stream, ..) = find_socket(number)?;
        let mut options = stream.options.borrow_mut();
        if value.is_null() || len as usize > MAX_OPTION_LEN || options.len() == MAX_OPTIONS {
            return Err(libc::EINVAL);
        }
        // SAFETY: the caller gives that many bytes.
        options.insert((level, name), unsafe { slice(value, len as usize) }.into());
        Ok(())
    })
}

/// With its family and its kind.
fn find_socket(number: c_int) -> Outcome<(Rc<Stream>, c_int, c_int)> {
    descriptors::entry(number)?;
    let stream = find(number).ok_or(libc::ENOTSOCK)?;
    let Kind::Socket { family, kind } = stream.kind else { return Err(libc::ENOTSOCK) };
    Ok((stream, family, kind))
}

/// Copies as much of `bytes` as fits, and sets `room` to how much that was.
///
/// # Safety
///
/// `buffer` must have `room` bytes.
unsafe fn give(bytes: &[u8], buffer: *mut u8, room: &mut socklen_t) {
    let len = bytes.len().min(*room as usize);
    // SAFETY: the caller says so.
    unsafe { slice_mut(buffer, len) }.copy_from_slice(&bytes[..len]);
    *room = len as socklen_t;
}
