//! Writes an artifact from a task that must not block.

use std::io;
use std::sync::Arc;

use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::{About, Artifact, Store, WriteError};

/// An artifact being written by a blocking thread. Dropping it unfinished discards it.
pub(crate) struct Upload {
    /// `None` is the end. One chunk waits while another is written.
    chunks: mpsc::Sender<Option<Vec<u8>>>,
    writer: JoinHandle<Result<Artifact, WriteError>>,
}

impl Upload {
    pub(crate) fn new(store: Arc<Store>, about: About) -> Self {
        let (chunks, mut receiver) = mpsc::channel::<Option<Vec<u8>>>(1);
        let writer = tokio::task::spawn_blocking(move || {
            store.put(store.draft(about), |out| {
                while let Some(chunk) =
                    receiver.blocking_recv().ok_or(io::ErrorKind::UnexpectedEof)?
                {
                    out.write_all(&chunk)?;
                }
                Ok(())
            })
        });
        Self { chunks, writer }
    }

    /// `false` if writing has failed; [`Upload::finish`] then says why.
    pub(crate) async fn write(&self, chunk: Vec<u8>) -> bool {
        self.chunks.send(Some(chunk)).await.is_ok()
    }

    /// Like dropping it, but waits for the thread, so that a guest cannot pile threads up.
    pub(crate) async fn discard(self) {
        drop(self.chunks);
        let _ = self.writer.await;
    }

    pub(crate) async fn finish(self) -> Result<Artifact, WriteError> {
        let _ = self.chunks.send(None).await;
        self.writer.await.map_err(io::Error::other)?
    }
}
