//! Turns a log stream into lines of bounded length. Draining is mandatory; logging is not.

use std::borrow::Cow;
use std::collections::VecDeque;

use super::pieces;
use crate::text;
use crate::units::KIB;

/// How much of a line is kept.
pub(crate) const MAX_LINE: usize = 64 * KIB;

/// What stands in for the rest of a longer line.
pub(crate) const TRUNCATED: &str = "...[line truncated]";

/// Once this much of a line has come, it is too long even if it ends in CR LF.
pub(crate) const OVERFULL: usize = MAX_LINE + 2;

/// Splits a stream into lines, keeping at most [`MAX_LINE`] bytes of each.
#[derive(Default)]
pub(crate) struct Drain {
    /// The unfinished line, shorter than [`OVERFULL`].
    line: Vec<u8>,
    /// The current line has been reported, truncated, and the rest of it is being discarded.
    discarding: bool,
    discarded: u64,
}

/// One line, without its ending.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct LogLine<'a> {
    /// Bytes that are not UTF-8 appear as U+FFFD, and a truncated line ends in [`TRUNCATED`].
    pub text: Cow<'a, str>,
    /// How many bytes of the line were left out of `text`, so far.
    pub cut: usize,
}

/// The last few lines of a log, abridged for an error message. Each has a tag to choose it by.
#[derive(Clone, Default)]
pub(crate) struct Tail<T>(VecDeque<(T, String)>);

impl Drain {
    /// Consumes all of `bytes`. A long line is reported as soon as it is known to be too long.
    pub(crate) fn push(&mut self, bytes: &[u8], mut emit: impl FnMut(LogLine<'_>)) {
        for (mut piece, ended) in pieces(bytes) {
            if !self.discarding {
                let kept;
                (kept, piece) = piece.split_at(piece.len().min(OVERFULL - self.line.len()));
                self.line.extend_from_slice(kept);
                self.discarding = self.line.len() == OVERFULL;
                if ended || self.discarding {
                    self.report(&mut emit);
                }
            }
            self.discarded += piece.len() as u64;
            self.discarding &= !ended;
        }
    }

    /// Reports the unfinished line, if there is one.
    pub(crate) fn flush(&mut self, mut emit: impl FnMut(LogLine<'_>)) {
        if !self.line.is_empty() {
            self.report(&mut emit);
        }
    }

    /// The bytes cut from lines since this was last asked.
    pub(crate) fn take_discarded(&mut self) -> u64 {
        std::mem::take(&mut self.discarded)
    }

    fn report(&mut self, emit: &mut impl FnMut(LogLine<'_>)) {
        let line = LogLine::new(&self.line);
        self.discarded += line.cut as u64;
        emit(line);
        self.line.clear();
    }
}

impl<'a> LogLine<'a> {
    /// `start` is a whole line, or its first [`OVERFULL`] bytes.
    pub(crate) fn new(start: &'a [u8]) -> Self {
        let line = start.strip_suffix(b"\r").unwrap_or(start);
        if line.len() <= MAX_LINE {
            return Self { text: String::from_utf8_lossy(line), cut: 0 };
        }
        let kept = text::char_boundary(line, MAX_LINE);
        Self { text: String::from_utf8_lossy(&line[..kept]) + TRUNCATED, cut: start.len() - kept }
    }
}

impl<T> Tail<T> {
    const LINES: usize = 10;
    const WIDTH: usize = 300;
    /// Of a JavaScript stack. Its message comes first, and the rest would push that out.
    const FRAMES: usize = 3;

    pub(crate) fn push(&mut self, tag: T, line: &str) {
        let is_frame = |line: &str| line.starts_with("    at ");
        let frames = || self.0.iter().rev().take_while(|(_, line)| is_frame(line)).count();
        if line.trim_start().is_empty() || (is_frame(line) && frames() == Self::FRAMES) {
            return;
        }
        if self.0.len() == Self::LINES {
            self.0.pop_front();
        }
        self.0.push_back((tag, text::abridged(line, Self::WIDTH).into_owned()));
    }

    pub(crate) fn lines(&self, is_wanted: impl Fn(&T) -> bool) -> Vec<String> {
        let wanted = self.0.iter().filter(|(tag, _)| is_wanted(tag));
        wanted.map(|(_, line)| text::printable(line).into_owned()).collect()
    }
}
