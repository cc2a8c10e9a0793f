//! Calls that have ended for their callers, and that a guest may still be working on.
//!
//! A legacy guest's questions and log messages do not say which call they come from, and a guest
//! need not answer a call that was cancelled. Until it does, or `--max-time` has passed, anything
//! that it says could be that call's.

use std::collections::VecDeque;
use std::time::Instant;

use crate::supervisor::Audience;

const MAX_CALLS: usize = 256;

/// Oldest first.
#[derive(Default)]
pub(crate) struct Unanswered(VecDeque<Call>);

struct Call {
    /// `None` if it stands for several calls.
    id: Option<u64>,
    audience: Audience,
    until: Instant,
}

impl Unanswered {
    pub(crate) fn add(&mut self, id: u64, client: u64, until: Instant) {
        if self.0.len() == MAX_CALLS
            && let Some(oldest) = self.0.pop_front()
        {
            let next = &mut self.0[0];
            next.id = None;
            next.audience = next.audience.and(oldest.audience);
        }
        self.0.push_back(Call { id: Some(id), audience: Audience::Client(client), until });
    }

    /// Returns whether it was one of them.
    pub(crate) fn remove(&mut self, id: u64) -> bool {
        let index = self.0.iter().position(|call| call.id == Some(id));
        index.and_then(|index| self.0.remove(index)).is_some()
    }

    pub(crate) fn audience(&self, now: Instant) -> Audience {
        let recent = self.0.iter().filter(|call| now < call.until);
        recent.map(|call| call.audience).fold(Audience::Anyone, Audience::and)
    }
}
