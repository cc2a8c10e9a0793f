//! Views of JSON text, and the splicing of them.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;
use std::{fmt, mem};

use bytes::Bytes;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::LARGE;
use crate::backlog::Charge;
use crate::platform;
use crate::units::KIB;

thread_local! {
    static IS_IO_THREAD: Cell<bool> = const { Cell::new(false) };
}

/// In a debug build, and so in every test, reading spilled text on this thread will then panic.
pub(crate) fn mark_io_thread() {
    IS_IO_THREAD.set(true);
}

/// The most that is read from a spill file at a time.
pub(super) const WINDOW: usize = 256 * KIB;

/// Pieces up to this size are copied when spliced; longer ones are shared.
const COPY: usize = 16 * KIB;

/// The text of one valid JSON value. Clones share it.
#[derive(Clone)]
pub(crate) enum Json {
    Memory(Bytes),
    Spilled(Arc<SpillFile>, Range<u64>),
    Joined(Arc<[Json]>),
}

/// A private file that has no name, so that it cannot outlive the process.
pub(crate) struct SpillFile {
    pub file: File,
    /// Grows with the file, which may not grow past its backlog's limit.
    pub charge: Charge,
}

/// Splices punctuation and existing values into a new value. The caller keeps the result valid.
#[derive(Default)]
pub(crate) struct Builder {
    pieces: Vec<Json>,
    tail: Vec<u8>,
}

impl Json {
    /// A value spelled out in the source.
    pub(crate) const fn literal(text: &'static str) -> Self {
        Self::Memory(Bytes::from_static(text.as_bytes()))
    }

    /// Serialises one of our own values.
    pub(crate) fn of(value: &(impl Serialize + ?Sized)) -> Self {
        Self::Memory(serde_json::to_vec(value).expect("our own values have string keys").into())
    }

