//! Keeps secrets out of logs and error messages.

use std::borrow::Cow;

use percent_encoding::percent_decode_str;

use super::secret_words;

pub(crate) const MASK: &str = "[secret]";

/// What follows text that was cut short, perhaps in the middle of a secret.
const CUT: &str = "...";

/// Anything shorter would be found in ordinary text, and masking it would give it away.
const MIN_LEN: usize = 4;

/// The spellings to mask, longest first.
#[derive(Clone, Default, Hash)]
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    /// A server may take an address apart, so the password in one is a secret by itself too.
    pub(crate) fn add(&mut self, value: &str) {
        for secret in secret_words::in_text(value).into_iter().chain([value]) {
            self.add_spellings(secret);
            self.add_spellings(&percent_decode_str(secret).decode_utf8_lossy());
        }
        self.sort();
    }

    /// Longest first.
    pub(crate) fn spellings(&self) -> &[String] {
        &self.0
    }

    /// Logs are masked line by line, and often quote a value as JSON or in a URL.
    fn add_spellings(&mut self, value: &str) {
        for line in value.lines().map(str::trim).filter(|line| line.len() >= MIN_LEN) {
            let quoted = serde_json::Value::from(line).to_string();
            let encoded = url::form_urlencoded::byte_serialize(line.as_bytes()).collect();
            self.0.extend([line.into(), quoted[1..quoted.len() - 1].into(), encoded]);
        }
    }

    pub(crate) fn add_all(&mut self, others: &Self) {
        self.0.extend_from_slice(&others.0);
        self.sort();
    }

    /// `text` with each secret in it put through `replacement`.
    pub(crate) fn replace(&self, text: &str, replacement: impl Fn(&str) -> String) -> String {
        let replace = |text: String, secret: &String| text.replace(secret, &replacement(secret));
        self.0.iter().fold(text.into(), replace)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn mask<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(text);
        for secret in &self.0 {
            if text.contains(secret) {
                text = text.replace(secret, MASK).into();
            }
        }
        if self.0.is_empty() || !text.contains(CUT) {
            return text;
        }
        let mask_end = |piece: &str| match piece.strip_suffix(CUT) {
            Some(kept) if let Some(len) = self.start_that_ends(kept) => {
                format!("{}{MASK}{CUT}", &kept[..kept.len() - len])
            }
            _ => piece.into(),
        };
        text.split_inclusive(CUT).map(mask_end).collect::<String>().into()
    }

    fn sort(&mut self) {
        self.0.sort_by(|a, b| (b.len(), b).cmp(&(a.len(), a)));
        self.0.dedup();
    }

    /// The length of the longest beginning of a secret that `text` ends with.
    fn start_that_ends(&self, text: &str) -> Option<usize> {
        let longest = |secret: &String| {
            let mut lens = (MIN_LEN..secret.len().min(text.len() + 1)).rev();
            lens.find(|&len| text.as_bytes().ends_with(&secret.as_bytes()[..len]))
        };
        self.0.iter().filter_map(longest).max()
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
