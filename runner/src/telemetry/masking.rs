//! Keeps secrets out of what is told of a call, even those that the runner was not told of.

use std::borrow::Cow;

use crate::grants::{MASK, Secrets, secret_words};

/// `json` may be cut short anywhere, so it is gone through string by string and not parsed.
pub(super) fn arguments(json: &str, known: &Secrets) -> String {
    let (mut masked, mut rest, mut key) = (String::with_capacity(json.len()), json, "");
    loop {
        let (between, from_string) = rest.split_at(rest.find('"').unwrap_or(rest.len()));
        let after_colon = between.trim_start().strip_prefix(':').map(str::trim_start);
        let value = after_colon.filter(|_| secret_words::is_argument_name(key));
        match value {
            Some(number) if number.starts_with(|c: char| c.is_ascii_digit()) => {
                masked.extend([
                    ":\"",
                    MASK,
                    "\"",
                    number.trim_start_matches(|c: char| c.is_ascii_digit()),
                ]);
            }
            _ => masked.push_str(between),
        }
        let Some(from_string) = from_string.strip_prefix('"') else { break };
        let (string, after) = from_string.split_at(string_len(from_string));
        let closing = if after.is_empty() { "" } else { "\"" };
        let shown = if value == Some("") { MASK.into() } else { by_form(string) };
        masked.extend(["\"", &shown, closing]);
        (key, rest) = (string, &after[closing.len()..]);
    }
    if known.is_empty() { masked } else { known.mask(&masked).into() }
}

pub(super) fn text(text: &str, known: &Secrets) -> String {
    by_form(&known.mask(text)).into()
}

fn by_form(text: &str) -> Cow<'_, str> {
    let found = secret_words::in_text(text);
    found.into_iter().fold(text.into(), |text, secret| text.replace(secret, MASK).into())
}

/// Up to the quote that ends it, or all of it.
fn string_len(text: &str) -> usize {
    let mut is_escaped = false;
    let is_end = |byte: u8| {
        let is_end = byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        is_end
    };
    text.bytes().position(is_end).unwrap_or(text.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_masked_by_name_by_form_and_by_value_even_in_text_that_is_cut() {
        let mut known = Secrets::default();
        known.add("hunter2-known");
        for (json, expected) in [
            (r#"{"key":"a","max_tokens":4,"b":["token","c"]}"#, None),
            (
                r#"{"a":"\\","apiKey" : "x\"y","b":1}"#,
                Some(r#"{"a":"\\","apiKey" : "[secret]","b":1}"#),
            ),
            (r#"{"a":{"password":"abc..."#, Some(r#"{"a":{"password":"[secret]"#)),
            (r#"{"password":123456,"b":2}"#, Some(r#"{"password":"[secret]","b":2}"#)),
            (
                r#"["A=ghp_0123456789abcdefghij\nghp_9876543210abcdefghij"]"#,
                Some(r#"["A=[secret]\n[secret]"]"#),
            ),
            (r#"{"url":"redis://u:pw@h"}"#, Some(r#"{"url":"redis://u:[secret]@h"}"#)),
            (
                r#"{"a":"is hunter2-known","b":"hunter2-k..."#,
                Some(r#"{"a":"is [secret]","b":"[secret]..."#),
            ),
        ] {
            assert_eq!(arguments(json, &known), expected.unwrap_or(json));
        }
    }
}
