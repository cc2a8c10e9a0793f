//! Walks JSON text a window at a time, skipping over values instead of parsing them.

use std::io::{self, Write};
use std::ops::Range;

use bytes::Bytes;
use memchr::memchr2;

use super::members::find_quote;
use super::validate::{Escape, unescape};
use super::{Error, Json};
use crate::units::KIB;

/// Values up to this size are brought into memory when they are cut from a spill file.
pub(super) const SMALL: u64 = 4 * KIB as u64;

const MORE: Error = Error::Expected("more text");

/// A position in JSON text. On text that is not valid it gives errors or nonsense, never a panic.
pub(crate) struct Cursor<'a> {
    json: &'a Json,
    /// The bytes of `json` from offset `base`, of which `at` are behind us.
    window: Bytes,
    base: u64,
    at: usize,
}

impl Json {
    /// The elements of an array, one at a time.
    pub(crate) fn elements(&self) -> Result<impl Iterator<Item = Result<Json, Error>>, Error> {
        let mut cursor = Cursor::open(self, b'[', "an array")?;
        Ok(std::iter::from_fn(move || match cursor.has_next() {
            Ok(true) => Some(cursor.value()),
            Ok(false) => None,
            Err(error) => Some(Err(error)),
        }))
    }

    /// Writes out the text that a string stands for.
    pub(crate) fn decode_string(&self, out: &mut impl Write) -> Result<(), Error> {
        let mut cursor = Cursor::open(self, b'"', "a string")?;
        loop {
            let rest = cursor.rest()?;
            let special = memchr2(b'"', b'\\', rest);
            let plain = special.unwrap_or(rest.len());
            out.write_all(&rest[..plain])?;
            let closes = rest.get(plain) == Some(&b'"');
            cursor.at += plain;
            if closes {
                return Ok(());
            } else if special.is_some() {
                out.write_all(cursor.escape()?.encode_utf8(&mut [0; 4]).as_bytes())?;
            }
        }
    }
}

impl<'a> Cursor<'a> {
    /// Steps inside an object, to be walked with [`Cursor::key`] and [`Cursor::value`] in turn.
    pub(crate) fn object(json: &'a Json) -> Result<Self, Error> {
        Self::open(json, b'{', "an object")
    }

    /// The next key as it is spelled, without its quotes; `None` at the end of the object.
    pub(crate) fn key(&mut self) -> Result<Option<Bytes>, Error> {
        if !self.has_next()? {
            return Ok(None);
        }
        let (first, start) = (self.token()?, self.offset() + 1);
        if first != b'"' {
            return Err(Error::Expected("a key"));
        }
        self.at += 1;
        self.skip_string()?;
        let end = self.offset() - 1;
        if self.token()? != b':' {
            return Err(Error::Expected("a key"));
        } else if end - start + 2 > SMALL {
            return Err(Error::TooWide);
        }
        self.at += 1;
        Ok(Some(self.cut(start..end)?))
    }

    /// Cuts out the next value.
    pub(crate) fn value(&mut self) -> Result<Json, Error> {
        let first = self.token()?;
        let start = self.offset();
        self.at += 1;
        match first {
            b'"' => self.skip_string()?,
            b'{' | b'[' => self.skip_container()?,
            _ => drop(self.find(|byte| matches!(byte, b',' | b'}' | b']' | b' ' | b'\t'))?),
        }
        let range = start..self.offset();
        match self.json {
            Json::Spilled(..) | Json::Joined(_) if range.end - start > SMALL => {
                Ok(self.json.slice(range))
            }
            _ => Ok(Json::Memory(self.cut(range)?)),
        }
    }

    /// Text that is behind us. It keeps no window of a spill file in memory.
    #[inline]
    fn cut(&self, Range { start, end }: Range<u64>) -> io::Result<Bytes> {
        Ok(match (self.json, start.checked_sub(self.base)) {
            (Json::Memory(all), _) => all.slice(start as usize..end as usize),
            (_, Some(at)) => {
                Bytes::copy_from_slice(&self.window[at as usize..(end - self.base) as usize])
            }
            (_, None) => self.json.slice(start..end).load()?,
        })
    }

    fn open(json: &'a Json, opener: u8, what: &'static str) -> Result<Self, Error> {
        let mut cursor = Self { json, window: Bytes::new(), base: 0, at: 0 };
        if cursor.token()? != opener {
            return Err(Error::Expected(what));
        }
        cursor.at += 1;
        Ok(cursor)
    }

    fn has_next(&mut self) -> Result<bool, Error> {
        let token = self.token()?;
        self.at += usize::from(token == b',');
        Ok(!matches!(token, b'}' | b']'))
    }

    #[inline(always)]
    fn skip_string(&mut self) -> Result<(), Error> {
        // Whether the byte at the cursor follows a backslash that is not itself escaped.
        let mut escaped = false;
        loop {
            let rest = self.rest()?;
            let quote = find_quote(rest);
            let before = &rest[..quote.unwrap_or(rest.len())];
            let backslashes = before.iter().rev().take_while(|&&byte| byte == b'\\').count();
            escaped = (escaped && backslashes == before.len()) != (backslashes % 2 == 1);
            self.at += before.len() + usize::from(quote.is_some());
            if quote.is_some() && !std::mem::take(&mut escaped) {
                return Ok(());
            }
        }
    }

    fn skip_container(&mut self) -> Result<(), Error> {
        let mut depth = 1usize;
        while depth > 0 {
            let found = self.find(|byte| matches!(byte, b'"' | b'{' | b'}' | b'[' | b']'))?;
            self.at += 1;
            match found {
                b'"' => self.skip_string()?,
                b'{' | b'[' => depth += 1,
                _ => depth -= 1,
            }
        }
        Ok(())
    }

    fn escape(&mut self) -> Result<char, Error> {
        const LONGEST: u64 = r"\ud83e\udd80".len() as u64;
        let mut escape = unescape(&self.window[self.at..]);
        if escape == Escape::Incomplete {
            self.base = self.offset();
            let end = self.json.len().min(self.base + LONGEST);
            (self.window, self.at) = (self.json.slice(self.base..end).load()?, 0);
            escape = unescape(&self.window);
        }
        let Escape::Char(c, len) = escape else { return Err(Error::Expected("an escape")) };
        self.at += len;
        Ok(c)
    }

    /// Moves to the next byte that is not white space.
    #[inline(always)]
    fn token(&mut self) -> Result<u8, Error> {
        self.find(|byte| !byte.is_ascii_whitespace())
    }

    #[inline(always)]
    fn find(&mut self, wanted: impl Fn(u8) -> bool) -> Result<u8, Error> {
        loop {
            let rest = self.rest()?;
            match rest.iter().position(|&byte| wanted(byte)) {
                Some(index) => {
                    self.at += index;
                    return Ok(self.window[self.at]);
                }
                None => self.at = self.window.len(),
            }
        }
    }

    /// What is ahead in the window, which is never nothing.
    #[inline(always)]
    fn rest(&mut self) -> Result<&[u8], Error> {
        if self.at == self.window.len() && !self.advance()? {
            return Err(MORE);
        }
        Ok(&self.window[self.at..])
    }

    #[inline(never)]
    fn advance(&mut self) -> io::Result<bool> {
        self.base = self.offset();
        (self.window, self.at) = (self.json.chunk(self.base)?, 0);
        Ok(!self.window.is_empty())
    }

    fn offset(&self) -> u64 {
        self.base + self.at as u64
    }
}
