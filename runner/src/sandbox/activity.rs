//! What a guest is doing, as far as the host can see.

use parking_lot::Mutex;

use super::ticker::Excuse;
use crate::supervisor::{Doing, Stream};

/// The tick at which a guest gives way. The first may be one it slept through.
const SLICE: u32 = 3;

/// Written by the guest's host calls, read by whoever supervises it.
#[derive(Default)]
pub(super) struct Activity(Mutex<State>);

/// Marks a wait for as long as it lives.
pub(super) struct Guard<'a>(&'a Activity, Mark);

#[derive(Clone, Copy)]
pub(super) enum Mark {
    /// The guest's future is being polled.
    Running,
    /// It was interrupted, and will go on as soon as it is polled.
    Preempted,
    /// A stream is being waited for. A stream cannot tell whether it is the only thing that is.
    Stream(Stream),
    /// A wait on this many things at once, streams included.
    Poll(usize),
}

#[derive(Default)]
struct State {
    computing: isize,
    streams: [isize; 3],
    polled: isize,
    has_read: bool,
    /// Ticks that have interrupted the guest since it last rested.
    ticks: u32,
    is_stopped: bool,
    /// Lasts until the guest's thread has let go of it.
    _excuse: Option<Excuse>,
}

impl Activity {
    pub(super) fn mark(&self, mark: Mark) -> Guard<'_> {
        self.add(mark, 1);
        Guard(self, mark)
    }

    pub(super) fn note_read(&self) {
        self.0.lock().has_read = true;
    }

    /// Whether the guest has ever read its stdin, or waited for it.
    pub(super) fn has_read(&self) -> bool {
        self.0.lock().has_read
    }

    /// Counts a tick against the current slice.
    pub(super) fn tick(&self) {
        let mut state = self.0.lock();
        state.ticks = state.ticks.saturating_add(1);
    }

    pub(super) fn has_used_slice(&self) -> bool {
        self.0.lock().ticks >= SLICE
    }

    pub(super) fn stop(&self, excuse: Option<Excuse>) {
        let mut state = self.0.lock();
        (state.is_stopped, state._excuse) = (true, excuse);
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.0.lock().is_stopped
    }

    pub(super) fn begin_slice(&self) {
        self.0.lock().ticks = 0;
    }

    pub(super) fn doing(&self) -> Doing {
        let state = self.0.lock();
        if state.computing > 0 {
            return Doing::Computing;
        }
        let streams: isize = state.streams.iter().sum();
        Doing::Waiting {
            streams: state.streams.map(|n| n > 0),
            other: streams < state.polled.max(1),
        }
    }

    fn add(&self, mark: Mark, sign: isize) {
        let mut state = self.0.lock();
        match mark {
            Mark::Running | Mark::Preempted => state.computing += sign,
            Mark::Stream(stream) => state.streams[stream as usize] += sign,
            Mark::Poll(width) => state.polled += sign * width as isize,
        }
    }
}

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        self.0.add(self.1, -1);
    }
}
