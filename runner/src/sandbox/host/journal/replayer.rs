//! Answers a guest's calls from a recording, for as long as they are the calls that it has.

use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::values::{Failure, RecordedTrap};
use crate::recording::wire::Wire;
use crate::recording::{Ending, Entry, Recording};

pub(crate) struct Replayer {
    recording: Arc<Recording>,
    /// How much of the journal the guest has agreed with.
    agreed: usize,
    calls: u64,
    /// Of all that the guest has passed to the host.
    digest: Sha256,
    difference: Option<Difference>,
    /// The bindings make one more call, to turn the error that stops the guest into a trap.
    is_stopped: bool,
}

/// How a replay came out.
pub(crate) struct Verdict {
    /// The length of the part of the journal that the guest agreed with, and how many calls that has.
    pub agreed: usize,
    pub calls: u64,
    pub digest: String,
    pub difference: Option<Difference>,
}

pub(crate) enum Difference {
    /// The function and the arguments of the recorded call, if there was one, and of the guest's.
    Call { recorded: Option<(String, Vec<u8>)>, made: (String, Vec<u8>) },
    /// The recorded result of this function is not one that it can have.
    Result(String),
    /// It completes the sentence "the guest ...". With it is the function that was to be called next.
    Ending(String, Option<String>),
}

/// What ends a guest that has no more to be told.
#[derive(Debug, thiserror::Error)]
#[error("the replay is over")]
struct Over;

impl Replayer {
    pub(crate) fn new(recording: Arc<Recording>) -> Self {
        Self {
            recording,
            agreed: 0,
            calls: 0,
            digest: Sha256::new(),
            difference: None,
            is_stopped: false,
        }
    }

    pub(super) fn answer<T: Wire, E: Failure>(
        &mut self,
        function: &str,
        arguments: &[u8],
    ) -> Result<T, E> {
        let recording = self.recording.clone();
        let result = (!self.is_stopped).then(|| self.result_of(&recording, function, arguments));
        let result = result.flatten().map(|mut result| Wire::take(&mut result));
        if let Some(None) = result {
            self.difference = Some(Difference::Result(function.into()));
        }
        result.flatten().unwrap_or_else(|| {
            self.is_stopped = true;
            Err(E::trap(Over.into()))
        })
    }

    /// `ended` is how the guest did, and `exit` says that in words.
    pub(crate) fn verdict(self, ended: Option<&wasmtime::Error>, exit: String) -> Verdict {
        let Self { recording, mut agreed, calls, digest, mut difference, .. } = self;
        let next = match next_step(&mut &recording.journal[agreed..]) {
            Some(Entry::Call { function, .. }) => Some(function.to_owned()),
            _ => None,
        };
        let is_as_recorded = ended
            .is_some_and(|error| error.is::<Over>() || error.is::<RecordedTrap>())
            || !matches!(&recording.ending, Ending::Exited(recorded) if *recorded != exit);
        if difference.is_none() && (next.is_some() || !is_as_recorded) {
            difference = Some(Difference::Ending(exit, next));
        }
        if difference.is_none() {
            agreed = recording.journal.len();
        }
        Verdict {
            agreed,
            calls,
            digest: format!("{:x}", digest.finalize())[..32].into(),
            difference,
        }
    }

    /// Whether the guest was stopped before it had called the host at all.
    pub(crate) fn has_nothing_to_do(&self) -> bool {
        is_over(&self.recording, &self.recording.journal)
    }

    /// `None` if the guest is to go no further.
    fn result_of<'a>(
        &mut self,
        recording: &'a Recording,
        function: &str,
        arguments: &[u8],
    ) -> Option<&'a [u8]> {
        let mut rest = &recording.journal[self.agreed..];
        let recorded = match next_step(&mut rest) {
            Some(Entry::Call { function, arguments }) => Some((function, arguments)),
            _ => None,
        };
        if recorded != Some((function, arguments)) {
            let owned = |(function, arguments): (&str, &[u8])| (function.into(), arguments.into());
            let (recorded, made) = (recorded.map(owned), owned((function, arguments)));
            self.difference = Some(Difference::Call { recorded, made });
            return None;
        }
        self.calls += 1;
        for part in [function.as_bytes(), arguments] {
            self.digest.update((part.len() as u64).to_le_bytes());
            self.digest.update(part);
        }
        let returned = next_step(&mut rest);
        self.agreed = recording.journal.len() - rest.len();
        match returned? {
            // It may have gone on to compute for ever.
            Entry::Return(_) if is_over(recording, rest) => None,
            Entry::Return(result) => Some(result),
            Entry::End(_) => None,
            _ => {
                self.difference = Some(Difference::Result(function.into()));
                None
            }
        }
    }
}

/// Whether `rest` of its journal has nothing that a guest could be held to.
fn is_over(recording: &Recording, mut rest: &[u8]) -> bool {
    !matches!(recording.ending, Ending::Exited(_))
        && !matches!(next_step(&mut rest), Some(Entry::Call { .. }))
}

fn next_step<'a>(rest: &mut &'a [u8]) -> Option<Entry<'a>> {
    let mut entries = std::iter::from_fn(|| Entry::take(rest)).map(|(_, entry)| entry);
    entries.find(|entry| !matches!(entry, Entry::Fact(_)))
}
