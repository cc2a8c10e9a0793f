//! The ids of requests, and progress tokens.

use std::fmt;

use bytes::Bytes;
use serde::de::IgnoredAny;

use crate::json::{Builder, Json, Object};

/// The longest id or progress token, as spelled.
pub(super) const MAX_ID: u64 = 1024;

/// A string or a number, which is given back exactly as the peer spelled it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Id(Spelling);

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Spelling {
    /// Any that is spelled as we would spell this number. It needs no allocation.
    Plain(u64),
    Other(Bytes),
}

impl Id {
    /// What JSON-RPC puts in an error about a request whose id could not be read.
    pub(crate) const NULL: Self = Self(Spelling::Other(Bytes::from_static(b"null")));

    pub(crate) fn new(json: &Json) -> Option<Self> {
        match json {
            _ if json.len() > MAX_ID => None,
            Json::Memory(text) => Self::spelled(text),
            _ => Self::spelled(&json.load().ok()?),
        }
    }

    /// One that only ever tags lines of the log, and so needs no quotes.
    pub(crate) fn for_log(word: String) -> Self {
        Self(Spelling::Other(word.into()))
    }

    /// The id among the last members of a message, given only the end of its text.
    pub(crate) fn in_tail(tail: &[u8]) -> Option<Self> {
        memchr::memrchr_iter(b',', tail).find_map(|comma| {
            let members = [b"{", &tail[comma + 1..]].concat();
            serde_json::from_slice::<IgnoredAny>(&members).ok()?;
            Self::new(Object::parse(&Json::Memory(members.into())).ok()?.get("id")?)
        })
    }

    /// The number that the id spells. Some guests send ours back as a string or as `1.0`.
    pub(crate) fn number(&self) -> Option<u64> {
        match &self.0 {
            Spelling::Plain(number) => Some(*number),
            Spelling::Other(text) => {
                let text = str::from_utf8(text).ok()?.trim_matches('"');
                text.strip_suffix(".0").unwrap_or(text).parse().ok()
            }
        }
    }

    /// The length of [`Id::to_json`].
    pub(crate) fn len(&self) -> u64 {
        match &self.0 {
            Spelling::Plain(number) => u64::from(number.checked_ilog10().unwrap_or(0)) + 1,
            Spelling::Other(text) => text.len() as u64,
        }
    }

    pub(crate) fn to_json(&self) -> Json {
        match &self.0 {
            Spelling::Plain(number) => Json::of(number),
            Spelling::Other(text) => Json::Memory(text.clone()),
        }
    }

    pub(super) fn write<'b>(&self, out: &'b mut Builder) -> &'b mut Builder {
        match &self.0 {
            Spelling::Plain(number) => out.number(*number),
            Spelling::Other(text) => out.raw(text),
        }
    }

    fn spelled(text: &[u8]) -> Option<Self> {
        if let [b'0'] | [b'1'..=b'9', ..] = text
            && let Some(number) = str::from_utf8(text).ok().and_then(|text| text.parse().ok())
        {
            return Some(Self(Spelling::Plain(number)));
        }
        // Copied, or it would keep the whole of a large request in memory.
        matches!(text.first(), Some(b'"' | b'-' | b'0'..=b'9'))
            .then(|| Self(Spelling::Other(Bytes::copy_from_slice(text))))
    }
}

impl From<u64> for Id {
    fn from(number: u64) -> Self {
        Self(Spelling::Plain(number))
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_json().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_comes_back_as_it_was_and_is_an_id_of_its_own() {
        let spellings = [
            "0",
            "-0",
            "9",
            "10",
            "1.0",
            "1e1",
            "\"10\"",
            "18446744073709551615",
            "18446744073709551616",
        ];
        let ids = spellings.map(|text| Id::new(&Json::literal(text)).unwrap());
        for (text, id) in spellings.iter().zip(&ids) {
            assert!(id.to_json().is(text) && id.write(&mut Builder::default()).finish().is(text));
            assert_eq!(id.len(), text.len() as u64);
            assert_eq!(ids.iter().filter(|other| *other == id).count(), 1, "{text}");
        }
    }
}
