//! Splits a JSON object into its members. Parsing the envelope would cost more than a small call.

use std::borrow::Cow;

use crate::json::plain_len;
use crate::rpc::{INVALID_PARAMS, Refusal};

/// One level of a JSON object. Its values are left as text, to be checked by whatever reads them.
#[derive(Default)]
pub(crate) struct Object<'a>(Vec<(Cow<'a, str>, &'a str)>);

impl<'a> Object<'a> {
    pub(crate) fn parse(text: &'a str) -> Option<Self> {
        Self::parse_along(text, &[], &mut [])
    }

    /// Also opens its member `path[0]` into `inner[0]`, that one's member `path[1]` into `inner[1]`,
    /// and so on, in the same pass. Anything but an object has no members.
    pub(crate) fn parse_along(text: &'a str, path: &[&str], inner: &mut [Self]) -> Option<Self> {
        let (object, end) = Self::parse_at(text, 0, path, inner)?;
        (token(text.as_bytes(), end) == text.len()).then_some(object)
    }

    /// Returns where it ends too.
    fn parse_at(
        text: &'a str,
        at: usize,
        path: &[&str],
        inner: &mut [Self],
    ) -> Option<(Self, usize)> {
        let bytes = text.as_bytes();
        let mut at = after(bytes, at, b'{')?;
        if bytes.get(at) == Some(&b'}') {
            return Some((Self::default(), at + 1));
        }
        let mut members = Vec::with_capacity(8);
        loop {
            let (key, key_end) = string_at(text, at)?;
            let start = after(bytes, key_end, b':')?;
            let end = match (path, &mut *inner) {
                ([wanted, path @ ..], [opened, inner @ ..]) if key == *wanted => {
                    // The key may have come before, and its last value counts.
                    inner.fill_with(Self::default);
                    let parsed = Self::parse_at(text, start, path, inner);
                    let end;
                    (*opened, end) = parsed.or_else(|| {
                        inner.fill_with(Self::default);
                        Some((Self::default(), value_end(bytes, start)?))
                    })?;
                    end
                }
                _ => value_end(bytes, start)?,
            };
            members.push((key, text.get(start..end)?));
            at = token(bytes, end);
            match bytes.get(at)? {
                b',' => at = token(bytes, at + 1),
                b'}' => return Some((Self(members), at + 1)),
                _ => return None,
            }
        }
    }

    #[inline(always)]
    pub(crate) fn get(&self, key: &str) -> Option<&'a str> {
        let (_, value) = self.0.iter().rfind(|(name, _)| name == key)?;
        (*value != "null").then_some(value)
    }

    /// Anything but an object has no members.
    pub(crate) fn object(&self, key: &str) -> Self {
        self.get(key).and_then(Self::parse).unwrap_or_default()
    }

    pub(crate) fn string(&self, key: &str) -> Option<Cow<'a, str>> {
        string_at(self.get(key)?, 0).map(|(string, _)| string)
    }

    pub(crate) fn require(&self, key: &str) -> Result<Cow<'a, str>, Refusal> {
        self.string(key)
            .ok_or_else(|| Refusal::new(INVALID_PARAMS, format!("`{key}` must be a string")))
    }
}

/// The string that begins at `at`, and where it ends.
#[inline(always)]
fn string_at(text: &str, at: usize) -> Option<(Cow<'_, str>, usize)> {
    let bytes = text.as_bytes();
    (*bytes.get(at)? == b'"').then_some(())?;
    let special = at + 1 + plain_len(&bytes[at + 1..]);
    if *bytes.get(special)? == b'"' {
        return Some((Cow::Borrowed(text.get(at + 1..special)?), special + 1));
    }
    let end = string_end(bytes, at)?;
    Some((Cow::Owned(serde_json::from_str(text.get(at..end)?).ok()?), end))
}

/// Where the token after `mark` begins, if `mark` is the next token.
#[inline(always)]
fn after(bytes: &[u8], at: usize, mark: u8) -> Option<usize> {
    let at = token(bytes, at);
    (*bytes.get(at)? == mark).then(|| token(bytes, at + 1))
}

#[inline(always)]
fn token(bytes: &[u8], mut at: usize) -> usize {
    while bytes.get(at).is_some_and(|&byte| byte <= b' ' && byte.is_ascii_whitespace()) {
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
        for (text, expected) in [
            (r#"{"a":{"x":1,"b":{"y":"}"}},"z":2}"#, [Some("1"), Some(r#""}""#)]),
            (r#"{"a":{"x":1,"b":{"y":1}},"a":{"x":3}}"#, [Some("3"), None]),
            (r#"{"a":{"x":1,"b":{"y":1}},"a":null}"#, [None, None]),
            (r#"{"a":[{"x":1}],"b":{"y":1}}"#, [None, None]),
        ] {
            let mut inner = [Object::default(), Object::default()];
            Object::parse_along(text, &["a", "b"], &mut inner).unwrap();
            assert_eq!([inner[0].get("x"), inner[1].get("y")], expected, "{text}");
        }
        for bad in
            ["[]", "{}x", r#"{"a":}"#, r#"{"a":1,}"#, r#"{"a" 1}"#, r#"{"a":1"b":2}"#, "{a:1}"]
        {
            assert!(Object::parse(bad).is_none(), "{bad}");
        }
    }
}
