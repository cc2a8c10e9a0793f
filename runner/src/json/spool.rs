//! Collects text in memory while it is small, and in a file once it is large.

use std::io::{self, Write};
use std::mem;
use std::sync::Arc;

use bytes::Bytes;

use super::view::{SpillFile, WINDOW};
use super::{Json, LARGE};
use crate::backlog::{Backlog, Charge};
use crate::units::MIB;

/// Opens a file to spill to.
pub(crate) type Scratch = Arc<dyn Fn() -> io::Result<SpillFile> + Send + Sync>;

/// Why text was refused, though the disk may have room.
#[derive(Debug, thiserror::Error)]
#[error("it is too large for --artifact-quota, which also limits the messages in transit")]
pub(crate) struct OverQuota;

/// The longest text that [`Spool::make_room`] keeps out of a file.
pub(super) const MAX_IN_MEMORY: usize = 8 * MIB;

/// Text being collected into a [`Json`].
pub(crate) struct Spool {
    /// Without one, everything stays in memory and the caller bounds it.
    scratch: Option<Scratch>,
    /// The text is the `spilled` bytes of `file`, and then `buffer`.
    file: Option<SpillFile>,
    spilled: u64,
    buffer: Vec<u8>,
    /// While it has this, the buffer may grow to [`MAX_IN_MEMORY`].
    room: Option<Charge>,
}

/// Large text in memory, which counts against its budget for as long as any of it is in use.
struct Charged {
    text: Vec<u8>,
    _room: Charge,
}

impl Spool {
    pub(crate) fn new(scratch: Option<Scratch>) -> Self {
        Self { scratch, file: None, spilled: 0, buffer: Vec::new(), room: None }
    }

    /// Returns whether `more` bytes will stay in memory, having drawn on `budget` if that takes it.
    pub(crate) fn make_room(&mut self, more: usize, budget: &Arc<Backlog>) -> bool {
        let len = self.buffer.len() + more;
        if self.file.is_none() && self.room.is_none() && (LARGE + 1..=MAX_IN_MEMORY).contains(&len)
        {
            let mut room = budget.charge(0);
            if room.grow(MAX_IN_MEMORY as u64) {
                self.buffer.reserve_exact(MAX_IN_MEMORY - self.buffer.len());
                self.room = Some(room);
            }
        }
        self.file.is_none() && len <= self.capacity()
    }

    /// Lets `fill` append a bounded amount of text, and spills if that makes too much.
    pub(crate) fn append<T>(&mut self, fill: impl FnOnce(&mut Vec<u8>) -> T) -> io::Result<T> {
        let filled = fill(&mut self.buffer);
        if self.buffer.len() > self.capacity() {
            self.spill()?;
        }
        Ok(filled)
    }

    /// Takes the text, leaving the spool empty.
    pub(crate) fn finish(&mut self) -> io::Result<Json> {
        if self.file.is_some() {
            self.spill()?;
        }
        let buffer = mem::take(&mut self.buffer);
        Ok(match (self.file.take(), self.room.take()) {
            (Some(file), _) => Json::Spilled(Arc::new(file), 0..mem::take(&mut self.spilled)),
            (None, Some(_room)) => Json::Memory(Bytes::from_owner(Charged { text: buffer, _room })),
            (None, None) => Json::Memory(buffer.into()),
        })
    }

    pub(crate) fn clear(&mut self) {
        *self = Self::new(self.scratch.take());
    }

    /// The most that the buffer holds before it is spilled.
    fn capacity(&self) -> usize {
        match (&self.file, &self.room) {
            (Some(_), _) => WINDOW,
            (None, Some(_)) => MAX_IN_MEMORY,
            (None, None) => LARGE,
        }
    }

    fn spill(&mut self) -> io::Result<()> {
        let file = match (&mut self.file, &self.scratch) {
            (Some(file), _) => file,
            (file, Some(scratch)) => file.insert(scratch()?),
            (None, None) => return Ok(()),
        };
        if !file.charge.grow(self.buffer.len() as u64) {
            return Err(io::Error::new(io::ErrorKind::QuotaExceeded, OverQuota));
        }
        file.file.write_all(&self.buffer)?;
        self.spilled += self.buffer.len() as u64;
        self.buffer.clear();
        if self.room.take().is_some() {
            self.buffer = Vec::new();
        }
        Ok(())
    }
}

impl AsRef<[u8]> for Charged {
    fn as_ref(&self) -> &[u8] {
        &self.text
    }
}

impl Write for Spool {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.append(|buffer| buffer.write(&bytes[..bytes.len().min(WINDOW)]))?
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
