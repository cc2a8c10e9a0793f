//! The notes that calls have left, until the writer takes them.

use std::mem;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::entry::Accesses;
use crate::grants::Secrets;
use crate::telemetry::call_name::CallName;
use crate::telemetry::{Approval, Outcome};

/// Past this many notes, no further call is recorded. One that has begun can still add its few.
const MAX_NOTES: usize = 8192;

/// Each has the number of its call.
pub(super) enum Note {
    Began(u64, Beginning),
    Accessed(u64, Box<Accesses>),
    Approval(u64, Approval),
    RecordedIn(u64, String),
    Ended { number: u64, at: Instant, outcome: Outcome, reason: String },
}

pub(in crate::telemetry) struct Beginning {
    pub(super) name: CallName,
    pub(super) at: Instant,
    pub(super) caller: Option<Arc<str>>,
    pub(super) guest: Arc<str>,
    pub(super) method: &'static str,
    /// The JSON text of its tool's name, and then that of its arguments. Either may be cut short.
    pub(super) text: Vec<u8>,
    pub(super) name_len: usize,
    pub(super) secrets: Arc<Secrets>,
}

#[derive(Default)]
pub(super) struct Queue {
    state: Mutex<State>,
    /// Wakes the writer.
    wanted: Condvar,
    emptied: Condvar,
}

#[derive(Default)]
struct State {
    notes: Vec<Note>,
    last_number: u64,
    /// Calls that found no room, since the writer was last told.
    lost: u64,
    /// Whether the writer will look again without being woken.
    is_busy: bool,
}

impl Queue {
    /// Returns the call's number, unless there is no room for it.
    pub(super) fn begin(&self, beginning: Beginning) -> Option<u64> {
        let mut state = self.state.lock();
        if state.notes.len() >= MAX_NOTES {
            state.lost += 1;
            return None;
        }
        state.last_number += 1;
        let number = state.last_number;
        self.add(&mut state, Note::Began(number, beginning));
        Some(number)
    }

    pub(super) fn push(&self, note: Note) {
        self.add(&mut self.state.lock(), note);
    }

    /// For the writer. Lets notes gather for `pause`, waits until there are any, and exchanges
    /// them for the empty `notes`. Returns how many calls have found no room.
    pub(super) fn take(&self, notes: &mut Vec<Note>, pause: Option<Duration>) -> u64 {
        let mut state = self.state.lock();
        if let Some(pause) = pause {
            self.wanted.wait_for(&mut state, pause);
        }
        while state.notes.is_empty() {
            state.is_busy = false;
            self.emptied.notify_all();
            self.wanted.wait(&mut state);
        }
        mem::swap(notes, &mut state.notes);
        mem::take(&mut state.lost)
    }

    /// Waits until every note has been written, or `limit` has passed.
    pub(super) fn flush(&self, limit: Duration) {
        self.emptied.wait_while_for(&mut self.state.lock(), |state| state.is_busy, limit);
    }

    fn add(&self, state: &mut State, note: Note) {
        state.notes.push(note);
        if !mem::replace(&mut state.is_busy, true) {
            self.wanted.notify_one();
        }
    }
}
