//! The record of a run: a digest of every event, and a bounded timeline of the pipes.

use std::time::Duration;

use sha2::{Digest, Sha256};

use crate::pipe::Level;

/// When the timeline reaches this length, its resolution is halved.
const MAX_SAMPLES: usize = 600;

pub(super) struct Trace {
    hasher: Sha256,
    levels: [Level; 3],
    /// Only steps that move bytes count, or computing would crowd them out of the timeline.
    steps: u64,
    /// Each sample but the last covers `stride` steps.
    samples: Vec<Sample>,
    stride: u64,
}

/// Stdin, stdout and stderr at their fullest over a stretch of steps.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sample {
    pub buffered: [usize; 3],
    /// Whether the writer was suspended.
    pub blocked: [bool; 3],
}

impl Trace {
    pub(super) fn new() -> Self {
        Self {
            hasher: Sha256::new(),
            levels: Default::default(),
            steps: 0,
            samples: Vec::new(),
            stride: 1,
        }
    }

    /// Every number is hashed at one width and byte order, so digests agree across platforms.
    pub(super) fn record(&mut self, party: u8, time: Duration, bytes: &[u8], levels: [Level; 3]) {
        let counts = levels.into_iter().flat_map(|level| [level.read, level.unread() as u64]);
        for number in
            [party.into(), time.as_nanos() as u64, bytes.len() as u64].into_iter().chain(counts)
        {
            self.hasher.update(number.to_le_bytes());
        }
        self.hasher.update(bytes);
        if std::mem::replace(&mut self.levels, levels) == levels {
            return;
        }

        let sample = Sample {
            buffered: levels.map(|it| it.buffered),
            blocked: levels.map(|it| it.held > 0),
        };
        if self.samples.len() == MAX_SAMPLES && self.steps.is_multiple_of(self.stride) {
            self.samples = self.samples.chunks(2).map(|pair| pair[0].merged(pair[1])).collect();
            self.stride *= 2;
        }
        match self.samples.last_mut() {
            Some(last) if !self.steps.is_multiple_of(self.stride) => *last = last.merged(sample),
            _ => self.samples.push(sample),
        }
        self.steps += 1;
    }

    /// The digest, the number of steps, and the timeline.
    pub(super) fn finish(self, ending: &str) -> (String, u64, Vec<Sample>) {
        (
            format!("{:x}", self.hasher.chain_update(ending).finalize())[..32].into(),
            self.steps,
            self.samples,
        )
    }
}

impl Sample {
    fn merged(self, other: Self) -> Self {
        Self {
            buffered: [0, 1, 2].map(|pipe| self.buffered[pipe].max(other.buffered[pipe])),
            blocked: [0, 1, 2].map(|pipe| self.blocked[pipe] || other.blocked[pipe]),
        }
    }
}
