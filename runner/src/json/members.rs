//! Finds the members of an object that is all in memory, as nearly every message is.
//!
//! It does what [`super::Cursor`] does, with no windows to keep track of. On text that is not valid
//! it too gives errors or nonsense, never a panic.

use std::ops::Range;

use super::Error;

/// Where each key is, without its quotes, and where its value is.
pub(super) struct Members<'a> {
    text: &'a [u8],
    at: usize,
}

type Places = (Range<usize>, Range<usize>);

impl<'a> Members<'a> {
    pub(super) fn of(text: &'a [u8]) -> Result<Self, Error> {
        let at = token(text, 0);
        match text.get(at) {
            Some(b'{') => Ok(Self { text, at: at + 1 }),
            _ => Err(Error::Expected("an object")),
        }
    }

    /// `None` at the end of the object.
    #[inline]
    pub(super) fn next(&mut self) -> Result<Option<Places>, Error> {
        let mut at = token(self.text, self.at);
        match self.text.get(at) {
            Some(b'}') => return Ok(None),
            Some(b',') => at = token(self.text, at + 1),
            _ => {}
        }
        let Some((key, value)) = member(self.text, at) else {
            return Err(Error::Expected("a member"));
        };
        self.at = value.end;
        Ok(Some((key, value)))
    }
}

#[inline]
fn member(text: &[u8], at: usize) -> Option<Places> {
    (*text.get(at)? == b'"').then_some(())?;
    let after_key = string_end(text, at)?;
    let colon = token(text, after_key);
    (*text.get(colon)? == b':').then_some(())?;
    let start = token(text, colon + 1);
    let end = match text.get(start)? {
        b'"' => string_end(text, start)?,
        b'{' | b'[' => container_end(text, start)?,
        _ => start + text[start..].iter().position(|byte| matches!(byte, b',' | b'}' | ..=b' '))?,
    };
    Some((at + 1..after_key - 1, start..end))
}

fn container_end(text: &[u8], mut at: usize) -> Option<usize> {
    let mut depth = 0usize;
    loop {
        match text.get(at)? {
            b'"' => at = string_end(text, at)? - 1,
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => return Some(at + 1),
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
}

/// The place after the string whose opening quote is at `at`.
#[inline(always)]
fn string_end(text: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += 1 + find_quote(&text[at + 1..])?;
        let backslashes = text[..at].iter().rev().take_while(|&&byte| byte == b'\\').count();
        if backslashes % 2 == 0 {
            return Some(at + 1);
        }
    }
}

/// The place of the next byte that is not white space.
#[inline(always)]
fn token(text: &[u8], mut at: usize) -> usize {
    while text.get(at).is_some_and(|&byte| byte <= b' ') {
        at += 1;
    }
    at
}

/// Most strings in an envelope are shorter than it takes `memchr` to get going.
#[inline(always)]
pub(super) fn find_quote(text: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::from_ne_bytes([1; 8]);
    for (index, &word) in text.as_chunks::<8>().0.iter().take(3).enumerate() {
        let differences = u64::from_le_bytes(word) ^ (ONES * u64::from(b'"'));
        let zeroes = differences.wrapping_sub(ONES) & !differences & (ONES * 0x80);
        if zeroes != 0 {
            return Some(8 * index + zeroes.trailing_zeros() as usize / 8);
        }
    }
    memchr::memchr(b'"', text)
}
