//! What has a descriptor and is not a file: the standard streams, the null device, pipes and sockets.
//!
//! A thread that has to wait for one holds up no other.

mod channel;
mod polling;
mod port;
mod response;
mod sockets;

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ffi::c_int;
use std::rc::Rc;

use common::sockets::Connection;
use common::{Outcome, descriptors, stdio};

pub(crate) use self::channel::{Channel, Feed};
pub(crate) use self::port::Port;
pub(crate) use self::response::Response;
use crate::threads::{self, Event, Wait};

/// Every descriptor that was duplicated from one shares it.
pub(crate) struct Stream {
    pub kind: Kind,
    pub is_blocking: Cell<bool>,
    /// `None` if it is only for writing.
    pub incoming: Option<Rc<Channel>>,
    pub outlet: RefCell<Outlet>,
    /// A socket's, by their levels and names. They are only remembered: the real connection is the host's.
    options: RefCell<BTreeMap<(c_int, c_int), Vec<u8>>>,
}

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Pipe,
    Null,
    Socket { family: c_int, kind: c_int },
}

/// Where what is written goes.
#[derive(Clone)]
pub(crate) enum Outlet {
    /// Writing fails with this `errno`.
    Refused(c_int),
    Nowhere,
    Standard(u32),
    Channel(Rc<Channel>),
    Connection(Rc<Connection>),
}

/// Gives the standard streams their numbers.
pub(crate) fn install() {
    let input = Stream::new(Kind::Pipe, Some(Channel::new(Feed::Stdin)), Outlet::READ_ONLY);
    let outputs = [1, 2].map(|number| Stream::new(Kind::Pipe, None, Outlet::Standard(number)));
    for (number, stream) in (0..).zip([input].into_iter().chain(outputs)) {
        descriptors::put(number, Rc::new(stream)).expect("the numbers are small");
    }
}

pub(crate) fn find(number: c_int) -> Option<Rc<Stream>> {
    descriptors::entry(number).ok()?.downcast().ok()
}

pub(crate) fn open_null() -> Outcome<c_int> {
    let empty = Channel::new(Feed::None);
    empty.end();
    Stream::new(Kind::Null, Some(empty), Outlet::Nowhere).add()
}

/// The end to read from, and the end to write to.
pub(crate) fn pipe() -> Outcome<(c_int, c_int)> {
    let channel = Channel::new(Feed::None);
    let reader = Stream::new(Kind::Pipe, Some(channel.clone()), Outlet::READ_ONLY);
    add_both(reader, Stream::new(Kind::Pipe, None, Outlet::Channel(channel)))
}

pub(crate) fn socket_pair(family: c_int) -> Outcome<(c_int, c_int)> {
    let kind = Kind::Socket { family, kind: libc::SOCK_STREAM };
    let (there, back) = (Channel::new(Feed::None), Channel::new(Feed::None));
    let one = Stream::new(kind, Some(back.clone()), Outlet::Channel(there.clone()));
    add_both(one, Stream::new(kind, Some(there), Outlet::Channel(back)))
}

impl Outlet {
    const READ_ONLY: Self = Self::Refused(libc::EBADF);
}

impl Stream {
    fn new(kind: Kind, incoming: Option<Rc<Channel>>, outlet: Outlet) -> Self {
        let (is_blocking, outlet) = (Cell::new(true), RefCell::new(outlet));
        Self { kind, is_blocking, incoming, outlet, options: RefCell::default() }
    }

    fn add(self) -> Outcome<c_int> {
        descriptors::add(|| Ok(Rc::new(self)))
    }

    /// For a socket.
    pub(crate) fn connect(&self, connection: Connection) {
        let connection = Rc::new(connection);
        self.outlet.replace(Outlet::Connection(connection.clone()));
        if let Some(incoming) = &self.incoming {
            incoming.set_feed(Feed::Connection(connection));
        }
    }

    /// As `F_GETFL` gives them.
    pub(crate) fn flags(&self) -> c_int {
        let is_writable = !matches!(*self.outlet.borrow(), Outlet::Refused(libc::EBADF));
        let flag = |is_set: bool, flag: c_int| if is_set { flag } else { 0 };
        flag(self.incoming.is_some(), libc::O_RDONLY)
            | flag(is_writable, libc::O_WRONLY)
            | flag(!self.is_blocking.get(), libc::O_NONBLOCK)
    }

    pub(crate) fn read(&self, buffer: &mut [u8]) -> Outcome<usize> {
        self.receive(buffer, self.is_blocking.get(), Channel::take)
    }

    /// One that blocks takes all of `bytes`, unless it fails first.
    pub(crate) fn write(&self, bytes: &[u8]) -> Outcome<usize> {
        self.send(bytes, self.is_blocking.get())
    }

    fn receive(
        &self,
        buffer: &mut [u8],
        waits: bool,
        copy: fn(&Channel, &mut [u8]) -> Outcome<usize>,
    ) -> Outcome<usize> {
        let channel = self.incoming.as_ref().ok_or(libc::EBADF)?;
        while !buffer.is_empty() && !channel.is_readable() {
            if !waits {
                return Err(libc::EAGAIN);
            }
            let subscribe = || Vec::from_iter(channel.subscribe());
            threads::wait(&Wait {
                events: &[channel.event()],
                host: Some(&subscribe),
                until: None,
            });
        }
        copy(channel, buffer)
    }

    fn send(&self, bytes: &[u8], waits: bool) -> Outcome<usize> {
        let outlet = self.outlet.borrow().clone();
        let is_open = match outlet {
            Outlet::Refused(errno) => return Err(errno),
            Outlet::Channel(channel) => return channel.write(bytes, waits),
            Outlet::Nowhere => true,
            Outlet::Standard(number) => stdio::write(number, bytes),
            Outlet::Connection(connection) => return send_on(&connection, bytes, waits),
        };
        if is_open { Ok(bytes.len()) } else { Err(libc::EPIPE) }
    }

    fn stop_writing(&self) {
        match self.outlet.replace(Outlet::Refused(libc::EPIPE)) {
            Outlet::Channel(channel) => channel.end(),
            Outlet::Connection(connection) => connection.end(),
            Outlet::Refused(_) | Outlet::Nowhere | Outlet::Standard(_) => {}
        }
    }

    /// Those that tell of a change to it.
    fn events(&self) -> impl Iterator<Item = Event> {
        let outgoing = match &*self.outlet.borrow() {
            Outlet::Channel(channel) => Some(channel.event()),
            _ => None,
        };
        self.incoming.as_ref().map(|channel| channel.event()).into_iter().chain(outgoing)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if let Outlet::Channel(channel) = self.outlet.get_mut() {
            channel.end();
        }
        if let Some(channel) = &self.incoming {
            channel.abandon();
        }
    }
}

fn send_on(connection: &Connection, bytes: &[u8], waits: bool) -> Outcome<usize> {
    let mut sent = 0;
    while sent < bytes.len() {
        let partly = |errno| if sent > 0 { Ok(sent) } else { Err(errno) };
        match connection.write_some(&bytes[sent..]) {
            Ok(0) if waits => threads::wait_for_host(&|| vec![connection.subscribe_to_room()]),
            Ok(0) => return partly(libc::EAGAIN),
            Ok(len) => sent += len,
            Err(_) => return partly(libc::EPIPE),
        }
    }
    Ok(sent)
}

fn add_both(one: Stream, other: Stream) -> Outcome<(c_int, c_int)> {
    let first = one.add()?;
    let second = other.add().inspect_err(|_| _ = descriptors::close(first))?;
    Ok((first, second))
}
