//! A recording of real use, as something to test against.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::run::to_value;
use super::scenario::PlannedCall;
use super::{Guest, LoadError, Scenario};
use crate::recording::{self, Past};

/// A session may have computed for much longer than a test's few calls do.
const FUEL: u64 = 1_000_000_000_000;

/// What `runner serve --record` or `runner call --record` wrote for one instance.
///
/// ```no_run
/// use runner::lab::{Guest, Recording};
///
/// # fn main() -> Result<(), runner::lab::LoadError> {
/// let recording = Recording::open("tests/wrong-total.runner-recording")?;
/// let run = Guest::load("prices.wasm")?.replay(&recording).run();
/// assert_eq!(run.results()[1]["content"][0]["text"], "12.50", "{run}");
/// # Ok(())
/// # }
/// ```
#[derive(Clone)]
pub struct Recording(pub(crate) Arc<Past>);

impl Recording {
    /// Reads the file, and fails if it is damaged. One that was cut has what came before the cut.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, LoadError> {
        let path = path.as_ref();
        let recording = recording::Recording::open(path)
            .map_err(|error| LoadError::new(format_args!("{} {error}", path.display())))?;
        Ok(Self(Past::of(&recording).into()))
    }

    /// What each call gave then, as [`Run::results`](super::Run::results) has it, or null if it
    /// was never answered.
    pub fn results(&self) -> Vec<Value> {
        let answers = self.0.account.conversation.calls.iter().map(|call| call.answer.as_ref());
        answers
            .map(|answer| answer.map(|(_, answer)| to_value(answer)).unwrap_or_default())
            .collect()
    }
}

impl Guest {
    /// A scenario that makes the recorded calls, one after another and at the recorded times.
    ///
    /// This guest gets the recorded arguments, variables, files and HTTP responses, and nothing real.
    /// If it asks for anything else, the run fails, and its cause says what.
    pub fn replay(&self, recording: &Recording) -> Scenario {
        let Recording(past) = recording;
        let calls = past.account.conversation.calls.iter().map(|call| PlannedCall {
            method: call.method,
            params: call.params.clone(),
            not_before: call.began,
        });
        let scenario = self.scenario().fuel(FUEL).time_limit(std::time::Duration::MAX);
        let scenario = scenario.memory(past.header.memory_limit);
        Scenario { calls: calls.collect(), past: Some(past.clone()), ..scenario }
    }
}

impl fmt::Debug for Recording {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recording").field("guest", &self.0.header.guest).finish_non_exhaustive()
    }
}
