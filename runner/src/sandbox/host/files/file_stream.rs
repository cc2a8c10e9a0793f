//! A guest's stream to a file.

use std::io::{self, ErrorKind};
use std::sync::Arc;

use bytes::Bytes;
use wasmtime_wasi::async_trait;
use wasmtime_wasi::p2::{DynOutputStream, OutputStream, Pollable, StreamError, StreamResult};

use super::meter::Meter;
use crate::platform;
use crate::sandbox::host::access_log::AccessLog;

pub(crate) struct FileStream {
    pub stream: DynOutputStream,
    /// Only a private file has one.
    pub meter: Option<Arc<Meter>>,
    pub access_log: Arc<AccessLog>,
}

impl FileStream {
    fn reserve(&self, bytes: &Bytes) -> StreamResult<()> {
        let Some(meter) = &self.meter else { return Ok(()) };
        let reserved = meter.reserve(bytes.len() as u64);
        reserved.map_err(|_| StreamError::LastOperationFailed(platform::disk_full().into()))
    }

    /// wasi-libc reports every failure of a stream as "I/O error", so the guest cannot give the cause.
    fn note_cause<T>(&self, outcome: StreamResult<T>) -> StreamResult<T> {
        if let Err(StreamError::LastOperationFailed(error)) = &outcome
            && let Some(ErrorKind::StorageFull | ErrorKind::QuotaExceeded) =
                error.downcast_ref().map(io::Error::kind)
        {
            self.access_log.deny("a write, since the disk is full; free some space".into());
        }
        outcome
    }
}

#[async_trait]
impl Pollable for FileStream {
    async fn ready(&mut self) {
        self.stream.ready().await;
    }
}

#[async_trait]
impl OutputStream for FileStream {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.reserve(&bytes)?;
        let outcome = self.stream.write(bytes);
        self.note_cause(outcome)
    }

    async fn blocking_write_and_flush(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.reserve(&bytes)?;
        let outcome = self.stream.blocking_write_and_flush(bytes).await;
        self.note_cause(outcome)
    }

    fn flush(&mut self) -> StreamResult<()> {
        let outcome = self.stream.flush();
        self.note_cause(outcome)
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        let outcome = self.stream.check_write();
        self.note_cause(outcome)
    }

    async fn cancel(&mut self) {
        self.stream.cancel().await;
    }
}
