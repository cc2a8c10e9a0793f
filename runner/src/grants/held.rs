//! Secrets that the runner holds for a guest, which has only a stand-in for each.

use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use memchr::memmem;
use sha2::{Digest, Sha256};

use super::hosts::{HostRule, Target};
use super::secret_words::public_prefix;

#[derive(Clone, Hash)]
pub(crate) struct HeldSecret {
    /// Its variable.
    pub name: String,
    /// Each is for one host.
    pub hosts: Vec<HostRule>,
    /// It is the same at each start, since a guest may save it. Knowing it is worth nothing: it is
    /// exchanged only in the requests of a guest that the user gave the secret to.
    pub stand_in: String,
    value: String,
}

/// Puts stand-ins in the place of secrets, in text that comes in pieces.
#[derive(Clone)]
pub(crate) struct Scrubber {
    /// Each spelling of each secret, longest first, with its stand-in.
    spellings: Vec<(String, String)>,
    /// The end of the text so far, which could be the beginning of a spelling.
    undecided: Vec<u8>,
}

impl HeldSecret {
    /// A shorter one would be found in ordinary text, and replacing it there would give it away.
    pub(crate) const MIN_LEN: usize = 8;

    pub(crate) fn new(name: &str, value: &str, hosts: Vec<HostRule>) -> Self {
        let stand_in = Self::stand_in_for(name, value);
        Self { name: name.into(), hosts, stand_in, value: value.into() }
    }

    pub(crate) fn stand_in_for(name: &str, value: &str) -> String {
        // Some servers refuse a key that does not begin as their service's do.
        let prefix = public_prefix(value).unwrap_or_default();
        let digits = format!("{:x}", Sha256::digest(name));
        format!("{prefix}standin{}", &digits[..33])
    }

    pub(crate) fn places(&self) -> String {
        self.hosts.iter().map(ToString::to_string).collect::<Vec<_>>().join(" and ")
    }

    pub(crate) fn is_for(&self, target: &Target) -> bool {
        target.is_allowed(&self.hosts)
    }

    /// Whether that host may have been told it, on whatever port.
    pub(crate) fn is_known_to(&self, target: &Target) -> bool {
        self.hosts.iter().any(|rule| rule.names(&target.host))
    }

    /// The value of a header with the secret in it, if it has the stand-in.
    pub(crate) fn put_into(&self, header: &[u8]) -> Option<Vec<u8>> {
        let exchange = |text: &[u8]| replace(text, &self.stand_in, &self.value);
        exchange(header).or_else(|| {
            let (scheme, encoded) = header.split_at_checked("Basic ".len())?;
            let credentials = BASE64_STANDARD.decode(encoded.trim_ascii()).ok();
            let credentials = credentials.filter(|_| scheme.eq_ignore_ascii_case(b"Basic "))?;
            Some([scheme, BASE64_STANDARD.encode(exchange(&credentials)?).as_bytes()].concat())
        })
    }

    /// As it is, in one case, in JSON, in a URL, in HTML, and within base64.
    fn spellings(&self) -> Vec<String> {
        let value = &self.value;
        let quoted = serde_json::Value::from(value.as_str()).to_string();
        let in_json = quoted[1..quoted.len() - 1].to_owned();
        let in_url: String = url::form_urlencoded::byte_serialize(value.as_bytes()).collect();
        let in_html = [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;"), ("\"", "&quot;")]
            .into_iter()
            .fold(value.clone(), |text, (plain, entity)| text.replace(plain, entity));
        let mut all = vec![
            value.clone(),
            value.to_ascii_lowercase(),
            value.to_ascii_uppercase(),
            with_small_escapes(&in_url),
            in_json.replace('/', "\\/"),
            in_json,
            in_url.replace('+', "%20").replace("%2F", "/"),
            in_url,
            in_html,
        ];
        for before in 0..3 {
            let bytes = [&[0; 2][..before], value.as_bytes()].concat();
            // The letters at either end depend on the bytes around it too.
            let own = (before * 8).div_ceil(6)..bytes.len() * 8 / 6;
            let encoded = BASE64_STANDARD_NO_PAD.encode(bytes)[own].to_owned();
            all.extend([encoded.replace('+', "-").replace('/', "_"), encoded]);
        }
        all
    }
}

