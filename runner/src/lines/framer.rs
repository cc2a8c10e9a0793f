//! Turns a message stream into complete, valid JSON values, one per line.

use std::sync::Arc;
use std::{fmt, io, mem};

use bytes::{Buf, Bytes};

use super::drain::OVERFULL;
use super::pieces;
use crate::backlog::Backlog;
use crate::json::{self, Invalid, Json, Scratch, Spool, Validator};
use crate::units::{Count, KIB, Size};

/// Enough for the longest id, and what else may follow the payload of a message.
const TAIL: usize = 2 * KIB;

/// Splits a stream at line feeds and validates each line as it arrives.
pub(crate) struct Framer {
    max_line: u64,
    state: State,
    /// Bytes of the current line so far, and the first [`OVERFULL`] of them.
    len: u64,
    head: Vec<u8>,
    /// The last [`TAIL`] bytes of the line that was rejected last, as far as it has come.
    tail: Vec<u8>,
    validator: Validator,
    spool: Spool,
}

/// What one line turned out to be.
#[derive(Debug)]
pub(crate) enum Frame {
    /// `repaired` says that its Unicode was not valid as sent.
    Json { json: Json, repaired: bool },
    /// The rest of the line is discarded. `head` is its beginning, to log or to find an id in.
    Rejected { fault: Fault, head: Bytes },
}

/// Why a line cannot be passed on.
#[derive(Debug)]
pub(crate) enum Fault {
    Syntax { offset: u64 },
    TooDeep,
    TooLong { limit: u64 },
    Disk(io::Error),
}

enum State {
    Valid,
    /// The line is not JSON. It is reported when it ends, or when `head` is full.
    Noise {
        offset: u64,
    },
    /// The line has been reported.
    Discarding,
}

impl Framer {
    /// Large lines spill to `scratch` if there is one, and otherwise stay in memory.
    pub(crate) fn new(max_line: u64, scratch: Option<Scratch>) -> Self {
        Self {
            max_line,
            state: State::Valid,
            len: 0,
            head: Vec::new(),
            tail: Vec::new(),
            validator: Validator::default(),
            spool: Spool::new(scratch),
        }
    }

    /// Consumes `input` up to and including its first line feed, or all of it if there is none.
    /// A limit is reported as soon as it is passed.
    pub(crate) fn next(&mut self, input: &mut Bytes) -> Option<Frame> {
        let (piece, ended) = pieces(input).next()?;
        let consumed = piece.len() + usize::from(ended);
        let rejected = self.extend(piece).err().map(|fault| self.reject(fault));
        if matches!(self.state, State::Discarding) {
            self.tail.extend_from_slice(&piece[piece.len().saturating_sub(TAIL)..]);
            self.tail.drain(..self.tail.len().saturating_sub(TAIL));
        }
        input.advance(consumed);
        let whole = if ended { self.end_line() } else { None };
        rejected.or(whole)
    }

    /// Ends the unfinished line, if there is one, as a line feed would.
    pub(crate) fn flush(&mut self) -> Option<Frame> {
        self.is_mid_line().then(|| self.end_line())?
    }

    pub(crate) fn is_mid_line(&self) -> bool {
        self.len > 0
    }

    /// The end of the line that was rejected last, where its id may stand.
    pub(crate) fn tail(&self) -> &[u8] {
        &self.tail
    }

    /// Gives up on the unfinished line, returning its length and its beginning.
    pub(crate) fn abandon(&mut self) -> (u64, Bytes) {
        self.state = State::Valid;
        self.validator.reset();
        self.spool.clear();
        (mem::take(&mut self.len), mem::take(&mut self.head).into())
    }

    /// Whether consuming `input` may wait for the disk or complete a large message. It draws on `budget`
    /// to spare a large message the disk.
    pub(crate) fn is_slow(&mut self, input: &[u8], budget: &Arc<Backlog>) -> bool {
        self.is_large_with(input)
            && (!self.spool.make_room(input.len(), budget) || self.ends_large_line(input))
    }

    /// Whether `input` completes a large message.
    pub(crate) fn ends_large_line(&self, input: &[u8]) -> bool {
        self.is_large_with(input) && memchr::memchr(b'\n', input).is_some()
    }

    fn is_large_with(&self, input: &[u8]) -> bool {
        let len = self.len + input.len() as u64;
        !input.is_empty() && matches!(self.state, State::Valid) && len > json::LARGE as u64
    }

    fn extend(&mut self, piece: &[u8]) -> Result<(), Fault> {
        let room = self.max_line.saturating_sub(self.len);
        self.len += piece.len() as u64;
        if matches!(self.state, State::Discarding) {
            return Ok(());
        }
        self.head.extend_from_slice(&piece[..piece.len().min(OVERFULL - self.head.len())]);
        if matches!(self.state, State::Valid) {
            let allowed = &piece[..room.min(piece.len() as u64) as usize];
            match self.spool.append(|out| self.validator.push(allowed, out)).map_err(Fault::Disk)? {
                Err(Invalid::Syntax(offset)) => self.state = State::Noise { offset },
                Err(Invalid::TooDeep(offset)) => return self.stop_at(offset, Fault::TooDeep),
                Ok(()) if self.len > self.max_line => {
                    return self.stop_at(self.max_line, Fault::TooLong { limit: self.max_line });
                }
                Ok(()) => {}
            }
        }
        match self.state {
            State::Noise { offset } if self.head.len() == OVERFULL => Err(Fault::Syntax { offset }),
            _ => Ok(()),
        }
    }

    /// Forgets what followed the fault, since how much of that has arrived is a matter of chance.
    fn stop_at(&mut self, offset: u64, fault: Fault) -> Result<(), Fault> {
        self.head.truncate(offset.min(OVERFULL as u64) as usize);
        Err(fault)
    }

    fn end_line(&mut self) -> Option<Frame> {
        let frame = match (&self.state, self.validator.finish()) {
            (State::Discarding, _) => None,
            (&State::Noise { offset }, _)
            | (State::Valid, Err(Invalid::Syntax(offset) | Invalid::TooDeep(offset))) => {
                Some(self.reject(Fault::Syntax { offset }))
            }
            (State::Valid, Ok(repaired)) => Some(match self.spool.finish() {
                Ok(json) => Frame::Json { json, repaired },
                Err(error) => self.reject(Fault::Disk(error)),
            }),
        };
        (self.state, self.len) = (State::Valid, 0);
        self.validator.reset();
        self.head.clear();
        frame
    }

    fn reject(&mut self, fault: Fault) -> Frame {
        self.state = State::Discarding;
        self.spool.clear();
        self.tail.clear();
        Frame::Rejected { fault, head: mem::take(&mut self.head).into() }
    }
}

/// Completes the sentence "the message ...".
impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Syntax { offset } => write!(f, "is not valid JSON at byte {}", Count(*offset)),
            Self::TooDeep => write!(f, "is nested past the limit of {} levels", json::MAX_DEPTH),
            Self::TooLong { limit } => write!(f, "is longer than the limit of {}", Size(*limit)),
            Self::Disk(error) if error.get_ref().is_some_and(|it| it.is::<json::OverQuota>()) => {
                write!(f, "could not be kept on disk: {error}; raise that")
            }
            Self::Disk(error) => {
                write!(
                    f,
                    "could not be kept on disk ({error}); make room, or choose another folder with --artifact-dir"
                )
            }
        }
    }
}
