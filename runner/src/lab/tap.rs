//! A reader at work on one pipe.

use bytes::Bytes;

use super::reader::{Decide, Reader, Step, Turn};
use crate::pipe::{self, Closed};
use crate::units::Count;

pub(super) struct Tap {
    pipe: pipe::Reader,
    decide: Decide,
    waiting: &'static str,
    /// What it is in the middle of. [`Step::Wait`] also stands for not having decided yet.
    step: Step,
    ended: bool,
    line: u64,
    last: Bytes,
}

/// What came of a reader's turn.
pub(super) enum Tapped {
    Read(Result<Bytes, Closed>),
    /// It quit, or closed the pipe.
    Stopped,
}

impl Tap {
    pub(super) fn new(reader: &Reader, pipe: pipe::Reader) -> Self {
        let (decide, waiting) = ((reader.start)(), reader.waiting);
        Self { pipe, decide, waiting, step: Step::Wait, ended: false, line: 0, last: Bytes::new() }
    }

    pub(super) fn has_ended(&self) -> bool {
        self.ended
    }

    /// Takes one step of at most `chunk` bytes. `None` if the reader can do nothing now.
    pub(super) fn turn(&mut self, chunk: usize, stdout_ended: bool) -> Option<Tapped> {
        if self.step == Step::Wait && !self.ended {
            let turn = Turn {
                read: self.pipe.level().read,
                line: self.line,
                last: &self.last,
                stdout_ended,
            };
            self.step = (self.decide)(&turn);
            if self.step == Step::Close {
                self.pipe.close();
            }
            if matches!(self.step, Step::Quit | Step::Close) {
                return Some(Tapped::Stopped);
            }
        }
        let Step::Read(max) = self.step else { return None };
        let read = self.pipe.read(max.clamp(1, chunk));
        match &read {
            Ok(bytes) if bytes.is_empty() => return None,
            Ok(bytes) => {
                let after_feed = memchr::memrchr(b'\n', bytes).map(|at| bytes.len() - at - 1);
                self.line = after_feed.map_or(self.line + bytes.len() as u64, |len| len as u64);
                self.last = bytes.clone();
            }
            Err(Closed) => self.ended = true,
        }
        self.step = Step::Wait;
        Some(Tapped::Read(read))
    }

    /// Why it is not reading, if it is not.
    pub(super) fn excuse(&self) -> Option<String> {
        let at = Count(self.pipe.level().read);
        match self.step {
            Step::Read(_) => None,
            Step::Wait => (!self.ended).then(|| self.waiting.into()),
            Step::Quit => Some(format!("quit at byte {at}")),
            Step::Close => Some(format!("closed at byte {at}")),
        }
    }
}
