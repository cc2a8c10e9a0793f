//! Takes one instance's entries. Nothing here waits for the disk.

use std::fmt::Display;
use std::mem;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use tokio_util::sync::{CancellationToken, DropGuard};

use super::entry::{Ending, Entry, Fact};
use super::folder;
use super::wire::Wire;
use crate::units::{MIB, Size};

/// How long entries gather, which is as much as a runner that is killed loses.
const GATHERING: Duration = Duration::from_millis(50);

#[derive(Clone, Hash)]
pub(crate) struct Settings {
    /// Nothing is recorded without one.
    pub folder: Option<PathBuf>,
    pub keeps_only_failed: bool,
    /// Of one journal, before it is compressed. It bounds what waits for a slow disk, too.
    pub limit: u64,
}

/// Clones add to the same recording.
#[derive(Clone)]
pub(crate) struct Recorder(Arc<Shared>);

struct Shared {
    guest: String,
    path: PathBuf,
    limit: u64,
    began: Instant,
    state: Mutex<State>,
    /// Wakes the writer.
    changed: Condvar,
    written: CancellationToken,
}

#[derive(Default)]
struct State {
    pending: Vec<u8>,
    len: u64,
    requests: u64,
    has_writer: bool,
    is_writer_asleep: bool,
    has_ended: bool,
    /// Why it has stopped before its instance did, as the end of the sentence "the guest ...".
    problem: Option<String>,
    is_kept: bool,
    /// Whether it is known by now if a call has failed.
    is_settled: bool,
}

/// What the writer is to do next.
pub(super) struct Batch {
    pub entries: Vec<u8>,
    pub is_kept: bool,
    pub is_last: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { folder: None, keeps_only_failed: false, limit: 256 * MIB as u64 }
    }
}

impl Recorder {
    /// For an instance that is about to start, if it is to be recorded.
    pub(crate) fn new(settings: &Settings, guest: &str) -> Option<Self> {
        Some(Self(Arc::new(Shared {
            guest: guest.into(),
            path: folder::new_path(settings.folder.as_ref()?, guest),
            limit: settings.limit,
            began: Instant::now(),
            state: State { is_kept: !settings.keeps_only_failed, ..State::default() }.into(),
            changed: Condvar::new(),
            written: CancellationToken::new(),
        })))
    }

    /// For the writer, which drops what this returns when the file is whole.
    pub(super) fn begin_writing(&self) -> DropGuard {
        self.0.state.lock().has_writer = true;
        self.0.written.clone().drop_guard()
    }

    pub(crate) fn add(&self, entry: &Entry<'_>) {
        let mut state = self.0.state.lock();
        if !state.has_ended {
            self.append(&mut state, entry);
        }
    }

    pub(crate) fn note(&self, fact: &Fact) {
        self.add(&Entry::Fact(&spelled(fact)));
    }

    /// A number for an HTTP request.
    pub(crate) fn next_request(&self) -> u64 {
        let mut state = self.0.state.lock();
        state.requests += 1;
        state.requests
    }

    /// A call has failed on its instance, which may have ended already. `cause` is the runner's
    /// own, if it has one. Returns where the recording is to be found, unless it was cut before this.
    pub(crate) fn keep(&self, cause: Option<String>) -> Option<&Path> {
        let mut state = self.0.state.lock();
        if let Some(cause) = cause {
            self.append(&mut state, &Entry::Fact(&spelled(&Fact::Failure(cause))));
        }
        state.is_kept = true;
        self.0.changed.notify_one();
        (state.has_writer && state.problem.is_none()).then_some(self.path())
    }

    /// No further call can fail on its instance. What is returned waits until the file is whole, and
    /// gives the problem, if there was one.
    pub(crate) fn settle(self) -> impl Future<Output = Option<String>> + use<> {
        let mut state = self.0.state.lock();
        state.is_settled = true;
        self.0.changed.notify_one();
        let written = state.has_writer.then(|| self.0.written.clone());
        drop(state);
        async move {
            if let Some(written) = written {
                written.cancelled().await;
            }
            self.0.state.lock().problem.clone()
        }
    }

    pub(super) fn path(&self) -> &Path {
        &self.0.path
    }

    /// For the writer. Waits until there is something to do.
    pub(super) fn next_batch(&self, was_kept: bool) -> Batch {
        let mut state = self.0.state.lock();
        let is_last = |state: &State| state.has_ended && state.is_settled;
        if state.pending.is_empty() && state.is_kept == was_kept && !is_last(&state) {
            state.is_writer_asleep = true;
            self.0.changed.wait(&mut state);
            state.is_writer_asleep = false;
        }
        if !is_last(&state) {
            self.0.changed.wait_for(&mut state, GATHERING);
        }
        let entries = mem::take(&mut state.pending);
        Batch { entries, is_kept: state.is_kept, is_last: is_last(&state) }
    }

    /// Nothing more can be written.
    pub(super) fn abandon(&self, cause: impl Display) {
        let mut state = self.0.state.lock();
        (state.has_writer, state.pending) = (false, Vec::new());
        let path = self.path().display();
        self.give_up(
            &mut state,
            format!("goes on unrecorded, since {path} cannot be written: {cause}"),
        );
    }

    /// For the writer, which has ended the journal itself.
    pub(super) fn note_cut(&self, why: &str) {
        self.give_up(&mut self.0.state.lock(), format!("goes on unrecorded, since {why}"));
    }

    fn give_up(&self, state: &mut State, problem: String) {
        tracing::warn!(guest = self.0.guest, "{problem}");
        (state.has_ended, state.problem) = (true, Some(problem));
    }

    fn append(&self, state: &mut State, entry: &Entry<'_>) {
        let (before, time) = (state.pending.len(), self.0.began.elapsed());
        entry.put(time, &mut state.pending);
        let len = state.len + (state.pending.len() - before) as u64;
        if matches!(entry, Entry::End(_)) {
            state.has_ended = true;
            self.0.changed.notify_one();
        } else if len > self.0.limit {
            state.pending.truncate(before);
            let why = format!("it reached the --record-limit of {}", Size(self.0.limit));
            if !state.has_ended {
                self.append(state, &Entry::End(Ending::Cut(why.clone())));
                self.give_up(state, format!("goes on unrecorded, since {why}"));
            }
            return;
        }
        state.len = len;
        if mem::take(&mut state.is_writer_asleep) {
            self.0.changed.notify_one();
        }
    }
}

fn spelled(fact: &Fact) -> Vec<u8> {
    let mut bytes = Vec::new();
    fact.put(&mut bytes);
    bytes
}
