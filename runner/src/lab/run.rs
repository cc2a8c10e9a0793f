//! How a run went.

use std::fmt;
use std::time::Duration;

use serde_json::{Value, json};

use super::Sample;
use crate::guest::Transcript;
use crate::json::{Json, Object};
use crate::protocol::Answer;

/// How a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// Every request was answered, if only with an error.
    Completed,
    /// Nothing could run, and no timer was set. This is proved, not guessed from a timeout.
    Deadlocked,
    /// The virtual time ran out while the guest slept, or polled on a timer.
    OutOfTime,
    /// The guest used up its fuel.
    OutOfFuel,
    /// The guest trapped, or passed its memory limit.
    Trapped,
    /// The guest exited before it had answered, broke the protocol, or asked for what a recording lacks.
    Failed,
}

/// A finished run. It prints as its outcome, its cause and its seed.
#[derive(Clone)]
pub struct Run {
    pub(super) outcome: Outcome,
    pub(super) cause: String,
    pub(super) seed: u64,
    pub(super) digest: String,
    pub(super) elapsed: Duration,
    pub(super) exited: bool,
    pub(crate) results: Vec<Value>,
    /// The length of each reply's line, near enough.
    pub(crate) sizes: Vec<u64>,
    pub(crate) tools: Vec<Json>,
    pub(crate) transcript: Transcript,
    pub(crate) steps: u64,
    pub(crate) timeline: Vec<Sample>,
    /// The pipes that the guest or the host was waiting for at the end, if it ended waiting.
    pub(crate) stalled: [bool; 3],
}

impl Run {
    /// How it ended.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// Why it did not complete, and nothing if it did. For a run that was stuck, this is the chain
    /// of waits:
    ///
    /// ```text
    /// guest: writing stderr, 16,384 of 16,384 bytes buffered; stderr reader: quit at byte 65,536;
    /// host: waiting for reply 4 on stdout
    /// ```
    pub fn cause(&self) -> &str {
        &self.cause
    }

    /// For each call that was answered, its result, or `{"error": ...}` for a JSON-RPC error.
    pub fn results(&self) -> &[Value] {
        &self.results
    }

    /// The lines that the drain made of what was read from stderr, up to the first 16 MiB.
    pub fn log(&self) -> &[String] {
        &self.transcript.stderr
    }

    /// Whether the guest completed, and then exited within two virtual seconds of its input ending.
    pub fn exited(&self) -> bool {
        self.exited
    }

    /// The virtual time that passed before the outcome was known.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }

    /// A hash of every event and every byte of output, in hexadecimal.
    ///
    /// It is the same on every platform and engine, but may differ between releases of the runner.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// # Panics
    ///
    /// Unless the outcome is [`Outcome::Completed`], with the cause and the seed.
    #[track_caller]
    pub fn assert_completed(&self) {
        assert!(self.outcome == Outcome::Completed, "{self}");
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Completed => "completed",
            Self::Deadlocked => "deadlocked",
            Self::OutOfTime => "out of time",
            Self::OutOfFuel => "out of fuel",
            Self::Trapped => "trapped",
            Self::Failed => "failed",
        })
    }
}

impl fmt::Display for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { outcome, cause, seed, .. } = self;
        write!(f, "{outcome}{}{cause} (seed {seed})", if cause.is_empty() { "" } else { ": " })
    }
}

impl fmt::Debug for Run {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A result, or `{"error": ...}`.
pub(crate) fn to_value(answer: &Answer) -> Value {
    let parse = |object: &Object| {
        let parsed = object
            .to_json()
            .load()
            .map_err(serde_json::Error::io)
            .and_then(|text| serde_json::from_slice(&text));
        parsed.unwrap_or_else(|error| json!({ "error": { "message": format!("serde_json cannot read the answer: {error}") } }))
    };
    answer.as_ref().map_or_else(|error| json!({ "error": parse(error.object()) }), parse)
}
