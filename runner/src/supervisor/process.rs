//! What the sandbox can say of an instance: what it is doing, and how it ended.

use std::fmt;

use crate::units::Size;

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

/// How a guest ended. It prints as the end of the sentence "the guest ...".
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Exit {
    Status(i32),
    Trap(String),
    MemoryLimit(usize),
    OutOfFuel,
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

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Status(status) => write!(f, "exited with status {status}"),
            Self::Trap(cause) => write!(f, "trapped: {cause}"),
            Self::OutOfFuel => f.write_str("used up its fuel"),
            Self::MemoryLimit(limit) => {
                let limit = Size(*limit as u64);
                write!(f, "stopped at its {limit} memory limit; raise it with --memory")
            }
        }
    }
}
