//! What a guest is doing, as far as the host can see.

use std::fs::File;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::ticker::Excuse;
use crate::supervisor::{Doing, Stream};

/// A guest gives way at the first tick that finds it has run for this long with no wait.
const SLICE: Duration = Duration::from_millis(2);

/// One that waits between its steps gives way at this tick. The first may be one it slept through.
const TICKS_IN_SLICE: u32 = 3;

/// Written by the guest's host calls, read by whoever supervises it.
#[derive(Default)]
pub(crate) struct Activity(Mutex<State>);

/// Marks a wait for as long as it lives.
pub(crate) struct Guard<'a>(&'a Activity, Mark);

#[derive(Clone, Copy)]
pub(crate) enum Mark {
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
    /// Other instances wait for this until the guest has read, or has been stopped.
    turn_to_compile: Option<File>,
    /// Ticks that have interrupted the guest since it last rested.
    ticks: u32,
    /// When it last came back from a wait.
    running_since: Option<Instant>,
    is_stopped: bool,
    /// Lasts until the guest's thread has let go of it.
    _excuse: Option<Excuse>,
}

impl Activity {
    pub(crate) fn mark(&self, mark: Mark) -> Guard<'_> {
        self.add(mark, 1);
        Guard(self, mark)
    }

    pub(crate) fn begin_run(&self) -> Guard<'_> {
        self.0.lock().running_since = Some(Instant::now());
        self.mark(Mark::Running)
    }

    pub(crate) fn note_read(&self) {
        let mut state = self.0.lock();
        state.has_read = true;
        state.turn_to_compile = None;
    }

    pub(crate) fn hold_until_read(&self, turn_to_compile: Option<File>) {
        self.0.lock().turn_to_compile = turn_to_compile;
    }

    /// Whether the guest has ever read its stdin, or waited for it.
    pub(crate) fn has_read(&self) -> bool {
        self.0.lock().has_read
    }

    /// Counts a tick against the current slice.
    pub(crate) fn tick(&self) {
        let mut state = self.0.lock();
        let has_run_long = state.running_since.is_some_and(|since| since.elapsed() >= SLICE);
        state.ticks = if has_run_long { TICKS_IN_SLICE } else { state.ticks.saturating_add(1) };
    }

    pub(crate) fn has_used_slice(&self) -> bool {
        self.0.lock().ticks >= TICKS_IN_SLICE
    }

    pub(crate) fn stop(&self, excuse: Option<Excuse>) {
        let mut state = self.0.lock();
        state.is_stopped = true;
        state.turn_to_compile = None;
        state._excuse = excuse;
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.0.lock().is_stopped
    }

    pub(crate) fn begin_slice(&self) {
        self.0.lock().ticks = 0;
    }

    pub(crate) fn doing(&self) -> Doing {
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