    pub(crate) fn array<'a>(elements: impl IntoIterator<Item = &'a Json>) -> Self {
        let mut array = Builder::default();
        array.raw("[");
        for (index, element) in elements.into_iter().enumerate() {
            array.raw(if index == 0 { "" } else { "," }).value(element);
        }
        array.raw("]").finish()
    }

    #[inline]
    pub(crate) fn len(&self) -> u64 {
        match self {
            Self::Memory(bytes) => bytes.len() as u64,
            Self::Spilled(_, range) => range.end - range.start,
            Self::Joined(pieces) => total_len(pieces),
        }
    }

    /// Whether reading any of it may wait for the disk.
    pub(crate) fn is_spilled(&self) -> bool {
        match self {
            Self::Memory(_) => false,
            Self::Spilled(..) => true,
            Self::Joined(pieces) => pieces.iter().any(Self::is_spilled),
        }
    }

    /// Whether going through it is too slow for the I/O thread.
    pub(crate) fn is_large(&self) -> bool {
        self.len() > LARGE as u64 || self.is_spilled()
    }

    /// Whether the text is exactly `text`.
    #[inline]
    pub(crate) fn is(&self, text: &str) -> bool {
        matches!(self, Self::Memory(bytes) if bytes == text.as_bytes())
    }

    pub(crate) fn is_object(&self) -> bool {
        self.starts_with(b'{')
    }

    pub(crate) fn is_string(&self) -> bool {
        self.starts_with(b'"')
    }

    pub(crate) fn is_array(&self) -> bool {
        self.starts_with(b'[')
    }

    /// Deserialises a value of at most [`LARGE`] bytes; `None` if it is longer or not a `T`.
    pub(crate) fn parse<T: DeserializeOwned>(&self) -> Option<T> {
        let bytes = (self.len() <= LARGE as u64).then(|| self.load().ok())??;
        serde_json::from_slice(&bytes).ok()
    }

    /// All of the text. The caller has checked its length.
    pub(crate) fn load(&self) -> io::Result<Bytes> {
        if let Self::Memory(bytes) = self {
            return Ok(bytes.clone());
        }
        let mut bytes = Vec::with_capacity(self.len() as usize);
        self.write_to(&mut bytes)?;
        Ok(bytes.into())
    }

    /// Up to `len` bytes from the beginning, to show to somebody.
    pub(crate) fn head(&self, len: usize) -> Bytes {
        self.slice(0..self.len().min(len as u64)).load().unwrap_or_default()
    }

    pub(crate) fn write_to(&self, out: &mut impl Write) -> io::Result<()> {
        self.chunks().try_for_each(|chunk| out.write_all(&chunk?))
    }

    /// The text in order, in pieces. Stop at the first error.
    pub(crate) fn chunks(&self) -> impl Iterator<Item = io::Result<Bytes>> {
        let (mut offset, len) = (0, self.len());
        std::iter::from_fn(move || {
            let chunk = (offset < len).then(|| self.chunk(offset))?;
            Some(chunk.inspect(|chunk| offset += chunk.len() as u64))
        })
    }

    /// Some of the bytes from `offset` on; none only at the end.
    pub(crate) fn chunk(&self, mut offset: u64) -> io::Result<Bytes> {
        match self {
            Self::Memory(bytes) => Ok(bytes.slice(offset as usize..)),
            Self::Spilled(spill, range) => {
                debug_assert!(
                    !IS_IO_THREAD.get(),
                    "spilled text must be read with `blocking::run`"
                );
                let mut window = vec![0; (self.len() - offset).min(WINDOW as u64) as usize];
                platform::read_exact_at(&spill.file, &mut window, range.start + offset)?;
                Ok(window.into())
            }
            Self::Joined(pieces) => {
                for piece in pieces.iter() {
                    match offset.checked_sub(piece.len()) {
                        Some(rest) => offset = rest,
                        None => return piece.chunk(offset),
                    }
                }
                Ok(Bytes::new())
            }
        }
    }

    pub(super) fn slice(&self, Range { start, end }: Range<u64>) -> Self {
        match self {
            Self::Memory(bytes) => Self::Memory(bytes.slice(start as usize..end as usize)),
            Self::Spilled(file, all) => {
                Self::Spilled(file.clone(), all.start + start..all.start + end)
            }
            Self::Joined(pieces) => {
                let (mut slice, mut at) = (Builder::default(), 0);
                for piece in pieces.iter() {
                    let within = |offset: u64| offset.saturating_sub(at).min(piece.len());
                    if within(start) < within(end) {
                        slice.value(&piece.slice(within(start)..within(end)));
                    }
                    at += piece.len();
                }
                slice.finish()
            }
        }
    }

    fn starts_with(&self, byte: u8) -> bool {
        match self {
            Self::Memory(bytes) => bytes.first() == Some(&byte),
            _ => self.head(1)[..] == [byte],
        }
    }
}

/// Equal text. It is loaded to be compared, so the caller has checked its length.
impl PartialEq for Json {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.load().ok() == other.load().ok()
    }
}

/// Shows the beginning of the text, for logs and errors.
impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 200;
        let head = self.head(SHOWN + 4);
        f.write_str(&crate::text::abridged(&String::from_utf8_lossy(&head), SHOWN))
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Builder {
    #[inline]
    pub(crate) fn raw(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        if self.tail.capacity() == 0 {
            self.tail.reserve(512);
        }
        self.tail.extend_from_slice(text.as_ref());
        self
    }

    pub(crate) fn number(&mut self, number: u64) -> &mut Self {
        serde_json::to_writer(&mut self.tail, &number).expect("a vector takes all that is written");
        self
    }

    pub(crate) fn value(&mut self, value: &Json) -> &mut Self {
        match value {
            Json::Memory(bytes) if bytes.len() <= COPY => self.raw(bytes),
            Json::Joined(pieces) => pieces.iter().fold(self, Self::value),
            shared => {
                self.seal();
                self.pieces.push(shared.clone());
                self
            }
        }
    }

    pub(crate) fn finish(&mut self) -> Json {
        if self.pieces.is_empty() {
            return Json::Memory(mem::take(&mut self.tail).into());
        }
        self.seal();
        Json::Joined(mem::take(&mut self.pieces).into())
    }

    fn seal(&mut self) {
        if !self.tail.is_empty() {
            self.pieces.push(Json::Memory(mem::take(&mut self.tail).into()));
        }
    }
}

/// Apart from [`Json::len`], which could not be inlined if it called itself.
#[inline(never)]
fn total_len(pieces: &[Json]) -> u64 {
    pieces.iter().map(Json::len).sum()
}
