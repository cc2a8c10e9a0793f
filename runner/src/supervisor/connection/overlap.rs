//! Calls that share an instance while it waits, beyond what `concurrency` gives it.
//!
//! They are all one client's, so whatever the guest says meanwhile can be shown to that client.

use std::time::Instant;

use super::state::{Connection, Phase, State};
use crate::supervisor::queue::Waiting;

impl Connection {
    /// Whether it could take the call that is first in line, if it were seen to be waiting.
    pub(crate) fn could_overlap(&self, next: Waiting) -> bool {
        self.policy.overlaps()
            && (1..self.policy.overlap).contains(&self.slots.len())
            && matches!(self.phase, Phase::Ready(_))
            && self.enquiry.is_none()
            && self.paused_since.is_none()
            && self.slots.iter().all(|slot| {
                slot.call_id().is_some()
                    && (slot.request.client, slot.request.session) == (next.client, next.session)
            })
    }

    /// Whether a call that is still wanted may be behind what seems to be the doing of one that is over.
    pub(super) fn has_overlapping_call(&self) -> bool {
        self.policy.overlaps() && self.is_awaited()
    }

    /// For when a call has ended that may have been keeping the guest busy.
    pub(super) fn renew_grace(&mut self, now: Instant) {
        for slot in self.slots.iter_mut().filter(|_| self.policy.overlaps()) {
            if let State::Abandoned { since, .. } = &mut slot.state {
                *since = now;
            }
        }
    }
}
