//! What a guest tried and was refused.

use parking_lot::Mutex;

/// A guest that tries without end adds nothing to what the first few say.
const MAX_PENDING: usize = 8;

/// Sentences that have yet to be logged, each naming the flag that would allow the attempt.
#[derive(Default)]
pub(crate) struct Denials(Mutex<Vec<String>>);

impl Denials {
    pub(super) fn record(&self, denial: String) {
        let mut pending = self.0.lock();
        if pending.len() < MAX_PENDING && !pending.contains(&denial) {
            pending.push(denial);
        }
    }

    pub(crate) fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock())
    }
}
