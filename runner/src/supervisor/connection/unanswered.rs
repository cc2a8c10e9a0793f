//! Calls that have ended for their callers, and that a guest may still be working on.
//!
//! A legacy guest's questions and log messages do not say which call they come from, and a guest
//! need not answer a call that was cancelled. Until it does, or `--max-time` has passed, anything
//! that it says could be that call's.

use std::collections::VecDeque;
use std::time::Instant;

const MAX_CALLS: usize = 256;

/// Oldest first.
#[derive(Default)]
pub(crate) struct Unanswered(VecDeque<Call>);

struct Call {
    /// `None` if it stands for several calls.
    id: Option<u64>,
    /// `None` if those were of several clients.
    client: Option<u64>,
    until: Instant,
}

impl Unanswered {
    pub(crate) fn add(&mut self, id: u64, client: u64, until: Instant) {
        if self.0.len() == MAX_CALLS
            && let Some(oldest) = self.0.pop_front()
        {
            let next = &mut self.0[0];
            next.id = None;
            next.client = next.client.filter(|_| next.client == oldest.client);
        }
        self.0.push_back(Call { id: Some(id), client: Some(client), until });
    }

    /// Returns whether it was one of them.
    pub(crate) fn remove(&mut self, id: u64) -> bool {
        let index = self.0.iter().position(|call| call.id == Some(id));
        index.and_then(|index| self.0.remove(index)).is_some()
    }

    /// Whether any is not `client`'s.
    pub(crate) fn has_others(&self, client: Option<u64>, now: Instant) -> bool {
        self.0.iter().any(|call| now < call.until && (client.is_none() || call.client != client))
    }
}
