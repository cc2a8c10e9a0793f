//! Calls waiting their turn, in order of arrival.

use std::collections::VecDeque;
use std::time::Instant;

use super::{CallId, Request};
use crate::units::MIB;

const MAX_BYTES: u64 = 128 * MIB as u64;

#[derive(Default)]
pub(crate) struct Queue {
    calls: VecDeque<(CallId, Request)>,
    bytes: u64,
    /// How many are later rounds of a call. Only those can be late before the first in line is.
    later_rounds: usize,
}

/// The call that is first in line.
#[derive(Clone, Copy)]
pub(crate) struct Waiting {
    pub since: Instant,
    pub client: u64,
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
        let (_, request) = self.calls.front()?;
        Some(Waiting { since: request.arrived, client: request.client, session: request.session })
    }

    /// The later round that runs out of time first, and when it does.
    pub(super) fn most_urgent(&self) -> Option<(Instant, CallId)> {
        let ceilings = self.calls.iter().filter_map(|(call_id, request)| {
            Some((request.arrived + request.time_left?, *call_id))
        });
        ceilings.take(self.later_rounds).min()
    }

    pub(super) fn push(&mut self, call_id: CallId, request: Request) {
        self.bytes += request.params.len();
        self.later_rounds += usize::from(request.time_left.is_some());
        let place = self.calls.partition_point(|(_, other)| other.arrived <= request.arrived);
        self.calls.insert(place, (call_id, request));
    }

    pub(super) fn pop(&mut self) -> Option<(CallId, Request)> {
        self.take(0)
    }

    pub(super) fn remove(&mut self, call_id: CallId) {
        if let Some(index) = self.calls.iter().position(|(queued, _)| *queued == call_id) {
            self.take(index);
        }
    }

    fn take(&mut self, index: usize) -> Option<(CallId, Request)> {
        let (call_id, request) = self.calls.remove(index)?;
        self.bytes -= request.params.len();
        self.later_rounds -= usize::from(request.time_left.is_some());
        Some((call_id, request))
    }
}
