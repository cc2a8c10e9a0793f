//! The ways in which a host can read, or fail to read, a guest's stream.

use std::fmt;
use std::sync::Arc;

pub(super) type Decide = Box<dyn FnMut(&Turn<'_>) -> Step>;

/// How the host reads one stream. Whatever it reads goes on to the runner's drain or framer.
#[derive(Clone)]
pub struct Reader {
    /// Each instance of the guest gets a fresh copy of the reader's state.
    pub(super) start: Arc<dyn Fn() -> Decide + Send + Sync>,
    /// What the chain of waits says of it while it answers [`Step::Wait`].
    pub(super) waiting: &'static str,
}

/// What a reader knows when it decides its next step.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Turn<'a> {
    /// How many bytes it has read.
    pub read: u64,
    /// How many of those came after the last line feed.
    pub line: u64,
    /// What its last read returned.
    pub last: &'a [u8],
    /// Whether the host has read stdout to its end.
    pub stdout_ended: bool,
}

/// What a reader does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Step {
    /// Reads between one and this many bytes, as the seed chooses, once there are any.
    Read(usize),
    /// Does nothing for now. It is asked again after anything else has happened.
    Wait,
    /// Stops for good, leaving the pipe open. This is what hangs a writer.
    Quit,
    /// Closes its end, so that writes fail.
    Close,
}

impl Reader {
    /// Reads everything, as the runner does.
    pub fn drains() -> Self {
        Self::bytes_per_step(usize::MAX)
    }

    /// Leaves the pipe open, and never reads it.
    pub fn never_reads() -> Self {
        Self { waiting: "never reads", ..Self::custom(|_| Step::Wait) }
    }

    /// Reads everything, at most `bytes` at a time.
    pub fn bytes_per_step(bytes: usize) -> Self {
        Self::custom(move |_| Step::Read(bytes))
    }

    /// Reads `bytes` in all, and quits.
    pub fn stops_after(bytes: u64) -> Self {
        Self::custom(move |turn| up_to(bytes - turn.read, Step::Quit))
    }

    /// Reads `bytes` in all, and closes its end.
    pub fn closes_after(bytes: u64) -> Self {
        Self::custom(move |turn| up_to(bytes - turn.read, Step::Close))
    }

    /// Quits at the first line that is over `bytes` long, its line feed included.
    ///
    /// With 65,536, this is a loop over Go's default `bufio.Scanner`.
    pub fn gives_up_on_line_over(bytes: u64) -> Self {
        Self::custom(move |turn| up_to(bytes - turn.line, Step::Quit))
    }

    /// Reads nothing until stdout has ended, as a host does that reads one stream and then the other.
    pub fn after_stdout_ends() -> Self {
        let decide =
            |turn: &Turn<'_>| if turn.stdout_ended { Step::Read(usize::MAX) } else { Step::Wait };
        Self { waiting: "waiting for stdout to end", ..Self::custom(decide) }
    }

    /// Asks `decide` before each step. Runs are repeatable if it goes by nothing but its turns.
    pub fn custom(decide: impl FnMut(&Turn<'_>) -> Step + Clone + Send + Sync + 'static) -> Self {
        Self { start: Arc::new(move || Box::new(decide.clone())), waiting: "waiting" }
    }
}

fn up_to(bytes: u64, then: Step) -> Step {
    if bytes == 0 { then } else { Step::Read(usize::try_from(bytes).unwrap_or(usize::MAX)) }
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader").finish_non_exhaustive()
    }
}
