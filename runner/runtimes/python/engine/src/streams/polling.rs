//! `poll` and `select`, on which asyncio stands.

use std::ffi::{c_int, c_short};
use std::time::Duration;

use common::{Outcome, descriptors};
use libc::{POLLERR, POLLHUP, POLLIN, POLLNVAL, POLLOUT, nfds_t, pollfd, timeval};
use wasip2::clocks::monotonic_clock::now;
use wasip2::io::poll::Pollable;

use super::{Kind, Outlet, Stream, find};
use crate::posix::{or_errno, slice_mut};
use crate::threads::{self, Wait};

/// wasi-libc's `fd_set`.
#[repr(C)]
struct Set {
    len: usize,
    numbers: [c_int; libc::FD_SETSIZE],
}

/// `timeout` is in milliseconds, and is negative if there is none.
#[unsafe(no_mangle)]
unsafe extern "C" fn poll(entries: *mut pollfd, count: nfds_t, timeout: c_int) -> c_int {
    // SAFETY: the caller gives that many.
    let entries = unsafe { slice_mut(entries, count as usize) };
    wait_for_any(entries, timeout.try_into().ok().map(Duration::from_millis)) as c_int
}

#[unsafe(no_mangle)]
extern "C" fn select(
    _highest: c_int,
    reading: Option<&mut Set>,
    writing: Option<&mut Set>,
    exceptional: Option<&mut Set>,
    timeout: Option<&timeval>,
) -> c_int {
    let microseconds = |time: &timeval| time.tv_sec.saturating_mul(1_000_000) + time.tv_usec;
    let timeout = timeout.map(|time| Duration::from_micros(microseconds(time).max(0) as u64));
    let sets = [(reading, POLLIN), (writing, POLLOUT), (exceptional, 0)];
    let sets = sets.into_iter().filter_map(|(set, events)| Some((set?, events)));
    or_errno(-1, || keep_ready(sets.collect(), timeout))
}

/// Each set comes with the events that are wanted of it.
fn keep_ready(sets: Vec<(&mut Set, c_short)>, timeout: Option<Duration>) -> Outcome<c_int> {
    let mut entries = Vec::new();
    for (set, events) in &sets {
        for &fd in &set.numbers[..set.len] {
            descriptors::entry(fd)?;
            // Nothing here is ever exceptional, and `poll` passes over a negative number.
            entries.push(pollfd {
                fd: if *events == 0 { -1 } else { fd },
                events: *events,
                revents: 0,
            });
        }
    }
    let count = wait_for_any(&mut entries, timeout);
    let mut entries = entries.into_iter();
    for (set, _) in sets {
        let own = entries.by_ref().take(std::mem::take(&mut set.len));
        for ready in own.filter(|entry| entry.revents != 0) {
            set.numbers[set.len] = ready.fd;
            set.len += 1;
        }
    }
    Ok(count as c_int)
}

/// Returns how many are ready.
fn wait_for_any(entries: &mut [pollfd], timeout: Option<Duration>) -> usize {
    let waits = timeout != Some(Duration::ZERO);
    let until = timeout.filter(|_| waits).map(threads::after);
    loop {
        for entry in entries.iter_mut() {
            entry.revents = readiness(entry);
        }
        let ready = entries.iter().filter(|entry| entry.revents != 0).count();
        if ready > 0 || !waits || until.is_some_and(|until| until <= now()) {
            return ready;
        }
        let streams = entries.iter().filter_map(|entry| Some((find(entry.fd)?, entry.events)));
        let streams: Vec<_> = streams.collect();
        let events: Vec<_> = streams.iter().flat_map(|(stream, _)| stream.events()).collect();
        let subscribe =
            || streams.iter().flat_map(|(stream, wanted)| stream.subscribe(*wanted)).collect();
        threads::wait(&Wait { events: &events, host: Some(&subscribe), until });
    }
}

fn readiness(entry: &pollfd) -> c_short {
    match find(entry.fd) {
        Some(stream) => stream.readiness(entry.events),
        None if entry.fd < 0 => 0,
        // A file never has to be waited for.
        None if descriptors::get(entry.fd).is_ok() => entry.events & (POLLIN | POLLOUT),
        None => POLLNVAL,
    }
}

impl Stream {
    /// What the host must do for it to become ready.
    fn subscribe(&self, wanted: c_short) -> impl Iterator<Item = Pollable> {
        let incoming = self.incoming.as_ref().filter(|_| wanted & POLLIN != 0);
        let room = match &*self.outlet.borrow() {
            Outlet::Connection(connection) if wanted & POLLOUT != 0 => {
                Some(connection.subscribe_to_room())
            }
            _ => None,
        };
        incoming.and_then(|channel| channel.subscribe()).into_iter().chain(room)
    }

    fn readiness(&self, wanted: c_short) -> c_short {
        let flag = |is_set: bool, flag: c_short| if is_set { flag } else { 0 };
        let is_pipe = matches!(self.kind, Kind::Pipe);
        let reading = self.incoming.as_ref().map_or(0, |channel| {
            let is_readable = wanted & POLLIN != 0 && channel.is_readable();
            match is_pipe {
                true => flag(!channel.is_empty(), POLLIN) | flag(channel.has_ended(), POLLHUP),
                false => flag(is_readable, POLLIN),
            }
        });
        let writing = match &*self.outlet.borrow() {
            Outlet::Refused(libc::EBADF) => 0,
            Outlet::Channel(channel) => {
                let broken = if is_pipe { POLLERR } else { POLLHUP };
                flag(channel.is_writable(), POLLOUT) | flag(channel.is_abandoned(), broken)
            }
            Outlet::Connection(connection) => {
                flag(wanted & POLLOUT != 0 && connection.subscribe_to_room().ready(), POLLOUT)
            }
            _ => POLLOUT,
        };
        (reading | writing) & (wanted | POLLERR | POLLHUP)
    }
}
