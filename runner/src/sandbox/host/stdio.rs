//! Presents our pipes to a guest as its standard streams, with no task or buffer in between.

use std::future::poll_fn;
use std::sync::Arc;

use bytes::Bytes;
use tokio::io::{AsyncRead, AsyncWrite};
use wasmtime_wasi::async_trait;
use wasmtime_wasi::cli::{IsTerminal, StdinStream, StdoutStream};
use wasmtime_wasi::p2::{InputStream, OutputStream, Pollable, StreamError, StreamResult};

use crate::pipe::{self, Closed, MAX_WRITE, WriteError};
use crate::sandbox::run::activity::{Activity, Mark};
use crate::supervisor::Stream;
use crate::units::KIB;

/// A handle to stdin.
#[derive(Clone)]
pub(crate) struct Input {
    pub pipe: pipe::Reader,
    pub activity: Arc<Activity>,
    /// See [`Output::is_preview1`].
    pub is_preview1: bool,
}

/// A handle to stdout or stderr.
#[derive(Clone)]
pub(crate) struct Output {
    pub pipe: pipe::Writer,
    pub stream: Stream,
    pub activity: Arc<Activity>,
    /// Dropping the handle closes the stream in preview 1, which has one handle for each descriptor.
    /// Components fetch and drop handles freely.
    pub is_preview1: bool,
}

#[async_trait]
impl Pollable for Input {
    async fn ready(&mut self) {
        self.activity.note_read();
        let _waiting = self.activity.mark(Mark::Stream(Stream::Stdin));
        let _ = poll_fn(|cx| self.pipe.poll_ready(cx)).await;
    }
}

#[async_trait]
impl InputStream for Input {
    fn read(&mut self, size: usize) -> StreamResult<Bytes> {
        self.activity.note_read();
        let bytes = self.pipe.read(size).map_err(|Closed| StreamError::Closed)?;
        if !bytes.is_empty() {
            self.activity.begin_slice();
        }
        Ok(bytes)
    }

    async fn cancel(&mut self) {
        if self.is_preview1 {
            self.pipe.close();
        }
    }
}

#[async_trait]
impl Pollable for Output {
    async fn ready(&mut self) {
        let _waiting = self.activity.mark(Mark::Stream(self.stream));
        let _ = poll_fn(|cx| self.pipe.poll_ready(cx)).await;
    }
}

#[async_trait]
impl OutputStream for Output {
    /// The permit is nothing or everything, never the free space: wasi-libc writes no more than
    /// the permit and returns short, and many programs never check for that.
    fn check_write(&mut self) -> StreamResult<usize> {
        let ready = self.pipe.is_ready().map_err(|Closed| StreamError::Closed)?;
        Ok(if ready { MAX_WRITE } else { 0 })
    }

    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.pipe.write(bytes).map_err(|error| match error {
            WriteError::Closed => StreamError::Closed,
            WriteError::Overrun => StreamError::trap("it wrote more than `check-write` permitted"),
        })
    }

    fn write_zeroes(&mut self, len: usize) -> StreamResult<()> {
        const BLOCK: usize = 16 * KIB;
        static ZEROES: [u8; BLOCK] = [0; BLOCK];
        let block = |start: usize| Bytes::from_static(&ZEROES[..BLOCK.min(len - start)]);
        (0..len).step_by(BLOCK).try_for_each(|start| self.write(block(start)))
    }

    /// Flushed means in the pipe, which is what being ready again means too.
    fn flush(&mut self) -> StreamResult<()> {
        self.check_write().map(drop)
    }

    async fn cancel(&mut self) {
        if self.is_preview1 {
            self.pipe.close();
        }
    }
}

impl StdinStream for Input {
    fn p2_stream(&self) -> Box<dyn InputStream> {
        Box::new(self.clone())
    }

    fn async_stream(&self) -> Box<dyn AsyncRead + Send + Sync> {
        unreachable!("only WASI 0.3 asks for this, and it is not linked")
    }
}

impl StdoutStream for Output {
    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }

    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        unreachable!("only WASI 0.3 asks for this, and it is not linked")
    }
}

impl IsTerminal for Input {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl IsTerminal for Output {
    fn is_terminal(&self) -> bool {
        false
    }
}