impl Scrubber {
    /// `None` if there is nothing to look for.
    pub(crate) fn new<'a>(secrets: impl Iterator<Item = &'a HeldSecret>) -> Option<Self> {
        let pairs = |secret: &'a HeldSecret| {
            secret.spellings().into_iter().map(|spelling| (spelling, secret.stand_in.clone()))
        };
        let mut spellings: Vec<_> =
            secrets.filter(|secret| !secret.value.is_empty()).flat_map(pairs).collect();
        spellings.sort_by(|(a, _), (b, _)| (b.len(), b).cmp(&(a.len(), a)));
        spellings.dedup();
        (!spellings.is_empty()).then_some(Self { spellings, undecided: Vec::new() })
    }

    pub(crate) fn spellings(&self) -> impl Iterator<Item = &str> {
        self.spellings.iter().map(|(spelling, _)| spelling.as_str())
    }

    /// For text that is whole.
    pub(crate) fn scrub(&self, text: &[u8]) -> Vec<u8> {
        self.spellings.iter().fold(text.to_vec(), |text, (spelling, stand_in)| {
            replace(&text, spelling, stand_in).unwrap_or(text)
        })
    }

    /// Returns as much as is now sure to hold no secret.
    ///
    /// How much is held back must not depend on the secret, or a guest could guess it a letter at a
    /// time. No secret has a control character, so a stream of lines is not held up.
    pub(crate) fn push(&mut self, piece: &[u8]) -> Vec<u8> {
        let mut text = self.scrub(&[&self.undecided, piece].concat());
        let last_line = text.iter().rposition(u8::is_ascii_control).map_or(0, |at| at + 1);
        let longest = self.spellings[0].0.len();
        self.undecided = text.split_off(last_line.max(text.len().saturating_sub(longest)));
        text
    }

    /// Returns the rest, once no more will come.
    pub(crate) fn finish(self) -> Vec<u8> {
        self.undecided
    }
}

/// With `%2f` for `%2F`.
fn with_small_escapes(in_url: &str) -> String {
    let mut pieces = in_url.split('%');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| format!("{text}%{}{}", piece[..2].to_lowercase(), &piece[2..]))
}

/// `None` if `text` does not have `old`.
fn replace(text: &[u8], old: &str, new: &str) -> Option<Vec<u8>> {
    let (mut changed, mut copied) = (Vec::new(), 0);
    for at in memmem::find_iter(text, old) {
        changed.extend_from_slice(&text[copied..at]);
        changed.extend_from_slice(new.as_bytes());
        copied = at + old.len();
    }
    (copied > 0).then(|| [&changed, &text[copied..]].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    const VALUE: &str = "ghp_a/b+c\"d&e=123";

    #[test]
    fn the_secret_takes_the_stand_ins_place_plainly_or_in_basic_authentication() {
        let secret = HeldSecret::new("KEY", VALUE, Vec::new());
        assert!(secret.stand_in.starts_with("ghp_standin"));
        let basic = |password: &str| {
            format!("basic {}", BASE64_STANDARD.encode(format!("me:{password}"))).into_bytes()
        };
        let bearer = |token: &str| format!("Bearer {token}").into_bytes();
        assert_eq!(secret.put_into(&bearer(&secret.stand_in)), Some(bearer(VALUE)));
        assert_eq!(secret.put_into(&basic(&secret.stand_in)), Some(basic(VALUE)));
        assert_eq!(secret.put_into(&basic("other")), None);
    }

    #[test]
    fn a_right_guess_is_held_back_no_more_than_a_wrong_one_and_a_whole_line_not_at_all() {
        let secret = HeldSecret::new("KEY", VALUE, Vec::new());
        let passed = |end: &str| {
            let text = "x".repeat(200) + end;
            Scrubber::new([&secret].into_iter()).unwrap().push(text.as_bytes()).len()
        };
        assert_eq!(passed("ghp_a"), passed("ghp_b"));
        assert_eq!(passed("ghp_\n"), 205);
    }

    #[test]
    fn every_spelling_is_scrubbed_wherever_the_text_is_cut() {
        let secret = HeldSecret::new("KEY", VALUE, Vec::new());
        let in_base64 =
            ["", "a", "me:you"].map(|it| BASE64_STANDARD.encode(format!("{it}:{VALUE}")));
        let others = [
            VALUE,
            r#"ghp_a/b+c\"d&e=123"#,
            r#"ghp_a\/b+c\"d&e=123"#,
            "ghp_a%2Fb%2Bc%22d%26e%3D123",
            "ghp_a%2fb%2bc%22d%26e%3d123",
            "GHP_A/B+C\"D&E=123",
            "ghp_a/b+c&quot;d&amp;e=123",
        ];
        let other_offset = BASE64_STANDARD.encode(VALUE);
        for echo in in_base64.iter().map(String::as_str).chain(others).chain([&*other_offset]) {
            let text = format!("ghp_ {echo} ghp_a");
            let whole = Scrubber::new([&secret].into_iter()).unwrap().scrub(text.as_bytes());
            assert!(memmem::find(&whole, secret.stand_in.as_bytes()).is_some(), "{echo}");
            for size in 1..text.len() {
                let mut scrubber = Scrubber::new([&secret].into_iter()).unwrap();
                let mut passed: Vec<u8> =
                    text.as_bytes().chunks(size).flat_map(|piece| scrubber.push(piece)).collect();
                passed.extend(scrubber.finish());
                assert_eq!(passed, whole, "{echo} in pieces of {size}");
            }
        }
    }
}
