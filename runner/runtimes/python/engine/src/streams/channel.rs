//! The bytes that a stream has yet to read, and where more come from.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::io::Read;
use std::rc::Rc;

use common::sockets::Connection;
use common::{Outcome, stdio};
use wasip2::io::poll::Pollable;

use super::{Port, Response};
use crate::threads::{self, Event, Wait};

/// As for a pipe on Linux. The host is asked for more only when none is left, and gives as much.
const CAPACITY: usize = 64 << 10;

/// A write of up to this much is never mixed with another.
const ATOMIC: usize = 4096;

pub(crate) struct Channel {
    unread: RefCell<VecDeque<u8>>,
    feed: RefCell<Feed>,
    has_ended: Cell<bool>,
    /// Whether nothing will read it.
    is_abandoned: Cell<bool>,
    /// The code of what has broken it. That is met once all that came before has been read.
    failure: RefCell<Option<String>>,
}

/// What the host sends to a channel.
pub(crate) enum Feed {
    None,
    Stdin,
    Connection(Rc<Connection>),
    Port(Port),
    Response(Response),
}

impl Channel {
    pub(super) fn new(feed: Feed) -> Rc<Self> {
        Rc::new(Self {
            unread: RefCell::default(),
            feed: RefCell::new(feed),
            has_ended: Cell::new(false),
            is_abandoned: Cell::new(false),
            failure: RefCell::default(),
        })
    }

    pub(crate) fn set_feed(&self, feed: Feed) {
        self.feed.replace(feed);
        // A request is sent by the same steps that receive its response.
        self.fill();
        self.tell_of_change();
    }

    pub(crate) fn fail(&self, cause: String) {
        self.failure.replace(Some(cause));
        self.set_feed(Feed::None);
    }

    pub(crate) fn failure(&self) -> Option<String> {
        self.failure.borrow().clone()
    }

    pub(crate) fn supply(&self, bytes: &[u8]) {
        self.unread.borrow_mut().extend(bytes);
        self.tell_of_change();
    }

    pub(crate) fn take_visitor(&self) -> Option<Connection> {
        if let Feed::Port(port) = &mut *self.feed.borrow_mut() { port.take_visitor() } else { None }
    }

    /// Takes in what has arrived, and says whether a read, or accepting, would return at once.
    pub(super) fn is_readable(&self) -> bool {
        if let Feed::Port(port) = &mut *self.feed.borrow_mut() {
            return port.has_visitor();
        }
        if self.is_empty() {
            self.fill();
        }
        !self.is_empty() || self.has_ended.get() || self.failure.borrow().is_some()
    }

    pub(super) fn is_writable(&self) -> bool {
        self.room() >= ATOMIC || self.is_abandoned.get()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.unread.borrow().is_empty()
    }

    pub(super) fn has_ended(&self) -> bool {
        self.has_ended.get()
    }

    pub(super) fn is_abandoned(&self) -> bool {
        self.is_abandoned.get()
    }

    /// Ready when the host has more for it.
    pub(super) fn subscribe(&self) -> Option<Pollable> {
        match &*self.feed.borrow() {
            Feed::None => None,
            Feed::Stdin => Some(stdio::subscribe()),
            Feed::Connection(connection) => Some(connection.subscribe_to_input()),
            Feed::Port(port) => Some(port.subscribe()),
            Feed::Response(response) => Some(response.subscribe()),
        }
    }

    pub(super) fn event(&self) -> Event {
        Event::of(self)
    }

    pub(super) fn peek(&self, buffer: &mut [u8]) -> Outcome<usize> {
        let unread = self.unread.borrow();
        if unread.is_empty() && self.failure.borrow().is_some() {
            return Err(libc::ECONNRESET);
        }
        let (front, back) = unread.as_slices();
        let len = buffer.len().min(unread.len());
        front.chain(back).read_exact(&mut buffer[..len]).map_err(|_| libc::EIO)?;
        Ok(len)
    }

    pub(super) fn take(&self, buffer: &mut [u8]) -> Outcome<usize> {
        let len = self.peek(buffer)?;
        self.unread.borrow_mut().drain(..len);
        self.tell_of_change();
        Ok(len)
    }

    pub(super) fn write(&self, bytes: &[u8], waits: bool) -> Outcome<usize> {
        let least = if bytes.len() <= ATOMIC { bytes.len() } else { 1 };
        let mut done = 0;
        while done < bytes.len() {
            let partly = |errno| if done > 0 { Ok(done) } else { Err(errno) };
            if self.is_abandoned.get() || self.has_ended.get() {
                return partly(libc::EPIPE);
            } else if self.room() >= least {
                let piece = &bytes[done..bytes.len().min(done + self.room())];
                self.unread.borrow_mut().extend(piece);
                self.tell_of_change();
                done += piece.len();
            } else if waits {
                threads::wait(&Wait { events: &[self.event()], ..Wait::default() });
            } else {
                return partly(libc::EAGAIN);
            }
        }
        Ok(done)
    }

    /// Nothing more will come.
    pub(super) fn end(&self) {
        self.has_ended.set(true);
        self.set_feed(Feed::None);
    }

    pub(super) fn abandon(&self) {
        self.is_abandoned.set(true);
        self.set_feed(Feed::None);
    }

    fn room(&self) -> usize {
        CAPACITY.saturating_sub(self.unread.borrow().len())
    }

    fn fill(&self) {
        let received = match &mut *self.feed.borrow_mut() {
            Feed::None | Feed::Port(_) => return,
            Feed::Stdin => Ok(stdio::read()),
            Feed::Connection(connection) => {
                connection.read().map_err(|failure| failure.code().into())
            }
            Feed::Response(response) => response.receive(),
        };
        match received {
            Ok(Some(bytes)) if bytes.is_empty() => {}
            Ok(Some(bytes)) => self.supply(&bytes),
            Ok(None) => self.end(),
            Err(cause) => self.fail(cause),
        }
        if matches!(&*self.feed.borrow(), Feed::Response(response) if response.is_whole()) {
            let Feed::Response(response) = self.feed.replace(Feed::None) else { return };
            if response.closes_connection() {
                self.end();
            }
        }
    }

    fn tell_of_change(&self) {
        threads::wake_all(self.event());
    }
}
