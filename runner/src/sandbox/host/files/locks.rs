//! One instance's locks on ranges of files, which behave as a process's do under POSIX.
//!
//! They are the instance's, whichever of its descriptors took them, as SQLite expects. So one open file
//! holds all of an instance's locks on each file. They are released when a descriptor that has been used
//! for locks is closed. Under POSIX any descriptor would do that, but then merely copying a database
//! would let other programs in beside a connection that has its index to itself.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::fs::File;
use std::ops::Range;

use parking_lot::Mutex;

use super::error::{ErrorCode, Outcome};
use crate::platform::{self, FileId, LockChange, LockKind, RangeLock};

/// On each file. Each takes some of the kernel's memory.
const MAX_RANGES: usize = 256;

#[derive(Default)]
pub(super) struct RangeLocks(Mutex<HashMap<FileId, Holder>>);

struct Holder {
    file: File,
    /// None of them overlap.
    held: Vec<RangeLock>,
}

impl RangeLocks {
    /// With no `kind`, it unlocks. `open` gives a file to hold the locks, if there is none yet.
    pub(super) fn set(
        &self,
        id: FileId,
        bytes: Range<u64>,
        kind: Option<LockKind>,
        open: impl FnOnce() -> Outcome<File>,
    ) -> Outcome<()> {
        self.with_holder(id, open, |holder| {
            let after = changed(&holder.held, &bytes, kind);
            if after.len() > MAX_RANGES {
                return Err(ErrorCode::NoLock.into());
            }
            let change = LockChange { bytes, kind, before_and_after: (&holder.held, &after) };
            platform::locks::change_locks(&holder.file, change)?;
            holder.held = after;
            Ok(())
        })
    }

    pub(super) fn find_conflict(
        &self,
        id: FileId,
        wanted: &RangeLock,
        open: impl FnOnce() -> Outcome<File>,
    ) -> Outcome<Option<RangeLock>> {
        self.with_holder(id, open, |holder| {
            Ok(platform::locks::find_conflict(&holder.file, wanted)?)
        })
    }

    /// For when a descriptor that has been used for locks is closed.
    pub(super) fn release(&self, id: FileId) {
        let Some(holder) = self.0.lock().remove(&id) else { return };
        // Closing would do, but for a child process that is being started with a copy of the file.
        let bytes = 0..RangeLock::END;
        let change = LockChange { bytes, kind: None, before_and_after: (&holder.held, &[]) };
        let _ = platform::locks::change_locks(&holder.file, change);
    }

    fn with_holder<T>(
        &self,
        id: FileId,
        open: impl FnOnce() -> Outcome<File>,
        work: impl FnOnce(&mut Holder) -> Outcome<T>,
    ) -> Outcome<T> {
        match self.0.lock().entry(id) {
            Entry::Occupied(entry) => work(entry.into_mut()),
            Entry::Vacant(entry) => work(entry.insert(Holder { file: open()?, held: Vec::new() })),
        }
    }
}

/// What is held once `bytes` are locked as `kind`, or unlocked.
fn changed(held: &[RangeLock], bytes: &Range<u64>, kind: Option<LockKind>) -> Vec<RangeLock> {
    let remains = held.iter().flat_map(|lock| {
        let before = lock.bytes.start..lock.bytes.end.min(bytes.start);
        let after = lock.bytes.start.max(bytes.end)..lock.bytes.end;
        [before, after].map(|bytes| RangeLock { bytes, kind: lock.kind })
    });
    let added = kind.map(|kind| RangeLock { bytes: bytes.clone(), kind });
    remains.chain(added).filter(|lock| !lock.bytes.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_is_split_by_a_change_within_it() {
        let shared = |bytes| RangeLock { bytes, kind: LockKind::Shared };
        let exclusive = RangeLock { bytes: 4..6, kind: LockKind::Exclusive };
        let held = changed(&[shared(0..10)], &(4..6), Some(LockKind::Exclusive));
        assert_eq!(held, [shared(0..4), shared(6..10), exclusive]);
        assert_eq!(changed(&held, &(2..RangeLock::END), None), [shared(0..2)]);
    }
}
