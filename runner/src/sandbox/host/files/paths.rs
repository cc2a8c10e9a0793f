//! A guest's paths, which are bytes.

use std::borrow::Cow;

use super::error::{ErrorCode, Outcome};
use crate::text;

/// As on Linux.
const MAX_PATH: usize = 4096;

/// How a path ends. `a/` must be a folder, and `a/.` is no entry that could be removed or renamed.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ending {
    Name,
    Slash,
    Dot,
    DotDot,
}

impl Ending {
    pub(super) fn of(path: &[u8]) -> Self {
        match path.rsplit(|&byte| byte == b'/').find(|name| !name.is_empty()) {
            Some(b".") => Self::Dot,
            Some(b"..") => Self::DotDot,
            _ if path.ends_with(b"/") => Self::Slash,
            _ => Self::Name,
        }
    }
}

/// Refuses what no file could be called.
pub(super) fn check(path: &[u8]) -> Outcome<()> {
    match path {
        [] => Err(ErrorCode::NoEntry.into()),
        _ if path.len() >= MAX_PATH => Err(ErrorCode::NameTooLong.into()),
        _ if path.contains(&0) => Err(ErrorCode::Invalid.into()),
        _ => Ok(()),
    }
}

/// With `..`, and without `.`.
pub(super) fn names_in(path: &[u8]) -> Vec<&[u8]> {
    path.split(|&byte| byte == b'/').filter(|name| !matches!(*name, [] | b".")).collect()
}

/// The absolute path of these names.
pub(super) fn join<'a>(names: impl IntoIterator<Item = &'a [u8]>) -> Vec<u8> {
    let mut path = Vec::new();
    for name in names {
        path.push(b'/');
        path.extend(name);
    }
    if path.is_empty() { b"/".into() } else { path }
}

/// What `names` has after `start`, if it begins with that.
pub(super) fn after<'a, 'n>(names: &'a [&'n [u8]], start: &[Vec<u8>]) -> Option<&'a [&'n [u8]]> {
    let (first, rest) = names.split_at_checked(start.len())?;
    first.iter().eq(start).then_some(rest)
}

/// For a sentence.
pub(super) fn shown(path: &[u8]) -> String {
    text::abridged(&String::from_utf8_lossy(path), 300).into()
}

/// WASI 0.2 can say only Unicode. So each byte of a name that is not UTF-8 is spelled as a character
/// of the last private plane, this far above its value.
const ESCAPES: u32 = 0x10_fe00;

/// Spells any name in Unicode, so that [`from_unicode`] gives it back.
pub(super) fn to_unicode(name: &[u8]) -> String {
    let escape = |&byte: &u8| char::from_u32(ESCAPES + u32::from(byte));
    let mut text = String::with_capacity(name.len());
    for chunk in name.utf8_chunks() {
        for letter in chunk.valid().chars() {
            match escaped_byte(letter) {
                Some(_) => text.extend(letter.to_string().as_bytes().iter().filter_map(escape)),
                None => text.push(letter),
            }
        }
        text.extend(chunk.invalid().iter().filter_map(escape));
    }
    text
}

pub(super) fn from_unicode(text: &str) -> Cow<'_, [u8]> {
    if text.is_ascii() {
        return text.as_bytes().into();
    }
    let mut bytes = Vec::with_capacity(text.len());
    for letter in text.chars() {
        match escaped_byte(letter) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(letter.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    bytes.into()
}

fn escaped_byte(letter: char) -> Option<u8> {
    u8::try_from(u32::from(letter).checked_sub(ESCAPES)?).ok().filter(|byte| !byte.is_ascii())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_comes_back_from_unicode_as_it_was() {
        let escape = "\u{10fee9}".as_bytes();
        for name in [&b"caf\xe9"[..], "café".as_bytes(), escape, b"\xff\xc3", b"\xf0\x9f"] {
            assert_eq!(from_unicode(&to_unicode(name)), name);
        }
        assert_eq!(to_unicode("café".as_bytes()), "café");
    }
}
