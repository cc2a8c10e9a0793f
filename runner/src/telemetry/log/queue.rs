//! Records waiting to be written, bounded in bytes.

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::record::Record;
use crate::units::{Count, MIB};

/// How much of one guest's log may wait, so that its flood costs no other guest a line.
const MAX_PER_GUEST: usize = 2 * MIB;
const MAX_TOTAL: usize = 16 * MIB;

/// Room beyond those for warnings and errors, which are most wanted during a flood.
const RESERVE: usize = MIB / 4;

/// A record is written at once. But waking the writer for each of many would slow whoever logs them, so
/// after a write the next are left to gather.
const PAUSE: Duration = Duration::from_millis(2);

/// Lines lost since the process began.
pub(crate) static DROPPED: AtomicU64 = AtomicU64::new(0);

#[derive(Default)]
pub(super) struct Queue {
    state: Mutex<State>,
    pushed: Condvar,
    emptied: Condvar,
}

#[derive(Default)]
struct State {
    records: VecDeque<Record>,
    bytes: usize,
    accounts: BTreeMap<Option<String>, Account>,
    /// Whether the writer has anything left to do, drops to report included.
    busy: bool,
}

#[derive(Default)]
struct Account {
    bytes: usize,
    /// Lines lost since the last report of it.
    dropped: u64,
}

impl Queue {
    /// Never waits for the writer.
    pub(super) fn push(&self, record: Record, urgent: bool) {
        let mut state = self.state.lock();
        let (size, reserve) = (record.size(), if urgent { RESERVE } else { 0 });
        let has_room = state.bytes + size <= MAX_TOTAL + reserve;
        let account = state.account(&record.guest);
        if has_room && account.bytes + size <= MAX_PER_GUEST + reserve {
            account.bytes += size;
            state.bytes += size;
            state.records.push_back(record);
        } else {
            account.dropped += 1;
            DROPPED.fetch_add(1, Relaxed);
        }
        state.busy = true;
        self.pushed.notify_one();
    }

    /// Gives records to `write`, for ever. One that it fails to write counts as dropped.
    pub(super) fn serve(&self, mut write: impl FnMut(&Record) -> io::Result<()>) -> ! {
        let mut state = self.state.lock();
        loop {
            let mut write = |state: &mut _, record: &_| {
                parking_lot::MutexGuard::unlocked(state, || write(record))
            };
            while let Some(record) = state.records.pop_front() {
                let failed = write(&mut state, &record).is_err();
                state.bytes -= record.size();
                let account = state.account(&record.guest);
                account.bytes -= record.size();
                account.dropped += u64::from(failed);
                DROPPED.fetch_add(failed.into(), Relaxed);
                // Reported once the guest's log has caught up, so that a flood makes one report.
                if account.bytes == 0 && account.dropped > 0 {
                    let dropped = account.dropped;
                    let text = format!(
                        "dropped {} log lines that could not be written in time",
                        Count(dropped)
                    );
                    if write(&mut state, &Record::warning(record.guest.clone(), text)).is_ok() {
                        state.account(&record.guest).dropped -= dropped;
                    }
                }
            }
            state.busy = false;
            self.emptied.notify_all();
            parking_lot::MutexGuard::unlocked(&mut state, || std::thread::sleep(PAUSE));
            self.pushed.wait_while(&mut state, |state| !state.busy);
        }
    }

    /// Returns whether everything was written within `limit`.
    pub(super) fn flush(&self, limit: Duration) -> bool {
        !self.emptied.wait_while_for(&mut self.state.lock(), |state| state.busy, limit).timed_out()
    }
}

impl State {
    fn account(&mut self, guest: &Option<String>) -> &mut Account {
        self.accounts.entry(guest.clone()).or_default()
    }
}
