//! Has the versions of a guest use its data one after another.

use parking_lot::Mutex;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::Spec;

/// How a version of a guest comes by its data.
pub(crate) enum Access {
    /// It starts no instance until the versions before it have ended.
    Turn(Turn),
    /// It starts at once, only to show that it can, and is unable to change its data.
    Trial,
}

/// The versions that may write and have not ended, in the order in which they took their turns.
#[derive(Default)]
pub(crate) struct Turns(Mutex<Vec<Writer>>);

/// One version's place in line. Those behind it wait until it is dropped.
pub(crate) struct Turn {
    /// Each is cancelled when an earlier version has ended.
    earlier: Vec<CancellationToken>,
    _own: Option<DropGuard>,
}

struct Writer {
    line: Option<(String, usize)>,
    guest: String,
    ended: CancellationToken,
}

impl Turns {
    /// Each of a caller's gateways has a line of its own, since all of them run the guest at once.
    pub(crate) fn take(&self, line: Option<(String, usize)>, spec: &Spec) -> Turn {
        let guest = &spec.sandbox.name;
        let mut writers = self.0.lock();
        writers.retain(|writer| !writer.ended.is_cancelled());
        let earlier = writers
            .iter()
            .filter(|writer| writer.guest == *guest && writer.line == line)
            .map(|writer| writer.ended.clone())
            .collect();
        let own = spec.writes_data().then(CancellationToken::new);
        if let Some(ended) = own.clone() {
            writers.push(Writer { line, guest: guest.clone(), ended });
        }
        Turn { earlier, _own: own.map(CancellationToken::drop_guard) }
    }
}

impl Turn {
    /// The end of an earlier version that is still running. With none, the turn has come.
    pub(super) fn awaited(&self) -> Option<&CancellationToken> {
        self.earlier.iter().find(|ended| !ended.is_cancelled())
    }
}
