//! Splits a JSON object into its members. Parsing the envelope would cost more than a small call.

use std::borrow::Cow;

use crate::json::plain_len;
use crate::rpc::{INVALID_PARAMS, Refusal};

/// One level of a JSON object. Its values are left as text, to be checked by whatever reads them.
#[derive(Default)]
pub(crate) struct Object<'a>(Vec<(Cow<'a, str>, &'a str)>);

impl<'a> Object<'a> {
    pub(crate) fn parse(text: &'a str) -> Option<Self> {
        let bytes = text.as_bytes();
        let mut at = after(bytes, 0, b'{')?;
        let mut members = Vec::with_capacity(8);
        let end = loop {
            if let (Some(end), true) = (after(bytes, at, b'}'), members.is_empty()) {
                break end;
            }
            let key = string_end(bytes, at)?;
            let start = after(bytes, key, b':')?;
            let end = value_end(bytes, start)?;
            members.push((unquote(text.get(at..key)?)?, text.get(start..end)?));
            match after(bytes, end, b',') {
                Some(next) => at = next,
                None => break after(bytes, end, b'}')?,
            }
        };
        (end == bytes.len()).then_some(Self(members))
    }

    pub(crate) fn get(&self, key: &str) -> Option<&'a str> {
        let (_, value) = self.0.iter().rfind(|(name, _)| name == key)?;
        (*value != "null").then_some(value)
    }

    /// Anything but an object has no members.
    pub(crate) fn object(&self, key: &str) -> Self {
        self.get(key).and_then(Self::parse).unwrap_or_default()
    }

    pub(crate) fn string(&self, key: &str) -> Option<Cow<'a, str>> {
        unquote(self.get(key)?)
    }

    pub(crate) fn require(&self, key: &str) -> Result<Cow<'a, str>, Refusal> {
        self.string(key)
            .ok_or_else(|| Refusal::new(INVALID_PARAMS, format!("`{key}` must be a string")))
    }
}

#[inline(always)]
fn unquote(quoted: &str) -> Option<Cow<'_, str>> {
    match quoted.as_bytes() {
        [b'"', rest @ ..] if plain_len(rest) + 1 == rest.len() => {
            quoted.get(1..rest.len()).map(Cow::Borrowed)
        }
        _ => serde_json::from_str(quoted).ok().map(Cow::Owned),
    }
}

/// Where the token after `mark` begins, if `mark` is the next token.
#[inline(always)]
fn after(bytes: &[u8], at: usize, mark: u8) -> Option<usize> {
    let at = token(bytes, at);
    (*bytes.get(at)? == mark).then(|| token(bytes, at + 1))
}

#[inline(always)]
fn token(bytes: &[u8], mut at: usize) -> usize {
    while bytes.get(at).is_some_and(u8::is_ascii_whitespace) {
        at += 1;
    }
    at
}

#[inline(always)]
fn string_end(bytes: &[u8], mut at: usize) -> Option<usize> {
    (*bytes.get(at)? == b'"').then_some(())?;
    loop {
        at += 1 + plain_len(bytes.get(at + 1..)?);
        match bytes.get(at)? {
            b'"' => return Some(at + 1),
            b'\\' => at += 1,
            _ => return None,
        }
    }
}

fn value_end(bytes: &[u8], start: usize) -> Option<usize> {
    let (mut at, mut depth) = (start, 0usize);
    loop {
        match bytes.get(at)? {
            b'"' if depth == 0 => return string_end(bytes, at).filter(|_| at == start),
            b'"' => at = string_end(bytes, at)? - 1,
            b'{' | b'[' => depth += 1,
            b'}' | b']' | b',' | ..=b' ' if depth == 0 => return (at > start).then_some(at),
            b'}' | b']' if depth == 1 => return Some(at + 1),
            b'}' | b']' => depth -= 1,
            _ => {}
        }
        at += 1;
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn members_are_those_that_serde_json_finds_and_no_prefix_is_an_object() {
        let awkward = ["", "}", "\\", "\"", "\\\"],", "語\n", "a long key, past one block: \u{1}"];
        let nested = json!([{ "a": awkward, "b": {} }, [], -1.5e3, true]);
        let mut value = json!({ "nested": nested, "number": 1, "flag": false });
        awkward.iter().for_each(|text| value[text] = json!(text));
        for text in [format!("{value}"), format!(" {value:#}\r\n"), "{ }".into()] {
            let members = Object::parse(&text).unwrap().0;
            let read = members.iter().map(|(key, it)| (&**key, it.parse::<Value>().unwrap()));
            assert_eq!(read.collect::<Value>(), text.parse::<Value>().unwrap());
            for (len, _) in text.trim_end().char_indices() {
                assert!(Object::parse(&text[..len]).is_none(), "{}", &text[..len]);
            }
        }
        for bad in
            ["[]", "{}x", r#"{"a":}"#, r#"{"a":1,}"#, r#"{"a" 1}"#, r#"{"a":1"b":2}"#, "{a:1}"]
        {
            assert!(Object::parse(bad).is_none(), "{bad}");
        }
    }
}
