//! A bounded byte pipe that blocks its writer the way a kernel pipe does.
//!
//! A blocking `write(2)` never returns short: what fits enters the pipe, and the writer sleeps
//! until the rest has too. So a write here is always accepted whole. The first `capacity` unread
//! bytes are *in the pipe*, any beyond are *held* as the write in progress, and the writer is not
//! ready while anything is held. With capacity 0 every write is a rendezvous.

#[cfg(all(test, target_os = "linux"))]
mod against_linux;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use bytes::{Bytes, BytesMut};
use parking_lot::{Mutex, MutexGuard};

use crate::units::{KIB, MIB};

/// The most that can be held beyond the capacity, and so the largest write.
pub(crate) const MAX_WRITE: usize = 64 * MIB;

/// The capacities of the pipes that servers meet in practice.
pub(crate) const PROFILES: [(&str, usize); 4] =
    [("linux", 64 * KIB), ("macos", 16 * KIB), ("windows", 4 * KIB), ("sync", 0)];

/// Writes up to this size are copied together, so that bookkeeping stays small beside the bytes.
const COALESCE: usize = 4 * KIB;

/// Creates a pipe whose writer is suspended once more than `capacity` bytes are unread.
pub(crate) fn pipe(capacity: usize) -> (Writer, Reader) {
    let state = Arc::new(Mutex::new(State { capacity, ..State::default() }));
    (Writer(state.clone()), Reader(state))
}

/// The writing end. Clones are further handles to it, and one task must poll them all.
///
/// Dropping a handle is not end of file, since WASI guests fetch and drop handles freely.
#[derive(Clone)]
pub(crate) struct Writer(Arc<Mutex<State>>);

/// The reading end. Clones are further handles to it, and one task must poll them all.
#[derive(Clone)]
pub(crate) struct Reader(Arc<Mutex<State>>);

/// Why a write was refused. Nothing of it was taken.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum WriteError {
    /// One of the ends is closed.
    Closed,
    /// More than [`MAX_WRITE`] would be held: the writer did not wait until it was ready.
    Overrun,
}

/// No more bytes will pass.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Closed;

/// A pipe's counters at one moment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Level {
    pub capacity: usize,
    /// Bytes in the pipe: at most `capacity`.
    pub buffered: usize,
    /// Bytes of the write in progress that have yet to enter the pipe.
    pub held: usize,
    /// Bytes the reader has taken.
    pub read: u64,
}

#[derive(Default)]
struct State {
    capacity: usize,
    /// The unread bytes are `chunks` and then `tail`; `unread` is their total. No chunk is empty.
    chunks: VecDeque<Bytes>,
    tail: BytesMut,
    unread: usize,
    /// The first chunk is what remains of a longer write, and keeps all of that alive.
    front_is_remnant: bool,
    read: u64,
    writer_closed: bool,
    reader_closed: bool,
    waiting_writer: Option<Waker>,
    waiting_reader: Option<Waker>,
}

impl Writer {
    /// Whether all that was written has entered the pipe, so that a blocking write would return.
    pub(crate) fn is_ready(&self) -> Result<bool, Closed> {
        self.0.lock().writable()
    }

    /// Waits for [`Writer::is_ready`].
    pub(crate) fn poll_ready(&self, cx: &Context<'_>) -> Poll<Result<(), Closed>> {
        let mut state = self.0.lock();
        if state.writable()? {
            return Poll::Ready(Ok(()));
        }
        state.waiting_writer = Some(cx.waker().clone());
        Poll::Pending
    }

    /// Starts a write. It is finished when the writer is next ready.
    pub(crate) fn write(&self, bytes: Bytes) -> Result<(), WriteError> {
        let mut state = self.0.lock();
        state.writable().map_err(|Closed| WriteError::Closed)?;
        if (state.unread + bytes.len()).saturating_sub(state.capacity) > MAX_WRITE {
            return Err(WriteError::Overrun);
        }
        if !bytes.is_empty() {
            state.push(bytes);
            let reader = state.waiting_reader.take();
            wake(state, [reader]);
        }
        Ok(())
    }

