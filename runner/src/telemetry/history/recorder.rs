//! How a call gets into the history. Nothing here waits for the disk, but for [`History::flush`].

use std::path::{Path, PathBuf};
use std::sync::{Arc, Once};
use std::time::{Duration, Instant};

use super::entry::Accesses;
use super::queue::{Beginning, Note, Queue};
use super::writer::Writer;
use crate::grants::Secrets;
use crate::json::{Json, Object};
use crate::telemetry::call_name::CallName;
use crate::telemetry::{Approval, Outcome};
use crate::{clock, text};

const MAX_NAME: usize = 256;
const MAX_ARGUMENTS: usize = 1024;
const MAX_REASON: usize = 2048;

/// This process's part in the history.
pub(crate) struct History {
    folder: PathBuf,
    /// How long an exit waits for the last calls to be written.
    patience: Duration,
    queue: Arc<Queue>,
    writer: Once,
}

/// One call, until it has ended. If it is dropped before that, it was cancelled.
pub(crate) struct OpenEntry {
    queue: Arc<Queue>,
    number: u64,
    accesses: Accesses,
    outcome: Outcome,
    reason: String,
}

impl History {
    pub(crate) fn new(folder: PathBuf, patience: Duration) -> Self {
        Self { folder, patience, queue: Arc::default(), writer: Once::new() }
    }

    /// `None` if the writer is too far behind.
    pub(in crate::telemetry) fn begin(&self, beginning: Beginning) -> Option<OpenEntry> {
        self.writer.call_once(|| self.start_writer());
        Some(OpenEntry {
            number: self.queue.begin(beginning)?,
            queue: self.queue.clone(),
            accesses: Accesses::default(),
            outcome: Outcome::Cancelled,
            reason: String::new(),
        })
    }

    /// Blocks.
    pub(crate) fn flush(&self) {
        self.queue.flush(self.patience);
    }

    fn start_writer(&self) {
        let (folder, queue) = (self.folder.clone(), self.queue.clone());
        let thread = std::thread::Builder::new().name("history".into());
        // Never joined: it may be stuck in a write for as long as the process lives.
        if let Err(error) = thread.spawn(move || Writer::new(folder).serve(&queue)) {
            tracing::warn!("cannot record calls: {error}");
        }
    }
}

impl Beginning {
    pub(in crate::telemetry) fn new(
        name: CallName,
        at: Instant,
        caller: Option<Arc<str>>,
        guest: Arc<str>,
        method: &'static str,
        params: &Object,
        secrets: Arc<Secrets>,
    ) -> Self {
        let mut text = Vec::with_capacity(128);
        add_beginning(&mut text, params.get("name").or_else(|| params.get("uri")), MAX_NAME);
        let name_len = text.len();
        add_beginning(&mut text, params.get("arguments"), MAX_ARGUMENTS);
        Self { name, at, caller, guest, method, text, name_len, secrets }
    }
}

impl OpenEntry {
    pub(in crate::telemetry) fn note_approval(&mut self, approval: Approval) {
        self.queue.push(Note::Approval(self.number, approval));
    }

    /// To the recording of its instance.
    pub(crate) fn point_to(&self, path: &Path) {
        self.queue.push(Note::RecordedIn(self.number, path.display().to_string()));
    }

    pub(crate) fn add(&mut self, accesses: &Accesses) {
        let news = self.accesses.absorb(accesses);
        if !news.is_empty() {
            self.queue.push(Note::Accessed(self.number, news.into()));
        }
    }

    pub(crate) fn end(mut self, outcome: Outcome, reason: String) {
        (self.outcome, self.reason) = (outcome, reason);
        if self.reason.len() > MAX_REASON {
            self.reason = text::abridged(&self.reason, MAX_REASON).into();
        }
    }
}

impl Drop for OpenEntry {
    fn drop(&mut self) {
        let (outcome, reason) = (self.outcome, std::mem::take(&mut self.reason));
        self.queue.push(Note::Ended { number: self.number, at: clock::now(), outcome, reason });
    }
}

/// It is copied, since a slice would keep all of the request in memory.
fn add_beginning(text: &mut Vec<u8>, value: Option<&Json>, max: usize) {
    match value {
        None => {}
        Some(Json::Memory(bytes)) if bytes.len() <= max => text.extend_from_slice(bytes),
        Some(spilled) if spilled.is_spilled() => text.extend_from_slice(b"..."),
        Some(long) => {
            let head = long.head(max + 4);
            text.extend_from_slice(text::abridged(&String::from_utf8_lossy(&head), max).as_bytes());
        }
    }
}
