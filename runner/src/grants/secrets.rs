//! Keeps secrets out of logs and error messages.

use std::borrow::Cow;

use crate::stream::TRUNCATED;

const MASK: &str = "[secret]";

/// Anything shorter would be found in ordinary text, and masking it would give it away.
const MIN_LEN: usize = 4;

/// The spellings to mask, longest first.
#[derive(Clone, Default, Hash)]
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    /// Logs are masked line by line, and often quote a value as JSON or in a URL.
    pub(crate) fn add(&mut self, value: &str) {
        for line in value.lines().map(str::trim).filter(|line| line.len() >= MIN_LEN) {
            let quoted = serde_json::Value::from(line).to_string();
            let encoded = url::form_urlencoded::byte_serialize(line.as_bytes()).collect();
            self.0.extend([line.into(), quoted[1..quoted.len() - 1].into(), encoded]);
        }
        self.0.sort_by(|a, b| (b.len(), b).cmp(&(a.len(), a)));
        self.0.dedup();
    }

    pub(crate) fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(text);
        for secret in &self.0 {
            if text.contains(secret) {
                text = text.replace(secret, MASK).into();
            }
        }
        // Text that was cut short may end in the middle of one.
        for marker in [TRUNCATED, "..."] {
            let Some(kept) = text.strip_suffix(marker) else { continue };
            let starts = self
                .0
                .iter()
                .flat_map(|secret| (MIN_LEN..secret.len()).filter_map(|len| secret.get(..len)));
            if let Some(len) = starts.filter(|start| kept.ends_with(start)).map(str::len).max() {
                return format!("{}{MASK}{marker}", &kept[..kept.len() - len]).into();
            }
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_is_masked() {
        let mut secrets = Secrets::default();
        for value in ["p@ss\"wörd", "first line\r\nsecond line\n", "abc"] {
            secrets.add(value);
        }
        for (text, masked) in [
            ("a p@ss\"wörd b", "a [secret] b"),
            (r#"{"k":"p@ss\"wörd"}"#, r#"{"k":"[secret]"}"#),
            ("?k=p%40ss%22w%C3%B6rd", "?k=[secret]"),
            ("second line", "[secret]"),
            ("xx p@ss\"w...[line truncated]", "xx [secret]...[line truncated]"),
            ("abc", "abc"),
        ] {
            assert_eq!(secrets.mask(text), masked);
        }
    }
}