    /// Ends the stream: the reader gets what is unread, and then end of file.
    pub(crate) fn close(&self) {
        let mut state = self.0.lock();
        state.writer_closed = true;
        let both = [state.waiting_reader.take(), state.waiting_writer.take()];
        wake(state, both);
    }

    pub(crate) fn level(&self) -> Level {
        self.0.lock().level()
    }
}

impl Reader {
    /// Takes up to `max` bytes without waiting. The result is empty if there are none yet.
    pub(crate) fn read(&self, max: usize) -> Result<Bytes, Closed> {
        let mut state = self.0.lock();
        if !state.readable()? {
            return Ok(Bytes::new());
        }
        let bytes = state.pop(max);
        let resumed = state.unread <= state.capacity;
        let writer = state.waiting_writer.take_if(|_| resumed);
        wake(state, [writer]);
        Ok(bytes)
    }

    /// Waits until there is something to read.
    pub(crate) fn poll_ready(&self, cx: &Context<'_>) -> Poll<Result<(), Closed>> {
        let mut state = self.0.lock();
        if state.readable()? {
            return Poll::Ready(Ok(()));
        }
        state.waiting_reader = Some(cx.waker().clone());
        Poll::Pending
    }

    /// Waits for bytes, and takes up to `max` of them.
    pub(crate) fn poll_read(&self, cx: &Context<'_>, max: usize) -> Poll<Result<Bytes, Closed>> {
        self.poll_ready(cx).map(|ready| ready.and_then(|()| self.read(max)))
    }

    /// Discards what is unread, and fails the write in progress and all later ones.
    pub(crate) fn close(&self) {
        let mut state = self.0.lock();
        state.reader_closed = true;
        (state.chunks, state.tail, state.unread) = Default::default();
        let both = [state.waiting_reader.take(), state.waiting_writer.take()];
        wake(state, both);
    }

    pub(crate) fn level(&self) -> Level {
        self.0.lock().level()
    }
}

impl Level {
    pub(crate) fn unread(&self) -> usize {
        self.buffered + self.held
    }
}

impl State {
    fn writable(&self) -> Result<bool, Closed> {
        if self.writer_closed || self.reader_closed {
            return Err(Closed);
        }
        Ok(self.unread <= self.capacity)
    }

    fn readable(&self) -> Result<bool, Closed> {
        if self.unread == 0 && (self.writer_closed || self.reader_closed) {
            return Err(Closed);
        }
        Ok(self.unread > 0)
    }

    fn push(&mut self, bytes: Bytes) {
        if std::mem::take(&mut self.front_is_remnant) {
            self.chunks[0] = Bytes::copy_from_slice(&self.chunks[0]);
        }
        self.unread += bytes.len();
        if bytes.len() <= COALESCE {
            self.tail.extend_from_slice(&bytes);
            return;
        }
        if !self.tail.is_empty() {
            self.chunks.push_back(self.tail.split().freeze());
        }
        self.chunks.push_back(bytes);
    }

    fn pop(&mut self, max: usize) -> Bytes {
        let bytes = match self.chunks.pop_front() {
            Some(mut front) => {
                let taken = front.split_to(max.min(front.len()));
                self.front_is_remnant = !front.is_empty();
                if self.front_is_remnant {
                    self.chunks.push_front(front);
                }
                taken
            }
            None => self.tail.split_to(max.min(self.tail.len())).freeze(),
        };
        self.unread -= bytes.len();
        self.read += bytes.len() as u64;
        bytes
    }

    fn level(&self) -> Level {
        let buffered = self.unread.min(self.capacity);
        Level { capacity: self.capacity, buffered, held: self.unread - buffered, read: self.read }
    }
}

fn wake<const N: usize>(state: MutexGuard<'_, State>, wakers: [Option<Waker>; N]) {
    drop(state);
    wakers.into_iter().flatten().for_each(Waker::wake);
}
