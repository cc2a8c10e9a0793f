//! Calls waiting their turn, in order of arrival.

use std::collections::VecDeque;

use tokio::time::Instant;

use super::Ticket;
use crate::supervisor::Request;
use crate::units::MIB;

const MAX_BYTES: u64 = 128 * MIB as u64;

#[derive(Default)]
pub(super) struct Queue {
    calls: VecDeque<(Ticket, Request)>,
    bytes: u64,
}

/// The call that is first in line.
#[derive(Clone, Copy)]
pub(super) struct Waiting {
    pub since: Instant,
    pub session: Option<u64>,
}

impl Queue {
    pub(super) fn len(&self) -> usize {
        self.calls.len()
    }

    pub(super) fn has_room(&self, request: &Request, max_calls: usize) -> bool {
        self.calls.len() < max_calls && self.bytes + request.params.len() <= MAX_BYTES
    }

    pub(super) fn first(&self) -> Option<Waiting> {
        self.calls.front().map(|(_, it)| Waiting { since: it.arrived, session: it.session })
    }

    pub(super) fn push(&mut self, ticket: Ticket, request: Request) {
        self.bytes += request.params.len();
        let place = self.calls.partition_point(|(_, other)| other.arrived <= request.arrived);
        self.calls.insert(place, (ticket, request));
    }

    pub(super) fn pop(&mut self) -> Option<(Ticket, Request)> {
        self.take(0)
    }

    pub(super) fn remove(&mut self, ticket: Ticket) {
        if let Some(index) = self.calls.iter().position(|(queued, _)| *queued == ticket) {
            self.take(index);
        }
    }

    fn take(&mut self, index: usize) -> Option<(Ticket, Request)> {
        self.calls.remove(index).inspect(|(_, request)| self.bytes -= request.params.len())
    }
}
