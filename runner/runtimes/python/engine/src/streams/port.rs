//! A port that a socket listens on.

use common::sockets::{Connection, Listener};
use wasip2::io::poll::Pollable;

pub(crate) struct Port {
    listener: Listener,
    /// The host can say that there is one only by handing it over.
    visitor: Option<Connection>,
}

impl Port {
    pub(crate) fn new(listener: Listener) -> Self {
        Self { listener, visitor: None }
    }

    pub(super) fn has_visitor(&mut self) -> bool {
        self.visitor = self.take_visitor();
        self.visitor.is_some()
    }

    pub(super) fn take_visitor(&mut self) -> Option<Connection> {
        self.visitor.take().or_else(|| self.listener.accept())
    }

    pub(super) fn subscribe(&self) -> Pollable {
        self.listener.subscribe()
    }
}
