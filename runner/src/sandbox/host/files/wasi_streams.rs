//! The streams of `wasi:filesystem`. Each does its work as it is called, and so holds nothing.

use std::sync::Arc;

use bytes::Bytes;
use wasmtime_wasi::async_trait;
use wasmtime_wasi::p2::{InputStream, OutputStream, Pollable, StreamError, StreamResult};

use super::error::{FileError, Outcome};
use super::open_file::OpenFile;
use crate::pipe::MAX_WRITE;

pub(super) struct Reader {
    pub file: Arc<OpenFile>,
    pub offset: u64,
}

pub(super) struct Writer {
    pub file: Arc<OpenFile>,
    /// With none, it appends.
    pub offset: Option<u64>,
}

#[async_trait]
impl Pollable for Reader {
    async fn ready(&mut self) {}
}

impl InputStream for Reader {
    fn read(&mut self, size: usize) -> StreamResult<Bytes> {
        let bytes = self.file.read(size as u64, Some(self.offset)).map_err(failed)?;
        self.offset += bytes.len() as u64;
        if bytes.is_empty() && size > 0 { Err(StreamError::Closed) } else { Ok(bytes.into()) }
    }
}

#[async_trait]
impl Pollable for Writer {
    async fn ready(&mut self) {}
}

impl OutputStream for Writer {
    /// wasi-libc writes no more than the permit and returns short, and many programs never check for that.
    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(MAX_WRITE)
    }

    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        if self.offset.is_some() {
            return self.write_all(&bytes).map_err(failed);
        }
        self.file.set_appending(true).map_err(failed)?;
        let written = self.write_all(&bytes);
        self.file.set_appending(false).and(written).map_err(failed)
    }

    fn write_zeroes(&mut self, len: usize) -> StreamResult<()> {
        if len > MAX_WRITE {
            return Err(StreamError::trap("it wrote more than `check-write` permitted"));
        }
        self.write(vec![0; len].into())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }
}

impl Writer {
    fn write_all(&mut self, mut bytes: &[u8]) -> Outcome<()> {
        while !bytes.is_empty() {
            let written = self.file.write(bytes, self.offset)?;
            self.offset = self.offset.map(|offset| offset + written as u64);
            bytes = &bytes[written..];
        }
        Ok(())
    }
}

fn failed(error: FileError) -> StreamError {
    StreamError::LastOperationFailed(error.into())
}
