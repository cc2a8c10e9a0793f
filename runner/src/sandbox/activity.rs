//! What a guest is doing, as far as the host can see.

use std::fmt;

use parking_lot::Mutex;

/// One of a guest's standard streams.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stream {
    Stdin,
    Stdout,
    Stderr,
}

/// A snapshot of a guest. It prints as the end of the sentence "it was ...".
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Doing {
    Computing,
    /// Suspended until one of these is ready. `streams` is indexed by [`Stream`]; `other` stands
    /// for timers and host calls.
    Waiting {
        streams: [bool; 3],
        other: bool,
    },
}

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
    /// Ticks that have interrupted the guest since it last waited for input.
    ticks: u32,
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

    /// Counts a tick against the current slice, and returns the count.
    pub(super) fn tick(&self) -> u32 {
        let mut state = self.0.lock();
        state.ticks = state.ticks.saturating_add(1);
        state.ticks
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

impl Doing {
    /// Waiting for input and nothing else: only input can make it do anything again.
    pub(crate) const IDLE: Self = Self::Waiting { streams: [true, false, false], other: false };

    pub(crate) fn waits_for(self, stream: Stream) -> bool {
        matches!(self, Self::Waiting { streams, .. } if streams[stream as usize])
    }
}

impl fmt::Display for Doing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Computing => "computing",
            Self::Waiting { streams: [_, true, _], .. } => "writing to stdout",
            Self::Waiting { streams: [_, _, true], .. } => "writing to stderr",
            Self::Waiting { other: true, .. } => "sleeping or waiting on a host call",
            Self::Waiting { other: false, .. } => "waiting for input",
        })
    }
}
